"""Creates the topics, and lists the members of a consumer group."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from tenacity import retry, retry_if_exception_type, wait_fixed

from longtake.app.runtime.cluster.kafka.brokers import TOPICS, Brokers
from longtake.core.errors import Unavailable
from longtake.core.telemetry.logs import log

# Long enough to outlast a holiday.
DEAD_LETTER_HOURS = 14 * 24
# A broker gives these errors while it creates or loads the topic in which it keeps its groups.
_NOT_YET = (
    errors.GroupCoordinatorNotAvailableError,
    errors.GroupLoadInProgressError,
    errors.NotCoordinatorForGroupError,
)


@dataclass(frozen=True)
class GroupMember:
    client: str
    partitions: list[int]
    """The partitions assigned to this member. Empty during a rebalance."""


class KafkaAdmin:
    """An admin client that connects when it is first used."""

    def __init__(self, brokers: Brokers) -> None:
        self._brokers = brokers
        self._client: Any = None

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    async def partitions(self) -> dict[str, list[Any]]:
        """Return each existing topic's partitions. Asking by name might auto-create a topic."""
        async with self._connected() as client:
            found = {
                topic["topic"]: topic["partitions"] for topic in await client.describe_topics()
            }
        names = {topic: self._brokers.topic(topic) for topic in TOPICS}
        return {topic: found[name] for topic, name in names.items() if name in found}

    async def ensure_topics(self) -> dict[str, int]:
        """Create any missing topics and partitions, and return each topic's partition count."""
        counts = {topic: len(found) for topic, found in (await self.partitions()).items()}
        for topic in TOPICS:
            wanted = 1 if topic == "dead-letters" else self._brokers.settings.kafka_partitions
            if topic not in counts:
                await self._create(topic, wanted)
            elif counts[topic] < wanted:
                async with self._connected() as client:
                    with suppress(errors.InvalidPartitionsError):  # Another worker was first.
                        await client.create_partitions(
                            {self._brokers.topic(topic): NewPartitions(wanted)}
                        )
            counts[topic] = max(wanted, counts.get(topic, 0))
        return counts

    async def members(self, role: str) -> list[GroupMember]:
        async with self._connected() as client:
            group = await _describe(client, self._brokers.group(role))
        return [
            GroupMember(member["client_id"], _partitions(member["member_assignment"]))
            for member in group["members"]
        ]

    async def _create(self, topic: str, partitions: int) -> None:
        settings, name = self._brokers.settings, self._brokers.topic(topic)
        hours = max(settings.kafka_retention_hours, DEAD_LETTER_HOURS * (topic == "dead-letters"))
        configs = {
            "retention.ms": str(round(hours * 3_600_000)),
            # One broker may be down, where there are enough to spare one.
            "min.insync.replicas": str(max(1, settings.kafka_replicas - 1)),
        }
        new = NewTopic(name, partitions, settings.kafka_replicas, topic_configs=configs)
        async with self._connected() as client:
            ((_, code, reason),) = (await client.create_topics([new])).topic_errors
            failure = errors.for_code(code)
            if failure is errors.InvalidReplicationFactorError:
                raise Unavailable(
                    f"{self._brokers} has too few brokers for {settings.kafka_replicas} replicas; "
                    "start more, or lower LONGTAKE_KAFKA_REPLICAS"
                )
            if not code:
                log.info("topic_created", topic=name, partitions=partitions)
            elif failure is not errors.TopicAlreadyExistsError:
                raise failure(reason)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Any]:
        """Yield a connected admin client. An error closes it, so the next call reconnects."""
        try:
            if self._client is None:
                await self._brokers.check_connection()
                self._client = AIOKafkaAdminClient(**self._brokers.client_options())
            async with self._brokers.requesting():
                await self._client.start()
                yield self._client
        except BaseException:
            await self.close()
            raise


@retry(retry=retry_if_exception_type(_NOT_YET), wait=wait_fixed(0.25))
async def _describe(client: Any, name: str) -> Any:
    """Describe a consumer group, retrying until the caller's time limit."""
    (reply,) = await client.describe_consumer_groups([name])
    (group,) = reply.to_object()["groups"]
    if group["error_code"]:
        raise errors.for_code(group["error_code"])()
    return group


def _partitions(assignment: bytes) -> list[int]:
    if not assignment:
        return []
    decoded = ConsumerProtocolMemberAssignment.decode(assignment)
    return [assigned.partition for assigned in decoded.partitions()]
