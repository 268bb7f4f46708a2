"""What a worker's process gives to its role, and asks of it."""

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from longtake.app.runtime.cluster.kafka.admin import GroupMember
from longtake.app.runtime.cluster.kafka.brokers import TOPIC_OF, RoleName, Topic
from longtake.app.runtime.cluster.kafka.delivery import ReceivedMessage
from longtake.app.runtime.cluster.kafka.producer import Producer, slot_of
from longtake.app.runtime.cluster.protocol.messages import Message
from longtake.app.runtime.cluster.protocol.orders import OrderStore
from longtake.core.config.settings import Settings
from longtake.core.telemetry.heartbeat import monitored
from longtake.indexer.worker import Worker

T = TypeVar("T")

# How often a worker looks in the archive for work that no message told it of.
SWEEP_SECONDS = 5.0


@dataclass
class WorkerContext:
    role: RoleName
    settings: Settings
    worker: Worker
    orders: OrderStore
    bus: Producer
    spawn: Callable[[Coroutine[Any, Any, None]], "asyncio.Task[None]"]
    """Starts a task whose failure ends the process."""
    sweep_now: asyncio.Event = field(default_factory=asyncio.Event)
    assigned: frozenset[int] = frozenset()
    partitions: dict[Topic, int] = field(default_factory=dict)
    members: dict[RoleName, list[GroupMember]] = field(default_factory=dict)
    """These two are as Kafka last said."""

    def owns(self, stream: str) -> bool:
        return slot_of(stream) % self.partitions[TOPIC_OF[self.role]] in self.assigned


class Role(Protocol):
    """Every method runs in the event loop, and must not hold it up."""

    async def prepare(self) -> None:
        """Get ready to work, before joining the group. Called again after an outage."""

    def receive(self, message: Message, delivery: ReceivedMessage) -> None:
        """Take a message, or raise `BadMessage`."""

    async def sweep(self) -> None:
        """Called every few seconds, after each rebalance, and when `sweep_now` is set."""

    async def revoked(self) -> None:
        """The group waits for this. Whatever is not done by then is delivered again."""

    def assigned(self) -> None: ...

    async def drain(self) -> None:
        """Finish or hand back the work in hand. The process is leaving."""

    async def linger(self) -> None:
        """Called once the process has left its group."""


async def in_thread(work: Callable[..., T], *arguments: Any) -> T:
    """Run blocking work, with liveness resting on its progress."""

    def run() -> T:
        with monitored():
            return work(*arguments)

    return await asyncio.get_running_loop().run_in_executor(None, copy_context().run, run)
