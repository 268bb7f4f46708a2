"""Takes the fixed costs out of opening, polling and closing a library in the tests' process."""

import asyncio
import os
import shutil
from types import SimpleNamespace

import uvicorn.server
from fastapi._compat.v2 import ModelField

from longtake.app.cli.shared import follow, session
from longtake.app.client import connection, library

_POLL_SECONDS = 0.06  # Any shorter, and the polls slow the work that they wait for.
_MEMORY_FOLDER, _MEMORY_NEEDED_BYTES = "/dev/shm", 4 * 10**9


def keep_temporary_files_in_memory():
    """The embedded index syncs some 170 files when it makes or closes a shard."""
    has_folder = os.access(_MEMORY_FOLDER, os.W_OK) and "TMPDIR" not in os.environ
    if has_folder and shutil.disk_usage(_MEMORY_FOLDER).free > _MEMORY_NEEDED_BYTES:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", _MEMORY_FOLDER)


def keep_to_one_core(worker, workers):
    """Keep one of xdist's workers to one core, unless there are cores to spare.

    Passing the GIL between cores, and codecs' threads for tiny pictures, cost a sixth of the time.
    """
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    if 0 < len(cores) <= workers:
        os.sched_setaffinity(0, [cores[worker % len(cores)]])


def speed_up(monkeypatch):
    for module in (library, connection, follow, session):
        monkeypatch.setattr(module, "_POLL_SECONDS", _POLL_SECONDS)
    # Syncing matters only if the power fails. `fstat` still refuses a closed file.
    monkeypatch.setattr(os, "fsync", os.fstat)
    _shorten_uvicorns_sleeps(monkeypatch)
    _share_route_validators(monkeypatch)


def _shorten_uvicorns_sleeps(monkeypatch):
    """uvicorn sleeps up to three tenths of a second on its way out, and has no setting for it."""
    quicker = vars(asyncio) | {"sleep": lambda seconds: asyncio.sleep(seconds / 8)}
    monkeypatch.setattr(uvicorn.server, "asyncio", SimpleNamespace(**quicker))


def _share_route_validators(monkeypatch):
    """FastAPI builds the same 200 validators for each API, which is most of opening a library."""
    built, build = {}, ModelField.__post_init__

    def build_once(field):
        info = field.field_info
        key = (field.name, info.annotation, repr(info.metadata), repr(info.default), info.alias)
        if key not in built:
            build(field)
            built[key] = field._type_adapter
        field._type_adapter = built[key]

    monkeypatch.setattr(ModelField, "__post_init__", build_once)
