"""The reduce step: the language model makes one account of several, a bounded number at a time."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import groupby

from pydantic import Field

from longtake.core.models.protocols import Form, Request
from longtake.core.text.prompts import as_data, prompt
from longtake.core.text.times import clock
from longtake.query.summaries import pieces
from longtake.query.summaries.drafts import Draft, shortened
from longtake.query.summaries.extractive import extract_digest
from longtake.query.summaries.llm_calls import Replies

# Five minutes make an hour, and hours half a day.
FAN_IN = 12
_TITLE_CHARACTERS, _TEXT_CHARACTERS = 120, 1500


class Synopsis(Form):
    title: str = Field(min_length=1)
    text: str = Field(min_length=1)


def written(start: float, end: float, title: str, text: str) -> Draft:
    return Draft(
        start,
        end,
        shortened(title, _TITLE_CHARACTERS),
        shortened(text, _TEXT_CHARACTERS),
        "written",
    )


def join_chapter(replies: Replies, parts: list[Draft]) -> list[Draft]:
    """Make one chapter of its parts in consecutive pieces. If that fails, they stay apart."""
    joined = _condensed(replies, parts, "join", "joined chapter") if parts[1:] else None
    return [joined] if joined else parts


def write_digest(replies: Replies, pool: Executor, digests: list[Draft]) -> Draft:
    """Reduce the pieces' digests on ever coarser grids, so new footage changes one of each."""
    seconds = pieces.PIECE_SECONDS
    while len(digests) > 1:
        seconds *= FAN_IN
        digests = list(pool.map(partial(_digest, replies), _on_grid(digests, seconds)))
    return digests[0]


def _on_grid(drafts: list[Draft], seconds: float) -> list[list[Draft]]:
    return [list(group) for _, group in groupby(drafts, lambda each: each.start // seconds)]


def _digest(replies: Replies, parts: list[Draft]) -> Draft:
    if len(told := [each for each in parts if each.text]) < 2:
        return (told or parts)[0]
    return _condensed(replies, told, "digest", "digest") or extract_digest(told)


def _condensed(replies: Replies, parts: Sequence[Draft], step: str, what: str) -> Draft | None:
    quoted = [
        {"from": clock(each.start), "to": clock(each.end), "title": each.title, "text": each.text}
        for each in parts
    ]
    request = Request(prompt(__package__, step), as_data(parts=quoted))
    start, end = parts[0].start, parts[-1].end
    reply = replies.fill(request, Synopsis, what, (start, end), start)
    return written(start, end, reply.title, reply.text) if reply else None
