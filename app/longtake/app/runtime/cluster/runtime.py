"""The API's side of a cluster: writes orders for the workers, and reads back their status."""

from contextlib import ExitStack, suppress

from anyio.from_thread import start_blocking_portal

from longtake.app.runtime.cluster.kafka.brokers import Brokers
from longtake.app.runtime.cluster.kafka.producer import Producer
from longtake.app.runtime.cluster.protocol.messages import WakeMessage
from longtake.app.runtime.cluster.protocol.orders import OrderStore
from longtake.app.runtime.common.planning import (
    check_models,
    plan_of_stream,
    requested_plan,
    switched_plan,
    updated_plan,
)
from longtake.core.config.settings import Settings
from longtake.core.errors import Unavailable
from longtake.core.schema.journal import Plan
from longtake.core.schema.streams import Source, Stream
from longtake.core.storage.archive import UnreadableRecord
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.prints import PrintStore
from longtake.core.storage.progress import read_progress
from longtake.core.telemetry.logs import log
from longtake.indexer.journal.writer import (
    JournalWriter,
    index_is_behind,
    journalled_plan,
    publish_corrections,
)
from longtake.indexer.state.integrity import IntegrityChecker
from longtake.indexer.worker import Worker
from longtake.query.schemas.streams import NOT_RECORDING, IndexOptions, State

_CLOSE_SECONDS = 1.0


class ClusterRuntime:
    """Starts and stops streams by orders in the archive, so any API replica can serve any call."""

    def __init__(self, worker: Worker, settings: Settings) -> None:
        self._worker = worker
        self._clip_seconds = settings.clip_seconds
        self._vocabulary = settings.vocabulary
        self._catalog = Catalog(worker.archive)
        self._orders = OrderStore(worker.archive)
        self._integrity = IntegrityChecker(worker.archive, worker.clips, worker.index)
        brokers = Brokers(settings)
        self._opened = ExitStack()
        portal = self._opened.enter_context(start_blocking_portal())
        self._producer = portal.call(Producer, brokers)
        self._opened.callback(portal.call, self._producer.close, _CLOSE_SECONDS)

    def recover(self) -> None:
        """Raise if the archive refuses our credentials or has a newer format. Ignore an outage."""
        with suppress(Unavailable):
            self._worker.archive.check_format()

    def resume_unfinished(self) -> None:
        """Do nothing, since the workers go on without the API."""

    def add(self, source: Source, request: IndexOptions) -> Stream:
        plan = requested_plan(self._worker, request)
        known = self._catalog.find_by_fingerprint(source.fingerprint, request.name)
        check_models(self._worker, known, plan, load_frames=False)
        live = request.realtime or source.is_live
        stream = self._catalog.admit(
            source, request.name, live=live, clip_seconds=self._clip_seconds
        )
        stream = self._catalog.set_keep(stream, request.keep)
        plan = plan_of_stream(self._worker, stream, plan, self._vocabulary, request.vocabulary)
        self._order(stream, plan)
        return stream

    def retry(self, stream: Stream) -> None:
        plan = updated_plan(self._worker, self.plan_of(stream))
        check_models(self._worker, stream, plan, load_frames=False)
        self._order(stream, plan_of_stream(self._worker, stream, plan, self._vocabulary))

    def switch_people(self, stream: Stream, *, on: bool) -> None:
        plan = switched_plan(self._worker, stream, self.plan_of(stream), on=on)
        orders = self._orders.of(stream.id)
        goes_on = bool(orders and orders.latest.records)
        self._order(stream, plan, only_people=not goes_on, retries=not goes_on)
        if not on:
            PrintStore(self._worker.archive, stream.id).erase_all(plan.erasures)

    def plan_of(self, stream: Stream) -> Plan | None:
        archive, index = self._worker.archive, self._worker.index
        if orders := self._orders.of(stream.id):
            return orders.latest.plan
        if index_is_behind(archive, index, stream.id):  # It may have been wiped.
            return journalled_plan(archive, stream.id)
        return read_progress(index, stream.id).plan

    def apply_corrections(self, stream: Stream) -> None:
        if not self._orders.of(stream.id):
            publish_corrections(self._worker.archive, self._worker.index, stream.id)
            self._catalog.erase_if_removed(stream.id, self._worker.index)
        self._wake(stream)

    def stop(self, stream: Stream) -> None:
        orders = self._orders.of(stream.id)
        self._orders.cancel(stream.id)
        if orders and orders.latest.stream.live and orders.latest.records:
            self._order(orders.latest.stream, orders.latest.plan, stopped=True)
        else:
            self._wake(stream)

    def remove(self, stream: Stream) -> None:
        self._orders.cancel(stream.id)
        self._wake(stream)
        self._catalog.mark_removed(stream)
        self._catalog.purge(self._worker.index)

    def reindex(self) -> None:
        """Rebuild the index from the archive. Running reducers notice the change, and go on."""
        archive, index = self._worker.archive, self._worker.index
        for stream in self._catalog.streams():
            index.drop(stream.id)
            self._integrity.forget(stream.id)
            try:
                JournalWriter(archive, index, stream.id, republish=True)
                self._integrity.check_fully(stream.id)
            except UnreadableRecord as error:
                log.warning("stream_unreadable", stream=stream.name, cause=str(error))
                self._orders.fail(stream.id, str(error))
            self._producer.post(
                "streams", WakeMessage(stream=stream.id)
            )  # Its watches wait for the index.

    def activity(self, stream: Stream) -> tuple[State, str | None] | None:
        orders = self._orders.of(stream.id)
        notes = filter(None, (self._orders.note(stream.id, role) for role in ("reduce", "ingest")))
        if orders and orders.latest.stopped:
            return "stopped", None
        if orders:
            # A failure shows once what was recorded before it has been indexed.
            current = (note for note in notes if note.order == orders.latest.id)
            delays = ((note.state, note.cause) for note in current if note.state != "failed")
            is_off_air = stream.live and orders.latest.only_people
            return next(delays, ("indexing", NOT_RECORDING if is_off_air else None))
        if failure := next((note for note in notes if note.state == "failed"), None):
            return "failed", failure.cause
        try:
            behind = index_is_behind(self._worker.archive, self._worker.index, stream.id)
        except UnreadableRecord as error:
            return "failed", str(error)
        if damage := self._integrity.damage(stream.id):
            return "failed", damage
        return ("indexing", "its index is being refilled from the archive") if behind else None

    def open_streams(self) -> list[Stream]:
        latest = (orders.latest for orders in self._orders.all().values())
        # A live stream that is not being recorded would seem to fall ever further behind.
        return [each.stream for each in latest if each.records or not each.stream.live]

    def close(self) -> None:
        self._opened.close()

    def _order(self, stream: Stream, plan: Plan, **options: bool) -> None:
        self._integrity.forget(stream.id)
        self._orders.place(stream, plan, **options)
        if self._catalog.is_removed(stream.id):  # Another replica has just removed it.
            self._orders.cancel(stream.id)
        self._wake(stream)

    def _wake(self, stream: Stream) -> None:
        self._producer.post("streams", WakeMessage(stream=stream.id))
        self._producer.post("observations", WakeMessage(stream=stream.id))
