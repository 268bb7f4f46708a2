"""`watch test`: runs a watch's own check over past footage, and keeps no alert."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.storage.archive import UnreadableRecord
from longtake.query.reading.coverage import coverage_of
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.schemas.watches import Alert, WatchKind, WatchTest
from longtake.query.watches.checks.check import MARGIN_SECONDS, WatchCheck, unchecked
from longtake.query.watches.checks.questions import SceneQuestioner
from longtake.query.watches.checks.stream import WatchedStream
from longtake.query.watches.storage.records import Watch, WatchProgress, WatchStart

EntryBefore = Callable[[str, float], int]
"""Given a stream's id and a time, finds an entry of its journal ahead of all that follows."""

_SIGNALS: dict[WatchKind, tuple[Signal, ...]] = {
    "phrase": ("speech", "text"),
    "description": ("visual",),
    "image": ("visual",),
    "entity": ("caption",),
    "question": ("visual",),
}


class _OutOfCalls(Exception):
    pass


class DryRun:
    def __init__(
        self, index: Index, models: Models, entry_before: EntryBefore, max_calls: int
    ) -> None:
        self._index = index
        self._models = models
        self._entry_before = entry_before
        self._calls_left = max_calls

    def run(self, watch: Watch, windows: Sequence[Window], limit: int) -> WatchTest:
        found: dict[str, Alert] = {}
        damage: dict[str, str] = {}

        def alerts_in(window: Window) -> Iterator[Alert]:
            try:
                yield from self._alerts(watch, window)
            except (
                UnreadableRecord
            ) as error:  # Its coverage says so, and the other streams are tested.
                damage[window.stream.id] = str(error)

        try:
            for alert in chain.from_iterable(map(alerts_in, windows)):
                found.setdefault(alert.id, alert)
                if len(found) > limit:
                    break
            more = len(found) > limit
        except _OutOfCalls:
            more = True
        alerts = sorted(found.values(), key=lambda each: (each.stream, each.time))
        tested = (replace(e, damage=damage.get(e.stream.id, e.damage)) for e in windows)
        coverage = [coverage_of(window, _SIGNALS[watch.kind]) for window in tested]
        return WatchTest(alerts=alerts[:limit], more=more, coverage=coverage)

    def _alerts(self, watch: Watch, window: Window) -> Iterator[Alert]:
        since, until = window.span
        footage = WatchedStream(self._index, self._models, replace(window, since=None, until=None))
        first = max(0, since - MARGIN_SECONDS) if watch.kind == "phrase" else since
        entry = self._entry_before(window.stream.id, first) if first else 0
        track = WatchProgress.fresh(watch, WatchStart(time=first, entry=entry))
        asking = SceneQuestioner(watch, footage, self._spend, until)
        check = WatchCheck(
            watch, footage, track, since, lambda scene: asking.about(scene, since), until
        )
        for position, each in footage.entries(entry):
            if not ranges.before(unchecked(track, window.progress), check.reach):
                return
            interruptible_sleep(0)
            yield from check.take(position, each)

    def _spend(self) -> None:
        if not self._calls_left:
            raise _OutOfCalls
        self._calls_left -= 1
