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
from longtake.core.folding import folded
from longtake.core.index import Embedding, Index, Item, Kind, Match, Where
from longtake.core.models import Models
from longtake.query.passages import Passage, passage_of
from longtake.query.phrasing import Phrasing
from longtake.query.views import Signal
from longtake.query.windows import Window
from longtake.query.word_match import WordMatch, WordMatcher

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
class Clue:
    signal: Signal
    stream: str
    start: float
    end: float
    time: float
    points: float
    quote: str | None = None
    phrase: int | None = None
    """Which of the query's quotations it has exactly."""


class Clues:
    def __init__(self, index: Index, models: Models, windows: Sequence[Window]) -> None:
        self._index = index
        self._models = models
        self._windows = windows
        self._meaning = cache(lambda text: Embedding(models.text.name, models.text.embed(text)))

    def visual(self, text: str | None, image: Image | None, limit: int) -> list[Clue]:
        encoder = self._models.frames
        windows = [each for each in self._windows if each.progress.plan or each.newest]
        _check_model(windows, "scan", encoder.name, "FRAME")
        if not windows:
            return []
        vectors = [encoder.embed_text(text)] if text else []
        vectors += [encoder.embed_picture(image)] if image else []
        query = Embedding(encoder.name, sum(vectors[1:], vectors[0]))
        even, scale = encoder.even_cosine, float(VISUAL_SCALE)
        if image:
            even = (EVEN_PICTURE_COSINE + even) / 2**0.5 if text else EVEN_PICTURE_COSINE
            scale = PICTURE_SCALE
        frames = best(windows, "frame", lambda where: self._index.nearest(where, query, limit))
        return [
            Clue("visual", item.stream, item.start, item.end, item.start, scale * (cosine - even))
            for item, cosine in ((match.item, match.score) for match in frames[:limit])
        ]

    def verbal(self, signal: Signal, phrasing: Phrasing, limit: int) -> list[Clue]:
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
        near = best(windows, signal, lambda where: self._index.nearest(where, meaning, limit))
        worded = best(windows, signal, lambda where: self._index.matching(where, words, limit))
        cosines = {_identity(match.item): match.score for match in near[:limit]}
        items = {_identity(match.item): match.item for match in (*near[:limit], *worded[:limit])}
        passages = [passage_of(item) for item in items.values()]
        if signal == "speech":
            for match in near[:_LINES_IN_CONTEXT]:
                cosines[_identity(match.item)] = self._in_context(match, meaning)
        lean = _CUE_POINTS * (signal in phrasing.points_to) - _CAPTION_DOUBT * (signal == "caption")
        matcher = WordMatcher(phrasing)
        clues = [
            clue_in(passage, found.places, found.points + lean)
            for passage in passages
            if (found := _weighed(passage, passages, matcher, cosines.get(_identity(passage.item))))
        ]
        clues.sort(key=lambda clue: -clue.points)
        return list(without_repeats(clues)) if signal == "text" else clues

    def _in_context(self, match: Match, meaning: Embedding) -> float:
        """People spread one thought over several short sentences."""
        if match.score <= _UNRELATED or not (text := passage_of(match.item).with_context):
            return match.score
        return max(match.score, float(self._meaning(text).vector @ meaning.vector))


def clue_in(passage: Passage, places: Sequence[int], points: float) -> Clue:
    item = passage.item
    start, end, time = passage.times(places)
    quote = None if passage.signal == "caption" else passage.quote(places)
    return Clue(passage.signal, item.stream, start, end, time, points, quote)


def without_repeats(clues: Sequence[Clue]) -> Iterator[Clue]:
    seen: Counter[tuple[object, ...]] = Counter()
    for clue in clues:
        seen[key := (clue.stream, clue.phrase, *folded(clue.quote or ""))] += 1
        if seen[key] <= _REPEATS_OF_A_TEXT:
            yield clue


def best(
    windows: Sequence[Window], kind: Kind, find: Callable[[Where], list[Match]]
) -> list[Match]:
    matches = (match for where in wheres(windows, kind) for match in find(where))
    return sorted(matches, key=lambda match: -match.score)


def wheres(windows: Sequence[Window], kind: Kind) -> list[Where]:
    """One for each distinct range: `-10m` is a different one on each stream."""
    streams = defaultdict(list)
    for window in windows:
        streams[window.since, window.until].append(window.stream.id)
    return [Where(kind, ids, *span) for span, ids in streams.items()]


def _weighed(
    passage: Passage, others: list[Passage], matcher: WordMatcher, cosine: float | None
) -> WordMatch | None:
    """Return the better of its matches by meaning, which has no places, and by words."""
    matches = []
    if cosine is not None and cosine > _UNRELATED:
        matches.append(WordMatch(MEANING_SCALE * (cosine - _EVEN_MEANING), []))
    if found := matcher.match(passage.own_words, passage.lead_words or passage.beside(others)):
        matches.append(WordMatch(found.points, [passage.lead + at for at in found.places]))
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
