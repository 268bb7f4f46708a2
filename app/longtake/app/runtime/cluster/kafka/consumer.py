"""A role's place in its consumer group: a Faust agent, or for ingest and watch a plain consumer."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor
from aiokafka.errors import InvalidSessionTimeoutError, KafkaError

from longtake.app.runtime.cluster.kafka.brokers import TOPIC_OF, Brokers, RoleName
from longtake.app.runtime.cluster.kafka.delivery import CommitGuard, ReceivedMessage
from longtake.app.runtime.cluster.kafka.producer import METADATA_SECONDS
from longtake.core.errors import InputError
from longtake.core.telemetry.logs import get_logger

# Longer than any role holds a rebalance up.
REBALANCE_SECONDS = 60
# Nothing waits for a job between polls, so a consumer that is silent for this long has hung.
POLL_LIMIT_SECONDS = 120
HEARTBEATS_PER_SESSION = 10
COMMIT_SECONDS = 1.0
SESSION_REMEDY = "keep LONGTAKE_KAFKA_SESSION_SECONDS above the group.min.session.timeout.ms there"

log = get_logger()


@dataclass(frozen=True)
class Membership:
    brokers: Brokers
    role: RoleName
    client: str
    receive: Callable[[ReceivedMessage], None]
    revoked: Callable[[], Awaitable[None]]
    assigned: Callable[[frozenset[int]], None]

    @property
    def topic(self) -> str:
        return self.brokers.topic(TOPIC_OF[self.role])

    @property
    def group(self) -> str:
        return self.brokers.group(self.role)


class Consumer(Protocol):
    async def run(self) -> None:
        """Join the group and deliver messages. It ends only by raising."""

    async def leave(self) -> None:
        """Commit what is done, and leave the group."""


class PlainConsumer(ConsumerRebalanceListener):  # type: ignore[misc]
    """Its assignment is sticky, so that a new pod moves as few streams as it can."""

    def __init__(self, membership: Membership) -> None:
        self._membership = membership
        self._guard = CommitGuard()
        self._committed: dict[int, int] = {}
        session = round(membership.brokers.settings.kafka_session_seconds * 1000)
        self._consumer = AIOKafkaConsumer(
            group_id=membership.group,
            client_id=membership.client,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            partition_assignment_strategy=(StickyPartitionAssignor,),
            session_timeout_ms=session,
            heartbeat_interval_ms=session // HEARTBEATS_PER_SESSION,
            rebalance_timeout_ms=REBALANCE_SECONDS * 1000,
            max_poll_interval_ms=POLL_LIMIT_SECONDS * 1000,
            metadata_max_age_ms=METADATA_SECONDS * 1000,
            **membership.brokers.client_options(),
        )

    async def run(self) -> None:
        self._consumer.subscribe([self._membership.topic], listener=self)
        try:
            await self._consumer.start()
            await self._deliver()
        except InvalidSessionTimeoutError:
            raise InputError(f"Kafka refused this worker; {SESSION_REMEDY}") from None

    async def _deliver(self) -> None:
        while True:
            try:
                batches = await self._consumer.getmany(timeout_ms=COMMIT_SECONDS * 1000)
                for record in (record for batch in batches.values() for record in batch):
                    place = (record.topic, record.partition, record.offset)
                    self._membership.receive(self._guard.open(*place, record.value))
                await self._commit()
            except InvalidSessionTimeoutError:
                raise
            except KafkaError as error:
                log.warning("consumer_interrupted", cause=str(error))
                await asyncio.sleep(COMMIT_SECONDS)

    async def leave(self) -> None:
        await self._consumer.stop()

    async def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        self._guard, self._committed = CommitGuard(), {}
        await self._membership.revoked()

    async def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        self._guard, self._committed = CommitGuard(), {}
        self._membership.assigned(frozenset(each.partition for each in assigned))

    async def _commit(self) -> None:
        if (offsets := self._guard.committable()) != self._committed:
            self._committed, topic = offsets, self._membership.topic
            await self._consumer.commit({TopicPartition(topic, n): offsets[n] for n in offsets})
