"""Checks one watch against a stream's journal, entry by entry: live, and in `watch test`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import sha256

from longtake.core import ranges
from longtake.core.schema.base import time_key
from longtake.core.schema.journal import (
    ClipReduced,
    Ended,
    Entry,
    NamesDecided,
    SceneCaptioned,
    SpeechRecognized,
    TextRecognized,
)
from longtake.core.schema.progress import Progress
from longtake.core.schema.scans import Scene
from longtake.query.schemas.watches import Alert
from longtake.query.search.candidates import play_from
from longtake.query.search.range_edges import INSTANT
from longtake.query.watches.checks import entities, events, phrases, pictures
from longtake.query.watches.checks.stream import WatchedStream, WatchMatch
from longtake.query.watches.storage.records import Basis, Watch, WatchProgress

# Each gap or failure leaves a hole in what is checked. The oldest are given up.
_HOLES_REMEMBERED = 64
# A word at the edge of a window of speech may be in the window on either side.
MARGIN_SECONDS = 5


@dataclass(frozen=True)
class WatchCheck:
    watch: Watch
    footage: WatchedStream
    track: WatchProgress
    since: float
    ask: Callable[[Scene], WatchMatch | None]
    """Answers a question watch about one scene."""
    until: float = math.inf

    @property
    def reach(self) -> float:
        """No entry that starts later can tell of footage before `until`."""
        return self.until + MARGIN_SECONDS * (self.watch.kind == "phrase")

    def take(self, position: int, entry: Entry) -> list[Alert]:
        """Move the track past an entry. If this raises, the track is as it was."""
        basis, spans, sightings = self._examine(entry) or (None, [], [])
        expired = self.footage.window.progress.expired.everything.time
        inside = (self._before_the_end(each) for each in sightings if each.start < self.until)
        begun = [each for each in inside if events.is_new(self.track, each)]
        if basis:
            checked = ranges.union([*self.track.checked[basis], *spans])
            if len(checked) > _HOLES_REMEMBERED:
                checked = ranges.add(checked, 0, checked[-_HOLES_REMEMBERED][1])
            self.track.checked[basis] = checked
        self.track.position = position + 1
        return [self._alert(each) for each in begun if expired <= each.time]

    def _before_the_end(self, sighting: WatchMatch) -> WatchMatch:
        time = min(sighting.time, max(sighting.start, self.until - INSTANT))
        return replace(sighting, time=time, end=min(sighting.end, self.footage.window.known_by))

    def _examine(self, entry: Entry) -> tuple[Basis, ranges.Ranges, list[WatchMatch]] | None:
        watch, footage, since = self.watch, self.footage, self.since
        text = watch.text or ""
        match watch.kind, entry:
            case "phrase", SpeechRecognized(start=start, end=end) as heard if self._is_due(
                "heard", start, end
            ):
                return "heard", [(start, end)], list(phrases.said(text, heard, footage, since))
            case "phrase", TextRecognized(start=start, end=end) as read if self._is_due(
                "read", start, end
            ):
                return "read", [(start, end)], list(phrases.written(text, read, footage, since))
            case "description" | "image", ClipReduced(start=start, end=end, problem=None) as clip:
                # A clip with no scan by the current model will come again in a later entry.
                if self._is_due("searchable", start, end) and (scan := footage.scan(clip.number)):
                    seen = pictures.in_clip(watch, footage, scan, (since, self.until))
                    return "searchable", [(start, end)], seen
            case "entity", SceneCaptioned(scene=scene):
                if self._is_due("captioned", scene.start, scene.end):
                    seen = list(entities.in_scenes(text, footage, [scene], since))
                    return "captioned", [(scene.start, scene.end)], seen
            case "entity", NamesDecided(entities=[_, *_]) as judged:
                scenes = entities.newly_named(footage, judged, self.track.checked["captioned"])
                return "captioned", [], list(entities.in_scenes(text, footage, scenes, since))
            case "question", ClipReduced(scenes=closed) | Ended(scenes=closed):
                scenes = [
                    each for each in closed if self._is_due("in_scenes", each.start, each.end)
                ]
                known = (each for each in scenes if each.end <= footage.window.known_by)
                seen = list(filter(None, map(self.ask, known)))
                return "in_scenes", [(each.start, each.end) for each in scenes], seen
        return None

    def _is_due(self, basis: Basis, start: float, end: float) -> bool:
        """Footage that a new model goes over again is not new."""
        return start < self.reach and not ranges.covers(self.track.checked[basis], start, end)

    def _alert(self, sighting: WatchMatch) -> Alert:
        watch, window, time = self.watch, self.footage.window, round(sighting.time, 3)
        clip = next(window.recording.between(time, time), None)
        route = f"{window.route}/frame?time={time}"
        return Alert(
            id=sha256(f"{watch.id} {window.stream.id} {time_key(time)}".encode()).hexdigest()[:24],
            watch=watch.id,
            watch_name=watch.name,
            kind=watch.kind,
            stream=window.stream.name,
            time=time,
            start=sighting.start,
            end=sighting.end,
            play_from=sighting.start if sighting.opening is None else play_from(sighting.opening),
            wall_clock=window.wall_clock(time),
            raised=datetime.now(UTC),
            evidence=sighting.evidence,
            picture=route if clip and not clip.is_sound_only else None,
        )


def unchecked(track: WatchProgress, progress: Progress) -> ranges.Ranges:
    """Return the footage that is ready for a watch, and that it has yet to see."""
    done, horizon = progress.done, progress.expired.everything.time
    left = (ranges.minus(done.of(basis), spans) for basis, spans in track.checked.items())
    return ranges.remove(ranges.union(span for each in left for span in each), 0, horizon)
