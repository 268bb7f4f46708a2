"""Runs the watches on background threads, which follow each stream's journal and store alerts.

It is the same in either runtime, which only has to wake it when a journal has grown.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from longtake.core import ranges
from longtake.core.errors import BadReply, LongtakeError, Stopped
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.retry import Backoff, Retry
from longtake.core.schema.journal import ClipReduced
from longtake.core.schema.scans import Scene
from longtake.core.schema.streams import Stream
from longtake.core.stages import HEAR, READ
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.progress import read_progress
from longtake.core.storage.recording import ClipSource
from longtake.core.telemetry import metrics
from longtake.core.telemetry.logs import log
from longtake.core.telemetry.metrics import stage_waiting
from longtake.query.reading.lanes import LaneWorkers
from longtake.query.reading.windows import whole_window
from longtake.query.schemas.watches import Alert
from longtake.query.watches.checks.check import WatchCheck
from longtake.query.watches.checks.questions import SceneQuestioner
from longtake.query.watches.checks.stream import (
    ENTRIES_PER_PASS,
    Pending,
    WatchedStream,
    WatchMatch,
)
from longtake.query.watches.storage.alerts import AlertKey, AlertLog
from longtake.query.watches.storage.records import Watch, WatchLane, WatchProgress
from longtake.query.watches.storage.store import WatchCursor, WatchStore, record_miss
from longtake.query.watches.webhooks import WebhookDispatcher

BACKOFF = Backoff(first=1, longest=30, longest_asked=600)
# The fast lane's threads mostly wait for the archive.
_FAST_THREADS = 4
_STOP_SECONDS = 2.0
# A question watch that is further behind a live stream skips scenes, or it would never catch up.
LIVE_BACKLOG_SECONDS = 1800
# After this long on one watch, the other watches and streams have their turn.
_TURN_SECONDS = 1.0


class WatchRunner:
    """Checks the watches of the streams for which `is_mine` is true, and sends their alerts."""

    def __init__(
        self,
        archive: Archive,
        clips: ClipSource,
        index: Index,
        models: Models,
        store: WatchStore,
        is_mine: Callable[[str], bool] = lambda _: True,
    ) -> None:
        self.listeners: list[Callable[[Alert], None]] = []
        """Callbacks that are given every alert that this process raises."""
        self.dispatcher = WebhookDispatcher(archive, store, is_mine)
        self._catalog = Catalog(archive)
        self._store = store
        self._is_mine = is_mine
        self._follower = JournalFollower(
            archive, clips, index, models, store, self.dispatcher, self.listeners
        )
        self._lanes = [
            LaneWorkers(
                "watch", partial(self._advance, "fast"), _FAST_THREADS, BACKOFF, eager=True
            ),
            LaneWorkers(
                "watch",
                partial(self._advance, "question"),
                models.vlm.concurrency,
                BACKOFF,
                eager=False,
            ),
        ]
        stage_waiting.labels("watch").set_function(lambda: any(lane.faults for lane in self._lanes))

    def use_models(self, models: Models) -> None:
        self._follower = replace(self._follower, models=models)
        self._lanes[-1].grow(models.vlm.concurrency)

    def wake(self, stream: Stream) -> None:
        """Schedule a check of all of a stream's watches, since its journal may have grown."""
        for lane in self._lanes:
            lane.wake(stream)

    def resume(self) -> None:
        """Pick up the deliveries and the checks that are outstanding in any stream."""
        self.dispatcher.resume()
        for stream in self._catalog.streams() if self._store.all() else ():
            self.wake(stream)

    def fault(self, stream: Stream) -> Retry | None:
        """Return the retry state of a stream's watch checks, or None if they are not failing."""
        return next(filter(None, (lane.faults.get(stream.id) for lane in self._lanes)), None)

    def close(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        for lane in self._lanes:
            lane.stop()
        for lane in self._lanes:
            lane.wait_stopped(deadline)
        self.dispatcher.close()

    def _advance(self, lane: WatchLane, stream: Stream) -> bool:
        return self._is_mine(stream.id) and self._follower.advance(stream, lane)


@dataclass(frozen=True)
class JournalFollower:
    """Checks a stream's new journal entries against its watches, and stores their alerts."""

    archive: Archive
    clips: ClipSource
    index: Index
    models: Models
    store: WatchStore
    dispatcher: WebhookDispatcher
    listeners: list[Callable[[Alert], None]]

    def advance(self, stream: Stream, lane: WatchLane) -> bool:
        """Check each watch briefly. Return True if entries remain, or else raise any error."""
        if not (watches := self.store.on(stream, lane)):
            return False
        cursor, started = WatchCursor(self.archive, stream.id, lane), time.monotonic()
        tracks, published = cursor.read(watches), read_progress(self.index, stream.id).position
        if all(track.position >= published for track in tracks.values()):
            return False
        window = whole_window(self.clips, self.index, stream)
        footage = WatchedStream(self.index, self.models, window)
        before, more, faults = [track.position for track in tracks.values()], False, []
        for watch, start in watches:
            # Work on a copy, so that progress is not saved past an alert that was not stored.
            track = tracks[watch.id].model_copy(deep=True)
            try:
                more |= self._follow(watch, footage, track, start.time)
                tracks[watch.id] = track
            except Stopped:
                raise
            except LongtakeError as error:
                faults.append(error)
        self._stop_if_stale(footage)
        if before != [track.position for track in tracks.values()]:
            cursor.save(tracks)
            Catalog(self.archive).erase_if_removed(stream.id, self.index)
            metrics.job_seconds.labels("watch").observe(time.monotonic() - started)
        if faults and not more:
            raise faults[0]
        return more

    def _follow(
        self, watch: Watch, footage: WatchedStream, track: WatchProgress, since: float
    ) -> bool:
        questioner = SceneQuestioner(watch, footage, lambda: interruptible_sleep(0))
        deadline = time.monotonic() + _TURN_SECONDS
        check = WatchCheck(watch, footage, track, since, partial(_ask, questioner, track, since))
        for position, entry in islice(footage.entries(track.position), ENTRIES_PER_PASS):
            try:
                alerts = check.advance(position, entry)
            except Pending:
                return False
            if watch.kind == "question" and isinstance(entry, ClipReduced) and entry.sound_only:
                stream, span = footage.window.stream.id, (max(entry.start, since), entry.end)
                if span[0] < span[1]:
                    record_miss(self.archive, watch, stream, track, span, "it has only sound")
            for alert in alerts:
                self._raise_alert(watch, footage, alert)
            if time.monotonic() > deadline:
                break
        return next(footage.entries(track.position), None) is not None

    def _stop_if_stale(self, footage: WatchedStream) -> None:
        """Raise `Stopped` on shutdown, or if the index that the checks read is being rebuilt."""
        interruptible_sleep(0)
        window = footage.window
        if read_progress(self.index, window.stream.id).position < window.progress.position:
            raise Stopped("the stream's index is being refilled, or it was removed")

    def _raise_alert(self, watch: Watch, footage: WatchedStream, alert: Alert) -> None:
        self._stop_if_stale(footage)
        stream = footage.window.stream.id
        key, delivery = AlertKey.of(stream, alert), "pending" if watch.webhook else None
        alert = alert.model_copy(update={"delivery": delivery})
        alert, is_new = AlertLog(self.archive).add(key, alert)
        # Its footage may have expired while it was being checked.
        if alert.time < (horizon := read_progress(self.index, stream).expired.everything.time):
            Catalog(self.archive).erase_alerts(stream, horizon)
        if is_new:
            fields = alert.model_dump(include={"time", "evidence", "picture"})
            log.info("alert_raised", watch=watch.name, alert=alert.id, **fields)
            metrics.alerts.labels(watch.kind).inc()
            for listener in self.listeners:
                listener(alert)
        if alert.delivery == "pending":
            self.dispatcher.enqueue(key)


def _ask(
    questioner: SceneQuestioner, track: WatchProgress, since: float, scene: Scene
) -> WatchMatch | None:
    """Ask a watch's question about a scene, or record why the scene was skipped."""
    window, watch = questioner.footage.window, questioner.watch
    progress, place = window.progress, {"start": scene.start, "end": scene.end}
    is_on_air = window.stream.live and not window.recording.ending()
    if is_on_air and window.newest - scene.end > LIVE_BACKLOG_SECONDS:
        cause = f"the vision model is over {LIVE_BACKLOG_SECONDS // 60} minutes behind"
    else:
        if questioner.footage.models.vlm.ability == "full" and (plan := progress.plan):
            stages = (stage for stage in (HEAR, READ) if plan.recipe(stage.name))
            waiting = map(progress.done.waiting_for, stages)
            if any(ranges.within([(scene.start, scene.end)], spans) for spans in waiting):
                raise Pending
        try:
            return questioner.ask(scene, since)
        except BadReply as error:
            cause = str(error)
    log.warning("scene_not_checked", watch=watch.name, cause=cause, **place)
    metrics.failures.labels("watch").inc()
    record_miss(window.archive, watch, window.stream.id, track, (scene.start, scene.end), cause)
    return None
