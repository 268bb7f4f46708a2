"""`watch test`: checks a watch against past footage, without storing or sending any alert."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.stages import StageSignal
from longtake.core.storage.archive import UnreadableRecord
from longtake.query.people.finding import coverage_with_people
from longtake.query.reading.windows import Window
from longtake.query.schemas.watches import Alert, WatchKind, WatchTest
from longtake.query.watches.checks import people
from longtake.query.watches.checks.check import MARGIN_SECONDS, WatchCheck, unchecked
from longtake.query.watches.checks.questions import SceneQuestioner
from longtake.query.watches.checks.stream import WatchedStream
from longtake.query.watches.storage.records import Watch, WatchProgress, WatchStart

EntryBefore = Callable[[str, float], int]
"""Maps a stream's id and a time to a journal position from which to read all later footage."""

_SIGNALS: dict[WatchKind, tuple[StageSignal, ...]] = {
    "phrase": ("speech", "text"),
    "description": ("visual",),
    "image": ("visual",),
    "entity": ("caption",),
    "question": ("visual",),
    "person": ("face", "voice"),
}


class _OutOfCalls(Exception):
    """The dry run has used up its allowance of vision model calls."""


@dataclass
class DryRun:
    """Finds the alerts that a watch would have raised, within a number of vision model calls."""

    index: Index
    models: Models
    entry_before: EntryBefore
    calls_left: int

    def run(self, watch: Watch, windows: Sequence[Window], limit: int) -> WatchTest:
        found: dict[str, Alert] = {}
        damage: dict[str, str] = {}

        def alerts_in(window: Window) -> Iterator[Alert]:
            try:
                yield from self._alerts(watch, window)
            except UnreadableRecord as error:
                # Its coverage says so, and the other streams are still tested.
                damage[window.stream.id] = str(error)

        try:
            for alert in chain.from_iterable(map(alerts_in, windows)):
                found.setdefault(alert.id, alert)
                if len(found) > limit:
                    break
            more = len(found) > limit
        except _OutOfCalls:
            more = True
        alerts = sorted(found.values(), key=lambda alert: (alert.stream, alert.time))
        tested = (replace(w, damage=damage.get(w.stream.id, w.damage)) for w in windows)
        coverage = [coverage_with_people(window, _SIGNALS[watch.kind]) for window in tested]
        return WatchTest(alerts=alerts[:limit], more=more, coverage=coverage)

    def _alerts(self, watch: Watch, window: Window) -> Iterator[Alert]:
        since, until = window.span
        footage = WatchedStream(self.index, self.models, replace(window, since=None, until=None))
        first = max(0, since - MARGIN_SECONDS) if watch.kind == "phrase" else since
        start = self.entry_before(window.stream.id, first) if first else 0
        track = WatchProgress.fresh(watch, WatchStart(time=first, entry=start))
        ask = partial(SceneQuestioner(watch, footage, self._spend, until).ask, since=since)
        check = WatchCheck(watch, footage, track, since, ask, until)
        if watch.kind == "person":
            yield from check.alerts_for(people.appearances(watch.text or "", window))
            return
        for position, entry in footage.entries(start):
            if not ranges.before(unchecked(track, window.progress), check.reach):
                return
            interruptible_sleep(0)
            yield from check.advance(position, entry)

    def _spend(self) -> None:
        if not self.calls_left:
            raise _OutOfCalls
        self.calls_left -= 1
