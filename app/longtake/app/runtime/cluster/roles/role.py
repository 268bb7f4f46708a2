"""The base class of the roles, and what a worker's process provides to its role."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

from longtake.app.runtime.cluster.kafka.admin import GroupMember
from longtake.app.runtime.cluster.kafka.brokers import TOPIC_OF
from longtake.app.runtime.cluster.kafka.consumer import ReceivedMessage
from longtake.app.runtime.cluster.kafka.producer import Producer, slot_of
from longtake.app.runtime.cluster.protocol.messages import Message
from longtake.app.runtime.cluster.protocol.orders import OrderStore
from longtake.core.config.settings import Settings
from longtake.core.telemetry.heartbeat import monitored
from longtake.indexer.worker import Worker

T = TypeVar("T")


@dataclass
class WorkerContext:
    """A worker's clients, and what Kafka last said about its topics and groups."""

    role: str
    settings: Settings
    worker: Worker
    orders: OrderStore
    producer: Producer
    spawn: Callable[[Coroutine[Any, Any, None]], "asyncio.Task[None]"]
    """Starts a task whose failure ends the process."""
    sweep_now: asyncio.Event = field(default_factory=asyncio.Event)
    assigned: frozenset[int] = frozenset()
    partitions: dict[str, int] = field(default_factory=dict)
    """Each topic's number of partitions."""
    members: dict[str, list[GroupMember]] = field(default_factory=dict)
    """Consumer groups' members, by role: this worker's own, and its role's `groups_to_list`."""
    leaving: bool = False

    def owns(self, stream: str) -> bool:
        """Say whether a stream is in this worker's partitions, and the worker is not exiting."""
        partition = slot_of(stream) % self.partitions[TOPIC_OF[self.role]]
        return partition in self.assigned and not self.leaving


class Role(ABC):
    """What one kind of worker does. Every method runs in the event loop, and must not block it."""

    async def prepare(self) -> None:  # noqa: B027
        """Set up before joining the consumer group. It is called again after an outage."""

    def groups_to_list(self) -> list[str]:
        """Return the other roles whose workers this one needs to know of."""
        return []

    @abstractmethod
    def receive(self, message: Message, received: ReceivedMessage) -> None:
        """Handle a Kafka message, or raise `BadMessage` if it is not for this role."""

    @abstractmethod
    async def sweep(self) -> None:
        """Do periodic work: every few seconds, after a rebalance, and when `sweep_now` is set."""

    async def on_revoked(self) -> None:  # noqa: B027
        """Prepare for a rebalance, which waits for this. Unfinished messages are redelivered."""

    def on_assigned(self) -> None:  # noqa: B027
        """React to a change in the partitions that are assigned to this worker."""

    @abstractmethod
    async def drain(self) -> None:
        """Finish or hand back the work in progress, since the process is exiting."""

    async def close(self) -> None:  # noqa: B027
        """Clean up, after the worker has left its consumer group."""


async def in_thread(work: Callable[..., T], *arguments: Any) -> T:
    """Run blocking work in a thread. If it stalls, the liveness probe fails."""

    def run() -> T:
        with monitored():
            return work(*arguments)

    return await asyncio.get_running_loop().run_in_executor(None, copy_context().run, run)
