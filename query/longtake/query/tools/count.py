"""The `count` tool: how often exact words are said or written, or how many shots a range has."""

from collections.abc import Sequence
from itertools import chain

from longtake.core.schema.scans import Scene
from longtake.query.reading.scenes import pages
from longtake.query.reading.windows import Window
from longtake.query.schemas.search import MAX_OCCURRENCES
from longtake.query.schemas.tools import CountArguments, ToolResult, ToolRow
from longtake.query.search.searcher import Searcher
from longtake.query.tools.scope import ToolScope, extent_of, missing_from, row_in
from longtake.query.tools.transcript import MAX_BLOCK_CHARACTERS

# A cut is found to about this much, so less at the edge of a range is not a shot of that range.
_EDGE_SECONDS = 0.3


def count(scope: ToolScope, arguments: CountArguments) -> ToolResult:
    if arguments.words is None:
        return _count_shots(scope, scope.one(arguments))
    windows = {window.stream.name: window for window in scope.narrowed(arguments)}
    signals = scope.signals(arguments.signal, ["speech", "text"])
    searcher = Searcher(scope.index, scope.models, [w.settled() for w in windows.values()])
    hits = searcher.all_occurrences(arguments.words, signals, MAX_OCCURRENCES)
    places = (
        row_in(
            windows[hit.stream],
            hit.start,
            hit.end,
            "speech" if "speech" in hit.matched else "text",
            (hit.quote or "")[:MAX_BLOCK_CHARACTERS],
        )
        for hit in hits
    )
    totals = " and ".join(
        f"{sum(signal in hit.matched for hit in hits):,} in the {signal}" for signal in signals
    )
    if len(hits) == MAX_OCCURRENCES:
        totals = f"at least {totals}"
    first = windows[hits[0].stream] if hits else next(iter(windows.values()))
    total = row_in(first, *extent_of(first), "count", f"{arguments.words}: {totals}")
    if len(windows) > 1:
        total.text += f", over all {len(windows):,} streams"
    rows, left_out = scope.fitting(chain([total], places))
    notes = _unlisted(rows, left_out) + missing_from([*windows.values()], signals)
    return ToolResult(rows=rows, notes=notes)


def _count_shots(scope: ToolScope, window: Window) -> ToolResult:
    shots: list[tuple[float, float]] = []
    for item in chain.from_iterable(pages(scope.index, window.settled().where("scene"))):
        start, end = window.trim(item.start, item.end)
        if shots and not Scene.model_validate(item.body).cut:
            shots[-1] = shots[-1][0], end
        elif end - start >= _EDGE_SECONDS or (start, end) == (item.start, item.end):
            shots.append((start, end))
    total = row_in(window, *extent_of(window), "count", f"{len(shots):,} shots")
    listed = (row_in(window, *shot, "scene", f"shot {n}") for n, shot in enumerate(shots, 1))
    rows, left_out = scope.fitting(chain([total], listed))
    notes = ["Shots are found by their cuts. A dissolve may be missed, and a flash may add one."]
    return ToolResult(
        rows=rows, notes=notes + _unlisted(rows, left_out) + missing_from([window], ["visual"])
    )


def _unlisted(rows: Sequence[ToolRow], left_out: ToolRow | None) -> list[str]:
    return [f"Only the first {len(rows) - 1:,} are listed."] if left_out else []
