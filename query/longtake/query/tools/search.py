"""The `search` tool: the best hits, each with the sentences around what was said."""

from collections.abc import Iterator
from typing import get_args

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


def search(scope: ToolScope, arguments: SearchArguments) -> ToolResult:
    windows = {window.stream.name: window for window in scope.narrowed(arguments)}
    signals = scope.signals(arguments.signal, get_args(Signal))
    searcher = Searcher(scope.index, scope.models, [w.settled() for w in windows.values()])
    hits = searcher.run(arguments.text, None, signals, arguments.k)
    found = {
        (row.stream, row.start, row.kind, row.text): row
        for rank, hit in enumerate(hits)
        for row in _rows(scope, windows[hit.stream], hit, rank < _HITS_WITH_NEIGHBOURS)
    }
    notes = ["No hit is a close match."] if all(hit.weak for hit in hits) else []
    rows, _ = scope.fitting(found.values())
    return ToolResult(rows=rows, notes=notes + missing_from([*windows.values()], signals))


def _rows(scope: ToolScope, window: Window, hit: Hit, with_neighbours: bool) -> Iterator[ToolRow]:
    said = _said(scope, window, hit, with_neighbours) if "speech" in hit.matched else []
    yield from said
    if hit.quote and not said and "text" in hit.matched:
        row = row_in(window, hit.start, hit.end, "text", hit.quote[:MAX_BLOCK_CHARACTERS])
        yield row.model_copy(update={"time": hit.time})
    elif not said or hit.matched[0] in ("visual", "caption"):
        text = f"best at {clock(hit.time)}. {hit.caption or ''}".strip()
        row = row_in(window, hit.start, hit.end, "scene", text)
        yield row.model_copy(update={"time": hit.time})


def _said(scope: ToolScope, window: Window, hit: Hit, with_neighbours: bool) -> list[ToolRow]:
    """Return the sentences that a hit quotes. There are none if it quotes text on screen."""
    start, end = window.trim(hit.start - _NEIGHBOUR_SECONDS, hit.end + _NEIGHBOUR_SECONDS)
    near = list(sentences(scope, window.between(start, end)))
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
