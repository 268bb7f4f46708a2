"""Prepares the fork server: does once what each child would do as it starts, and shortens waits.

Nothing here may start a thread or open a connection, since a fork would inherit half of it.
"""

import asyncio
import pkgutil
from importlib import import_module
from unittest.mock import Mock

import faust
import pytest

from longtake.app.cli import commands
from longtake.core.schema.base import Record
from longtake.ingest.live import local
from longtake.query.api.app import create_api
from longtake.query.schemas.base import build_validators
from tests.support.speed import speed_up


def build_record_validators(base):
    for record in base.__subclasses__():
        record.model_rebuild(raise_errors=False)
        build_record_validators(record)


async def declare_an_agent():
    """The first agent of a process makes `inspect` resolve the path of every module."""

    async def agent(stream):
        pass

    app = faust.App("preload", loop=asyncio.get_running_loop())
    app.agent(app.topic("preload"))(agent)


for name in (
    *(module.name for module in pkgutil.walk_packages(commands.__path__, f"{commands.__name__}.")),
    "faust.assignor",
    "faust.tables.sets",
    "faust.transport.drivers.aiokafka",
    "faust.worker",
    "httpcore2",
    "longtake.app.runtime.cluster.runtime",
    "longtake.app.runtime.cluster.worker",
    "longtake.app.server.library_server",
    "longtake.core.index.edge.embedded",
    "longtake.core.index.server",
    "tests.support.fake_command",
):
    import_module(name)

speed_up(pytest.MonkeyPatch())
local.WATCH_SECONDS = 0
build_record_validators(Record)
build_validators()
create_api(Mock(), Mock(), Mock(), Mock(), Mock()).openapi()
asyncio.run(declare_an_agent())
