"""The `search` tool: the best hits, each with the sentences around what was said."""

from collections.abc import Iterator
from typing import get_args

from longtake.core.media.boxes import is_in_corner
from longtake.core.schema.items import TextItem
from longtake.core.text.times import clock
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.schemas.search import Hit
from longtake.query.schemas.tools import SearchArguments, ToolResult, ToolRow
from longtake.query.search.searcher import Searcher
from longtake.query.tools.scope import ToolScope, missing_from, row_in
from longtake.query.tools.transcript import MAX_BLOCK_CHARACTERS, sentences

# The answer to a question is often in the sentence after the one that has its words.
_HITS_WITH_NEIGHBOURS = 2
_NEIGHBOUR_SECONDS = 8
_TEXTS_READ, _MAX_STRAPS, _STRAP_CHARACTERS = 40, 3, 80


def search(scope: ToolScope, arguments: SearchArguments) -> ToolResult:
    windows = {window.stream.name: window for window in scope.narrowed(arguments)}
    signals = scope.signals(arguments.signal, ["speech"] if arguments.speaker else get_args(Signal))
    settled = [window.settled() for window in windows.values()]
    only = scope.people_filter(settled, arguments.person, arguments.speaker)
    searcher = Searcher(scope.index, scope.models, only.windows if only else settled, only)
    hits = searcher.run(arguments.text, None, signals, arguments.k)
    speaker = only.speaker.id if only and only.speaker else None
    found = {
        (row.stream, row.start, row.kind, row.text): row
        for rank, hit in enumerate(hits)
        for row in _rows(scope, windows[hit.stream], hit, rank < _HITS_WITH_NEIGHBOURS, speaker)
    }
    notes = [] if hits else ["Nothing was found."]
    rows, left_out = scope.fitting(found.values())
    notes += ["The weaker hits did not fit."] if left_out else []
    covered = [*signals, *(only.signals if only else ())]
    return ToolResult(rows=rows, notes=notes + missing_from([*windows.values()], covered))


def _rows(
    scope: ToolScope, window: Window, hit: Hit, with_neighbours: bool, speaker: str | None
) -> Iterator[ToolRow]:
    said = _said(scope, window, hit, with_neighbours, speaker) if "speech" in hit.matched else []
    yield from said
    if said and with_neighbours and "text" not in scope.hidden:
        yield from _straps(scope, window.between(said[0].start, min(said[-1].end, window.end)))
    if hit.quote and not said and "text" in hit.matched:
        row = row_in(window, hit.start, hit.end, "text", hit.quote[:MAX_BLOCK_CHARACTERS])
        yield row.model_copy(update={"time": hit.time})
    elif not said or hit.matched[0] in ("visual", "caption"):
        text = f"best at {clock(hit.time)}. {hit.caption or ''}".strip()
        row = row_in(window, hit.start, hit.end, "scene", text)
        yield row.model_copy(update={"time": hit.time})


def _straps(scope: ToolScope, window: Window) -> list[ToolRow]:
    """Return the short texts that stand on screen, which may say who is speaking, and of what."""
    items = scope.index.ordered(window.where("text"), _TEXTS_READ)
    blocks = ((item, TextItem.model_validate(item.body)) for item in items)
    rows = {
        block.text: row_in(
            window, item.start, item.end, "text", " / ".join(block.text.splitlines())
        )
        for item, block in blocks
        if not (block.moving or is_in_corner(block.box)) and len(block.text) <= _STRAP_CHARACTERS
    }
    return list(rows.values())[:_MAX_STRAPS]


def _said(
    scope: ToolScope, window: Window, hit: Hit, with_neighbours: bool, speaker: str | None
) -> list[ToolRow]:
    """Return the sentences that a hit quotes. There are none if it quotes text on screen."""
    start, end = window.trim(hit.start - _NEIGHBOUR_SECONDS, hit.end + _NEIGHBOUR_SECONDS)
    near = list(sentences(scope, window.between(start, end), speaker))
    parts = [part for part in (hit.quote or "").split(" \u2026 ") if part]
    quoted = [
        at
        for at, row in enumerate(near)
        if row.start <= hit.end and hit.start <= row.end
        if any(part in row.text or row.text in part for part in parts)
    ]
    if not quoted:
        return []
    return near[max(0, quoted[0] - with_neighbours) : quoted[-1] + 1 + 2 * with_neighbours]
