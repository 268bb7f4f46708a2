"""Estimates the calls and tokens that captioning an hour of footage takes of an endpoint.

docs/reference/benchmarks.md says how the rates were measured.
"""

import math
from dataclasses import dataclass

from longtake.core.config.settings import Settings
from longtake.core.models.protocols import ChatModel
from longtake.core.schema.captions import HourEstimate
from longtake.core.text.prompts import prompt
from longtake.indexer.stages.caption.pictures import MAX_FRAMES

_READ_CHARACTERS_A_TOKEN, _WRITTEN_CHARACTERS_A_TOKEN = 3.6, 3.0


@dataclass(frozen=True)
class _Footage:
    """One end of the range: an hour's scenes, and what one scene takes on average."""

    scenes: int
    pictures: float
    most_pictures: int
    verdicts: float
    data_characters: int
    reply_characters: int
    picture_tokens: int
    """What one picture is counted as, which differs from model to model."""


_CALM = _Footage(144, 1, 1, 0, data_characters=50, reply_characters=150, picture_tokens=258)
_BUSY = _Footage(
    1400, 3.2, MAX_FRAMES + 1, 0.3, data_characters=930, reply_characters=620, picture_tokens=1120
)
_VERDICT_DATA_CHARACTERS, _VERDICT_REPLY_CHARACTERS = 210, 150
_SMALL_REPLY_TOKENS = 22


def estimate_hour(settings: Settings, vlm: ChatModel) -> HourEstimate | None:
    """Return the estimate for the settings' vision model, or None if it is not an endpoint."""
    if not settings.vlm:
        return None
    limit = settings.caption_calls_per_hour or math.inf
    if vlm.ability == "full":
        low, high = (_with_able_model(each, vlm.max_pictures, limit) for each in (_CALM, _BUSY))
    else:
        low, high = _with_small_model(_CALM, 1, limit), _with_small_model(_BUSY, 2, limit)
    calls = (_rounded(low[0], limit), _rounded(high[0], limit))
    read, written = ((_rounded(low[part]), _rounded(high[part])) for part in (1, 2))
    held = ", within caption_calls_per_hour," if high[0] == limit else ""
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


def _with_able_model(footage: _Footage, max_pictures: int, limit: float) -> _Totals:
    verdicts = footage.verdicts
    calls = min(footage.scenes * (1 + verdicts), limit)
    scenes = calls / (1 + verdicts)
    # A limit keeps the scenes that change most, and those have the most pictures.
    pictures = min(
        footage.scenes * (min(footage.pictures, max_pictures) + verdicts),
        calls * min(footage.most_pictures, max_pictures),
    )
    read: float = len(prompt(__package__, "describe")) + footage.data_characters
    read += verdicts * (len(prompt(__package__, "compare")) + _VERDICT_DATA_CHARACTERS)
    written = footage.reply_characters + verdicts * _VERDICT_REPLY_CHARACTERS
    return (
        calls,
        scenes * read / _READ_CHARACTERS_A_TOKEN + pictures * footage.picture_tokens,
        scenes * written / _WRITTEN_CHARACTERS_A_TOKEN,
    )


def _with_small_model(footage: _Footage, calls_a_scene: int, limit: float) -> _Totals:
    calls = min(footage.scenes * calls_a_scene, limit)
    text = len(prompt(__package__, "subject")) / _READ_CHARACTERS_A_TOKEN
    return calls, calls * (text + footage.picture_tokens), calls * _SMALL_REPLY_TOKENS


def _rounded(count: float, limit: float = math.inf) -> int:
    """Round to two figures, but not past a limit. A count that is at the limit stays exact."""
    return round(count if count == limit else min(float(f"{count:.2g}"), limit))


def _worded(span: tuple[int, int]) -> str:
    return " to ".join(f"{count:,}" for count in dict.fromkeys(span))
