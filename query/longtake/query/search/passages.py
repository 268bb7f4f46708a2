"""Splits a caption, a line of speech or a block of on-screen text into timed tokens."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from longtake.core.index import Item
from longtake.core.ranges import Range
from longtake.core.schema.items import CaptionItem, SpeechItem, TextItem
from longtake.core.schema.speech import Word
from longtake.core.text.folding import WordToken, folded_words, token_starts, tokens
from longtake.query.schemas.base import Signal

_QUOTE_WORDS = 40
_SENTENCE_END = re.compile(r"[.?!]\S*\s")


@dataclass(frozen=True)
class SearchPassage:
    signal: Signal
    item: Item
    text: str
    time: float
    context_length: int = 0
    """How many leading tokens are context from the speech before this line."""
    timed_words: Sequence[Word] = ()
    """For speech, the timed word that each token belongs to."""
    language: str | None = None

    @cached_property
    def tokens(self) -> list[WordToken]:
        return tokens(self.text)

    @cached_property
    def words(self) -> list[str]:
        return folded_words(self.text)

    def positions_in(self, span: Range) -> range:
        """Return the positions of the tokens said in a span, or all of them for written text."""
        if not self.timed_words:
            return range(len(self.words))
        found = [
            at for at, word in enumerate(self.timed_words) if overlaps(word.start, word.end, span)
        ]
        return range(found[0], found[-1] + 1) if found else range(0)

    def own_positions_in(self, span: Range) -> range:
        positions = self.positions_in(span)
        return range(max(positions.start, self.context_length), positions.stop)

    def text_of(self, positions: range) -> str:
        return self.text[self.tokens[positions[0]].start : self.tokens[positions[-1]].end]

    def lead_up(self, span: Range, max_words: int) -> str:
        """Return the whole sentences said in a span just before the line, up to `max_words`."""
        end = self.context_length
        for at in range(max(self.positions_in(span).start, end - max_words), end):
            gap = self.text[self.tokens[at - 1].end : self.tokens[at].start]
            if not at or _SENTENCE_END.search(gap):
                return self.text[self.tokens[at].start : self.tokens[end].start].strip()
        return ""

    def is_cut_by(self, span: Range) -> bool:
        """Say whether any word of a speech line falls outside a span."""
        return len(self.own_positions_in(span)) < len(self.words) - self.context_length

    def words_beside(self, others: Sequence["SearchPassage"]) -> list[str]:
        """Return the words of the other text blocks that are on screen at the same time."""
        if self.signal != "text":
            return []
        return [
            word
            for other in others
            if other is not self
            and other.item.stream == self.item.stream
            and other.item.start <= self.time < other.item.end
            for word in other.words
        ]

    def times(self, positions: Sequence[int]) -> tuple[float, float, float]:
        """Return the start, end and best moment of these spoken tokens, or else of the passage."""
        if not (self.timed_words and positions):
            return self.item.start, self.item.end, self.time
        start, end = self.timed_words[positions[0]].start, self.timed_words[positions[-1]].end
        return start, end, round((start + end) / 2, 3)

    def quote(self, positions: Sequence[int]) -> str:
        """Return the whole passage, or the part of a long text that starts near these tokens."""
        if not self.words:
            return self.text.strip()
        if not self.context_length and len(self.words) <= _QUOTE_WORDS:
            return " ".join(self.text.split())
        first = min([self.context_length, *positions, len(self.tokens) - 1])
        if self.timed_words:
            return " ".join(self.text[self.tokens[first].start if first else 0 :].split())
        if positions and len(self.tokens) - first > _QUOTE_WORDS:
            first = max(first, positions[0] - _QUOTE_WORDS // 4)
        last = max([first + _QUOTE_WORDS, *(at + 1 for at in positions[-1:])])
        start = self.tokens[first].start if first else 0
        end = self.tokens[last].start if last < len(self.tokens) else len(self.text)
        return " ".join(self.text[start:end].split())


def overlaps(start: float, end: float, span: Range) -> bool:
    """Say whether `start` to `end` overlaps a span. Zero-length ranges, like some words, count."""
    return start < span[1] and (end > span[0] or start >= span[0])


def passage_of(item: Item) -> SearchPassage:
    if item.kind == "caption":
        caption = CaptionItem.model_validate(item.body)
        text = f"{caption.brief} {caption.details}"
        return SearchPassage("caption", item, text, caption.time)
    if item.kind == "text":
        shown = TextItem.model_validate(item.body)
        return SearchPassage("text", item, shown.text, shown.time)
    line = SpeechItem.model_validate(item.body)
    words = [*line.before, *line.spaced_words]
    text = "".join(word.text for word in words)
    ends = list(accumulate(len(word.text) for word in words))
    numbers = [bisect_right(ends, start) for start in token_starts(text)]
    return SearchPassage(
        "speech",
        item,
        text,
        time=round((item.start + item.end) / 2, 3),
        context_length=sum(number < len(line.before) for number in numbers),
        timed_words=[words[number] for number in numbers],
        language=line.language,
    )
