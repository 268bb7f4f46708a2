"""Checks each thing that longtake depends on, and says what to fix."""

import asyncio
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from uuid import uuid4

from longtake.app.resources.stores import open_archive, open_index
from longtake.app.server.models.checks import check_endpoints, endpoint_roles
from longtake.core.config.saved import LoadedSettings
from longtake.core.config.settings import EndpointSettings, Settings
from longtake.core.errors import LongtakeError
from longtake.core.models import factory
from longtake.core.models.protocols import Models
from longtake.core.storage.progress import read_progress
from longtake.query.schemas.service import Check, Checkup

# Less than about ten minutes of a 1080p broadcast.
LOW_DISK_BYTES = 1_000_000_000


def run_checks(settings: LoadedSettings, *, call_models: bool) -> Checkup:
    """Run every check. Unless `call_models`, an endpoint is only reached, which costs nothing."""
    models = factory.choose_models(settings)
    tests: dict[str, Callable[[], str]] = {"archive": partial(_archive, settings)}
    if settings.qdrant_url:
        tests["index"] = partial(_index, settings)
    if not settings.archive_url:
        tests["disk"] = partial(_disk, settings)
    tests["local models"] = partial(_local_models, settings, models)
    for role in [] if call_models else endpoint_roles(settings):
        if service := settings.vlm if role == "vision" else settings.llm:
            tests[f"{role} endpoint"] = partial(_reach, service, settings.endpoint_timeout)
    with ThreadPoolExecutor(len(tests)) as pool:
        checks = pool.map(_check, tests, tests.values())
        kafka = _kafka(settings) if settings.kafka_brokers else []
        endpoints = check_endpoints(settings, models) if call_models else []
        return Checkup(checks=[*checks, *endpoints, *kafka])


def _check(name: str, test: Callable[[], str]) -> Check:
    try:
        return Check(name=name, ok=True, detail=test())
    except LongtakeError as error:
        return Check(name=name, ok=False, detail=str(error))


def _archive(settings: Settings) -> str:
    archive, folder = open_archive(settings), f"doctor/{uuid4().hex}"
    try:
        created = [archive.create(f"{folder}/test", content) for content in (b"first", b"second")]
        stored = [archive.get(key) for key in archive.keys(folder)]
    finally:
        archive.delete_under(folder)
    if (created, stored) != ([True, False], [b"first"]):
        raise LongtakeError(
            f"{archive.place} lets one write replace another; use a store with conditional puts"
        )
    return f"{archive.place} takes writes, reads, lists and deletes"


def _index(settings: Settings) -> str:
    with closing(open_index(settings)) as index:
        read_progress(index, "doctor")
        index.drop("doctor")
    return f"Qdrant at {settings.qdrant_url} takes reads and writes"


def _disk(settings: Settings) -> str:
    folder = next(path for path in (settings.home, *settings.home.parents) if path.exists())
    free = shutil.disk_usage(folder).free
    found = f"{free / 1e9:,.1f} GB is free for {settings.home}"
    if free < LOW_DISK_BYTES:
        raise LongtakeError(f"only {found}; remove streams, or move the library")
    return found


def _local_models(settings: Settings, models: Models) -> str:
    models.ocr.load()  # It comes with a package, so no download would mend it.
    if settings.named_vlm:
        models.vlm.check()
    if absent := factory.absent_models(settings):
        return f"{', '.join(absent)} will be downloaded on first use, or by `longtake models pull`"
    return "all are downloaded"


def _reach(service: EndpointSettings, timeout: float) -> str:
    from longtake.core.models.endpoint.transport import EndpointTransport  # Imports openai.

    # Some servers list no models for a key that works, so a refusal here is not a failure.
    refused = (
        "" if EndpointTransport(service, timeout).lists_models() else ", and may refuse the key"
    )
    return f"{service.url} can be reached{refused}; POST /v1/doctor tests {service.model}"


def _kafka(settings: Settings) -> list[Check]:
    from longtake.app.runtime.cluster.checks import check_kafka  # Imports Kafka's client.

    return asyncio.run(check_kafka(settings))
