"""Parses English questions and their options with rules. It calls no model."""

import re
from functools import partial

regex = partial(re.compile, flags=re.IGNORECASE)
