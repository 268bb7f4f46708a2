import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from longtake.core.errors import Unavailable
from longtake.core.index import Where
from longtake.core.index.edge import embedded, optimiser
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.index.edge.folder import IndexFolder
from longtake.core.index.edge.shard import Shard, ShardError
from tests.core.index.samples import FRAMES, embedding, frames, keys, point
from tests.core.index.writer import FRAMES_PER_STEP

ROOT = Path(__file__).resolve().parents[3]
# Stands in for a long `optimize()`, under the real guard. It holds a pipe open while it lives.
ENDLESS_WORKER = """
import sys
from longtake.core.index.edge import optimiser
optimiser._COMMAND = (sys.executable, "-c", "import time; f = open(%r, 'w'); time.sleep(300)")
sys.exit(optimiser._guard(sys.argv[2]))
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def layout(folder):
    return sorted(path.name for path in folder.iterdir())


def answers(index):
    where = Where("frame", ["s", "gone"])
    return (
        index.ordered(where, 99),
        index.nearest(where, embedding(1, 1), 99),
        index.matching(where, "dog cat", 99),
    )


def test_the_embedded_index_does_not_import_the_server_client():
    code = "import sys, longtake.core.index.edge.embedded; print('qdrant_client' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_shard_that_never_fills_is_replaced_once_most_of_it_is_dropped(tmp_path):
    for step in range(4):
        with closing(EmbeddedIndex(tmp_path, shard_points=30)) as index:
            index.put(frames(2 * step, 2))
            index.drop("s", until=2 * step)
    assert not list(tmp_path.glob("000001.*"))


def test_a_folder_has_one_owner_at_a_time(tmp_path):
    folder = tmp_path / "not" / "there"
    with closing(EmbeddedIndex(folder)) as first, pytest.raises(Unavailable, match="already open"):
        EmbeddedIndex(folder)
    with pytest.raises(Unavailable, match="closed"):
        first.put(frames(0, 1))
    with closing(EmbeddedIndex(folder)) as second:
        assert second.ordered(FRAMES, 1) == []


def test_a_damaged_folder_says_to_reindex(tmp_path):
    with closing(EmbeddedIndex(tmp_path)) as index:
        index.put(frames(0, 1))
    [segment] = tmp_path.rglob("segment.json")
    segment.write_text("{")
    for damaged in (tmp_path, tmp_path, segment):
        with pytest.raises(Unavailable, match="`longtake reindex`"):
            EmbeddedIndex(damaged)


def test_a_crash_while_a_model_was_being_added_is_repaired(tmp_path):
    with closing(EmbeddedIndex(tmp_path)) as index:
        index.put(frames(0, 1))
        [config] = tmp_path.rglob("edge_config.json")
        before = config.read_bytes()
        index.put([point("new", vector=embedding(1, 0, model="new"))])
    config.write_bytes(before)
    with closing(EmbeddedIndex(tmp_path)) as index:
        assert keys(index.nearest(FRAMES, embedding(1, 0), 5)) == ["0"]
        assert keys(index.nearest(FRAMES, embedding(1, 0, model="new"), 5)) == ["new"]


def test_a_swap_keeps_the_changes_made_meanwhile_and_changes_no_answer(tmp_path, monkeypatch):
    copied, may_swap = threading.Event(), threading.Event()

    class Held(optimiser.Optimiser):
        def wait(self):
            copied.set()
            may_swap.wait(120)
            super().wait()

    monkeypatch.setattr(embedded, "Optimiser", Held)

    def fill(index, before_changes):
        index.put([*frames(0, 4, text="dog"), *frames(0, 2, stream="gone", text="cat")])
        index.put(frames(4, 1, text="dog and cat"))
        before_changes()
        index.put([point("1", 9, text="cat")])
        index.drop("gone")

    with closing(EmbeddedIndex(tmp_path / "one")) as unsharded:
        fill(unsharded, lambda: None)
        expected = answers(unsharded)
    assert keys(expected[0]) == ["0", "2", "3", "4", "1"]

    folder = tmp_path / "many"
    with closing(EmbeddedIndex(folder, shard_points=6)) as index:
        fill(index, lambda: copied.wait(120))
        may_swap.set()
        assert answers(index) == expected
        wait_until(lambda: layout(folder) == ["000001.optimised", "000002.plain"])
        assert answers(index) == expected

    with closing(EmbeddedIndex(folder, shard_points=6)) as index:
        assert answers(index) == expected
        index.put([point("2", 20)])
        assert keys(index.ordered(FRAMES, 9)) == ["0", "3", "4", "1", "2"]
        assert keys(index.matching(FRAMES, "dog", 9)) == ["0", "3", "4"]
        index.drop("s")
        assert layout(folder) == ["000002.plain"]


@pytest.mark.parametrize("failing", ["write", "delete"])
def test_a_replacement_across_shards_that_breaks_off_leaves_one_version(
    tmp_path, monkeypatch, failing
):
    def fail(*_):
        raise ShardError("no space left")

    with closing(EmbeddedIndex(tmp_path, shard_points=2)) as index:
        index.put(frames(0, 2))
        with monkeypatch.context() as patch:
            patch.setattr(Shard, failing, fail)
            with pytest.raises(Unavailable, match="no space left"):
                index.put([point("0", 9)])
    with closing(EmbeddedIndex(tmp_path)) as index:
        assert (
            keys(index.ordered(FRAMES, 9)) == {"write": ["0", "1"], "delete": ["1", "0"]}[failing]
        )


def test_opening_finishes_a_swap_and_clears_scratch(tmp_path):
    for name in ("000001.plain", "000001.optimised", "000002.plain", "scratch-1"):
        (tmp_path / name).mkdir()
    with closing(IndexFolder(tmp_path)) as folder:
        recovered = [path.name for path in folder.recover()]
    assert recovered == layout(tmp_path) == ["000001.optimised", "000002.plain"]


def test_a_failed_optimiser_is_logged_and_the_shard_still_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(optimiser, "_COMMAND", (sys.executable, "-c", "exit('out of memory')"))
    with capture_logs() as logs, closing(EmbeddedIndex(tmp_path, shard_points=1)) as index:
        index.put(frames(0, 1))
        index.put(frames(1, 1))
        wait_until(lambda: logs)
        assert "out of memory" in logs[0]["error"]
        assert keys(index.ordered(FRAMES, 9)) == ["0", "1"]


@pytest.mark.parametrize("ending", ["index.close()", "os.kill(os.getpid(), 9)"])
def test_the_optimiser_ends_with_its_owner(tmp_path, ending):
    alive = tmp_path / "alive"
    os.mkfifo(alive)
    owner_code = f"""
import os, pathlib, sys
from longtake.core.index.edge import embedded, optimiser
from tests.core.index.samples import frames
optimiser._COMMAND = (sys.executable, "-c", {ENDLESS_WORKER % str(alive)!r})
index = embedded.EmbeddedIndex(pathlib.Path({str(tmp_path / "index")!r}), shard_points=1)
index.put(frames(0, 1))
index.put(frames(1, 1))
input()
{ending}
"""
    command = [sys.executable, "-c", owner_code]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE) as owner, alive.open() as pipe:
        owner.communicate(b"\n", timeout=60)
        os.set_blocking(pipe.fileno(), False)
        wait_until(lambda: pipe.buffer.raw.read(1) == b"")
    with closing(EmbeddedIndex(tmp_path / "index")) as index:
        assert keys(index.ordered(FRAMES, 9)) == ["0", "1"]


def test_dropping_a_shards_only_stream_spares_a_later_one_when_the_log_is_replayed(tmp_path):
    code = f"""
import os, pathlib
from longtake.core.index.edge.embedded import EmbeddedIndex
from tests.core.index.samples import frames
index = EmbeddedIndex(pathlib.Path({str(tmp_path)!r}))
index.put(frames(0, 2, stream="gone"))
index.drop("gone")
index.put(frames(2, 2))
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == -9
    for _ in range(2):
        with closing(EmbeddedIndex(tmp_path)) as index:
            assert keys(answers(index)[0]) == ["2", "3"]


def test_a_kill_loses_no_confirmed_put_and_progress_never_runs_ahead(tmp_path):
    command = [sys.executable, "-m", "tests.core.index.writer", str(tmp_path), "12"]
    for confirmed in (2, 7):
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as writer:
            try:
                steps = (int(line[6:]) for line in writer.stdout if line.startswith("steps "))
                assert any(step >= confirmed for step in steps)
            finally:
                writer.kill()
        with closing(EmbeddedIndex(tmp_path)) as index:
            [progress] = index.get("progress", "s", ["p"])
            assert progress.body["steps"] >= confirmed
            written = list(range(progress.body["steps"] * FRAMES_PER_STEP))
            for found in answers(index):
                assert sorted(map(int, keys(found))) == written
