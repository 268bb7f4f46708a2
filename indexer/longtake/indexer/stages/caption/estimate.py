"""Estimates the calls and tokens that captioning an hour of footage takes of an endpoint.

docs/reference/benchmarks.md says how the rates were measured.
"""

import math
from dataclasses import dataclass

from longtake.core.config.settings import Settings
from longtake.core.models.protocols import ChatModel
from longtake.core.schema.captions import HourEstimate
from longtake.core.text.prompts import prompt

_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class _Footage:
    """One end of the range. All but `scenes` and `picture_tokens` are for one scene."""

    scenes: int
    pictures: float
    verdicts: float
    data_characters: int
    reply_characters: int
    picture_tokens: int


# Servers count a frame as anything from 258 tokens to 1,120.
_CALM = _Footage(144, 1, 0, data_characters=50, reply_characters=300, picture_tokens=258)
_BUSY = _Footage(1200, 3.5, 0.3, data_characters=1500, reply_characters=900, picture_tokens=1120)
_VERDICT_PICTURES, _VERDICT_DATA_CHARACTERS, _VERDICT_REPLY_CHARACTERS = 2, 350, 200
_SMALL_REPLY_TOKENS = 22


def estimate_hour(settings: Settings, vlm: ChatModel) -> HourEstimate | None:
    """Return the estimate for the settings' vision model, or None if it is not an endpoint."""
    if not settings.vlm:
        return None
    limit = settings.caption_calls_per_hour
    if vlm.ability == "full":
        low, high = (_with_able_model(footage, vlm.max_pictures) for footage in (_CALM, _BUSY))
    else:
        low, high = _with_small_model(_CALM, calls=1), _with_small_model(_BUSY, calls=2)
    calls, read, written = zip(_within(low, limit), _within(high, limit), strict=True)
    held = ", within caption_calls_per_hour," if limit and limit < high[0] else ""
    summary = (
        f"Captions by {vlm.name} take{held} about {_worded(calls)} calls for each hour of footage, "
        f"with {_worded(read)} tokens in and {_worded(written)} out. A still camera is at the low "
        "end, and a fast-cut film at the high. A model that thinks writes more."
    )
    return HourEstimate(
        model=vlm.name, calls=calls, input_tokens=read, output_tokens=written, summary=summary
    )


_Totals = tuple[float, float, float]
"""Calls, input tokens and output tokens."""


def _with_able_model(footage: _Footage, max_pictures: int) -> _Totals:
    verdicts = footage.verdicts
    pictures = min(footage.pictures, max_pictures) + verdicts * _VERDICT_PICTURES
    read = len(prompt(__package__, "describe")) + footage.data_characters
    read += round(verdicts * (len(prompt(__package__, "compare")) + _VERDICT_DATA_CHARACTERS))
    written = footage.reply_characters + verdicts * _VERDICT_REPLY_CHARACTERS
    return (
        footage.scenes * (1 + verdicts),
        footage.scenes * (read / _CHARACTERS_A_TOKEN + pictures * footage.picture_tokens),
        footage.scenes * written / _CHARACTERS_A_TOKEN,
    )


def _with_small_model(footage: _Footage, calls: int) -> _Totals:
    count = footage.scenes * calls
    read = len(prompt(__package__, "subject")) / _CHARACTERS_A_TOKEN + footage.picture_tokens
    return count, count * read, count * _SMALL_REPLY_TOKENS


def _within(totals: _Totals, limit: int | None) -> list[int]:
    """Scale totals down to a limit on calls, and round each to two figures."""
    calls = min(_rounded(totals[0]), limit or math.inf)
    share = min(1, (limit or math.inf) / totals[0])
    return [round(calls), *(_rounded(tokens * share) for tokens in totals[1:])]


def _rounded(count: float) -> int:
    return round(float(f"{count:.2g}"))


def _worded(span: tuple[int, int]) -> str:
    return " to ".join(f"{count:,}" for count in dict.fromkeys(span))
