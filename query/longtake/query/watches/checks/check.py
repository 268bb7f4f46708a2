"""Checks one watch against a stream's journal, entry by entry. `watch test` uses it too."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import sha256
from itertools import chain

from longtake.core import ranges
from longtake.core.schema.base import time_key
from longtake.core.schema.journal import (
    ClipReduced,
    Ended,
    Entry,
    FacesFound,
    LineCorrected,
    NamesDecided,
    SceneCaptioned,
    SpeechRecognized,
    TextRecognized,
    VoicesFound,
)
from longtake.core.schema.progress import Progress
from longtake.core.schema.scans import Scene
from longtake.query.schemas.watches import Alert
from longtake.query.search.candidates import play_from
from longtake.query.search.range_edges import INSTANT
from longtake.query.watches.checks import entities, events, people, phrases, pictures
from longtake.query.watches.checks.stream import WatchedStream, WatchMatch
from longtake.query.watches.storage.records import Basis, Watch, WatchProgress

# Each gap or failure leaves a hole in what is checked. Past this many, the oldest count as checked.
_HOLES_REMEMBERED = 64
# A word at the edge of a window of speech may be in the window on either side.
MARGIN_SECONDS = 5

_Span = SpeechRecognized | TextRecognized | ClipReduced | Scene | FacesFound | VoicesFound


@dataclass(frozen=True)
class WatchCheck:
    """Turns journal entries into alerts for one watch, and records its progress in `track`."""

    watch: Watch
    footage: WatchedStream
    track: WatchProgress
    since: float
    ask: Callable[[Scene], WatchMatch | None]
    """Asks a question watch's question about one scene, and returns a match for a yes."""
    until: float = math.inf

    @property
    def reach(self) -> float:
        """The time before which an entry must start, to describe footage before `until`."""
        return self.until + MARGIN_SECONDS * (self.watch.kind == "phrase")

    def advance(self, position: int, entry: Entry) -> list[Alert]:
        """Check a journal entry, and return its alerts. An error leaves `track` unchanged."""
        basis, spans, matches = self._examine(position, entry) or (None, [], [])
        alerts = list(self.alerts_for(matches))
        if basis:
            checked = ranges.union([*self.track.checked[basis], *((s.start, s.end) for s in spans)])
            if len(checked) > _HOLES_REMEMBERED:
                checked = ranges.add(checked, 0, checked[-_HOLES_REMEMBERED][1])
            self.track.checked[basis] = checked
        self.track.position = position + 1
        return alerts

    def alerts_for(self, matches: Iterable[WatchMatch]) -> Iterator[Alert]:
        """Record matches in `track`, and yield an alert for each that starts an event."""
        expired = self.footage.window.progress.expired.everything.time
        inside = (self._trimmed(match) for match in matches if match.start < self.until)
        begun = [match for match in inside if events.record_match(self.track, match)]
        return (self._alert(match) for match in begun if expired <= match.time)

    def _trimmed(self, match: WatchMatch) -> WatchMatch:
        time = min(match.time, max(match.start, self.until - INSTANT))
        return replace(match, time=time, end=min(match.end, self.footage.window.known_by))

    def _examine(
        self, position: int, entry: Entry
    ) -> tuple[Basis, Sequence[_Span], list[WatchMatch]] | None:
        """Return an entry's kind of footage, its ranges and its matches, or None to skip it."""
        watch, footage, since = self.watch, self.footage, self.since
        text = watch.text or ""
        match watch.kind, entry:
            case "phrase", SpeechRecognized() as heard if self._is_due("heard", heard):
                return "heard", [heard], list(phrases.said(text, heard, footage, since))
            case "phrase", LineCorrected() as corrected:
                return "heard", [], list(phrases.said(text, corrected, footage, since))
            case "phrase", TextRecognized() as read if self._is_due("read", read):
                return "read", [read], list(phrases.written(text, read, footage, since))
            case "description" | "image", ClipReduced(problem=None) as clip:
                # A clip with no scan by the current model will come again in a later entry.
                if self._is_due("searchable", clip) and (scan := footage.scan(clip.number)):
                    span = since, self.until
                    return "searchable", [clip], pictures.in_clip(watch, footage, scan, span)
            case "entity", SceneCaptioned(scene=scene) if self._is_due("captioned", scene):
                return "captioned", [scene], list(entities.in_scenes(text, footage, [scene], since))
            case "entity", NamesDecided(entities=[_, *_]) as judged:
                scenes = entities.newly_named(footage, judged, self.track.checked["captioned"])
                return "captioned", [], list(entities.in_scenes(text, footage, scenes, since))
            case "person", _:
                found = people.after_entry(text, footage.window, self.track, since, position, entry)
                spans = [entry] if isinstance(entry, FacesFound | VoicesFound) else []
                return "voices" if isinstance(entry, VoicesFound) else "faces", spans, found
            case "question", ClipReduced(scenes=closed) | Ended(scenes=closed):
                scenes = [scene for scene in closed if self._is_due("in_scenes", scene)]
                known = (scene for scene in scenes if scene.end <= footage.window.known_by)
                return "in_scenes", scenes, list(filter(None, map(self.ask, known)))
        return None

    def _is_due(self, basis: Basis, span: _Span) -> bool:
        """Say whether a span is in range and not yet checked. Re-indexed footage stays checked."""
        is_checked = ranges.covers(self.track.checked[basis], span.start, span.end)
        return span.start < self.reach and not is_checked

    def _alert(self, match: WatchMatch) -> Alert:
        watch, window, time = self.watch, self.footage.window, round(match.time, 3)
        clip = next(window.recording.between(time, time), None)
        route, speech = f"{window.route}/frame?time={time}", match.speech_start
        return Alert(
            id=sha256(f"{watch.id} {window.stream.id} {time_key(time)}".encode()).hexdigest()[:24],
            watch=watch.id,
            watch_name=watch.name,
            kind=watch.kind,
            stream=window.stream.name,
            time=time,
            start=match.start,
            end=match.end,
            play_from=match.start if speech is None else play_from(speech),
            wall_clock=window.wall_clock(time),
            raised=datetime.now(UTC),
            evidence=match.evidence,
            picture=route if clip and not clip.is_sound_only else None,
        )


def unchecked(track: WatchProgress, indexed: Progress) -> ranges.Ranges:
    """Return the ranges that are indexed far enough for a watch, but not yet checked by it."""
    done, horizon = indexed.done, indexed.expired.everything.time
    left = (ranges.minus(done.of(basis), spans) for basis, spans in track.checked.items())
    return ranges.remove(ranges.union(chain.from_iterable(left)), 0, horizon)
