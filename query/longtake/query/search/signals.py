"""What each signal has to say about a query, on one scale.

A clue's points are the log-odds that it is what was asked for. They depend on no other clue, so a
signal with nothing to say gives only negative ones, however they rank among themselves.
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
from longtake.core.text.folding import folded_words
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.search.parsing import ParsedQuery
from longtake.query.search.passages import SearchPassage, passage_of
from longtake.query.search.range_edges import frame_span, frames_where
from longtake.query.search.word_match import WordMatch, WordMatcher

# Contrastive models turn cosines into log-odds at about this rate.
VISUAL_SCALE = 100
# Pictures are far nearer to each other than to any text.
EVEN_PICTURE_COSINE, PICTURE_SCALE = 0.75, 30
# Sentences on one topic reach this cosine. Paraphrases and translations pass it.
_EVEN_MEANING, MEANING_SCALE = 0.6, 15
_UNRELATED = 0.25
# Each costs the text model a call.
_LINES_IN_CONTEXT = 4
# A caption is a model's guess at one frame, in stock phrases that suit many queries.
_CAPTION_DOUBT = 2.0
# For the signal that the query names, as in "someone says".
_CUE_POINTS = 2.0
# A logo comes back after every break.
_REPEATS_OF_A_TEXT = 3
_STAGE_OF: dict[Signal, str] = {"caption": "caption", "speech": "hear", "text": "read"}


@dataclass(frozen=True)
class SignalMatch:
    signal: Signal
    stream: str
    start: float
    end: float
    time: float
    points: float
    quote: str | None = None
    phrase: int | None = None
    """Which of the query's quotations it has exactly."""
    sentence: Range | None = None
    """For speech, the whole line, and any of the match that comes before it."""


class SignalScorer:
    def __init__(self, index: Index, models: Models, windows: Sequence[Window]) -> None:
        self._index = index
        self._models = models
        self._windows = windows
        self._by_id = {window.stream.id: window for window in windows}
        self._meaning = cache(lambda text: Embedding(models.text.name, models.text.embed(text)))

    def visual(self, text: str | None, image: Image | None, limit: int) -> list[SignalMatch]:
        encoder = self._models.frames
        windows = [each for each in self._windows if each.progress.plan or each.newest]
        _check_model(windows, "scan", encoder.name, "FRAME")
        if not windows:
            return []
        vectors = [encoder.embed_text(text)] if text else []
        vectors += [encoder.embed_picture(image)] if image else []
        query = Embedding(encoder.name, sum(vectors[1:], vectors[0]))
        even, scale = encoder.even_odds_cosine, float(VISUAL_SCALE)
        if image:
            even = (EVEN_PICTURE_COSINE + even) / 2**0.5 if text else EVEN_PICTURE_COSINE
            scale = PICTURE_SCALE
        frames = best_matches(
            windows, "frame", lambda where: self._index.nearest(frames_where(where), query, limit)
        )
        return [
            SignalMatch("visual", item.stream, *span, span[0], scale * (cosine - even))
            for item, cosine in ((match.item, match.score) for match in frames[:limit])
            if (span := frame_span(self._index, self._by_id[item.stream], item))
        ]

    def verbal(self, signal: Signal, phrasing: ParsedQuery, limit: int) -> list[SignalMatch]:
        """Shortlist captions, speech or text by meaning and by words, and take the better score."""
        assert signal != "visual"
        done = {"caption": "captioned", "speech": "heard", "text": "read"}[signal]
        windows = [each for each in self._windows if each.progress.done.of(done)]
        _check_model(windows, _STAGE_OF[signal], self._models.text.name, "TEXT")
        if not windows:
            return []
        if signal == "caption":
            phrasing = replace(phrasing, subject=phrasing.text)
        meaning, words = self._meaning(phrasing.subject), phrasing.subject
        near = best_matches(
            windows, signal, lambda where: self._index.nearest(where, meaning, limit)
        )
        worded = best_matches(
            windows, signal, lambda where: self._index.matching(where, words, limit)
        )
        cosines = {_identity(match.item): match.score for match in near[:limit]}
        items = {_identity(match.item): match.item for match in (*near[:limit], *worded[:limit])}
        passages = [passage_of(item) for item in items.values()]
        in_context = {_identity(match.item) for match in near[:_LINES_IN_CONTEXT]}
        lean = _CUE_POINTS * (signal in phrasing.points_to) - _CAPTION_DOUBT * (signal == "caption")
        matcher, clues = WordMatcher(phrasing), []
        for passage in passages:
            key, span = _identity(passage.item), self._by_id[passage.item.stream].span
            cosine = self._cosine(passage, span, meaning, cosines.get(key), key in in_context)
            if found := _weighed(passage, span, passages, matcher, cosine):
                clues.append(passage_match(passage, found.places, found.points + lean))
        clues.sort(key=lambda clue: -clue.points)
        return list(without_repeats(clues)) if signal == "text" else clues

    def _cosine(
        self,
        passage: SearchPassage,
        span: Range,
        meaning: Embedding,
        stored: float | None,
        widen: bool,
    ) -> float | None:
        """Compare only what is said in the span. `widen` also tries the sentence before."""
        if stored is None or stored <= _UNRELATED:
            return None
        if _is_cut(passage, span):
            own = passage.own_places_in(span)
            return self._likeness(passage.text_of(own), meaning) if own else None
        # People spread one thought over several short sentences.
        if widen and (text := passage.with_context(span)):
            return max(stored, self._likeness(text, meaning))
        return stored

    def _likeness(self, text: str, meaning: Embedding) -> float:
        return float(self._meaning(text).vector @ meaning.vector)


def passage_match(passage: SearchPassage, places: Sequence[int], points: float) -> SignalMatch:
    item = passage.item
    start, end, time = passage.times(places)
    quote = None if passage.signal == "caption" else passage.quote(places)
    sentence = (min(start, item.start), item.end) if passage.signal == "speech" else None
    return SignalMatch(
        passage.signal, item.stream, start, end, time, points, quote, sentence=sentence
    )


def without_repeats(clues: Sequence[SignalMatch]) -> Iterator[SignalMatch]:
    seen: Counter[tuple[object, ...]] = Counter()
    for clue in clues:
        seen[key := (clue.stream, clue.phrase, *folded_words(clue.quote or ""))] += 1
        if seen[key] <= _REPEATS_OF_A_TEXT:
            yield clue


def best_matches(
    windows: Sequence[Window], kind: Kind, find: Callable[[Where], list[ScoredItem]]
) -> list[ScoredItem]:
    matches = (match for where in range_filters(windows, kind) for match in find(where))
    return sorted(matches, key=lambda match: -match.score)


def range_filters(windows: Sequence[Window], kind: Kind) -> list[Where]:
    """One for each distinct range: `-10m` is a different one on each stream."""
    streams = defaultdict(list)
    for window in windows:
        streams[window.since, window.until, window.as_of].append(window.stream.id)
    return [Where(kind, ids, *span) for span, ids in streams.items()]


def _is_cut(passage: SearchPassage, span: Range) -> bool:
    """Say whether some of a line is said outside a span."""
    return len(passage.own_places_in(span)) < len(passage.words) - passage.lead


def _weighed(
    passage: SearchPassage,
    span: Range,
    others: list[SearchPassage],
    matcher: WordMatcher,
    cosine: float | None,
) -> WordMatch | None:
    """Return the better of its matches by meaning and by words.

    Words outside the span only add to a match that is inside it.
    """
    own, words, matches = passage.own_places_in(span), passage.words, []
    if cosine is not None and cosine > _UNRELATED:
        places = [own[0], own[-1]] if _is_cut(passage, span) else []
        matches.append(WordMatch(MEANING_SCALE * (cosine - _EVEN_MEANING), places))
    nearby = [*words[own.stop :], *words[: own.start]] or passage.beside(others)
    if found := matcher.match(words[own.start : own.stop], nearby):
        matches.append(WordMatch(found.points, [own.start + at for at in found.places]))
    return max(matches, key=lambda match: match.points, default=None)


def _identity(item: Item) -> tuple[str, str]:
    return item.stream, item.key


def _check_model(windows: Sequence[Window], stage: str, model: str, role: str) -> None:
    for window in windows:
        recipe = window.progress.plan and window.progress.plan.recipe(stage)
        if recipe and recipe.model != model:
            raise InputError(
                f"{window.stream.name!r} was indexed with {recipe.model}; set "
                f"LONGTAKE_{role}_MODEL to that, or run `longtake retry` on the stream to index it "
                "with the current one"
            )
