"""The `transcript` tool: a range's sentences and blocks of text on screen, in time order."""

from collections.abc import Iterator
from heapq import merge
from itertools import chain

from longtake.core.media.boxes import is_in_corner
from longtake.core.schema.items import TextItem
from longtake.core.schema.speech import text_of
from longtake.query.reading.scenes import pages
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.schemas.tools import ToolResult, ToolRow, TranscriptArguments
from longtake.query.search.passages import overlaps
from longtake.query.tools.scope import ToolScope, extent_of, missing_from, more_from, row_in
from longtake.query.transcript.lines import spoken_lines

# A page of small print is cut short, so that it leaves room for the rest.
MAX_BLOCK_CHARACTERS = 400


def transcript(scope: ToolScope, arguments: TranscriptArguments) -> ToolResult:
    window = scope.one(arguments)
    usual: list[Signal] = ["speech"] if arguments.speaker else ["speech", "text"]
    signals = scope.signals(arguments.signal, usual)
    only = scope.people_filter([window], arguments.person, arguments.speaker)
    speaker = only.speaker.id if only and only.speaker else None
    lines = [
        sentences(scope, window, speaker) if signal == "speech" else _blocks(scope, window)
        for signal in signals
    ]

    def is_wanted(row: ToolRow) -> bool:
        if not only or (row.kind == "speech" and not only.person):
            return True
        return bool(only.span_for(window.stream.id, row.start, row.end))

    found = filter(is_wanted, merge(*lines, key=lambda row: row.start))
    rows, left_out = scope.page(found, extent_of(window)[0])
    covered = [*signals, *(only.signals if only else ())]
    notes = [more_from(left_out.start)] if left_out else []
    read = window.between(0, left_out.start) if left_out else window
    return ToolResult(
        rows=rows,
        notes=(notes if rows else ["No words were found."]) + missing_from([read], covered),
    )


def sentences(scope: ToolScope, window: Window, speaker: str | None = None) -> Iterator[ToolRow]:
    """Yield the lines that overlap a window, whole but for words outside the tool's scope."""
    allowed = next(each for each in scope.windows if each.stream.id == window.stream.id)
    span = allowed.trim(0, allowed.end)
    for line in spoken_lines(scope.index, window, speaker):
        if said := text_of([word for word in line.words if overlaps(word.start, word.end, span)]):
            row = row_in(allowed, line.start, line.end, "speech", said)
            yield row.model_copy(update={"speaker": line.speaker_name})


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
