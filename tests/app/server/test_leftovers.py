"""What a process leaves when it is killed in the middle of a transfer."""

import os
import socket
import subprocess
import sys
import tempfile
import time

import httpx2
import pytest

from longtake.app import Library
from tests.support.processes import ROOT, eventually, running


def files_in(folder, *names):
    return [path for name in names for path in folder.glob(f"{name}/**/*") if path.is_file()]


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def test_an_upload_that_was_cut_short_or_never_added_is_swept(fakes, home):
    with running("serve", "--port", 0, LONGTAKE_TOKEN="shared") as server:
        eventually((home / "address").exists)
        url = httpx2.URL((home / "address").read_text().strip())
        with socket.create_connection((url.host, url.port)) as connection:
            connection.sendall(
                b"POST /v1/uploads?filename=a.mp4 HTTP/1.1\r\nHost: localhost\r\n"
                b"Authorization: Bearer shared\r\nContent-Length: 1000\r\n\r\nsome"
            )
            eventually(lambda: files_in(home / "archive", "staging"))
            server.kill()
            server.wait()
    (home / "archive/uploads").mkdir(exist_ok=True)
    (home / "archive/uploads" / ("a" * 32)).write_bytes(b"whole, and not yet probed")
    with Library(home) as library:
        library.streams()
    assert files_in(home / "archive", "staging", "uploads") == []


def test_an_upload_that_is_still_to_be_recorded_is_kept(fakes, home, programme):
    with Library(home, token="shared") as service:
        service.streams()
        with Library((home / "address").read_text().strip(), token="shared") as remote:
            remote.index(programme, realtime=True, captions=False, wait=False)
    with Library(home) as library:
        library.streams()
    assert [path.read_bytes() for path in files_in(home / "archive", "uploads")] == [
        programme.read_bytes()
    ]


def test_a_cluster_sweeps_only_what_has_long_been_left(tmp_path):
    from longtake.app.server.leftovers import ABANDONED_SECONDS, sweep_leftovers
    from longtake.core.storage.archive import Archive

    archive, long_ago = Archive(tmp_path), time.time() - 2 * ABANDONED_SECONDS
    old = ["uploads/a", "uploads/a.parts/000001", "uploads/b", "staging/c#1"]
    new = ["uploads/b.parts/000001", "staging/d#1"]
    for name in old + new:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (long_ago, long_ago) if name in old else None)
    sweep_leftovers(archive, ABANDONED_SECONDS)
    left = {str(path.relative_to(tmp_path)) for path in files_in(tmp_path, "staging", "uploads")}
    assert left == {"uploads/b", *new}


def test_a_temporary_folder_is_swept_once_its_process_is_dead(fakes, home, tmp_path, temporary):
    def folders_after_opening_a_library():
        with Library(tmp_path / "another") as library:
            library.streams()
        return list(temporary.glob("longtake-*"))

    command = [sys.executable, "-m", "tests.support.fake_command", "index", "-"]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE) as process:
        try:
            in_use = eventually(lambda: list(temporary.glob("longtake-*/stdin")))
            assert folders_after_opening_a_library() == [in_use[0].parent]
        finally:
            process.kill()
    assert folders_after_opening_a_library() == []


def test_a_killed_export_is_swept_by_the_next_into_its_folder(indexed, tmp_path):
    (folder := tmp_path / "exports").mkdir()
    dying = (
        "import os, sys; from longtake.app import Library; "
        "os.fsync = lambda _: os.kill(os.getpid(), 9); Library().export('programme', sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", dying, folder / "a.csv"]).returncode == -9
    assert list(folder.iterdir())
    indexed.export("programme", folder / "b.csv")
    assert [path.name for path in folder.iterdir()] == ["b.csv"]
