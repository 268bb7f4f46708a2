"""The map step: the language model divides one piece into chapters, and writes them."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise

from pydantic import Field

from longtake.core.models.protocols import ChatRequest, ResponseSchema
from longtake.core.text.prompts import as_data, prompt
from longtake.core.text.times import clock
from longtake.query.schemas.streams import SceneInfo
from longtake.query.summaries import pieces
from longtake.query.summaries.drafts import Draft, shortened
from longtake.query.summaries.extractive import extract_digest
from longtake.query.summaries.llm_calls import SummaryCalls
from longtake.query.summaries.pieces import SummaryPiece

# Five minutes make an hour, and hours half a day.
FAN_IN = 12
_TITLE_CHARACTERS, _TEXT_CHARACTERS = 120, 1500


class Synopsis(ResponseSchema):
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


def join_chapter(replies: SummaryCalls, parts: list[Draft]) -> list[Draft]:
    """Make one chapter of its parts in consecutive pieces. If that fails, they stay apart."""
    joined = _condensed(replies, parts, "join", "joined chapter") if parts[1:] else None
    return [joined] if joined else parts


def write_digest(replies: SummaryCalls, pool: Executor, digests: list[Draft]) -> Draft:
    """Reduce the pieces' digests on ever coarser grids, so new footage changes one of each."""
    seconds = pieces.PIECE_SECONDS
    while len(digests) > 1:
        seconds *= FAN_IN
        digests = list(pool.map(partial(_digest, replies), _on_grid(digests, seconds)))
    return digests[0]


def _on_grid(drafts: list[Draft], seconds: float) -> list[list[Draft]]:
    return [list(group) for _, group in groupby(drafts, lambda each: each.start // seconds)]


def _digest(replies: SummaryCalls, parts: list[Draft]) -> Draft:
    if len(told := [each for each in parts if each.text]) < 2:
        return (told or parts)[0]
    return _condensed(replies, told, "digest", "digest") or extract_digest(told)


def _condensed(replies: SummaryCalls, parts: Sequence[Draft], step: str, what: str) -> Draft | None:
    quoted = [
        {"from": clock(each.start), "to": clock(each.end), "title": each.title, "text": each.text}
        for each in parts
    ]
    request = ChatRequest(prompt(__package__, step), as_data(parts=quoted))
    start, end = parts[0].start, parts[-1].end
    reply = replies.fill(request, Synopsis, what, (start, end), start)
    return written(start, end, reply.title, reply.text) if reply else None


MOST_CHAPTERS = 8
# Shorter scenes share a row, and a row's words are cut to its length, so a request is bounded.
_ROW_SECONDS = 4
_CHARACTERS_A_SECOND = {"seen": 35, "said": 30, "on_screen": 12, "present": 10}
_LEAD_IN_SECONDS = 30
_LONGEST_ROW_SECONDS = 35


class OutlineChapter(Synopsis):
    first_row: int


class Outline(ResponseSchema):
    continues: bool
    chapters: list[OutlineChapter] = Field(min_length=1)
    overall: str = Field(min_length=1)


@dataclass(frozen=True)
class PieceSummary:
    chapters: list[Draft]
    digest: Draft
    continues: bool = False
    """Its first chapter is the rest of the last one before it."""


def write_piece(
    replies: SummaryCalls, before: SummaryPiece | None, piece: SummaryPiece
) -> PieceSummary | None:
    if not any(scene.caption or scene.speech or scene.text for scene in piece.scenes):
        return None
    earlier = before.scenes if before else []
    lead_in = [each for each in earlier if each.end > piece.start - _LEAD_IN_SECONDS]
    rows = _rows(piece.scenes)
    data = as_data(
        just_before=[_quoted(row) for row in _rows(lead_in)],
        rows=[{"row": number, **_quoted(row)} for number, row in enumerate(rows, 1)],
    )
    request = ChatRequest(prompt(__package__, "outline"), data, max_tokens=1536)
    since = lead_in[0].start if lead_in else piece.start
    outline = replies.fill(request, Outline, "chapters", (piece.start, piece.end), since)
    if outline is None:
        return None
    # A model may number them out of order, twice, or past the end.
    parts = {min(max(e.first_row, 1), len(rows)) - 1: e for e in reversed(outline.chapters)}
    firsts = sorted(parts)[:MOST_CHAPTERS]
    spans = pairwise([0, *firsts[1:], len(rows)])
    chapters = [
        written(rows[first][0].start, rows[stop - 1][-1].end, parts[key].title, parts[key].text)
        for key, (first, stop) in zip(firsts, spans, strict=True)
    ]
    titles = "; ".join(each.title for each in chapters)
    digest = written(piece.start, piece.end, titles, outline.overall)
    return PieceSummary(chapters, digest, outline.continues and bool(lead_in))


def _rows(scenes: list[SceneInfo]) -> list[list[SceneInfo]]:
    rows: list[list[SceneInfo]] = []
    for scene in scenes:
        if rows and scene.start - rows[-1][0].start < _ROW_SECONDS > scene.end - scene.start:
            rows[-1].append(scene)
        else:
            rows.append([scene])
    return rows


def _quoted(row: list[SceneInfo]) -> dict[str, str]:
    start = row[0].start
    seconds = min(max(row[-1].end - start, _ROW_SECONDS), _LONGEST_ROW_SECONDS)
    fields = {
        "seen": _joined([*(e.caption for e in row), *(e.details for e in row)], " "),
        "said": " ".join(each.speech for each in row if each.speech),
        "on_screen": _joined((line for e in row for line in (e.text or "").splitlines()), " | "),
        "present": _joined((entity.name for each in row for entity in each.entities), ", "),
    }
    return {"at": clock(start)} | {
        name: shortened(text, round(seconds * _CHARACTERS_A_SECOND[name]))
        for name, text in fields.items()
        if text
    }


def _joined(texts: Iterable[str | None], between: str) -> str:
    return between.join(dict.fromkeys(filter(None, texts)))
