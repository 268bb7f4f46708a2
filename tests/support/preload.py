"""Prepares the fork server: imports what its children need, and shortens their waits."""

import pkgutil
from importlib import import_module

import pytest

from longtake.app.cli import commands
from longtake.ingest.live import local
from tests.support.speed import speed_up

for name in (
    *(module.name for module in pkgutil.walk_packages(commands.__path__, f"{commands.__name__}.")),
    "faust.app",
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
