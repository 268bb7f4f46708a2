"""The doctor's checks of Kafka: the brokers, the topics, and each role's workers."""

import asyncio

from longtake.app.resources.stores import open_archive
from longtake.app.runtime.cluster.kafka.admin import KafkaAdmin
from longtake.app.runtime.cluster.kafka.brokers import TOPIC_OF, TOPICS, Brokers
from longtake.app.runtime.cluster.protocol.orders import OrderStore
from longtake.core.config.settings import Settings
from longtake.core.errors import LongtakeError
from longtake.core.stages import OPT_IN, OPTIONAL, SCAN
from longtake.query.people.store.log import PeopleLog
from longtake.query.schemas.service import Check
from longtake.query.watches.storage.store import WatchStore

# What happens while a role has no worker.
_WITHOUT = {
    "ingest": "nothing is recorded",
    SCAN.name: "nothing new can be searched",
    **{
        stage.name: f"streams wait for their {stage.title}, unless indexed with --no-{stage.flag}"
        for stage in OPTIONAL
    },
    **{stage.name: f"streams with `people` on wait for their {stage.title}" for stage in OPT_IN},
    "reduce": "indexing stands still",
    "watch": "no alert is raised, and streams wait for their watches and people",
}


async def check_kafka(settings: Settings) -> list[Check]:
    try:
        admin = KafkaAdmin(brokers := Brokers(settings))
        try:
            topics = await _topics(admin, brokers)
            workers = [await _workers(admin, role, settings) for role in TOPIC_OF]
        finally:
            await admin.close()
    except LongtakeError as error:
        return [Check(name="kafka", ok=False, detail=str(error))]
    return [Check(name="kafka", ok=True, detail=f"{brokers} answers"), topics, *workers]


async def _topics(admin: KafkaAdmin, brokers: Brokers) -> Check:
    found, replicas = await admin.partitions(), brokers.settings.kafka_replicas
    for topic in TOPICS:
        if topic not in found:
            fault = "is missing; start a worker, which makes it or logs why it cannot"
        elif any(partition["leader"] < 0 for partition in found[topic]):
            fault = "has a partition with no leader; start the brokers that are down"
        elif any(len(partition["isr"]) < replicas for partition in found[topic]):
            fault = f"has fewer than {replicas} replicas in sync; start the brokers, or reassign it"
        else:
            continue
        return Check(name="topics", ok=False, detail=f"{brokers.topic(topic)} {fault}")
    return Check(name="topics", ok=True, detail=f"all {len(found)} are there, and in sync")


async def _workers(admin: KafkaAdmin, role: str, settings: Settings) -> Check:
    count = len(await admin.members(role))
    if not count and (excuse := await asyncio.to_thread(_excuse, role, settings)):
        return Check(name=f"{role} workers", ok=True, detail=f"none, {excuse}")
    missing = f"none, so {_WITHOUT[role]}; run `longtake worker {role}`"
    detail = f"{count} in the group" if count else missing
    if count > settings.kafka_partitions:
        detail += (
            f", of which {settings.kafka_partitions} get work; raise LONGTAKE_KAFKA_PARTITIONS"
        )
    return Check(name=f"{role} workers", ok=count > 0, detail=detail)


def _excuse(role: str, settings: Settings) -> str | None:
    """Return the reason that a role can do with no worker, or None if one is needed."""
    try:
        if role == "watch":
            archive = open_archive(settings)
            has_people = any(each.latest.plan.people for each in OrderStore(archive).all().values())
            if not (
                WatchStore(archive, shared=True).all() or has_people or PeopleLog(archive).exists()
            ):
                return "and there are no watches"
        if any(role == stage.name for stage in OPT_IN):
            orders = OrderStore(open_archive(settings)).all().values()
            if not any(each.latest.plan.people for each in orders):
                return "and no open stream has `people` on"
    except LongtakeError:  # The archive's own check gives the cause.
        return "and without the archive it is not known whether any is needed"
    return None
