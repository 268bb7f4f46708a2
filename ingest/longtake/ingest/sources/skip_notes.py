"""Writes the notes that tell the user which tracks and programmes were left out."""

from collections.abc import Sequence
from typing import Literal

from longtake.core.schema.base import Note

_LONGEST_LABEL = 40
# A note is one line. A cable multiplex has about this many programmes.
_MOST_NAMED = 16


def track_label(number: int, *labels: str | None) -> str:
    """Return a label such as "2 (fr, a dub)". Text from the source is shortened and cleaned."""
    plain = ("".join(filter(str.isprintable, label or "")).strip() for label in labels)
    said = ", ".join(label[:_LONGEST_LABEL] for label in plain if label)
    return f"{number} ({said})" if said else str(number)


def left_out_notes(
    kind: Literal["sound_track", "picture_track", "programme"],
    noun: str,
    named: Sequence[str],
    *,
    option: str | None,
) -> list[Note]:
    """Return one note that names these tracks, or none. `option` is the flag that picks one."""
    if not named:
        return []
    if len(named) > _MOST_NAMED:
        named = [*named[:_MOST_NAMED], f"{len(named) - _MOST_NAMED} more"]
    *first, last = named
    what = f"{noun}s {', '.join(first)} and {last} are" if first else f"{noun} {last} is"
    one, number = ("one", "N") if first else ("it", last.split()[0])
    how = f"use {option} {number} and another name" if option else "put it in a file of its own"
    return [Note(kind=kind, text=f"{what} left out (to index {one}, {how})")]
