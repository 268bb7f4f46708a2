"""Cuts the data of a call to the language model down to what that model's context holds."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

from longtake.core.text.prompts import as_data
from longtake.query.ask.context.context import AskContext

# No prompt file is longer than this. A test checks it.
MAX_INSTRUCTION_CHARACTERS = 2400
# Room for the question comes in steps, so that most questions divide the scenes in the same way.
_QUESTION_STEP = 600
# A caption or a sentence that is cut shorter than this says too little.
_MIN_TEXT_CHARACTERS = 120


def room_for_data(context: AskContext) -> float:
    """Return how many characters of JSON fit in a call beside the instructions and the question."""
    if (most := context.models.llm.max_characters) is None:
        return math.inf
    asked = len(as_data(question=context.question, options=context.options))
    return most - MAX_INSTRUCTION_CHARACTERS - _QUESTION_STEP * math.ceil(asked / _QUESTION_STEP)


def fitted(
    context: AskContext, step: str, data: Mapping[str, object], spare: Sequence[object] = ()
) -> Mapping[str, object]:
    """Return `data`, with its longest texts cut short if it does not fit in a call.

    If that is not enough, entries of its lists are left out, in the order of `spare`.
    """
    room = room_for_data(context)
    if (size := len(as_data(**data))) <= room:
        return data

    def cut(dropped: int, length: int) -> dict[str, object]:
        gone = set(map(id, spare[:dropped]))
        return {name: _cut(value, gone, length) for name, value in data.items()}

    def fits(dropped: int, length: int) -> bool:
        return len(as_data(**cut(dropped, length))) <= room

    most = max(0, len(spare) - 1)
    dropped = bisect_left(range(most), True, key=lambda n: fits(n, _MIN_TEXT_CHARACTERS))
    lengths = range(_MIN_TEXT_CHARACTERS + 1, size)
    length = _MIN_TEXT_CHARACTERS + bisect_left(lengths, True, key=lambda n: not fits(dropped, n))
    detail = f"to fit the model's context, texts are cut to {length} characters"
    context.note_limit(step, f"{detail}, and {dropped} entries left out" if dropped else detail)
    return cut(dropped, length)


def _cut(value: Any, gone: set[int], length: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= length else f"{value[: length - 1]}\u2026"
    if isinstance(value, Mapping):
        return {name: _cut(each, gone, length) for name, each in value.items()}
    if isinstance(value, list):
        return [_cut(each, gone, length) for each in value if id(each) not in gone]
    return value
