"""The footage that one question may see, less the parts that it has switched off."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple, get_args

from longtake.core import ranges
from longtake.core.index import Embedding, Index, Item, Kind
from longtake.core.media.frames import StreamFrames
from longtake.core.models.protocols import Models
from longtake.core.schema.items import SpeechItem, TextItem
from longtake.core.storage.archive import Archive
from longtake.core.storage.transcript import read_transcripts
from longtake.core.vectors import Vector
from longtake.query.ask.context.findings import Segment
from longtake.query.entities.name_matching import find_names
from longtake.query.reading.scenes import SceneReader
from longtake.query.reading.windows import CUT_DELAY_SECONDS, Window
from longtake.query.schemas.ask import Part
from longtake.query.schemas.base import Signal
from longtake.query.schemas.entities import EntityRef
from longtake.query.schemas.search import Hit
from longtake.query.schemas.streams import SceneInfo
from longtake.query.search.candidates import play_from
from longtake.query.search.passages import overlaps
from longtake.query.search.range_edges import LONGEST_RUN_SECONDS
from longtake.query.search.searcher import Searcher
from longtake.query.search.signals import best_matches

LONGEST_SCENE_SECONDS = 30
# People talk across cuts.
EARSHOT_SECONDS = 5
_NEIGHBOUR_SECONDS = 30
# A page of small print is cut short, so that it leaves room for the rest of a prompt.
_MAX_TEXT_CHARACTERS = 600
# No scene is shorter than 0.3 s, and no two keyframes are closer.
_MOST_PER_SECOND = 4
# So many cost no more than one, and then the steps share one search.
_FEWEST_HITS = 10
_HITS_PAST_A_SPAN = 32
# An hour of talk.
_MOST_LINES = 1000
_KINDS: dict[Signal, Kind] = {"speech": "speech", "text": "text"}


class FrameVector(NamedTuple):
    """It stands for a run of alike keyframes, which begins where the run before it ends."""

    time: float
    until: float
    vector: Vector


class AskFootage:
    def __init__(
        self,
        archive: Archive,
        index: Index,
        models: Models,
        windows: Sequence[Window],
        without: Collection[Part],
    ) -> None:
        self.archive = archive
        self.windows = [replace(each, shared_names="names" not in without) for each in windows]
        self._index = index
        self._models = models
        self._without = without
        self._by_name = {window.stream.name: window for window in self.windows}
        self._signals: list[Signal] = [each for each in get_args(Signal) if each not in without]
        self._search = Searcher(index, models, [_settled(each) for each in self.windows])
        self._hits = cache(
            lambda text, k: self._search.run(text, None, self._signals, k, for_question=True)
        )

    def recorded(self, window: Window) -> ranges.Ranges:
        return ranges.remove(window.coverage().recorded, 0, window.since or 0)

    def search(self, text: str, count: int) -> list[tuple[Segment, float]]:
        """Return the best scenes with their points, each weighted against the first."""
        hits = self._hits(text, max(count, _FEWEST_HITS))[:count]
        return [(self._found(hit, hits[0].score), hit.score) for hit in hits]

    def search_in(self, text: str, count: int, spans: Sequence[Segment]) -> list[Segment]:
        """Return the best scenes within some stretches of footage, cut to fit them."""
        first, last = min(each.start for each in spans), max(each.end for each in spans)
        windows = [each.between(first, min(last, each.end)) for each in map(_settled, self.windows)]
        search = Searcher(self._index, self._models, windows)
        hits = search.run(text, None, self._signals, count + _HITS_PAST_A_SPAN, for_question=True)
        inside = [
            (hit, span)
            for hit in hits
            for span in spans
            if hit.stream == span.window.stream.name and span.start < hit.end
            if hit.start < span.end
        ]
        found = (self._found(hit, inside[0][0].score).within(span) for hit, span in inside[:count])
        return [each for each in found if each.weight]

    def every(self, phrase: str, signals: Sequence[Signal], limit: int) -> list[Segment]:
        """Return each place where a phrase is said or written, in time order."""
        wanted = [each for each in signals if each in self._signals]
        hits = self._search.all_occurrences(phrase, wanted, limit) if wanted else []
        return [self._found(hit, hit.score) for hit in hits]

    def scenes(self, window: Window, start: float, end: float) -> list[SceneInfo]:
        """Return the scenes that overlap a range."""
        limit = math.ceil((end - start) * _MOST_PER_SECOND) + 2
        reader = SceneReader(self._index, _from(_settled(window), start))
        hidden = {field: None for field in ("speech", "text") if field in self._without}
        return [each.model_copy(update=hidden) for each in reader.scenes(limit, end, window.span)]

    def count_scenes(self) -> int:
        return sum(self._index.count(_settled(each).where("scene")) for each in self.windows)

    def segments(self, window: Window, start: float, end: float) -> list[Segment]:
        """Return the scenes that overlap a range, and what is recorded but in none yet."""
        found = [segment_of(window, scene) for scene in self.scenes(window, start, end)]
        loose = ranges.minus(
            ranges.within(self.recorded(window), [(start, end)]),
            ranges.union((each.start, each.end) for each in found),
        )
        for first, last in loose:
            pieces = math.ceil((last - first) / LONGEST_SCENE_SECONDS)
            edges = [round(first + (last - first) * n / pieces, 3) for n in range(pieces + 1)]
            found += (_between(window, *span) for span in pairwise(edges))
        return sorted((each for each in found if each.seconds > 0), key=lambda each: each.start)

    def with_caption(self, moment: Segment) -> Segment:
        scenes = self.scenes(moment.window, moment.time, moment.end)
        return replace(moment, caption=next((each.caption for each in scenes), None))

    def before(self, segment: Segment, seconds: float) -> list[Segment]:
        """Return the segments that lead up to this one, nearest first."""
        found = self.segments(segment.window, max(0, segment.start - seconds), segment.start)
        return [each for each in reversed(found) if each.end <= segment.start]

    def after(self, segment: Segment, seconds: float) -> list[Segment]:
        found = self.segments(segment.window, segment.end, segment.end + seconds)
        return [each for each in found if each.start >= segment.end]

    def with_neighbours(self, segments: list[Segment], of: int, each_way: int) -> list[Segment]:
        """Add the scenes around the first few, since what precedes or follows is often there."""
        widened = {each.place: each for each in segments}
        for first in segments[:of]:
            for side in (self.before, self.after):
                for each in side(first, _NEIGHBOUR_SECONDS)[:each_way]:
                    widened.setdefault(each.place, replace(each, weight=first.weight / 2))
        return list(widened.values())

    def keyframes(self, window: Window, start: float, end: float) -> list[FrameVector]:
        """Return the vectors that SCAN took in a range, or else that of the run that it lies in."""
        reach = end + LONGEST_RUN_SECONDS
        where = replace(_from(window, start).where("frame"), until=reach)
        limit = math.ceil((end - start) * _MOST_PER_SECOND) + 2
        items = self._index.with_vectors(where, self._models.frames.name, limit)
        found = [FrameVector(item.start, item.end, vector) for item, vector in items]
        return [each for each in found if start <= each.time < end] or [
            each._replace(time=start)
            for each in found[:1]
            if each.time < start or ranges.covers(window.progress.done.searchable, start, each.time)
        ]

    def pictures(self, window: Window, times: Iterable[float]) -> list[bytes]:
        frames, times = StreamFrames(window.recording), list(times)
        return [frames.at(times[0])] if len(times) == 1 else frames.several(times)

    def words_of(self, segment: Segment) -> dict[str, object]:
        """Return what is said and written there, and who is, as fields of a prompt."""
        speech, text = self.words(segment)
        names = [each.name for each in self.named_there(segment)]
        return as_fields(speech, text) | ({"present": names} if names else {})

    def words(self, segment: Segment) -> tuple[str, list[str]]:
        """Return the speech within earshot, and the blocks of text on screen, in their lines."""
        window = segment.window
        around = window.trim(segment.start - EARSHOT_SECONDS, segment.end + EARSHOT_SECONDS)
        heard, seen = (
            read_transcripts(self._index, window.stream.id, [span], window.as_of)[0]
            for span in (around, (segment.start, segment.end))
        )
        return (
            "" if "speech" in self._without else heard.speech,
            [] if "text" in self._without else seen.blocks,
        )

    def quoting(self, segment: Segment, signal: Signal | None) -> Segment:
        """Give a segment its speech or its text as a quote, as if it had been found by them."""
        if signal is None:
            return segment
        reach = EARSHOT_SECONDS if signal == "speech" else 0
        lines = self.lines_in(segment.window, signal, segment.start - reach, segment.end + reach)
        if signal == "speech":
            words = as_fields(" ".join(each.quote or "" for each in lines), [])
        else:
            words = as_fields(None, self.words(segment)[1])
        if not words:
            return replace(segment, quote=None, play_from=None)
        opening = lines[0].play_from if signal == "speech" else None
        return replace(segment, quote=next(map(str, words.values())), play_from=opening)

    def lines_in(
        self, window: Window, signal: Signal, start: float, end: float, limit: int = _MOST_LINES
    ) -> list[Segment]:
        """Return the sentences, or the blocks of text, that overlap a range. Each quotes itself."""
        start, end = window.trim(start, end)
        if signal in self._without or start >= end:
            return []
        items = self._index.ordered(window.between(start, end).where(_KINDS[signal]), limit)
        return list(filter(None, (_line(window, each) for each in items)))

    def lines_like(
        self, signal: Signal, question: str, words: str, count: int
    ) -> list[tuple[Segment, float]]:
        """Return those nearest to a question or with its words, each with its cosine to it."""
        done = {"speech": "heard", "text": "read"}[signal]
        windows = {e.stream.id: e for e in self.windows if e.progress.done.of(done)}
        if signal in self._without or not windows:
            return []
        text, index, kind = self._models.text, self._index, _KINDS[signal]
        meaning, searched = Embedding(text.name, text.embed(question)), list(windows.values())
        near = best_matches(searched, kind, lambda where: index.nearest(where, meaning, count))[
            :count
        ]
        worded = best_matches(searched, kind, lambda where: index.matching(where, words, count))[
            :count
        ]
        cosines = {(each.item.stream, each.item.key): each.score for each in near}
        items = {(e.item.stream, e.item.key): e.item for e in (*near, *worded)}
        return [
            (line, cosines.get(key) or float(text.embed(line.quote or "") @ meaning.vector))
            for key, item in items.items()
            if (line := _line(windows[item.stream], item))
        ]

    def picture_points(self, text: str) -> float:
        """Return the log-odds that the frame which is most like some words shows them."""
        hits = self._search.run(text, None, ["visual"], 1, for_question=True)
        return hits[0].score if hits else -math.inf

    def named_there(self, segment: Segment) -> list[EntityRef]:
        """Return the scene's entities that have a name of their own, which no picture shows."""
        window = _settled(segment.window)
        reader = SceneReader(self._index, window)
        scene = reader.scene_at(segment.time)
        captions = reader.captions.of([scene.id] if scene else []).values()
        present = [each for caption in captions for each in caption.entities]
        named = find_names(self._index, window, "; ".join(each.name for each in present))
        return [each for each in present if any(each.name == one.name for one in named)]

    def without_names(self, text: str) -> str:
        """Put a plain noun for each name, for a model that knows only what things look like."""
        return self._search.without_names(text)

    def _found(self, hit: Hit, top: float) -> Segment:
        weight = math.exp(hit.score - top)
        window = self._by_name[hit.stream]
        opening = hit.play_from if hit.quote else None
        return Segment(
            window, hit.start, hit.end, hit.time, weight, hit.caption, hit.quote, opening
        )


def segment_of(window: Window, scene: SceneInfo, weight: float = 1) -> Segment:
    whole = _between(window, *window.trim(scene.start, scene.end))
    return replace(whole, weight=weight, caption=scene.caption)


def as_fields(speech: str | None, text: Sequence[str]) -> dict[str, object]:
    shown = " | ".join(dict.fromkeys(" ".join(each.split()) for each in text))
    fields = {"speech": speech, "text_on_screen": shown[:_MAX_TEXT_CHARACTERS]}
    return {name: value for name, value in fields.items() if value}


def _line(window: Window, item: Item) -> Segment | None:
    """Leave out the words that are said outside the window."""
    span = window.trim(0, math.inf)
    start, end = window.trim(item.start, item.end)
    if item.kind == "text":
        shown = TextItem.model_validate(item.body)
        quote, time = " ".join(shown.text.split())[:_MAX_TEXT_CHARACTERS], shown.time
    else:
        words = SpeechItem.model_validate(item.body).words
        quote = "".join(e.text for e in words if overlaps(e.start, e.end, span)).strip()
        time = round((start + end) / 2, 3)
    opening = max(play_from(start), window.progress.expired.everything.time)
    line = Segment(window, start, end, min(max(time, start), end), 1, None, quote, opening)
    return line if quote and start <= end else None


def _between(window: Window, start: float, end: float) -> Segment:
    return Segment(window, start, end, round((start + end) / 2, 3))


def _from(window: Window, start: float) -> Window:
    return window.between(start, window.until)


def _settled(window: Window) -> Window:
    if window.as_of is None:
        return window
    return window.known_at(max(0, window.as_of - CUT_DELAY_SECONDS))
