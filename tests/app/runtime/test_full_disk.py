import errno
import os
import shutil
import time
from contextlib import closing
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from longtake.app import Library, Unavailable
from longtake.app.runtime.embedded import runner, runtime
from longtake.app.sources.resolver import SourceResolver
from longtake.core.index.edge import disk_space
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.storage.archive import Archive
from longtake.query.schemas.streams import UploadRequest
from tests.core.index.samples import FRAMES, frames, keys
from tests.ingest.media import make_video
from tests.support.media.programme import EDGES
from tests.support.processes import eventually

NO_SPACE = errno.ENOSPC, os.strerror(errno.ENOSPC)


@pytest.fixture
def disk(monkeypatch, impatient):
    """A disk of 100 GB, with as much free as the test says."""
    monkeypatch.setattr(runner, "_STORAGE_PAUSE_SECONDS", 0.05)
    usage = SimpleNamespace(total=100e9, free=50e9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    return usage


def assert_ends_whole(library):
    eventually(lambda: library.stream("programme").state == "done")
    assert [(s.start, s.end) for s in library.scenes("programme").scenes if s.caption] == EDGES
    assert library.stream("programme").coverage.failed == []


def test_at_the_floor_recording_waits_and_nothing_is_deleted(disk, indexed, programme, home):
    disk.free, videos = 0.9e9, set(home.rglob("*.mkv"))
    info = indexed.index(programme, name="second")
    assert (info.state, info.seconds) == ("waiting", 0)
    assert "900 MB free and 1,000 MB needed" in info.problem
    assert "min_free_gigabytes" in info.problem
    assert indexed.search("blue", k=1).hits[0].start == 8
    assert set(home.rglob("*.mkv")) == videos
    disk.free = 1.1e9
    eventually(lambda: indexed.stream("second").state == "done")


def test_a_full_disk_deletes_nothing_that_a_limit_does_not_name(disk, fakes, home, programme):
    with Library(home, keep_all="3650d") as library:
        library.index(programme)
        before = sorted(home.rglob("*.mkv"))
        disk.free = 0.5e9
        assert library.index(programme, name="second").state == "waiting"
        assert library.retry("programme").coverage.expired == []
    assert sorted(home.rglob("*.mkv")) == before


def test_overwriting_takes_the_librarys_oldest_video_and_only_for_a_recording(
    disk, fakes, home, programme, monkeypatch
):
    monkeypatch.setattr(runtime, "RETENTION_ROUND_SECONDS", 0.05)
    with Library(home) as library:
        for name, days, keep in (("dear", 9, "forever"), ("old", 8, None), ("new", 7, None)):
            known = set(home.rglob("*.json"))
            library.index(programme, name=name, keep=keep, captions=False)
            for each in set(home.rglob("*.json")) - known:
                os.utime(each, (stored := time.time() - days * 86400, stored))
    videos = list(home.rglob("*.mkv"))

    def usage(_):
        return SimpleNamespace(total=100e9, free=0.9e9 if all(map(Path.exists, videos)) else 50e9)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    with Library(home, overwrite_oldest_video=True) as library:
        assert library.retry("old").coverage.expired == []
        library.index(programme, name="newest", captions=False, wait=False)
        eventually(lambda: library.stream("newest").seconds)
        expired = {each.name: each.coverage.expired for each in library.streams().streams}
    assert expired == {"dear": [], "old": [(0, 20)], "new": [], "newest": []}


@pytest.mark.parametrize("is_open", [True, False])
def test_remove_frees_space_on_a_disk_with_no_byte_left(
    disk, fakes, home, programme, monkeypatch, is_open
):
    def once_there_is_room(write):
        def attempt(*arguments):
            if len(list(home.rglob("*.mkv"))) > 5:
                raise OSError(*NO_SPACE)
            return write(*arguments)

        return attempt

    with Library(home) as library:
        library.index(programme, name="kept", captions=False)
        library.index(programme, name="gone", captions=False)
        if not is_open:
            library.close()
        with monkeypatch.context() as full:
            full.setattr(os, "fsync", once_there_is_room(os.fsync))
            full.setattr(Path, "replace", once_there_is_room(Path.replace))
            disk.free = 0
            library.remove("gone")
        assert len(list(home.rglob("*.mkv"))) == 5
    disk.free = 50e9
    with Library(home) as library:
        assert {hit.stream for hit in library.search("blue").hits} == {"kept"}
        assert library.index(programme, name="gone", captions=False).state == "done"


def test_a_pipe_waits_for_room_and_loses_nothing(disk, library, tmp_path):
    content = make_video(tmp_path / "a.mkv", range(300)).read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    library.streams()
    disk.free = 0.9e9
    library.index(pipe, captions=False, wait=False)
    pipe.write_bytes(content)
    assert "min_free_gigabytes" in eventually(lambda: library.stream("pipe").problem)
    disk.free = 50e9
    info = library.wait("pipe")
    assert (info.state, info.problem, info.coverage.searchable) == ("done", None, [(0, 30)])


def test_the_floor_is_a_setting(disk, fakes, home, programme):
    disk.free = 0.9e9
    with Library(home, min_free_gigabytes=0.5) as library:
        assert library.index(programme).state == "done"


@pytest.mark.parametrize("syncs_before", [3, 30, 90, 150])
def test_a_disk_that_fills_at_any_write_costs_nothing(
    disk, library, programme, home, monkeypatch, syncs_before
):
    library.streams()
    syncs, sync = count(), os.fsync

    def fsync(descriptor):
        if next(syncs) >= syncs_before:
            raise OSError(*NO_SPACE)
        sync(descriptor)

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fsync)
        library.index(programme, wait=False)
        info = eventually(lambda: (i := library.stream("programme")).state == "waiting" and i)
        assert "No space left" in info.problem
    assert_ends_whole(library)
    assert list((home / "archive" / "staging").iterdir()) == []


def test_an_upload_stops_at_the_floor_and_leaves_nothing(disk, tmp_path):
    def chunks():
        yield bytes(1000)
        disk.free = 0.5e9
        yield bytes(1000)

    archive = Archive(tmp_path / "archive")
    with pytest.raises(Unavailable, match="nearly full"):
        SourceResolver(archive, stall_seconds=10).resolve_upload(
            UploadRequest(filename="film.mp4"), chunks()
        )
    assert [p.name for p in (tmp_path / "archive").rglob("*") if p.is_file()] == ["format.json"]


def test_the_index_is_kept_off_the_last_of_the_disk(disk, tmp_path, monkeypatch):
    with closing(EmbeddedIndex(tmp_path / "index")) as index:
        index.put(frames(0, 2))
        disk.free = 10e6
        with pytest.raises(Unavailable, match="nearly full"):
            index.put(frames(2, 1))
        index.drop("s", until=1)
        assert keys(index.ordered(FRAMES, 5)) == ["1"]
    monkeypatch.setattr(disk_space, "_reading_fills_holes", lambda _: True)
    with pytest.raises(Unavailable, match="nearly full"):
        EmbeddedIndex(tmp_path / "index")


def test_a_library_that_cannot_be_opened_for_want_of_room_says_so(fakes, home, monkeypatch):
    def replace(*_):
        raise OSError(*NO_SPACE)

    monkeypatch.setattr(Path, "replace", replace)
    with Library(home) as library, pytest.raises(Unavailable, match="No space left"):
        library.streams()
