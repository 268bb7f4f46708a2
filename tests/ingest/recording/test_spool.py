import threading

import pytest

from longtake.core.errors import Unavailable
from longtake.core.retry import Backoff
from longtake.core.schema.clips import Clip
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import Recording
from longtake.ingest.recording import spool
from longtake.ingest.recording.spool import Spool, SpoolSpace
from tests.support.processes import eventually


class FlakyRecording(Recording):
    is_down = False

    def add(self, clip, video):
        if self.is_down:
            raise Unavailable("the archive is down")
        return super().add(clip, video)


def clip(number, seconds=2):
    span = {"start": number * seconds, "end": (number + 1) * seconds}
    return Clip(number=number, width=96, height=64, copied=True, **span)


@pytest.fixture
def recording(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "ARCHIVE_BACKOFF", Backoff(0.01, 0.01))
    return FlakyRecording(Archive(tmp_path / "archive"), "feed")


@pytest.fixture
def new_spool(tmp_path, recording):
    (tmp_path / "spool").mkdir()
    return lambda limit=10**6: Spool(
        SpoolSpace(tmp_path / "spool", limit), "feed", recording, threading.Event()
    )


def videos(recording):
    return [recording.video(recording.clip(number)) for number in range(recording.count())]


def test_clips_wait_on_disk_through_an_outage_and_arrive_in_order(new_spool, recording, tmp_path):
    recording.is_down = True
    with new_spool().draining() as store:
        assert all(store.add(clip(number), b"video\n%d" % number) for number in range(3))
        eventually(lambda: store.outage)
        assert recording.count() == 0
        recording.is_down = False
    assert videos(recording) == [b"video\n0", b"video\n1", b"video\n2"]
    assert list(tmp_path.glob("spool/feed/*")) == []


def test_a_restarted_worker_sends_what_the_killed_one_left(new_spool, recording):
    killed = new_spool()
    for number in range(2):
        killed.add(clip(number), b"left")
    with new_spool().draining() as store:
        assert store.last().number == 1
    assert videos(recording) == [b"left", b"left"]


def test_clips_that_a_successor_has_overtaken_are_dropped(new_spool, recording):
    stale = new_spool()
    for number in range(3):
        stale.add(clip(number), b"stale")
    recording.add(clip(0, seconds=3), b"winner")
    with stale.draining():
        assert stale.last().end == 3
    assert videos(recording) == [b"winner"]


def test_a_full_spool_says_so_and_keeps_what_it_has(new_spool, recording):
    store = new_spool(limit=3000)
    assert store.add(clip(0), bytes(2000))
    with pytest.raises(Unavailable, match="spool_gigabytes"):
        store.add(clip(1), bytes(2000))
    with store.draining():
        assert store.count() == 1
