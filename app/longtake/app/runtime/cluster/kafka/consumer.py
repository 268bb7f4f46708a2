"""Reads a role's topic as a member of its consumer group, and commits only finished messages."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor
from aiokafka.errors import InvalidSessionTimeoutError, KafkaError

from longtake.app.runtime.cluster.kafka.brokers import TOPIC_OF, Brokers
from longtake.app.runtime.cluster.protocol import timers
from longtake.core.errors import InputError
from longtake.core.telemetry.logs import log

SESSION_REMEDY = "keep LONGTAKE_KAFKA_SESSION_SECONDS above the group.min.session.timeout.ms there"


@dataclass(frozen=True)
class ReceivedMessage:
    """A message as it came from Kafka."""

    topic: str
    partition: int
    offset: int
    value: bytes
    done: Callable[[], None]
    """Allows the offset to be committed. Call it once the message's work is durably stored."""


class CommitGuard:
    """Tracks unfinished Kafka messages, so that no commit goes past a partition's oldest one."""

    def __init__(self) -> None:
        self.committed: dict[int, int] = {}
        self._next: dict[int, int] = {}
        self._open: dict[int, set[int]] = defaultdict(set)

    def open(self, topic: str, partition: int, offset: int, value: bytes | None) -> ReceivedMessage:
        offsets = self._open[partition]
        offsets.add(offset)
        self._next[partition] = offset + 1
        return ReceivedMessage(
            topic, partition, offset, value or b"", lambda: offsets.discard(offset)
        )

    def committable(self) -> dict[int, int]:
        """Return the offset that may be committed for each partition."""
        return {number: min(self._open[number], default=end) for number, end in self._next.items()}


@dataclass(frozen=True)
class Membership:
    """The group that a consumer joins, and the callbacks for its messages and rebalances."""

    brokers: Brokers
    role: str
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
        """Join the consumer group, and deliver messages until an error is raised."""

    async def leave(self) -> None:
        """Leave the consumer group. The Faust consumer first commits its finished messages."""


class PlainConsumer(ConsumerRebalanceListener):  # type: ignore[misc]
    """The ingest and watch workers' aiokafka consumer. Sticky assignment moves few streams."""

    def __init__(self, membership: Membership) -> None:
        self._membership = membership
        self._guard = CommitGuard()
        session = round(membership.brokers.settings.kafka_session_seconds * 1000)
        self._consumer = AIOKafkaConsumer(
            group_id=membership.group,
            client_id=membership.client,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            partition_assignment_strategy=(StickyPartitionAssignor,),
            session_timeout_ms=session,
            heartbeat_interval_ms=session // timers.HEARTBEATS_PER_SESSION,
            rebalance_timeout_ms=timers.REBALANCE_SECONDS * 1000,
            max_poll_interval_ms=timers.POLL_LIMIT_SECONDS * 1000,
            metadata_max_age_ms=timers.METADATA_SECONDS * 1000,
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
                batches = await self._consumer.getmany(timeout_ms=timers.COMMIT_SECONDS * 1000)
                for record in (record for batch in batches.values() for record in batch):
                    place = (record.topic, record.partition, record.offset)
                    self._membership.receive(self._guard.open(*place, record.value))
                await self._commit()
            except InvalidSessionTimeoutError:
                raise
            except KafkaError as error:
                log.warning("consumer_interrupted", cause=str(error))
                await asyncio.sleep(timers.COMMIT_SECONDS)

    async def leave(self) -> None:
        await self._consumer.stop()

    async def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        self._guard = CommitGuard()
        await self._membership.revoked()

    async def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        self._guard = CommitGuard()
        self._membership.assigned(frozenset(place.partition for place in assigned))

    async def _commit(self) -> None:
        if (offsets := self._guard.committable()) != self._guard.committed:
            self._guard.committed, topic = offsets, self._membership.topic
            await self._consumer.commit({TopicPartition(topic, n): offsets[n] for n in offsets})
