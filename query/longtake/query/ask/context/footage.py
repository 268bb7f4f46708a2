"""Reads the index and the archive for one question, within its streams, range and `--without`."""

import copy
import math
import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from longtake.core import ranges
from longtake.core.index import Embedding, Index, Kind
from longtake.core.media.frames import StreamFrames
from longtake.core.models.protocols import Models
from longtake.core.schema.scans import MAX_SCENE_SECONDS
from longtake.core.storage.transcript import all_items, read_transcripts
from longtake.core.text.folding import folded_words, phrase_positions
from longtake.core.vectors import Vector
from longtake.query.ask.context.findings import FootageLine, Segment
from longtake.query.ask.context.lines import footage_line, lines_of_item, speech_lines
from longtake.query.ask.context.screen_text import (
    TextListing,
    one_line,
    showings,
)
from longtake.query.entities.name_matching import find_names
from longtake.query.outline.outliner import read_outline
from longtake.query.outline.records import OutlineChapter
from longtake.query.people.finding import PeopleFinder
from longtake.query.reading.coverage import coverage_ranges
from longtake.query.reading.windows import Window
from longtake.query.scenes.identities import EntityResolver
from longtake.query.scenes.reader import SceneReader
from longtake.query.schemas.ask import Part
from longtake.query.schemas.base import Signal
from longtake.query.schemas.entities import EntityRef
from longtake.query.schemas.people import PersonRef
from longtake.query.schemas.search import Hit
from longtake.query.schemas.streams import SceneInfo
from longtake.query.search.people_filter import PeopleFilter
from longtake.query.search.range_edges import INSTANT, LONGEST_RUN_SECONDS
from longtake.query.search.searcher import Searcher
from longtake.query.search.signals import VISUAL_SCALE, range_filters, shortlist
from longtake.query.transcript.lines import spoken_lines

# Speech this close to a segment counts as part of it, since people talk across cuts.
SPEECH_MARGIN_SECONDS = 5
_NEIGHBOUR_SECONDS = 30
# No scene is shorter than 0.3 s, and no two keyframes are closer.
_MAX_PER_SECOND = 4
# A search for this many hits costs no more than for one, and then the steps can share it.
_MIN_HITS = 10
_SPARE_HITS = 32
# About an hour of talk.
_MAX_LINES = 1000
# What a small model calls a character that it cannot make out.
_GENERIC_NAMES = {"person", "figure", "character", "animal"}
_KINDS: dict[Signal, Kind] = {"speech": "speech", "text": "text"}


class FrameVector(NamedTuple):
    """The vector that represents a run of similar keyframes. Runs follow on without gaps."""

    time: float
    until: float
    vector: Vector


class AskFootage:
    """Searches and reads the footage that a question may see, and returns it as segments."""

    def __init__(
        self, index: Index, models: Models, windows: Sequence[Window], without: Collection[Part]
    ) -> None:
        self.windows = [replace(window, shared_names="names" not in without) for window in windows]
        self._index = index
        self._models = models
        self._without = without
        self._only: PeopleFilter | None = None
        self.of_everyone = self
        """The footage with all speakers' lines, also in a copy made by `spoken_by`."""
        self._by_name = {window.stream.name: window for window in self.windows}
        self._signals: list[Signal] = [name for name in get_args(Signal) if name not in without]
        self._searcher = Searcher(index, models, [window.settled() for window in self.windows])
        self._resolver = cache(lambda name: EntityResolver(index, self._by_name[name].settled()))
        self._resolving = threading.Lock()
        self._frame_query = cache(lambda text: models.frames.embed_text(self.without_names(text)))
        self._hits = cache(
            lambda text, k: self._searcher.run(text, None, self._signals, k, for_question=True)
        )

    def recorded(self, window: Window) -> ranges.Ranges:
        return ranges.remove(coverage_ranges(window)["recorded"], 0, window.since or 0)

    def pictured(self, window: Window, start: float, end: float) -> ranges.Ranges:
        """Return the parts of a range that the question may see, and that have video."""
        asked = ranges.union([window.trim(start, end)])
        recorded = ranges.within(self.recorded(window), asked)
        return ranges.minus(recorded, window.progress.done.sound_only)

    def search(self, text: str, count: int) -> list[tuple[Segment, float]]:
        """Search for scenes, with scores. A segment's weight is its odds relative to the best."""
        hits = self._hits(text, max(count, _MIN_HITS))[:count]
        return [(self._as_segment(hit, hits[0].score), hit.score) for hit in hits]

    def search_frames(self, text: str, count: int) -> list[tuple[Segment, float]]:
        """Like `search`, but by what the scenes show alone."""
        hits = self._searcher.run(text, None, ["visual"], count, for_question=True)
        return [(self._as_segment(hit, hits[0].score), hit.score) for hit in hits]

    def search_in(self, text: str, count: int, spans: Sequence[Segment]) -> list[Segment]:
        """Return the best scenes that overlap `spans`, trimmed to fit them."""
        first, last = min(span.start for span in spans), max(span.end for span in spans)
        windows = [w.between(first, min(last, w.end)) for w in map(Window.settled, self.windows)]
        searcher = Searcher(self._index, self._models, windows)
        hits = searcher.run(text, None, self._signals, count + _SPARE_HITS, for_question=True)
        inside = [
            (hit, span)
            for hit in hits
            for span in spans
            if hit.stream == span.window.stream.name and span.start < hit.end
            if hit.start < span.end
        ][:count]
        found = (self._as_segment(hit, inside[0][0].score).within(span) for hit, span in inside)
        return [segment for segment in found if segment.weight]

    def occurrences(self, phrase: str, signals: Sequence[Signal], limit: int) -> list[Segment]:
        """Return each place where a phrase is said or written, in time order."""
        wanted = [signal for signal in signals if signal in self._signals]
        hits = self._searcher.all_occurrences(phrase, wanted, limit) if wanted else []
        return [self._as_segment(hit, hit.score) for hit in hits]

    def scenes(self, window: Window, start: float, end: float) -> list[SceneInfo]:
        """Return the scenes that overlap a range."""
        limit = math.ceil((end - start) * _MAX_PER_SECOND) + 2
        settled = window.settled()
        reader = SceneReader(self._index, settled.between(start, settled.until))
        hidden = {field: None for field in ("speech", "text") if field in self._without}
        return [scene.model_copy(update=hidden) for scene in reader.scenes(limit, end, window.span)]

    def cuts(self, window: Window, start: float, end: float) -> list[float]:
        """Return the times after `start`, and up to `end`, at which a shot begins."""
        scenes = self.scenes(window, start, end + INSTANT)
        return [scene.start for scene in scenes if scene.cut and scene.start > start]

    def count_scenes(self) -> int:
        return sum(self._index.count(window.settled().where("scene")) for window in self.windows)

    def segments(self, window: Window, start: float, end: float) -> list[Segment]:
        """Return the scenes that overlap a range, plus recorded footage not yet in a scene."""
        found = [_segment_of(window, scene) for scene in self.scenes(window, start, end)]
        recorded = ranges.within(self.recorded(window), [(start, end)])
        for first, last in ranges.minus(recorded, ranges.union(scene.range for scene in found)):
            parts = math.ceil((last - first) / MAX_SCENE_SECONDS)
            edges = [round(first + (last - first) * n / parts, 3) for n in range(parts + 1)]
            found += (Segment.between(window, *span) for span in pairwise(edges))
        return sorted((part for part in found if part.seconds > 0), key=lambda part: part.start)

    def with_caption(self, moment: Segment) -> Segment:
        scenes = self.scenes(moment.window, moment.time, moment.end)
        return replace(moment, caption=scenes[0].caption if scenes else None)

    def before(self, segment: Segment, seconds: float) -> list[Segment]:
        """Return the segments that lead up to this one, nearest first."""
        found = self.segments(segment.window, max(0, segment.start - seconds), segment.start)
        return [earlier for earlier in reversed(found) if earlier.end <= segment.start]

    def after(self, segment: Segment, seconds: float) -> list[Segment]:
        found = self.segments(segment.window, segment.end, segment.end + seconds)
        return [later for later in found if later.start >= segment.end]

    def with_neighbours(self, segments: list[Segment], first: int, each_way: int) -> list[Segment]:
        """Add the scenes on either side of the `first` few segments, at half their weight."""
        widened = {segment.key: segment for segment in segments}
        for segment in segments[:first]:
            for side in (self.before, self.after):
                for near in side(segment, _NEIGHBOUR_SECONDS)[:each_way]:
                    widened.setdefault(near.key, replace(near, weight=segment.weight / 2))
        return list(widened.values())

    def keyframes(self, window: Window, start: float, end: float) -> list[FrameVector]:
        """Return the frame vectors in a range, or if it has none, the one that represents it."""
        frames = window.between(start, window.until).where("frame")
        where = replace(frames, until=end + LONGEST_RUN_SECONDS)
        limit = math.ceil((end - start) * _MAX_PER_SECOND) + 2
        items = self._index.with_vectors(where, self._models.frames.name, limit)
        found = [FrameVector(item.start, item.end, vector) for item, vector in items]
        return [frame for frame in found if start <= frame.time < end] or [
            run._replace(time=start)
            for run in found[:1]
            if run.time < start or ranges.covers(window.progress.done.searchable, start, run.time)
        ]

    def pictures(self, window: Window, times: Sequence[float]) -> list[bytes]:
        frames = StreamFrames(window.recording)
        return [frames.at(times[0])] if len(times) == 1 else frames.several(list(times))

    def prompt_fields(self, segment: Segment) -> dict[str, object]:
        """Return a segment's named entities, speech and on-screen text, as fields of a prompt."""
        return self.listed_fields([segment])[0]

    def listed_fields(self, segments: Sequence[Segment]) -> list[dict[str, object]]:
        """Like `prompt_fields`, for the segments of one prompt. No text is given twice."""
        listings: dict[str, TextListing] = defaultdict(TextListing)
        listed = []
        for segment in segments:
            window, speech = segment.window, self.speech(segment)
            texts = self.texts(window, *segment.range)
            listed.append(
                self.cast(window, self.scenes(window, *segment.range))
                | ({"speech": speech} if speech else {})
                | listings[window.stream.name].fields(segment, texts)
            )
        return listed

    def cast(
        self, window: Window, scenes: Sequence[SceneInfo], beside: str | None = None
    ) -> dict[str, object]:
        """Return who is in some scenes, as fields of a prompt.

        A name is `present` if a user gave it, or it is on screen there. Any other was matched by
        looks alone. A model's noun for a character is given only `beside` a caption that lacks it.
        """
        written = folded_words(" ".join(scene.text or "" for scene in scenes))
        names: dict[str, dict[str, None]] = defaultdict(dict)
        for entity in (entity for scene in scenes for entity in scene.entities):
            with self._resolving:
                identity = self._resolver(window.stream.name).identity(entity.id)
            source = identity.named_by if identity and window.shared_names else "model"
            if source == "user" or (source != "model" and _is_in(entity.name, written)):
                names["present"][entity.name] = None
            elif source != "model" or _adds_to(beside, entity):
                names["maybe_present"][entity.name] = None
        return {field: list(listed) for field, listed in names.items()}

    def texts(self, window: Window, start: float, end: float) -> list[FootageLine]:
        """Return each showing of on-screen text that overlaps a range, in time order."""
        start, end = window.trim(start, end)
        if "text" in self._without or start >= end:
            return []
        items = all_items(self._index, window.between(start, end).where("text"))
        return showings(filter(None, (footage_line(window, item) for item in items)))

    def words(self, segment: Segment) -> tuple[str, list[str]]:
        """Return the speech in and around a segment, and its blocks of on-screen text."""
        window = segment.window
        (seen,) = read_transcripts(self._index, window.stream.id, [segment.range], window.as_of)
        return self.speech(segment), [] if "text" in self._without else seen.blocks

    def speech(self, segment: Segment) -> str:
        """Return the speech in and around a segment."""
        if "speech" in self._without:
            return ""
        window, margin = segment.window, SPEECH_MARGIN_SECONDS
        span = window.trim(segment.start - margin, segment.end + margin)
        return read_transcripts(self._index, window.stream.id, [span], window.as_of)[0].speech

    def with_quote(self, segment: Segment, signal: Signal | None) -> Segment:
        """Return the segment with its speech or on-screen text, per `signal`, as its quote."""
        if signal is None:
            return segment
        if signal != "speech":
            return replace(segment, quote=one_line(self.words(segment)[1]) or None, play_from=None)
        start, end = segment.start - SPEECH_MARGIN_SECONDS, segment.end + SPEECH_MARGIN_SECONDS
        lines = self.lines_in(segment.window, signal, start, end)
        quote = " ".join(line.quote or "" for line in lines)
        return replace(
            segment, quote=quote or None, play_from=lines[0].play_from if lines else None
        )

    def lines_in(
        self, window: Window, signal: Signal, start: float, end: float, limit: int = _MAX_LINES
    ) -> list[FootageLine]:
        """Return the sentences or blocks of text that overlap a range, each with its `quote`."""
        start, end = window.trim(start, end)
        if signal in self._without or start >= end:
            return []
        part = window.between(start, end)
        if signal == "speech":
            speaker = self._only.speaker if self._only else None
            said = spoken_lines(self._index, part, speaker.id if speaker else None)
            return speech_lines(window, islice(said, limit))
        items = self._index.ordered(part.where("text"), limit)
        return list(filter(None, (footage_line(window, item) for item in items)))

    @property
    def has_speakers(self) -> bool:
        return "speech" not in self._without and any(w.progress.done.voices for w in self.windows)

    def spoken_by(self, speaker: PersonRef) -> "AskFootage":
        """Return a copy whose only lines are one speaker's. It has no text on screen."""
        theirs, finder = copy.copy(self), PeopleFinder(self.windows)
        theirs._without = {*self._without, "text"}
        theirs._only = PeopleFilter(self._index, self._models, finder, None, speaker)
        return theirs

    @property
    def has_words(self) -> bool:
        """Whether any speech or on-screen text is indexed, and may be used."""
        kinds = [kind for signal, kind in _KINDS.items() if signal in self._signals]
        filters = (where for kind in kinds for where in range_filters(self.windows, kind))
        return any(map(self._index.count, filters))

    def lines_like(
        self, signal: Signal, question: str, words: str, count: int
    ) -> list[tuple[FootageLine, float | None]]:
        """Return the lines nearest to the question, with cosines, and those with its `words`."""
        done = {"speech": "heard", "text": "read"}[signal]
        windows = {w.stream.id: w for w in self.windows if w.progress.done.of(done)}
        if signal in self._without or not windows:
            return []
        text = self._models.text
        meaning = Embedding(text.name, text.embed(question))
        finder = self._only or self._index
        found = shortlist(finder, [*windows.values()], _KINDS[signal], meaning, words, count)
        return [
            (line, cosine)
            for item, cosine in found
            for line in lines_of_item(windows[item.stream], item)
        ]

    def chapters(self, window: Window) -> list[OutlineChapter]:
        programmes = read_outline(self._index, self._models, window)
        return [chapter for programme in programmes for chapter in programme.chapters]

    def frame_scores(self, vectors: NDArray[np.float32], text: str) -> NDArray[np.float64]:
        """Return the log-odds that each frame shows what the text describes, on search's scale."""
        cosines = (vectors @ self._frame_query(text)).astype(np.float64)
        return VISUAL_SCALE * (cosines - self._models.frames.even_odds_cosine)

    def named_entities(self, segment: Segment) -> list[EntityRef]:
        """Return the entities in the segment's scene that a user, strap or speech has named."""
        window = segment.window.settled()
        reader = SceneReader(self._index, window)
        scene = reader.scene_at(segment.time)
        captions = reader.captions.of([scene.id] if scene else []).values()
        present = [entity for caption in captions for entity in caption.entities]
        named = find_names(self._index, window, "; ".join(entity.name for entity in present))
        return [entity for entity in present if any(entity.name == one.name for one in named)]

    def without_names(self, text: str) -> str:
        """Replace entities' names in a text with plain nouns, since models know no names."""
        return self._searcher.without_names(text)

    def _as_segment(self, hit: Hit, best_score: float) -> Segment:
        window, weight = self._by_name[hit.stream], math.exp(hit.score - best_score)
        play = hit.play_from if hit.quote else None
        return Segment(window, hit.start, hit.end, hit.time, weight, hit.caption, hit.quote, play)


def _segment_of(window: Window, scene: SceneInfo) -> Segment:
    whole = Segment.between(window, *window.trim(scene.start, scene.end))
    return replace(whole, caption=scene.caption)


def _is_in(name: str, words: list[str]) -> bool:
    wanted = folded_words(name)
    return bool(wanted and list(phrase_positions(wanted, words)))


def _adds_to(caption: str | None, entity: EntityRef) -> bool:
    if caption is None or entity.kind != "character" or entity.name in _GENERIC_NAMES:
        return False
    return not _is_in(entity.name, folded_words(caption))
