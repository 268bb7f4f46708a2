"""Decides whether text is a person's name, from its layout and its words. In doubt, it is not."""

import re

from longtake.core.schema.base import Box
from longtake.core.schema.entity_names import HONORIFICS
from longtake.core.text.folding import folded_words
from longtake.indexer.straps.vocabulary import CREDITS, NOT_NAMES, PARTICLES, PLACES, ROLES

_LOWER_THIRD = 0.55
_MAX_LINES = 3
_MAX_WORDS = 4
_MAX_LENGTH = 48
# A lone line that starts further right is a logo, and one this near the middle is a title.
_CORNER, _CENTRED = 0.7, 0.04
_WORD = re.compile(r"(?:[^\W\d_]\.)+|[^\W\d_]+(?:['\u2019-][^\W\d_]+)*")
_INITIALS = re.compile(r"(?:\w\.)+|\w")
_BEFORE_A_ROLE = re.compile(r",| [-\u2013\u2014] |[|(]")
_LIKE_A_NOUN = re.compile(r"\w{3}(?:tion|sion|ment|ness|ology|ity|ship|ical|ics|ing|ous|ive)s?$")
_LIKE_A_ROLE = re.compile(r"\w{3}(?:er|or|ist|ian|ant|ent|man)$")


def name_on_strap(text: str, box: Box) -> str | None:
    """Return the name that heads a block of text, if the block is laid out as a name strap."""
    first, *lines = text.split("\n")
    head, *beside = _BEFORE_A_ROLE.split(first, maxsplit=1)
    if box[1] < _LOWER_THIRD or len(lines) >= _MAX_LINES or not (name := as_name(head)):
        return None
    about = folded_words(" ".join([*beside, *lines]))
    if not CREDITS.isdisjoint(about):
        return None
    if not ROLES.isdisjoint(about) or folded_words(head)[0] in HONORIFICS:
        return name
    words = [word for word in folded_words(name) if word not in PARTICLES and len(word) > 2]
    if beside or len(words) > 2 or any(map(_LIKE_A_NOUN.search, words)):
        return None
    if lines:
        is_a_list = any(as_name(line) and not _LIKE_A_ROLE.search(line.lower()) for line in lines)
        is_speech = text.rstrip().endswith((".", "?", "!", ","))
        return None if is_a_list or is_speech else name
    return None if box[0] > _CORNER or abs((box[0] + box[2]) / 2 - 0.5) < _CENTRED else name


def as_name(text: str) -> str | None:
    """Return a name without its honorifics, and not all in capitals, or None if it is not one."""
    words = text.split()
    while words and "".join(folded_words(words[0])) in HONORIFICS:
        words = words[1:]
    if len(text) > _MAX_LENGTH or not all(map(_WORD.fullmatch, words)):
        return None
    proper = [word for word in words if word.lower() not in PARTICLES or word.istitle()]
    spelt = folded_words(" ".join(word for word in proper if not _INITIALS.fullmatch(word)))
    is_formed = (
        2 <= len(proper) <= _MAX_WORDS
        and all(word[0].isupper() for word in proper)
        and words[-1] in proper
        and not _INITIALS.fullmatch(words[-1])
        and not re.search("['\u2019]s( |$)", text, re.IGNORECASE)
    )
    if not is_formed or "-".join(spelt) in PLACES or any(map(_is_ordinary, spelt)):
        return None
    name = " ".join(words)
    return name.title() if name.isupper() else name


def _is_ordinary(word: str) -> bool:
    return any(form in NOT_NAMES or form in CREDITS for form in (word, word.removesuffix("s")))
