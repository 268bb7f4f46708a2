from dataclasses import replace
from fractions import Fraction

import opentimelineio as otio
import pytest

from longtake.core.schema.progress import Done, Progress
from longtake.core.schema.streams import Address
from longtake.query.export.cuts import range_cut
from longtake.query.export.timeline import timeline
from longtake.query.reading.windows import Window
from longtake.query.schemas.search import Hit
from tests.ingest.harness import RecordedFile
from tests.ingest.media import make_sound, make_video

NTSC = Fraction(30_000, 1001)


def window_on(path):
    take = RecordedFile(path, 1).run()
    done = Done(sound_only=[(0, c.end) for c in take.clips if c.is_sound_only][-1:])
    newest = take.clips[-1].end
    stream = take.stream.model_copy(update={"id": path.stem})
    progress = Progress(done=done)
    return Window(stream, take.archive, take.recording, progress, newest, False, has_ended=True)


def edited(*spans):
    found = {"wall_clock": None, "score": 1, "matched": [], "caption": "A fox.", "weak": False}
    hits = [
        Hit(stream="take", start=start, end=end, time=start, quote=None, **found)
        for _, start, end in spans
    ]
    text = timeline(hits, [range_cut(*span) for span in spans], lambda: None)
    return otio.adapters.read_from_string(text)


def frames(span):
    return span.start_time.value, span.duration.value, span.start_time.rate


@pytest.mark.parametrize(
    ("timecode", "expected"), [("01:00:00:00", "01:00:01:10"), ("01:00:59;00", "01:01:00;12")]
)
def test_a_clip_is_the_sources_own_frames_at_its_timecode(tmp_path, timecode, expected):
    def stamped(track):
        track.metadata["timecode"] = timecode

    path = make_video(tmp_path / "a b#.mov", range(90), rate=NTSC, audio="aac", prepare=stamped)
    window = window_on(path)
    read = edited((window, 1.335, 2.002), (window, 0, 0.5))
    (first, second), (heard, _) = read.tracks
    assert first.source_range.start_time.to_timecode(float(NTSC), ";" in timecode) == expected
    assert frames(first.source_range)[1:] == (20, float(NTSC))
    assert heard.source_range == first.source_range
    assert first.media_reference.target_url == f"file://{tmp_path}/a%20b%23.mov"
    assert frames(first.available_range())[:2] == (second.source_range.start_time.value, 90)
    assert (read.duration().value, first.markers[0].name) == (35, "A fox.")


def test_without_a_timecode_it_counts_the_sources_timestamps(tmp_path):
    late = window_on(make_video(tmp_path / "late.ts", range(600, 630), gop=10))
    led = window_on(
        make_video(tmp_path / "led.mkv", range(10, 30), audio="aac", sound={"start": 0})
    )
    radio = window_on(make_sound(tmp_path / "radio.flac", seconds=3, rate=8000))
    video, audio = edited((late, 1.5, 2), (led, 1.5, 2), (radio, 1, 2)).tracks
    assert [frames(each.source_range) for each in video] == [(615, 5, 10), (15, 5, 10), (0, 25, 25)]
    assert frames(video[0].available_range()) == (600, 30, 10)
    assert [each.schema_name() for each in video] == ["Clip", "Clip", "Gap"]
    assert [each.schema_name() for each in audio] == ["Gap", "Clip", "Clip"]
    assert frames(audio[2].source_range) == (25, 25, 25)


def test_no_url_holds_a_credential(tmp_path):
    window = window_on(make_video(tmp_path / "a.ts", range(600, 620), gop=10))
    secret = "rtsp://ada:hunter2@camera.test/live/token=hunter2?key=hunter2"
    for source, expected in [
        (
            {"kind": "feed", "path": secret, "address": Address(url=secret)},
            "rtsp://camera.test/live/***",
        ),
        ({"path": "s3://films/a b.mp4"}, "s3://films/a%20b.mp4"),
        ({"path": "sent: 1.mp4", "upload": "uploads/1"}, "sent%3A%201.mp4"),
    ]:
        stream = window.stream.model_copy(
            update={"source": window.stream.source.model_copy(update=source)}
        )
        read = edited((replace(window, stream=stream), 1.5, 2))
        (clip,) = read.find_clips()
        assert clip.media_reference.target_url == expected
        assert frames(clip.source_range) == (615, 5, 10)
        assert "hunter2" not in otio.adapters.write_to_string(read)
