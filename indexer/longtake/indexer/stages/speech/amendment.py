"""Fits a window of speech that was done out of order among the lines that are already indexed.

This happens when a retry fills a hole, and when a new model replaces older lines.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from longtake.core.index import Index, Item, Where
from longtake.core.schema.items import SpeechItem, with_leading_space
from longtake.core.schema.journal import SpeechRecognized
from longtake.core.schema.speech import (
    MAX_PHRASE_WORDS,
    PHRASE_PAUSE_SECONDS,
    Line,
    SpeechResult,
    Word,
)
from longtake.core.vectors import pack
from longtake.indexer.stages.speech.joining import join_lines, recent_lines, with_distinct_ids

# The windows to join again on each side. Joining never looks back further than these.
NEIGHBOURS = 3
_MOST_LINES = 1000


@dataclass(frozen=True)
class LineAmendment:
    """The results and the index around one window, from which its journal entry is worked out."""

    index: Index
    stream: str
    earlier: list[SpeechResult]
    later: list[SpeechResult]
    """The neighbouring windows that the same models have done, in order and with no hole."""
    is_last: bool
    """No later window is done, so the next one will be joined to this entry alone."""
    sound_from: float
    """Earlier sound has expired."""

    def of(self, result: SpeechResult) -> SpeechRecognized:
        """Join the windows as if they had come in order, and return the changes to the index."""
        run = [*self.earlier, result, *self.later]
        joined = _in_order(run)
        by_id = {line.id: line for line in joined}
        before = {line.id: line for line in [*_in_order(self.earlier), *_in_order(self.later)]}
        since, until = result.start - PHRASE_PAUSE_SECONDS, result.end + PHRASE_PAUSE_SECONDS
        remembered = recent_lines([], joined, [], result.end) if self.is_last else []
        touched = [
            number
            for number, line in enumerate(joined)
            if before.get(line.id) != line
            or (line.end > since and line.start < until)
            or line in remembered
        ]
        first, stop = (touched[0], touched[-1] + 1) if touched else (0, 0)
        gone, kept = self._displaced(Where("speech", [self.stream], since, until), run, joined)
        kept = with_distinct_ids(kept, taken=by_id)
        lead = [word for line in joined[:first] for word in with_leading_space(line.words)]
        return SpeechRecognized(
            start=result.start,
            end=result.end,
            text_model=result.text_model,
            before=lead[-MAX_PHRASE_WORDS:],
            lines=joined[first:stop],
            kept=kept,
            withdrawn=sorted({*gone, *before} - {*by_id, *(line.id for line in kept)}),
        )

    def _displaced(
        self, where: Where, run: list[SpeechResult], joined: list[Line]
    ) -> tuple[list[str], list[Line]]:
        """Return the keys of the indexed lines that `run` replaces, and their parts outside it."""
        start = min([run[0].start, *(line.start for line in joined)])
        end = max([run[-1].end, *(line.end for line in joined)])
        window_start = run[len(self.earlier)].start
        if not any(line.end > window_start and line.start < self.sound_from for line in joined):
            start = max(start, self.sound_from)
        embedded = self.index.with_vectors(where, run[0].text_model, _MOST_LINES)
        vectors = {item.key: pack(vector) for item, vector in embedded}
        ids = {line.id for line in joined}
        gone, kept = list[str](), list[Line]()
        for item in self.index.ordered(where, _MOST_LINES):
            words = SpeechItem.model_validate(item.body).words
            head = [word for word in words if word.middle < start]
            tail = [word for word in words if word.middle >= max(start, end)]
            if item.key in ids or words not in (head, tail):
                gone.append(item.key)
                kept += _parts(item, (head, tail), vectors.get(item.key, b""))
        return gone, kept


def _in_order(results: list[SpeechResult]) -> list[Line]:
    published: dict[str, Line] = {}
    recent: list[Line] = []
    for result in results:
        joined = join_lines(recent, result)
        withdrawn = [line.id for line in joined.withdrawn]
        published = {key: line for key, line in published.items() if key not in withdrawn}
        published |= {line.id: line for line in joined.lines}
        recent = recent_lines(recent, joined.lines, withdrawn, result.end)
    return sorted(published.values(), key=lambda line: line.start)


def _parts(item: Item, parts: tuple[list[Word], ...], vector: bytes) -> Iterator[Line]:
    said = SpeechItem.model_validate(item.body)
    for words in filter(None, parts):
        yield Line(
            words=words,
            source=said.source,
            language=said.language,
            vector=vector,
            known_at=item.known_at,
        )
