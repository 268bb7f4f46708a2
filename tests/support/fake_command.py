"""The real command with fake models, for tests that need it in a process of its own.

CALL_LOG names a file that gets a line for each call to the vision model. KILL_AT makes the process
kill itself at that many edges of writes, to the archive or to the index. CALL_SECONDS slows each
call to the frame, speech, OCR and vision models. If SLOW_WHILE names a file, it does so only while
that exists, one call at a time, and each shows as a file beside it, whose suffix is the process's
id. The colour DEADLY kills whoever embeds it. FRAME_MODEL renames that model. Whoever records the
stream named DEADLY_STREAM is killed too. TIMERS is a JSON object of constants to replace, each
named by its path under `longtake`.
"""

import json
import os
import signal
import threading
import time
from importlib import import_module
from itertools import count
from pathlib import Path

from longtake.app.cli import main
from longtake.app.runtime.common import recording
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.models import factory
from longtake.core.storage.archive import Archive
from tests.support.fakes import fake_models, with_endpoints

edges = count(1)
dying, lingering = threading.Lock(), threading.Lock()
# A call is finished once its reply is stored. Until then a kill is a kill in mid-call.
in_call = threading.Event()


def log_call(call):
    with dying:
        in_call.set()
    with open(os.environ.get("CALL_LOG", os.devnull), "a") as file:  # noqa: PTH123
        print(call, file=file)
    linger(call)


def linger(call):
    seconds = float(os.environ.get("CALL_SECONDS", 0))
    if "SLOW_WHILE" not in os.environ:
        time.sleep(seconds)
    elif (slow := Path(os.environ["SLOW_WHILE"])).exists():
        with lingering:
            (sign := slow.with_suffix(f".{os.getpid()}")).touch()
            time.sleep(seconds)
            sign.unlink(missing_ok=True)
    if call == os.environ.get("DEADLY"):
        os.kill(os.getpid(), signal.SIGKILL)


def edge():
    with dying:
        if next(edges) >= int(os.environ["KILL_AT"]) and not in_call.is_set():
            os.kill(os.getpid(), signal.SIGKILL)


def mortal(write):
    def wrapped(store, what, *args):
        edge()
        result = write(store, what, *args)
        if isinstance(what, str) and "/replies-" in what:
            in_call.clear()
        edge()
        return result

    return wrapped


def deadly(record):
    def wrapped(stream, *args, **options):
        if stream.name == os.environ["DEADLY_STREAM"]:
            os.kill(os.getpid(), signal.SIGKILL)
        return record(stream, *args, **options)

    return wrapped


def set_timers(timers):
    for path, seconds in timers.items():
        module_name, name = f"longtake.{path}".rsplit(".", 1)
        module = import_module(module_name)
        assert hasattr(module, name), path
        setattr(module, name, seconds)


def run():
    fakes, choose = fake_models(os.environ.get("FRAME_MODEL", "frames")), factory.choose_models
    fakes.vlm.before = log_call
    fakes.frames.before = fakes.speech.before = fakes.ocr.before = linger
    factory.choose_models = lambda settings: with_endpoints(fakes, choose(settings))
    if "KILL_AT" in os.environ:
        Archive.create, Archive.replace = mortal(Archive.create), mortal(Archive.replace)
        EmbeddedIndex.put = mortal(EmbeddedIndex.put)
    if "DEADLY_STREAM" in os.environ:
        recording.record_file = deadly(recording.record_file)
    set_timers(json.loads(os.environ.get("TIMERS", "{}")))
    main()


if __name__ == "__main__":
    run()
