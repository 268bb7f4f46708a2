"""Publishes messages to Kafka, and waits for all in-sync replicas to acknowledge them."""

import asyncio
from collections.abc import Coroutine
from contextvars import copy_context
from datetime import UTC, datetime
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.partitioner import murmur2

from longtake.app.runtime.cluster.kafka.brokers import Brokers
from longtake.app.runtime.cluster.kafka.consumer import ReceivedMessage
from longtake.app.runtime.cluster.protocol import timers
from longtake.app.runtime.cluster.protocol.messages import DeadLetter, JobMessage, Message
from longtake.app.runtime.common.failures import retry_outages
from longtake.core.errors import LongtakeError
from longtake.core.telemetry.logs import log
from longtake.core.telemetry.metrics import dead_letters
from longtake.indexer.jobs.messages import ScanJob, WindowJob

# How much of a message its dead letter quotes. Far below the size that a broker refuses.
_QUOTED_BYTES = 32_000


def slot_of(stream: str) -> int:
    """Return Kafka's hash of a stream's id. Modulo the partition count, it is the partition."""
    slot: int = murmur2(stream.encode()) & 0x7FFFFFFF
    return slot


class Producer:
    """A Kafka producer that runs on the event loop that created it, and connects on first use."""

    def __init__(self, brokers: Brokers) -> None:
        self._brokers = brokers
        self._loop = asyncio.get_running_loop()
        self._producer: Any = None
        # The producer's own log lines must not name the stream that happened to start it.
        self._context = copy_context()
        self._connecting = asyncio.Lock()
        self._posted: set[asyncio.Task[None]] = set()

    async def send(self, topic: str, message: Message, slot: int | None = None) -> None:
        """Send a message and wait. `slot`, or else its stream and job, picks the partition."""
        key, own_slot = message.stream, slot_of(message.stream)
        if isinstance(message, JobMessage):
            key = f"{key}/{message.job.key}"
            # Spread one stream's clips and windows over all the partitions.
            if isinstance(message.job, ScanJob | WindowJob):
                own_slot += message.job.number
        await self._write(topic, key, message.model_dump_json(), own_slot if slot is None else slot)

    def post(self, topic: str, message: Message) -> None:
        """Send from any thread, with no wait or retry. Periodic sweeps must make up for a loss."""
        self.post_in_order((topic, message))

    def post_in_order(self, *messages: tuple[str, Message]) -> None:
        """Send messages in order, from any thread and without waiting. A failure drops the rest."""

        async def try_once() -> None:
            try:
                for topic, message in messages:
                    await self.send(topic, message)
            except LongtakeError as error:
                log.debug("wake_up_lost", cause=str(error))

        self._loop.call_soon_threadsafe(lambda: self._spawn(try_once()))

    async def dead_letter(self, stage: str, received: ReceivedMessage, cause: str) -> None:
        """Copy a message to the dead-letter topic, and wait for that however long Kafka is down."""
        place = {
            "topic": received.topic,
            "partition": received.partition,
            "offset": received.offset,
        }
        quoted = received.value[:_QUOTED_BYTES].decode(errors="replace")
        letter = DeadLetter.model_validate(
            {"time": datetime.now(UTC), "stage": stage, "cause": cause, "message": quoted, **place}
        )
        await retry_outages(lambda: self._write("dead-letters", stage, letter.model_dump_json(), 0))
        dead_letters.labels(stage).inc()
        log.warning("dead_letter", stage=stage, cause=cause, **place)

    async def close(self, seconds: float) -> None:
        await asyncio.sleep(0)  # Lets what was just posted begin.
        if self._posted:
            await asyncio.wait(self._posted, timeout=seconds)
        for unsent in self._posted:
            unsent.cancel()
        if self._producer:
            await asyncio.wait([asyncio.create_task(self._producer.stop())], timeout=seconds)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        self._posted.add(task := asyncio.create_task(work))
        task.add_done_callback(self._posted.discard)

    async def _write(self, topic: str, key: str, value: str, slot: int) -> None:
        name = self._brokers.topic(topic)
        async with self._brokers.requesting():
            producer = await self._connected()
            partitions = sorted(await producer.partitions_for(name))
            partition = partitions[slot % len(partitions)]
            await producer.send_and_wait(name, value.encode(), key.encode(), partition)

    async def _connected(self) -> Any:
        async with self._connecting:
            if self._producer is None:
                # Not idempotent: a repeat is harmless, and that state does not survive a wipe.
                producer = AIOKafkaProducer(
                    acks="all",
                    request_timeout_ms=timers.REQUEST_SECONDS * 1000,
                    metadata_max_age_ms=timers.METADATA_SECONDS * 1000,
                    **self._brokers.client_options(),
                )
                try:
                    await asyncio.create_task(producer.start(), context=self._context.copy())
                except BaseException:
                    await producer.stop()
                    raise
                self._producer = producer
        return self._producer
