"""What the API does with watches and alerts, apart from HTTP."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import get_args

from longtake.core import ranges
from longtake.core.config.settings import Settings
from longtake.core.errors import InputError
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import model_priority
from longtake.core.parallel import parallel_map
from longtake.core.priority import Priority
from longtake.core.schema.journal import Expired, Swept
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.former_names import current_name
from longtake.core.storage.progress import read_progress
from longtake.core.storage.recording import ClipSource
from longtake.query.reading.identities import EntityResolver
from longtake.query.reading.windows import Window, whole_window
from longtake.query.schemas.base import Scope
from longtake.query.schemas.service import Role
from longtake.query.schemas.streams import State
from longtake.query.schemas.watches import (
    Alerts,
    AlertsRequest,
    NewWatch,
    Watches,
    WatchInfo,
    WatchRequest,
    WatchTest,
    WatchTestRequest,
)
from longtake.query.watches import webhooks
from longtake.query.watches.checks.check import unchecked
from longtake.query.watches.checks.pictures import aimed
from longtake.query.watches.checks.stream import WatchedStream
from longtake.query.watches.dry_run import DryRun, EntryBefore
from longtake.query.watches.status import removed_with_its_stream, standing_of
from longtake.query.watches.storage import cursors
from longtake.query.watches.storage.alerts import AlertLog
from longtake.query.watches.storage.cursors import WatchCursor
from longtake.query.watches.storage.records import Watch, WatchLane, WatchProgress, WatchStart
from longtake.query.watches.storage.store import WatchStore
from longtake.query.watches.validation import WATCH_ID, chosen_name, drafted
from longtake.query.watches.watcher import WatchRunner

# How long a fault may hold up a finished stream's checks before it counts as waiting.
PATIENCE_SECONDS = 10.0


@dataclass(frozen=True)
class WatchService:
    archive: Archive
    clips: ClipSource
    index: Index
    models: Models
    settings: Settings
    store: WatchStore
    entry_before: EntryBefore
    watcher: WatchRunner | None
    """The one in this process. A cluster's are elsewhere."""

    def watches(self) -> Watches:
        return Watches(watches=[self._info(watch) for watch in self.store.all()])

    def add(self, request: WatchRequest, role: Role, stop: threading.Event) -> NewWatch:
        hosts = None if role == "owner" else self.settings.webhook_hosts
        webhook = None if request.webhook is None else webhooks.new_webhook(request.webhook, hosts)
        watch = drafted(request.kind, request.text, request.image, request.streams)
        name = chosen_name(request.name, watch.name, {each.name for each in self.store.all()})
        self._check_entity(watch)
        with model_priority(Priority.SEARCH, stop):
            watch = aimed(watch, self.models.frames)
        streams = [each for each in Catalog(self.archive).streams() if watch.covers(each)]
        starts = dict(zip((e.id for e in streams), parallel_map(self._start, streams), strict=True))
        watch = watch.model_copy(update={"name": name, "webhook": webhook, "starts": starts})
        self.store.add(watch)
        if self.watcher:  # A stream may have moved on, or ended, since its start was read.
            self.watcher.resume()
        return NewWatch(**dict(self._info(watch)), secret=webhook.secret if webhook else None)

    def remove(self, id_or_name: str) -> None:
        self.store.remove(watch := self.store.called(id_or_name))
        cursors.forget(self.archive, watch)

    def test(
        self,
        request: WatchTestRequest,
        windows_for: Callable[[Scope], list[Window]],
        stop: threading.Event,
    ) -> WatchTest:
        streams = request.streams
        if request.watch is None and request.kind:
            self._check_entity(watch := drafted(request.kind, request.text, request.image, streams))
        elif request.watch and (request.kind, request.text, request.image) == (None, None, None):
            watch = self.store.called(request.watch)
        else:
            raise InputError("name a watch to test, or else give a kind with its text or image")
        scope = Scope(
            streams=streams, since=request.since, until=request.until, as_of=request.as_of
        )
        windows = windows_for(scope)
        trial = DryRun(self.index, self.models, self.entry_before, self.settings.ask_max_calls)
        with model_priority(Priority.ASK, stop):
            watch = watch if watch.target else aimed(watch, self.models.frames)
            chosen = [each for each in windows if streams or watch.covers(each.stream)]
            if (
                request.watch
                and watch.entity_id
                and not all(watch.covers(e.stream) for e in chosen)
            ):
                raise InputError(f"{watch.entity_id} is an entity of another stream; name none")
            if request.watch and watch.entity_id and not chosen:
                raise InputError(removed_with_its_stream(watch))
            return trial.run(watch, chosen, request.limit)

    def alerts(self, request: AlertsRequest) -> Alerts:
        watch = request.watch
        # A removed watch's alerts are still there, under its id.
        if watch and (self.store.find(watch) or not WATCH_ID.fullmatch(watch)):
            watch = self.store.called(watch).id
        return AlertLog(self.archive).page(watch, request.before, request.limit)

    def activity(self, window: Window) -> tuple[State, str | None] | None:
        """Say what keeps a stream that is wholly indexed from being done, if anything does."""
        stream, footage = window.stream, WatchedStream(self.index, self.models, window)
        positions = {track.position for _, track in self._tracks(stream)}
        entries = (entry for position in positions for _, entry in footage.entries(position))
        try:
            is_behind = any(not isinstance(entry, Expired | Swept) for entry in entries)
        except UnreadableRecord as error:
            return "failed", str(error)
        if not self.watcher:
            return ("indexing", "its watches are still being checked") if is_behind else None
        if is_behind and (trouble := self.watcher.trouble(stream)):
            is_lasting = time.monotonic() - trouble.since >= PATIENCE_SECONDS
            return "waiting" if is_lasting else "indexing", trouble.cause
        # Asked last: an alert is handed to the courier before its cursor is saved.
        is_busy = is_behind or self.watcher.dispatcher.is_busy_with(stream.id)
        return ("indexing", None) if is_busy else None

    def backlogs(self, window: Window) -> dict[WatchLane, float]:
        """Return the seconds of footage that are ready, and that a watch has yet to see."""
        seconds: dict[WatchLane, float] = {}
        for lane, track in self._tracks(window.stream):
            left = ranges.length(unchecked(track, window.progress))
            seconds[lane] = max(left, seconds.get(lane, 0))
        return seconds

    def _tracks(self, stream: Stream) -> Iterator[tuple[WatchLane, WatchProgress]]:
        for lane in get_args(WatchLane) if self.store.all() else ():
            tracks = WatchCursor(self.archive, stream.id, lane).read(self.store.on(stream, lane))
            yield from ((lane, track) for track in tracks.values())

    def _start(self, stream: Stream) -> WatchStart | None:
        # Read first: no entry so far can speak of a clip that is recorded afterwards.
        position = read_progress(self.index, stream.id).position
        try:
            if (recording := self.clips.open(stream.id)).ending():
                return None
            return WatchStart(time=last.end if (last := recording.last()) else 0, entry=position)
        except UnreadableRecord:  # A damaged stream must not keep a watch from the others.
            return WatchStart(
                time=whole_window(self.clips, self.index, stream).newest, entry=position
            )

    def _check_entity(self, watch: Watch) -> None:
        if watch.entity_id:
            if len(watch.streams) != 1:
                raise InputError("an entity's id belongs to one stream; name that, and no other")
            stream = Catalog(self.archive).named(watch.streams[0])
            EntityResolver(self.index, whole_window(self.clips, self.index, stream)).find(
                watch.entity_id
            )

    def _info(self, watch: Watch) -> WatchInfo:
        fields = watch.model_dump(include=set(WatchInfo.model_fields) - {"webhook"})
        fields["streams"] = [current_name(self.archive, each) for each in watch.streams]
        webhook = webhooks.shown(watch.webhook) if watch.webhook else None
        active, notes = standing_of(self.archive, self.clips, self.index, watch)
        return WatchInfo(**fields, webhook=webhook, active=active, notes=notes)
