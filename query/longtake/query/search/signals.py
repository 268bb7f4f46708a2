"""Scores a query against each signal (frames, captions, speech, text on screen) on one scale.

A match's score, its `points`, is the log-odds that it is what was asked for. Scores are absolute,
so a signal with no good match gives only negative ones.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from PIL.Image import Image
from rapidfuzz import fuzz, process

from longtake.core.errors import InputError
from longtake.core.index import Embedding, Index, Item, Kind, ScoredItem, Where
from longtake.core.index.bm25 import is_stopword
from longtake.core.models.protocols import Models
from longtake.core.ranges import Range
from longtake.core.stages import BY_SIGNAL, SCAN
from longtake.core.text.folding import folded_words
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.search.parsing import ParsedQuery
from longtake.query.search.passages import SearchPassage, passage_of
from longtake.query.search.range_edges import frame_span, frames_where

_COMMON_WEIGHT = 0.2
_SHORT_WEIGHT = 0.5
# In a shorter word, one wrong letter makes another word.
_FUZZY_LETTERS = 5
_MIN_SIMILARITY = 80
# A shorter word can never reach that similarity with a word of `_FUZZY_LETTERS` letters.
_MIN_LETTERS = 4
# A passage with this share of the query is as likely as not to be what was meant.
_EVEN_SHARE = 0.7
_POINTS_FOR_SHARE = 8.0
_POINTS_PER_WORD = 1.0
_POINTS_PER_PAIR = 0.7
_MAX_WORDS = 5
_MAX_PAIRS = 4
# Contrastive models turn cosines into log-odds at about this rate.
VISUAL_SCALE = 100
# An "even" cosine means even odds, or 0 points. Pictures are far nearer each other than any text.
EVEN_PICTURE_COSINE, PICTURE_SCALE = 0.75, 30
# Sentences on one topic reach this cosine. Paraphrases and translations pass it.
_EVEN_MEANING_COSINE, MEANING_SCALE = 0.6, 15
_UNRELATED_COSINE = 0.25
# How many lines are also compared with the sentence before them. Each costs the text model a call.
_LINES_IN_CONTEXT = 4
# A caption is a model's guess at one frame, in stock phrases that suit many queries.
# Quoted phrases are scored apart, by `POINTS` in `occurrences.py`.
_CAPTION_PENALTY = 2.0
# Added for the signal that the query hints at, as in "someone says".
_HINT_POINTS = 2.0
# One on-screen text gives at most this many matches, since a logo comes back after every break.
_MAX_TEXT_REPEATS = 3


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
    """The index of the query's quoted phrase that this match contains exactly, if any."""
    sentence: Range | None = None
    """For speech: the range of the whole line, widened to any matched words before it."""


class SignalScorer:
    def __init__(self, index: Index, models: Models, windows: Sequence[Window]) -> None:
        self._index = index
        self._models = models
        self._windows = windows
        self._by_id = {window.stream.id: window for window in windows}
        self._embed = cache(lambda text: Embedding(models.text.name, models.text.embed(text)))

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
            windows, "frame", lambda where: self._index.nearest(frames_where(where), query, limit)
        )
        return [
            SignalMatch("visual", item.stream, *span, span[0], scale * (cosine - even))
            for item, cosine in ((match.item, match.score) for match in frames[:limit])
            if (span := frame_span(self._index, self._by_id[item.stream], item))
        ]

    def verbal(self, signal: Signal, parsed: ParsedQuery, limit: int) -> list[SignalMatch]:
        """Find captions, speech or text by meaning and by words, and give each its better score."""
        assert signal != "visual"
        stage = BY_SIGNAL[signal]
        windows = [window for window in self._windows if window.progress.done.of(stage.coverage)]
        _check_model(windows, stage.name, self._models.text.name, "TEXT")
        if not windows:
            return []
        if signal == "caption":
            parsed = replace(parsed, subject=parsed.text)
        meaning = self._embed(parsed.subject)
        listed = shortlist(self._index, windows, signal, meaning, parsed.subject, limit)
        passages = [passage_of(item) for item, _ in listed]
        bonus = _HINT_POINTS * (signal in parsed.hinted_signals)
        bonus -= _CAPTION_PENALTY * (signal == "caption")
        matcher, matches = WordMatcher(parsed), []
        for rank, (passage, (_, stored)) in enumerate(zip(passages, listed, strict=True)):
            span = self._by_id[passage.item.stream].span
            cosine = self._cosine(passage, span, meaning, stored, rank < _LINES_IN_CONTEXT)
            if found := _best_word_match(passage, span, passages, matcher, cosine):
                matches.append(passage_match(passage, found.positions, found.points + bonus))
        matches.sort(key=lambda match: -match.points)
        return list(without_repeats(matches)) if signal == "text" else matches

    def _cosine(
        self,
        passage: SearchPassage,
        span: Range,
        meaning: Embedding,
        stored: float | None,
        widen: bool,
    ) -> float | None:
        """Return the query's cosine to the words in `span`. `widen` adds the sentence before."""
        if stored is None or stored <= _UNRELATED_COSINE:
            return None
        if _is_cut(passage, span):
            own = passage.own_positions_in(span)
            return self._similarity(passage.text_of(own), meaning) if own else None
        # People spread one thought over several short sentences.
        if widen and (text := passage.with_context(span)):
            return max(stored, self._similarity(text, meaning))
        return stored

    def _similarity(self, text: str, meaning: Embedding) -> float:
        return float(self._embed(text).vector @ meaning.vector)


@dataclass(frozen=True)
class WordMatch:
    points: float
    positions: list[int]
    """The matched words' positions in the passage, without stopwords unless only they matched."""


class WordMatcher:
    """Scores how many of a query's words a passage has, allowing for misheard or misread ones."""

    def __init__(self, query: ParsedQuery) -> None:
        self._words = folded_words(query.subject)
        self._weights = {word: _weight(word) for word in self._words}
        self._fuzzy = {
            word for word in self._words if len(word) >= _MIN_LETTERS and not word.isdigit()
        }
        self._optional = query.framing
        self._is_all_common = all(map(is_stopword, self._words))

    def match(self, words: Sequence[str], nearby: Sequence[str] = ()) -> WordMatch | None:
        """Score a passage's words against the query. `nearby` words add only if some match."""
        own = self._locate(words)
        distinctive = [at for word, (_, at) in own.items() if self._weights[word] > _COMMON_WEIGHT]
        if not (distinctive or (own and self._is_all_common)):
            return None
        credit = {word: 0.8 * share for word, (share, _) in self._locate(nearby).items()}
        credit |= {word: max(share, credit.get(word, 0)) for word, (share, _) in own.items()}
        matched = sum(self._weights[word] * share for word, share in credit.items())
        absent = self._optional - credit.keys()
        asked = sum(weight for word, weight in self._weights.items() if word not in absent)
        in_order = set(pairwise([*nearby, *words]))
        pairs = sum(
            (self._weights[first] + self._weights[second]) / 2
            for first, second in set(pairwise(self._words)) & in_order
        )
        points = (
            _POINTS_FOR_SHARE * (matched / asked - _EVEN_SHARE)
            + _POINTS_PER_WORD * (min(matched, _MAX_WORDS) - 1)
            + _POINTS_PER_PAIR * min(pairs, _MAX_PAIRS)
        )
        return WordMatch(points, sorted(distinctive or [at for _, at in own.values()]))

    def _locate(self, words: Sequence[str]) -> dict[str, tuple[float, int]]:
        """Map each query word that is in `words` to its similarity, from 0 to 1, and position."""
        if not words:
            return {}
        # A compound may be written as one word or as two, on either side.
        positions = {first + second: at for at, (first, second) in enumerate(pairwise(words))}
        positions |= {word: at for at, word in reversed(list(enumerate(words)))}
        found = {}
        for word in self._weights:
            if word in positions:
                found[word] = (1.0, positions[word])
            elif word in self._fuzzy and (near := _nearest(word, words, positions)):
                found[word] = near
        for first, second in pairwise(self._words):
            if len(joined := first + second) >= _FUZZY_LETTERS and joined in words:
                found[first] = found[second] = (1.0, positions[joined])
        return found


def _nearest(
    word: str, words: Sequence[str], positions: dict[str, int]
) -> tuple[float, int] | None:
    best = process.extractOne(word, words, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY)
    if best and max(len(word), len(best[0])) >= _FUZZY_LETTERS:
        return (best[1] / 100) ** 2, positions[best[0]]
    return None


def _weight(word: str) -> float:
    if is_stopword(word):
        return _COMMON_WEIGHT
    return _SHORT_WEIGHT if len(word) <= 2 and not word.isdigit() else 1.0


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
    index: Index, windows: Sequence[Window], kind: Kind, meaning: Embedding, words: str, limit: int
) -> list[tuple[Item, float | None]]:
    """Return the items nearest in meaning, with cosines, then keyword matches, with None."""
    near = _best_matches(windows, kind, lambda where: index.nearest(where, meaning, limit))[:limit]
    worded = _best_matches(windows, kind, lambda where: index.matching(where, words, limit))[:limit]
    cosines = {(match.item.stream, match.item.key): match.score for match in near}
    items = {(match.item.stream, match.item.key): match.item for match in (*near, *worded)}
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


def _is_cut(passage: SearchPassage, span: Range) -> bool:
    """Say whether any word of a speech line falls outside a span."""
    return len(passage.own_positions_in(span)) < len(passage.words) - passage.context_length


def _best_word_match(
    passage: SearchPassage,
    span: Range,
    others: list[SearchPassage],
    matcher: WordMatcher,
    cosine: float | None,
) -> WordMatch | None:
    """Return the better of a passage's match by meaning and its match by words.

    Words outside the span count only towards a match that is inside it.
    """
    own, words, matches = passage.own_positions_in(span), passage.words, []
    if cosine is not None and cosine > _UNRELATED_COSINE:
        positions = [own[0], own[-1]] if _is_cut(passage, span) else []
        matches.append(WordMatch(MEANING_SCALE * (cosine - _EVEN_MEANING_COSINE), positions))
    nearby = [*words[own.stop :], *words[: own.start]] or passage.words_beside(others)
    if found := matcher.match(words[own.start : own.stop], nearby):
        matches.append(WordMatch(found.points, [own.start + at for at in found.positions]))
    return max(matches, key=lambda match: match.points, default=None)


def _check_model(windows: Sequence[Window], stage: str, model: str, role: str) -> None:
    for window in windows:
        recipe = window.progress.plan and window.progress.plan.recipe(stage)
        if recipe and recipe.model != model:
            raise InputError(
                f"{window.stream.name!r} was indexed with {recipe.model}; set "
                f"LONGTAKE_{role}_MODEL to that, or run `longtake retry` on the stream to index it "
                "with the current one"
            )
