"""Scores a query against each signal (frames, captions, speech, text on screen) on one scale.

A match's score, its `points`, is the log-odds that it is what was asked for. Scores are absolute,
so a signal with no good match gives only negative ones. Speech is scored in `speech.py`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from PIL.Image import Image

from longtake.core.errors import InputError
from longtake.core.index import Embedding, Index, Item, Kind, ScoredItem, Where
from longtake.core.models.protocols import Models
from longtake.core.ranges import Range
from longtake.core.stages import BY_SIGNAL, SCAN
from longtake.core.text.folding import folded_words
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.schemas.search import HitSignal
from longtake.query.search.parsing import ParsedQuery
from longtake.query.search.passages import SearchPassage, passage_of
from longtake.query.search.people_filter import ItemFinder
from longtake.query.search.range_edges import frame_span, frames_where
from longtake.query.search.words import WordMatch, WordMatcher

# Contrastive models turn cosines into log-odds at about this rate.
VISUAL_SCALE = 100
# An "even" cosine means even odds, or 0 points. Pictures are far nearer each other than any text.
EVEN_PICTURE_COSINE, PICTURE_SCALE = 0.75, 30
# Sentences on one topic reach this cosine. Paraphrases and translations pass it.
_EVEN_MEANING_COSINE, MEANING_SCALE = 0.6, 15
UNRELATED_COSINE = 0.25
# A caption is a model's guess at one frame, in stock phrases that suit many queries.
# Quoted phrases are scored apart, by `POINTS` in `occurrences.py`.
_CAPTION_PENALTY = 2.0
# Added for the signal that the query hints at, as in "someone says".
HINT_POINTS = 2.0
# One on-screen text gives at most this many matches, since a logo comes back after every break.
_MAX_TEXT_REPEATS = 3
# The first `_NUMBERED` items that have a query's numbers are shortlisted.
_NUMBERED, _MAX_NUMBERS = 10, 4


@dataclass(frozen=True)
class SignalMatch:
    signal: HitSignal
    stream: str
    start: float
    end: float
    time: float
    points: float
    quote: str | None = None
    phrase: int | None = None
    """The index of the query's quoted phrase that this match contains exactly, if any."""
    sentence: Range | None = None
    """For speech: the range of the whole line, widened to any matched words before it."""


class SignalScorer:
    def __init__(
        self, index: Index, finder: ItemFinder, models: Models, windows: Sequence[Window]
    ) -> None:
        self._index = index
        self._finder = finder
        self._models = models
        self._windows = windows
        self._by_id = {window.stream.id: window for window in windows}
        self.embed = cache(lambda text: Embedding(models.text.name, models.text.embed(text)))

    def visual(self, text: str | None, image: Image | None, limit: int) -> list[SignalMatch]:
        """Score the frames that are nearest to a text, an image, or the sum of both."""
        encoder = self._models.frames
        windows = [window for window in self._windows if window.progress.plan or window.newest]
        _check_model(windows, SCAN.name, encoder.name, "FRAME")
        if not windows:
            return []
        vectors = [encoder.embed_text(text)] if text else []
        vectors += [encoder.embed_picture(image)] if image else []
        query = Embedding(encoder.name, sum(vectors[1:], vectors[0]))
        even, scale = encoder.even_odds_cosine, float(VISUAL_SCALE)
        if image:
            even = (EVEN_PICTURE_COSINE + even) / 2**0.5 if text else EVEN_PICTURE_COSINE
            scale = PICTURE_SCALE
        frames = _best_matches(
            windows, "frame", lambda where: self._finder.nearest(frames_where(where), query, limit)
        )
        return [
            SignalMatch("visual", item.stream, *span, span[0], scale * (cosine - even))
            for item, cosine in ((match.item, match.score) for match in frames[:limit])
            if (span := frame_span(self._index, self._by_id[item.stream], item))
        ]

    def written(
        self, signal: Signal, parsed: ParsedQuery, limit: int, meaning_penalty: float = 0
    ) -> list[SignalMatch]:
        """Find captions or text by meaning and by words, and give each its better score."""
        if signal == "caption":
            parsed = replace(parsed, subject=parsed.text)
        listed = self.passages(signal, parsed.subject, limit)
        passages = [passage for passage, _ in listed]
        bonus = HINT_POINTS * (signal in parsed.hinted_signals)
        bonus -= _CAPTION_PENALTY * (signal == "caption")
        matcher, matches = WordMatcher(parsed), []
        for passage, cosine in listed:
            by_words = matcher.match_in(passage, self.span_of(passage), passages)
            found = [by_words] if by_words else []
            if cosine is not None and cosine > UNRELATED_COSINE:
                by_meaning = MEANING_SCALE * (cosine - _EVEN_MEANING_COSINE) - meaning_penalty
                found.append(WordMatch(by_meaning, []))
            if best := max(found, key=lambda match: match.points, default=None):
                matches.append(passage_match(passage, best.positions, best.points + bonus))
        matches.sort(key=lambda match: -match.points)
        return list(without_repeats(matches)) if signal == "text" else matches

    def passages(
        self, signal: Signal, subject: str, limit: int
    ) -> list[tuple[SearchPassage, float | None]]:
        """Return the `shortlist` of a signal's passages, from the streams that have any."""
        assert signal != "visual"
        stage = BY_SIGNAL[signal]
        windows = [window for window in self._windows if window.progress.done.of(stage.coverage)]
        _check_model(windows, stage.name, self._models.text.name, "TEXT")
        if not windows:
            return []
        listed = shortlist(self._finder, windows, signal, self.embed(subject), subject, limit)
        return [(passage_of(item), cosine) for item, cosine in listed]

    def span_of(self, passage: SearchPassage) -> Range:
        return self._by_id[passage.item.stream].span


def passage_match(passage: SearchPassage, positions: Sequence[int], points: float) -> SignalMatch:
    item, signal = passage.item, passage.signal
    start, end, time = passage.times(positions)
    quote = None if signal == "caption" else passage.quote(positions)
    sentence = (min(start, item.start), item.end) if signal == "speech" else None
    return SignalMatch(signal, item.stream, start, end, time, points, quote, sentence=sentence)


def without_repeats(matches: Sequence[SignalMatch]) -> Iterator[SignalMatch]:
    seen: Counter[tuple[object, ...]] = Counter()
    for match in matches:
        seen[key := (match.stream, match.phrase, *folded_words(match.quote or ""))] += 1
        if seen[key] <= _MAX_TEXT_REPEATS:
            yield match


def shortlist(
    index: ItemFinder,
    windows: Sequence[Window],
    kind: Kind,
    meaning: Embedding,
    words: str,
    limit: int,
) -> list[tuple[Item, float | None]]:
    """Return the items nearest in meaning, with cosines, then keyword matches, with None."""
    near = _best_matches(windows, kind, lambda where: index.nearest(where, meaning, limit))[:limit]
    worded = _best_matches(windows, kind, lambda where: index.matching(where, words, limit))[:limit]
    cosines = {(match.item.stream, match.item.key): match.score for match in near}
    items = {(match.item.stream, match.item.key): match.item for match in (*near, *worded)}
    # BM25's tokenizer drops numbers, but every word is also a tag.
    numbers = sorted({word for word in folded_words(words) if word.isdigit()})[:_MAX_NUMBERS]
    for where in range_filters(windows, kind) if numbers else ():
        items |= {(item.stream, item.key): item for item in index.tagged(where, numbers, _NUMBERED)}
    return [(item, cosines.get(key)) for key, item in items.items()]


def _best_matches(
    windows: Sequence[Window], kind: Kind, find: Callable[[Where], list[ScoredItem]]
) -> list[ScoredItem]:
    """Run `find` once for each distinct range of the windows, and sort the results best first."""
    matches = (match for where in range_filters(windows, kind) for match in find(where))
    return sorted(matches, key=lambda match: -match.score)


def range_filters(windows: Sequence[Window], kind: Kind) -> list[Where]:
    """Return an index filter for each distinct time range, as `-10m` differs between streams."""
    streams = defaultdict(list)
    for window in windows:
        streams[window.since, window.until, window.as_of].append(window.stream.id)
    return [Where(kind, ids, *span) for span, ids in streams.items()]


def _check_model(windows: Sequence[Window], stage: str, model: str, role: str) -> None:
    for window in windows:
        recipe = window.progress.plan and window.progress.plan.recipe(stage)
        if recipe and recipe.model != model:
            raise InputError(
                f"{window.stream.name!r} was indexed with {recipe.model}; set "
                f"LONGTAKE_{role}_MODEL to that, or run `longtake retry` on the stream to index it "
                "with the current one"
            )
