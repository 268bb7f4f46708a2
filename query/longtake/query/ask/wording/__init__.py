"""Parses English questions and their options with rules. It calls no model."""

import re


def regex(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)
