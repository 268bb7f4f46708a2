"""The Kafka consumer that the stage and reduce workers use: a Faust agent.

The agent never waits for a job. It hands each message to its role, so that polling goes on through
slow jobs and outages, and live jobs can overtake others. Faust's own acknowledgements are off: they
can commit past an unfinished message. `CommitGuard` decides what is committed.
"""

import asyncio
from typing import Any

import faust
from faust.types import TP

from longtake.app.runtime.cluster.kafka.brokers import Brokers
from longtake.app.runtime.cluster.kafka.consumer import CommitGuard, Membership
from longtake.app.runtime.cluster.protocol import timers
from longtake.core.errors import LongtakeError

_LAST_COMMIT_SECONDS = 3


class _NothingSeen(dict[TP, int | None]):
    """An always-empty table of read offsets, or Faust would skip a wiped topic's new messages."""

    def __getitem__(self, partition: TP) -> None:
        return None


class FaustConsumer:
    def __init__(self, membership: Membership) -> None:
        self._membership = membership
        self._guard = CommitGuard()
        self._fault: Exception | None = None
        settings = membership.brokers.settings
        session = settings.kafka_session_seconds
        datadir = settings.home / "faust"
        datadir.mkdir(parents=True, exist_ok=True)
        self._app = app = faust.App(
            membership.group,
            loop=asyncio.get_running_loop(),
            broker=[f"kafka://{broker}" for broker in settings.kafka_brokers],
            broker_client_id=membership.client,
            broker_credentials=_credentials(membership.brokers),
            broker_session_timeout=session,
            broker_heartbeat_interval=session / timers.HEARTBEATS_PER_SESSION,
            broker_request_timeout=session + timers.REBALANCE_SECONDS + 5,
            broker_rebalance_timeout=timers.REBALANCE_SECONDS,
            broker_max_poll_interval=timers.POLL_LIMIT_SECONDS,
            # Faust would log an error for each partition that it has not itself committed.
            broker_commit_livelock_soft_timeout=float("inf"),
            stream_processing_timeout=float("inf"),
            consumer_auto_offset_reset="earliest",
            consumer_metadata_max_age_ms=timers.METADATA_SECONDS * 1000,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            datadir=datadir,
            web_enabled=False,
        )
        topic = app.topic(
            membership.topic, key_serializer="raw", value_serializer="raw", acks=False
        )
        app.agent(topic, name=membership.role)(self._agent)
        app.on_partitions_revoked.connect(self._revoked)
        app.on_partitions_assigned.connect(self._assigned)

    async def run(self) -> None:
        self._app.consumer._read_offset = _NothingSeen()  # type: ignore[attr-defined]
        await self._app.start()
        while not (self._fault or self._app.crashed):
            await asyncio.sleep(timers.COMMIT_SECONDS)
            await self._commit()
        raise LongtakeError(f"the consumer died of {self._fault or self._app.crash_reason!r}")

    async def leave(self) -> None:
        await self._last_commit()
        await self._app.stop()

    async def _agent(self, stream: Any) -> None:
        async for event in stream.events():
            place = (event.message.topic, event.message.partition, event.message.offset)
            try:
                self._membership.receive(self._guard.open(*place, event.message.value))
            except Exception as error:  # noqa: BLE001  Faust would only restart the agent.
                self._fault = error

    async def _revoked(self, *_: object, **__: object) -> None:
        await self._membership.revoked()
        await self._last_commit()
        self._guard = CommitGuard()

    async def _assigned(self, *arguments: Any, **_: object) -> None:
        _app, assigned = arguments
        self._guard = CommitGuard()
        self._membership.assigned(frozenset(place.partition for place in assigned))

    async def _last_commit(self) -> None:
        # With Kafka down, the next owner repeats a few jobs, and finds their results stored.
        await asyncio.wait([asyncio.create_task(self._commit())], timeout=_LAST_COMMIT_SECONDS)

    async def _commit(self) -> None:
        guard, consumer = self._guard, self._app.consumer
        offsets = guard.committable()
        changed = {
            TP(self._membership.topic, partition): offset
            for partition, offset in offsets.items()
            if offset != guard.committed.get(partition)
        }
        # Faust has no public way to commit a given offset.
        if changed and await consumer._commit(changed):  # type: ignore[attr-defined]
            guard.committed = offsets


def _credentials(brokers: Brokers) -> Any:
    if brokers.password:
        return faust.SASLCredentials(
            username=brokers.settings.kafka_user,
            password=brokers.password,
            mechanism=brokers.settings.kafka_mechanism,
            ssl_context=brokers.tls,
        )
    return brokers.tls and faust.SSLCredentials(brokers.tls)
