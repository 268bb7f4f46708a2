"""Parses the ages that retention limits are given in, such as `12h`, `2w` or `six months`."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

FOREVER = "forever"

_DAY = 86400
# The longest month and year, so that nothing is deleted before its date.
_UNITS = {
    "year": (366 * _DAY, ("y", "yr", "yrs")),
    "month": (31 * _DAY, ("mo", "mos", "mon", "mth", "mths")),
    "week": (7 * _DAY, ("w", "wk", "wks")),
    "day": (_DAY, ("d",)),
    "hour": (3600, ("h", "hr", "hrs")),
    "minute": (60, ("m", "min", "mins")),
    "second": (1, ("s", "sec", "secs")),
}
_SPELLINGS = {
    spelling: name for name, (_, short) in _UNITS.items() for spelling in (name, f"{name}s", *short)
}
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {"a": 1, "an": 1} | {word: number for number, word in enumerate(_NUMBERS.split(), 1)}
_PART = re.compile(
    rf"(?:(\d{{1,9}}(?:\.\d{{1,20}})?)[\s-]*|({'|'.join(_COUNTS)})[\s-]+)([a-z]+)(?:,?\s*(?:and\s+)?)",
    re.IGNORECASE,
)
# People write 6m or 24m for months, and 30m or 90m for minutes.
_MIN_UNAMBIGUOUS_MINUTES = 30

_Part = tuple[float, str]
"""A count, and its unit as it was written."""


def seconds_in(age: str) -> float:
    """Convert a validated age, such as `12h`, to seconds. Returns 0 for `forever`."""
    return sum(count * _UNITS[_unit(written)][0] for count, written in _parts(age))


def in_words(age: str) -> str:
    """Spell an age out: `1d12h` is "1 day 12 hours"."""
    return " ".join(
        f"{count:g} {_unit(written)}{'' if count == 1 else 's'}" for count, written in _parts(age)
    )


def _unit(written: str) -> str:
    return _SPELLINGS[written.lower()]


def _parts(age: str) -> list[_Part]:
    """Split an age into counts and units. Returns an empty list if any of it is not understood."""
    parts, position = [], 0
    while (match := _PART.match(age, position)) and match[3].lower() in _SPELLINGS:
        parts.append((float(match[1] or _COUNTS[match[2].lower()]), match[3]))
        position = match.end()
    return parts if position == len(age) else []


def _may_be_months(parts: list[_Part], position: int) -> bool:
    """Say whether a part's unit is an `m` that could mean months as well as minutes."""
    count, written = parts[position]
    if written.lower() != "m":
        return False
    if position:
        return _unit(parts[position - 1][1]) == "year"
    if len(parts) > 1:
        return _unit(parts[1][1]) != "second"
    return written == "M" or count < _MIN_UNAMBIGUOUS_MINUTES


def _validated_age(text: str) -> str:
    age = text.strip()
    if age.lower() == FOREVER:
        return FOREVER
    # A bare 30 that was meant as days would delete nearly everything.
    if not seconds_in(age):
        raise ValueError(
            f"it must be an age with its unit, such as 90s, 12h, 7d, 2w or 6 months, or {FOREVER}"
        )
    parts = _parts(age)
    for position, (count, written) in enumerate(parts):
        if _may_be_months(parts, position):
            raise ValueError(
                f"{count:g}{written} could be minutes or months; write {count:g}min or {count:g}mo"
            )
    return age.lower()


Age = Annotated[str, BeforeValidator(str), AfterValidator(_validated_age)]
