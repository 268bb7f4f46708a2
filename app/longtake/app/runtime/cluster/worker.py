"""A worker's lifecycle: load models, join the group, run periodic tasks, drain on SIGTERM."""

import asyncio
import signal
import socket
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from uuid import uuid4

from structlog.contextvars import bind_contextvars

from longtake.app.resources.stores import open_archive, open_clip_source, open_index
from longtake.app.runtime.cluster.kafka.admin import KafkaAdmin
from longtake.app.runtime.cluster.kafka.agent import FaustConsumer
from longtake.app.runtime.cluster.kafka.brokers import Brokers
from longtake.app.runtime.cluster.kafka.consumer import (
    SESSION_REMEDY,
    Consumer,
    Membership,
    PlainConsumer,
    ReceivedMessage,
)
from longtake.app.runtime.cluster.kafka.producer import Producer
from longtake.app.runtime.cluster.monitor import serve_monitor
from longtake.app.runtime.cluster.protocol import timers
from longtake.app.runtime.cluster.protocol.messages import BadMessage, decode
from longtake.app.runtime.cluster.protocol.orders import OrderStore
from longtake.app.runtime.cluster.roles.ingest import IngestRole
from longtake.app.runtime.cluster.roles.reduce import ReduceRole
from longtake.app.runtime.cluster.roles.role import Role, WorkerContext
from longtake.app.runtime.cluster.roles.stage import StageRole
from longtake.app.runtime.cluster.roles.watch import WatchRole
from longtake.app.runtime.common.failures import OutageRetry, retry_outages
from longtake.core.config.settings import Settings
from longtake.core.errors import InputError, LongtakeError, Unavailable
from longtake.core.models import factory
from longtake.core.stages import BY_NAME
from longtake.core.telemetry import heartbeat, metrics
from longtake.core.telemetry.logs import log
from longtake.indexer.worker import Worker

# A thread that makes no progress for this long, plus an endpoint's timeout, has hung.
STALL_SECONDS = 300.0
_THREADS = 16
_SWEEP_GAP_SECONDS = 0.1
_LEAVE_SECONDS = 5.0
_DRAIN_SECONDS = 32.0
_ROLES: dict[str, Callable[[WorkerContext], Role]] = {
    "ingest": IngestRole,
    **dict.fromkeys(BY_NAME, StageRole),
    "reduce": ReduceRole,
    "watch": WatchRole,
}


def run_worker(role: str, settings: Settings, address: tuple[str, int]) -> int:
    """Run a worker, and return its exit status. Any fault ends it: a restart loses nothing."""

    async def run() -> int:
        return await _WorkerProcess(role, settings).run(address)

    bind_contextvars(stage=role)
    # Not `asyncio.run`, which would wait for threads that may be stuck in a call.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.set_default_executor(ThreadPoolExecutor(_THREADS, role))
    try:
        return loop.run_until_complete(run())
    except Exception as error:
        known = isinstance(error, LongtakeError)
        log.error("worker_failed", cause=str(error) if known else repr(error), exc_info=not known)
        return 2 if isinstance(error, InputError) else 1


class _WorkerProcess:
    def __init__(self, role: str, settings: Settings) -> None:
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
            counts_cost=settings.vlm is not None,
        )
        orders, producer = OrderStore(worker.archive), Producer(self._brokers)
        self._context = WorkerContext(role, settings, worker, orders, producer, self._spawn)
        try:
            settings.home.mkdir(parents=True, exist_ok=True)
            self._role = _ROLES[role](self._context)
            callbacks = self._receive, self._role.on_revoked, self._assigned
            kind = PlainConsumer if role in ("ingest", "watch") else FaustConsumer
            self._consumer: Consumer = kind(
                Membership(self._brokers, role, self._client, *callbacks)
            )
        except OSError as error:
            raise InputError(
                f"cannot use {settings.home} ({error.strerror}); set LONGTAKE_HOME to a folder "
                "that this worker can write to"
            ) from error
        self._joined = False

    async def run(self, address: tuple[str, int]) -> int:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._end, None)
        metrics.worker_ready.labels(self._name).set_function(self._is_ready)
        metrics.failures.labels(self._name)
        metrics.dead_letters.labels(self._name)
        settings = self._context.settings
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
        with suppress(Unavailable):  # Bad credentials or a newer format end the worker at once.
            await asyncio.to_thread(self._context.worker.archive.check_format)
        await retry_outages(self._role.prepare)
        await retry_outages(self._refresh_kafka)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_checking_group())
            group.create_task(self._keep_sweeping())
            group.create_task(self._consumer.run())

    async def _leave(self, work: "asyncio.Task[None]") -> None:
        self._context.leaving = True
        await _at_most(_DRAIN_SECONDS, "drain", self._role.drain())
        work.cancel()
        if self._context.partitions:
            await _at_most(_LEAVE_SECONDS, "leave", self._consumer.leave())
        await self._role.close()
        await self._context.producer.close(1)

    def _receive(self, received: ReceivedMessage) -> None:
        try:
            self._role.receive(decode(received.value), received)
        except BadMessage as error:
            self._spawn(self._dead_letter(received, str(error)))

    async def _dead_letter(self, received: ReceivedMessage, cause: str) -> None:
        await self._context.producer.dead_letter(self._name, received, cause)
        received.done()

    def _assigned(self, partitions: frozenset[int]) -> None:
        log.info("partitions_assigned", partitions=sorted(partitions))
        self._context.assigned, self._joined = partitions, True
        self._role.on_assigned()
        self._context.sweep_now.set()

    async def _refresh_kafka(self) -> None:
        """Create any missing topic, and read the partition counts and the groups' members."""
        context = self._context
        before, context.partitions = context.partitions, await self._admin.ensure_topics()
        if before and before != context.partitions:
            self._role.on_assigned()
        for role in (self._name, *self._role.groups_to_list()):
            members = await self._admin.members(role)
            # During a rebalance nobody has a partition, so the earlier list is a better guess.
            if role == self._name or not members or any(member.partitions for member in members):
                context.members[role] = members
            elif not context.members.get(role):
                context.members.pop(role, None)

    async def _keep_checking_group(self) -> None:
        """Raise if this worker stays out of its consumer group, since it would idle for ever."""
        retry, seen = OutageRetry(), time.monotonic()
        while time.monotonic() - seen < timers.POLL_LIMIT_SECONDS:
            await asyncio.sleep(timers.SWEEP_SECONDS)
            asked = time.monotonic()
            with retry.attempt():
                await self._refresh_kafka()
            clients = [member.client for member in self._context.members[self._name]]
            if retry.error or self._client in clients:
                seen = asked
        if not self._joined:
            raise LongtakeError(f"Kafka never let this worker join its group; {SESSION_REMEDY}")
        raise LongtakeError("this worker has fallen out of its consumer group")

    async def _keep_sweeping(self) -> None:
        retry, sweep_now = OutageRetry(), self._context.sweep_now
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(sweep_now.wait(), timers.SWEEP_SECONDS)
            sweep_now.clear()
            with retry.attempt():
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


async def _at_most(seconds: float, step: str, work: Coroutine[Any, Any, None]) -> None:
    """Run one step of the shutdown with a time limit, since a server may be down."""
    done, _ = await asyncio.wait([asyncio.create_task(work)], timeout=seconds)
    if not done or (error := done.pop().exception()):
        log.warning("left_in_haste", step=step, cause=repr(error) if done else "timeout")
