"""Checks the names that users give to entities and people."""

import unicodedata

from longtake.core.errors import InputError
from longtake.core.text.folding import folded_words

MAX_GIVEN_NAME_LENGTH = 100
_CONTROLS = ("Cc", "Cs")


def valid_name(typed: str) -> str:
    name = " ".join(typed.split())
    if len(name) > MAX_GIVEN_NAME_LENGTH:
        raise InputError(f"a name can have at most {MAX_GIVEN_NAME_LENGTH} characters")
    if any(unicodedata.category(character) in _CONTROLS for character in name):
        raise InputError("a name cannot hold control characters")
    if not folded_words(name):
        raise InputError("a name needs a letter or a digit, so that it can be searched for")
    return name
