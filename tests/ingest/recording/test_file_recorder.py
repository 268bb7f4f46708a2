import threading
from datetime import UTC, datetime, timedelta

import pytest

from longtake.core.errors import InputError, Stopped
from longtake.ingest.clips import decoding
from tests.ingest.harness import RecordedFile
from tests.ingest.media import make_video
from tests.ingest.source_kinds import KINDS


def run_one_clip(take):
    stop = threading.Event()
    with pytest.raises(Stopped):
        take.run(stop=stop, stored=lambda clip: stop.set())


def test_stopping_after_every_clip_changes_nothing(source):
    _, path = source
    whole = RecordedFile(path).run()
    broken = whole.resumed_after_every_clip()

    assert broken.clips == whole.clips
    assert broken.videos == whole.videos
    assert broken.recording.ending() == whole.recording.ending()


def test_a_resume_decodes_only_from_the_keyframe_before(tmp_path, monkeypatch):
    take = RecordedFile(KINDS["open gop"].make(tmp_path))
    run_one_clip(take)
    run_one_clip(take)
    decoded = []
    decode = decoding.VideoDecoder._decode

    def noting(self, picture):
        decoded.append(picture.time)
        decode(self, picture)

    monkeypatch.setattr(decoding.VideoDecoder, "_decode", noting)
    take.run()

    assert decoded[0] == 7500


def test_each_clip_is_admitted_then_stored_then_announced(video):
    take, events = RecordedFile(video), []

    def note(event):
        return lambda clip: events.append((event, clip.number, take.recording.count()))

    take.run(admit=note("admit"), stored=note("stored"))

    assert events == [e for n in range(3) for e in [("admit", n, n), ("stored", n, n + 1)]]


def test_a_clip_that_is_not_admitted_is_not_stored(video):
    def refuse(clip):
        raise Stopped("full")

    take = RecordedFile(video)
    with pytest.raises(Stopped, match="full"):
        take.run(admit=refuse)
    assert (take.clips, take.recording.ending()) == ([], None)


def test_a_finished_recording_does_not_need_its_file(video):
    take = RecordedFile(video).run()
    video.unlink()

    assert len(take.run(admit=pytest.fail).clips) == 3


def test_a_changed_file_is_not_resumed(video):
    take = RecordedFile(video)
    run_one_clip(take)
    make_video(video, first_number=1)

    with pytest.raises(InputError, match="has changed"):
        take.run()
    assert len(take.clips) == 1


@pytest.mark.parametrize("taken", [1, 3])
def test_the_loser_goes_on_after_the_winner(video, taken):
    winner, loser, announced = RecordedFile(video, 2).run(), RecordedFile(video, 2), []

    def overtake(clip):
        if clip.number == 1:
            for theirs in winner.clips[1 : 1 + taken]:
                loser.recording.add(theirs, winner.recording.video(theirs))

    loser.run(admit=overtake, stored=lambda clip: announced.append(clip.number))

    assert announced == [0, *range(1 + taken, 6)]
    assert (loser.clips, loser.videos) == (winner.clips, winner.videos)
    assert loser.recording.ending().clips == 6


class Waits(threading.Event):
    """Notes how long a wait would have been."""

    def __init__(self):
        super().__init__()
        self.until = []

    def wait(self, timeout=None):
        self.until.append(datetime.now(UTC) + timedelta(seconds=timeout))
        return True  # Ends the wait, and stops nothing, since the event is not set.


def test_a_live_clip_is_stored_once_it_has_aired(tmp_path):
    take, stored_at = (
        RecordedFile(make_video(tmp_path / "a.mp4", range(12), gop=10), 1, live=True),
        [],
    )
    began = datetime.now(UTC)
    take.run(stored=lambda clip: stored_at.append(datetime.now(UTC)))
    first, second = take.clips

    assert first.wall_clock >= began
    assert second.wall_clock - first.wall_clock == timedelta(seconds=1)
    for clip, time in zip(take.clips, stored_at, strict=True):
        assert (time - first.wall_clock).total_seconds() > clip.end - 0.01


def test_a_live_stream_resumes_at_once(video):
    whole, take, waits = RecordedFile(video).run(), RecordedFile(video, live=True), Waits()
    take.recording.add(whole.clips[0], whole.videos[0])
    began = datetime.now(UTC)
    take.run(stop=waits)

    assert began <= take.clips[1].wall_clock <= datetime.now(UTC)
    assert [round((t - take.clips[1].wall_clock).total_seconds()) for t in waits.until] == [4, 8]


def test_a_stop_ends_the_wait_for_a_live_clip(tmp_path):
    take = RecordedFile(make_video(tmp_path / "a.mkv", [0, 30_000, 30_001]), live=True)
    stop = threading.Event()
    threading.Timer(0.2, stop.set).start()

    with pytest.raises(Stopped):
        take.run(stop=stop)
    assert take.clips == []
