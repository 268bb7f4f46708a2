"""Converts between SMPTE timecodes and frame numbers, even at rates that OpenTimelineIO refuses."""

import re


def frame_number(timecode: str, base: int) -> int | None:
    """Convert a timecode to a frame number, or None if malformed. `base` is the rounded rate."""
    if not (found := re.fullmatch(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{1,3})", timecode)):
        return None
    hours, minutes, seconds, frames = map(int, found.group(1, 2, 3, 5))
    minutes += 60 * hours
    dropped = 0 if found[4] == ":" else _dropped(base) * (minutes - minutes // 10)
    return (60 * minutes + seconds) * base + frames - dropped


def timecode_of(number: int, base: int, *, drops: bool) -> str:
    if dropped := _dropped(base) if drops else 0:
        tens, rest = divmod(number, 600 * base - 9 * dropped)
        number += dropped * (9 * tens + max(0, rest - dropped) // (60 * base - dropped))
    seconds, frames = divmod(number, base)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}{';' if dropped else ':'}{frames:02}"


def _dropped(base: int) -> int:
    """Return how many frame numbers drop-frame timecode skips each minute, except every tenth."""
    return base // 30 * 2
