"""Reads from the index the speech and on-screen text of ranges of a stream."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from longtake.core.index import Index, Item, Kind, Where
from longtake.core.ranges import Range
from longtake.core.schema.items import SpeechItem, TextItem

_FIRST_PAGE = 256
# A block may be timed by keyframes, and the first keyframe comes this long after a cut.
MIN_VISIBLE_SECONDS = 0.35


@dataclass(frozen=True)
class SpanTranscript:
    speech: str
    blocks: list[str]
    """The text on screen, with its line breaks."""
    known_at: float

    @property
    def text(self) -> list[str]:
        """The distinct blocks of on-screen text, each joined into one line."""
        return list(dict.fromkeys(" ".join(block.split()) for block in self.blocks))


def read_transcripts(
    index: Index,
    stream: str,
    spans: Sequence[Range],
    as_of: float | None = None,
    *,
    tickers: bool = True,
) -> list[SpanTranscript]:
    """Return the speech and text of each span. The spans must be in order, and not overlap.

    A word belongs to the span that holds its midpoint, and a text to each span that it is seen in.
    """
    if not spans:
        return []
    starts = [start for start, _ in spans]
    said: list[list[str]] = [[] for _ in spans]
    shown: list[dict[str, None]] = [{} for _ in spans]
    known = [0.0] * len(spans)

    def items(kind: Kind) -> Iterator[Item]:
        return all_items(index, Where(kind, [stream], starts[0], spans[-1][1], as_of))

    for item in items("speech"):
        for word in SpeechItem.model_validate(item.body).spaced_words:
            at = bisect_right(starts, word.middle) - 1
            if at >= 0 and word.middle < spans[at][1]:
                said[at].append(word.text)
                known[at] = max(known[at], item.known_at)
    for item in items("text"):
        block = TextItem.model_validate(item.body)
        if block.moving and not tickers:
            continue
        for at in range(max(0, bisect_right(starts, item.start) - 1), len(spans)):
            if starts[at] >= item.end:
                break
            if is_text_visible(spans[at], item, block.time):
                shown[at][block.text] = None
                known[at] = max(known[at], item.known_at)
    return [
        SpanTranscript("".join(words).strip(), list(blocks), known_at)
        for words, blocks, known_at in zip(said, shown, known, strict=True)
    ]


def is_text_visible(span: Range, block: Item, read_at: float) -> bool:
    """Say whether a block of text is on screen in a span, and does not just touch its edge."""
    start, end = span
    seconds = min(end, block.end) - max(start, block.start)
    is_throughout = block.start <= start < end <= block.end
    return start <= read_at < end or is_throughout or seconds >= MIN_VISIBLE_SECONDS


def all_items(index: Index, where: Where) -> Iterator[Item]:
    """Yield all the items that pass a filter, in time order. Keep its time range short."""
    limit = _FIRST_PAGE
    while len(found := index.ordered(where, limit)) == limit:
        limit *= 4
    yield from found
