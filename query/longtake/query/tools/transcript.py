"""The `transcript` tool: a range's sentences and blocks of text on screen, in time order."""

from collections.abc import Iterator
from heapq import merge
from itertools import chain

from longtake.core.media.boxes import is_in_corner
from longtake.core.schema.items import SpeechItem, TextItem
from longtake.query.reading.scenes import pages
from longtake.query.reading.windows import Window
from longtake.query.schemas.tools import ToolResult, ToolRow, TranscriptArguments
from longtake.query.search.passages import overlaps
from longtake.query.tools.scope import ToolScope, extent_of, missing_from, more_from, row_in

# A page of small print is cut short, so that it leaves room for the rest.
MAX_BLOCK_CHARACTERS = 400


def transcript(scope: ToolScope, arguments: TranscriptArguments) -> ToolResult:
    window, signals = scope.one(arguments), scope.signals(arguments.signal, ["speech", "text"])
    lines = [(sentences if signal == "speech" else _blocks)(scope, window) for signal in signals]
    rows, left_out = scope.page(merge(*lines, key=lambda row: row.start), extent_of(window)[0])
    notes = [more_from(left_out.start)] if left_out else []
    read = window.between(0, left_out.start) if left_out else window
    return ToolResult(
        rows=rows,
        notes=(notes if rows else ["No words were found."]) + missing_from([read], signals),
    )


def sentences(scope: ToolScope, window: Window) -> Iterator[ToolRow]:
    """Yield the sentences that overlap a window, whole but for words outside the tool's scope."""
    allowed = next(each for each in scope.windows if each.stream.id == window.stream.id)
    span = allowed.trim(0, allowed.end)
    for item in chain.from_iterable(pages(scope.index, window.where("speech"))):
        words = SpeechItem.model_validate(item.body).words
        if said := "".join(w.text for w in words if overlaps(w.start, w.end, span)).strip():
            yield row_in(allowed, item.start, item.end, "speech", said)


def _blocks(scope: ToolScope, window: Window) -> Iterator[ToolRow]:
    """Yield each showing of a text. A logo or a ticker keeps coming back, so it is given once."""
    overlays = set[str]()
    for item in chain.from_iterable(pages(scope.index, window.where("text"))):
        block = TextItem.model_validate(item.body)
        text = " / ".join(block.text[:MAX_BLOCK_CHARACTERS].splitlines())
        if block.moving or is_in_corner(block.box):
            if text in overlays:
                continue
            overlays.add(text)
        yield row_in(window, item.start, item.end, "ticker" if block.moving else "text", text)
