"""Adds a source to a library: as a new stream, or to resume or replace an existing one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from longtake.app.runtime.common.planning import has_other_captions
from longtake.app.sources.resolver import PathCheck, SourceResolver
from longtake.core.errors import InputError, NeedsConfirmation
from longtake.core.schema.streams import Source, Stream
from longtake.core.stages import flags_of
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog, successor_id
from longtake.core.storage.corrections import correction_log
from longtake.core.storage.keys import alerts_prefix
from longtake.core.storage.prints import PrintStore
from longtake.core.storage.progress import read_progress
from longtake.core.text.stream_names import check_name
from longtake.core.text.vocabulary import digest_of, distinct
from longtake.indexer.jobs.vocabularies import VocabularyStore, with_digest
from longtake.indexer.stages.registry import plan_for, with_erasures
from longtake.query.entities.editing import carry_edits
from longtake.query.schemas.streams import IndexOptions, IndexRequest, StreamInfo, UploadRequest
from longtake.query.service import QueryService
from longtake.query.watches.storage.alerts import AlertKey, AlertLog
from longtake.query.watches.storage.records import WatchLane, WatchProgress, WatchStart
from longtake.query.watches.storage.store import WatchCursor, WatchStore


def _copy_alerts(archive: Archive, old: Stream, new_id: str) -> None:
    log, prefix = AlertLog(archive), alerts_prefix(old.id)
    for key in archive.keys(prefix):
        place = key.removeprefix(prefix).removesuffix(".json").replace("/", "")
        millisecond, _, watch = place.partition("-")
        if key.endswith(".json") and (alert := log.get(AlertKey(old.id, millisecond, watch))):
            log.add(AlertKey(new_id, millisecond, watch), alert)


def _copy_watch_events(archive: Archive, old: Stream, new_id: str) -> None:
    """Set each watch to the start of stream `new_id`, keeping its events so none alerts twice."""
    for lane in get_args(WatchLane):
        watches = WatchStore(archive, shared=True).on(old, lane)
        tracks = WatchCursor(archive, old.id, lane).read(watches)
        fresh = {watch.id: WatchProgress.fresh(watch, WatchStart()) for watch, _ in watches}
        for watch_id, track in fresh.items():
            track.events = tracks[watch_id].events
        if fresh:
            WatchCursor(archive, new_id, lane).save(fresh)


@dataclass(frozen=True)
class StreamAdder:
    service: QueryService
    sources: SourceResolver

    def index_source(
        self, request: IndexRequest, hosts: list[str] | None, permit: PathCheck
    ) -> StreamInfo:
        source = self.sources.resolve(request, hosts, permit)
        return self._add(source, request, move=request.move, recaption=request.recaption)

    def index_upload(self, request: UploadRequest, content: Iterator[bytes]) -> StreamInfo:
        if request.name is not None:
            check_name(request.name)
        return self._add(self.sources.resolve_upload(request, content), request)

    def _add(
        self, source: Source, request: IndexOptions, *, move: bool = False, recaption: bool = True
    ) -> StreamInfo:
        catalog = Catalog(self.service.archive)
        try:
            known = catalog.find_resumable(source, request.name)
            request = self._with_people(request, known)
            is_replaced = bool(known and known.id == source.replaces)
            is_recorded = bool(known and not is_replaced and catalog.has_ended(known))
            if known and is_recorded and self._is_left_alone(known, request, recaption=recaption):
                # This only records the new path of a file that has moved.
                stream = catalog.admit(source, known.name, live=known.live, clip_seconds=0)
                if request.people and not self.service.describe(stream).people:
                    self.service.runtime.switch_people(stream, on=True)
                    return self.service.describe(stream)
                return self.service.describe(stream).model_copy(update={"already_indexed": True})
            if not is_recorded:
                self._check_allowed(source, known, request, move=move)
            if known and is_replaced:
                stream = self._replace(known, source, request)
            else:
                stream = self.service.runtime.add(source, request)
        except InputError:
            if all(stream.source.upload != source.upload for stream in catalog.streams()):
                catalog.discard_upload(source)
            raise
        return self.service.describe(stream)

    def _with_people(self, request: IndexOptions, known: Stream | None) -> IndexOptions:
        """Fill in `people`, if it was not given, from the stream's last choice or the setting."""
        if request.people is not None:
            return request
        plan = self.service.runtime.plan_of(known) if known else None
        people = plan.people if plan else None
        if people is None and self.service.settings.people:
            people = True
        return request.model_copy(update={"people": people})

    def _replace(self, old: Stream, source: Source, request: IndexOptions) -> Stream:
        """Replace `old` with a new stream, which keeps its edits, corrections, terms and alerts."""
        service, new_id = self.service, successor_id(old)
        if request.vocabulary is None:
            own = VocabularyStore(service.archive, old.id).own()
            request = request.model_copy(update={"vocabulary": own})
        try:
            carry_edits(service.archive, service.clips, service.index, old, new_id)
            PrintStore(service.archive, old.id).keep_erased_in(new_id)
            corrections = correction_log(service.archive, old.id)
            correction_log(service.archive, new_id).copy_from(corrections)
            _copy_alerts(service.archive, old, new_id)
            _copy_watch_events(service.archive, old, new_id)
            stream = service.runtime.add(source, request)
        except Exception:
            catalog = Catalog(service.archive)
            if all(other.id != new_id for other in catalog.streams()):
                catalog.erase_alerts(new_id)  # Otherwise each alert is listed twice.
            raise
        service.runtime.remove(old)
        return stream

    def _is_left_alone(self, stream: Stream, request: IndexOptions, *, recaption: bool) -> bool:
        progress = read_progress(self.service.index, stream.id)
        if (
            not recaption
            and progress.finished
            and has_other_captions(progress, self.service.models)
        ):
            return True
        return self._is_up_to_date(stream, request)

    def _is_up_to_date(self, stream: Stream, request: IndexOptions) -> bool:
        """Say whether a stream is already indexed in full, with the stages and models asked for."""
        info = self.service.describe(stream)
        is_done = info.state == "done" and not info.coverage.seconds("failed", "skipped")
        if not is_done or request.keep not in (None, stream.keep):
            return False
        plan = read_progress(self.service.index, stream.id).plan
        own = VocabularyStore(self.service.archive, stream.id).own()
        if request.vocabulary not in (None, own):
            return False
        digest = digest_of(distinct([*own, *self.service.settings.vocabulary]))
        requested = plan_for(self.service.models, **flags_of(request))
        if not plan or request.people not in (None, plan.people):
            return False
        wanted = with_erasures(with_digest(requested, digest), plan.erasures).recipes().values()
        return all(plan.includes(recipe.key) for recipe in wanted)

    def _check_allowed(
        self, source: Source, known: Stream | None, request: IndexOptions, *, move: bool
    ) -> None:
        if request.realtime and source.kind == "playlist":
            raise InputError("only a file can be played as live; leave out --realtime")
        if known and not move and _is_another_feed(source, known.source):
            raise NeedsConfirmation(
                f"the stream {known.name!r} records {known.shown_source}, and this source would be "
                "joined on to it; choose another name, or confirm the move (--move)"
            )
        if request.realtime or source.is_live:
            live = {stream.id for stream in self.service.runtime.open_streams() if stream.live}
            is_full = len(live) >= self.service.settings.max_live_streams
            if is_full and not (known and known.id in live):
                raise InputError(
                    f"{len(live)} live streams are running, which is max_live_streams; stop one, "
                    "or raise it"
                )


def _is_another_feed(source: Source, known: Source) -> bool:
    """Say whether `source` would change a live stream's address. Two pipes count as the same."""
    return "feed" in (source.kind, known.kind) and source.fingerprint != known.fingerprint
