"""The `count` tool: how often exact words are said or written, or how many shots a range has."""

from collections.abc import Sequence
from itertools import chain

from longtake.core import ranges
from longtake.core.schema.scans import Scene
from longtake.query.reading.coverage import coverage_of
from longtake.query.reading.scenes import pages
from longtake.query.reading.windows import Window
from longtake.query.schemas.search import MAX_OCCURRENCES
from longtake.query.schemas.tools import CountArguments, ToolResult, ToolRow
from longtake.query.search.searcher import Searcher
from longtake.query.tools.scope import ToolScope, extent_of, missing_from, pictured, row_in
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
    is_whole = {
        signal: len(hits) < MAX_OCCURRENCES
        and all(coverage_of(w, [signal]).whole for w in windows.values())
        for signal in signals
    }
    totals = " and ".join(
        f"{_at_least(sum(signal in hit.matched for hit in hits), is_whole=whole)} in the {signal}"
        for signal, whole in is_whole.items()
    )
    first = windows[hits[0].stream] if hits else next(iter(windows.values()))
    total = _total(first, f"{arguments.words}: {totals}", is_whole=all(is_whole.values()))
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
    # The shot that is still running, and any that are not indexed yet, are in no scene.
    is_whole = _is_in_scenes(window, shots)
    total = _total(window, f"{_at_least(len(shots), is_whole=is_whole)} shots", is_whole=is_whole)
    listed = (row_in(window, *shot, "scene", f"shot {n}") for n, shot in enumerate(shots, 1))
    rows, left_out = scope.fitting(chain([total], listed))
    notes = ["Shots are found by their cuts. A dissolve may be missed, and a flash may add one."]
    return ToolResult(
        rows=rows, notes=notes + _unlisted(rows, left_out) + missing_from([window], ["visual"])
    )


def _is_in_scenes(window: Window, shots: ranges.Ranges) -> bool:
    rest = ranges.minus(pictured(window), ranges.union(shots))
    return all(end - start <= _EDGE_SECONDS for start, end in rest)


def _at_least(number: int, *, is_whole: bool) -> str:
    return f"{number:,}" if is_whole else f"at least {number:,}"


def _total(window: Window, text: str, *, is_whole: bool) -> ToolRow:
    return row_in(window, *extent_of(window), "count" if is_whole else "partial count", text)


def _unlisted(rows: Sequence[ToolRow], left_out: ToolRow | None) -> list[str]:
    return [f"Only the first {len(rows) - 1:,} are listed."] if left_out else []
