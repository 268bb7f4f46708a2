"""One worker's life: get ready, join its group, keep house, and leave when told to."""

import asyncio
import signal
import socket
import time
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from uuid import uuid4

from structlog.contextvars import bind_contextvars

from longtake.app.resources.stores import open_archive, open_clip_source, open_index
from longtake.app.runtime.cluster.kafka.admin import KafkaAdmin
from longtake.app.runtime.cluster.kafka.agent import FaustConsumer
from longtake.app.runtime.cluster.kafka.brokers import Brokers, RoleName
from longtake.app.runtime.cluster.kafka.consumer import (
    POLL_LIMIT_SECONDS,
    SESSION_REMEDY,
    Consumer,
    Membership,
    PlainConsumer,
)
from longtake.app.runtime.cluster.kafka.delivery import ReceivedMessage
from longtake.app.runtime.cluster.kafka.producer import Producer
from longtake.app.runtime.cluster.monitor import serve_monitor
from longtake.app.runtime.cluster.protocol.messages import BadMessage, decode
from longtake.app.runtime.cluster.protocol.orders import OrderStore
from longtake.app.runtime.cluster.roles.ingest import IngestRole
from longtake.app.runtime.cluster.roles.reduce import ReduceRole
from longtake.app.runtime.cluster.roles.role import SWEEP_SECONDS, Role, WorkerContext
from longtake.app.runtime.cluster.roles.stage import StageRole
from longtake.app.runtime.cluster.roles.watch import WatchRole
from longtake.app.runtime.common.outages import OutageRetry, retry_outages
from longtake.core.config.settings import Settings
from longtake.core.errors import InputError, LongtakeError, Unavailable
from longtake.core.models import factory
from longtake.core.telemetry import heartbeat, metrics
from longtake.core.telemetry.logs import get_logger
from longtake.indexer.worker import Worker

# Far longer than any call may take, beside an endpoint's.
STALL_SECONDS = 300.0
_THREADS = 16
_SWEEP_GAP_SECONDS = 0.1
_LEAVE_SECONDS = 5.0
_DRAIN_SECONDS = 32.0

log = get_logger()


def run_worker(role: RoleName, settings: Settings, address: tuple[str, int]) -> int:
    """Return the exit status. A fault ends the process, which loses nothing, for a fresh start."""

    async def live() -> int:
        return await _Process(role, settings).live(address)

    bind_contextvars(stage=role)
    # Not `asyncio.run`, which would wait for threads that may be stuck in a call.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.set_default_executor(ThreadPoolExecutor(_THREADS, role))
    try:
        return loop.run_until_complete(live())
    except Exception as error:
        known = isinstance(error, LongtakeError)
        log.error("worker_failed", cause=str(error) if known else repr(error), exc_info=not known)
        return 2 if isinstance(error, InputError) else 1


class _Process:
    def __init__(self, role: RoleName, settings: Settings) -> None:
        self._name = role
        self._client = f"{socket.gethostname()}-{uuid4().hex[:8]}"
        self._brokers = Brokers(settings)
        self._admin = KafkaAdmin(self._brokers)
        self._tasks: set[asyncio.Task[None]] = set()
        self._over: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        archive = open_archive(settings)
        worker = Worker(
            archive,
            open_clip_source(archive),
            open_index(settings),
            factory.choose_models(settings),
            settings.retention,
            settings.caption_calls_per_hour,
        )
        orders, bus = OrderStore(worker.archive), Producer(self._brokers)
        self._station = WorkerContext(role, settings, worker, orders, bus, self._spawn)
        try:
            settings.home.mkdir(parents=True, exist_ok=True)
            self._role = _role(self._station)
            membership = Membership(
                self._brokers, role, self._client, self._receive, self._role.revoked, self._assigned
            )
            self._feed: Consumer = (
                PlainConsumer if role in ("ingest", "watch") else FaustConsumer
            )(membership)
        except OSError as error:
            raise InputError(
                f"cannot use {settings.home} ({error.strerror}); set LONGTAKE_HOME to a folder "
                "that this worker can write to"
            ) from error
        self._joined = False

    async def live(self, address: tuple[str, int]) -> int:
        for each in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(each, self._end, None)
        metrics.worker_ready.labels(self._name).set_function(self._is_ready)
        metrics.failures.labels(self._name)
        metrics.dead_letters.labels(self._name)
        settings = self._station.settings
        limit = STALL_SECONDS + settings.endpoint_timeout
        port = serve_monitor(
            address, lambda: heartbeat.stalled_threads(limit), self._is_ready, settings.server_names
        )
        log.info("worker_started", port=port, client=self._client)
        with heartbeat.monitored():
            self._spawn(self._keep_beating())
            work = self._spawn(self._work())
            try:
                await self._over
            finally:
                log.info("worker_stopping")
                signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.
                await self._leave(work)
        log.info("worker_stopped")
        return 0

    def _is_ready(self) -> bool:
        return self._joined and not self._over.done()

    async def _work(self) -> None:
        with suppress(Unavailable):  # Wrong keys and a newer format end the worker at once.
            await asyncio.to_thread(self._station.worker.archive.check_format)
        await retry_outages(self._role.prepare)
        await retry_outages(self._look_at_kafka)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_house())
            group.create_task(self._keep_sweeping())
            group.create_task(self._feed.run())

    async def _leave(self, work: "asyncio.Task[None]") -> None:
        await _at_most(_DRAIN_SECONDS, "drain", self._role.drain())
        work.cancel()
        if self._station.partitions:
            await _at_most(_LEAVE_SECONDS, "leave", self._feed.leave())
        await self._role.linger()
        await self._station.bus.close(1)

    def _receive(self, delivery: ReceivedMessage) -> None:
        try:
            self._role.receive(decode(delivery.value), delivery)
        except BadMessage as error:
            self._spawn(self._set_aside(delivery, str(error)))

    async def _set_aside(self, delivery: ReceivedMessage, cause: str) -> None:
        await self._station.bus.dead_letter(self._name, delivery, cause)
        delivery.done()

    def _assigned(self, partitions: frozenset[int]) -> None:
        log.info("partitions_assigned", partitions=sorted(partitions))
        self._station.assigned, self._joined = partitions, True
        self._role.assigned()
        self._station.sweep_now.set()

    async def _look_at_kafka(self) -> None:
        station = self._station
        before, station.partitions = station.partitions, await self._admin.ensure_topics()
        if before and before != station.partitions:
            self._role.assigned()
        for role in (self._name, "caption") if self._name == "reduce" else (self._name,):
            members = await self._admin.members(role)
            # In a rebalance nobody has a partition, and the last picture is the better guess.
            if role == self._name or not members or any(each.partitions for each in members):
                station.members[role] = members

    async def _keep_house(self) -> None:
        """A consumer can fall out of its group and stay alive, doing nothing."""
        patience, seen = OutageRetry(), time.monotonic()
        while time.monotonic() - seen < POLL_LIMIT_SECONDS:
            await asyncio.sleep(SWEEP_SECONDS)
            asked = time.monotonic()
            with patience.trying():
                await self._look_at_kafka()
            clients = [each.client for each in self._station.members[self._name]]
            if patience.cause or self._client in clients:
                seen = asked
        if not self._joined:
            raise LongtakeError(f"Kafka never let this worker join its group; {SESSION_REMEDY}")
        raise LongtakeError("this worker has fallen out of its consumer group")

    async def _keep_sweeping(self) -> None:
        patience, sweep_now = OutageRetry(), self._station.sweep_now
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(sweep_now.wait(), SWEEP_SECONDS)
            sweep_now.clear()
            with patience.trying():
                await self._role.sweep()
            await asyncio.sleep(_SWEEP_GAP_SECONDS)

    async def _keep_beating(self) -> None:
        while True:
            heartbeat.beat()
            await asyncio.sleep(1)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        def finished(task: "asyncio.Task[None]") -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._end(error.exceptions[0] if isinstance(error, ExceptionGroup) else error)

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(finished)
        return task

    def _end(self, error: BaseException | None) -> None:
        if self._over.done():
            return
        if error:
            self._over.set_exception(error)
        else:
            self._over.set_result(None)


def _role(station: WorkerContext) -> Role:
    match station.role:
        case "ingest":
            return IngestRole(station)
        case "reduce":
            return ReduceRole(station)
        case "watch":
            return WatchRole(station)
        case stage:
            return StageRole(stage, station)


async def _at_most(seconds: float, step: str, work: Coroutine[Any, Any, None]) -> None:
    """Leaving must not wait for a server that is down. A successor makes good what is left."""
    done, _ = await asyncio.wait([asyncio.create_task(work)], timeout=seconds)
    if not done or (error := done.pop().exception()):
        log.warning("left_in_haste", step=step, cause=repr(error) if done else "timeout")
