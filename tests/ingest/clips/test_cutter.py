from fractions import Fraction

import av
import pytest

from longtake.ingest.clips import packet_buffer
from tests.ingest.harness import RecordedFile
from tests.ingest.media import make_video
from tests.ingest.source_kinds import KINDS

PRORES = {"codec": "prores", "pix_fmt": "yuv422p10le"}


def payloads(container):
    with container:
        return [bytes(packet) for packet in container.demux(video=0) if packet.size]


def test_ordinary_video_keeps_its_packets(video):
    take = RecordedFile(video).run()

    assert [(clip.start, clip.end) for clip in take.clips] == [(0, 4), (4, 8), (8, 12)]
    stored = [payload for clip in take.clips for payload in payloads(take.open(clip))]
    assert stored == payloads(av.open(str(video)))


def test_copying_returns_after_a_long_gop(tmp_path):
    clips = RecordedFile(KINDS["one long gop"].make(tmp_path)).run().clips

    assert [clip.end for clip in clips] == [4, 8, 12, 14.5, 20]
    assert [clip.copied for clip in clips] == [False, False, False, False, True]


def test_a_size_change_starts_a_clip_with_its_own_header(tmp_path):
    take = RecordedFile(KINDS["size change"].make(tmp_path), 10).run()

    assert [(c.start, c.width, c.height) for c in take.clips] == [(0, 96, 64), (4.5, 192, 128)]
    headers = []
    for clip in take.clips:
        with take.open(clip) as container:
            headers.append(container.streams.video[0].codec_context.extradata)
    assert headers[0] != headers[1]


@pytest.mark.parametrize("settings", [{}, PRORES], ids=["copy", "proxy"])
def test_the_manifest_describes_the_source(tmp_path, settings):
    def prepare(track):
        track.codec_context.sample_aspect_ratio = Fraction(3, 2)
        track.set_display_rotation(90)
        track.metadata["timecode"] = "01:02:03:04"

    path = make_video(tmp_path / "a.mov", range(250, 400), rate=25, prepare=prepare, **settings)
    take = RecordedFile(path).run()
    clip = take.clips[1]

    assert (clip.width, clip.height, clip.rotation) == (144, 64, 90)
    assert (clip.frame_rate, clip.timecode, clip.wall_clock) == ("25/1", "01:02:03:04", None)
    assert clip.source_time == 10 + clip.start
    with take.open(clip) as container:
        track = container.streams.video[0]
        assert track.width * track.sample_aspect_ratio / track.height == Fraction(144, 64)
        assert next(container.decode(track)).rotation == 90


@pytest.mark.parametrize(
    ("size", "proxy"), [((1920, 1080), (1280, 720)), ((1080, 1920), (720, 1280))]
)
def test_a_master_becomes_a_small_proxy(tmp_path, size, proxy):
    take = RecordedFile(make_video(tmp_path / "a.mov", range(2), size=size, **PRORES)).run()
    (clip,) = take.clips

    assert (clip.width, clip.height) == size
    with take.open(clip) as container:
        track = container.streams.video[0]
        assert (track.codec_context.name, track.width, track.height) == ("h264", *proxy)


def test_one_keyframe_is_never_held_whole_even_on_resume(tmp_path, monkeypatch):
    held = []
    forget = packet_buffer.PacketBuffer.forget_pictures

    def counting(self, **limits):
        held.append(len(self.pictures))
        forget(self, **limits)

    monkeypatch.setattr(packet_buffer.PacketBuffer, "forget_pictures", counting)
    path = make_video(tmp_path / "a.mp4", range(800), gop=9999)
    whole, resumed = RecordedFile(path).run(), RecordedFile(path)
    for clip in whole.clips[:-2]:
        resumed.recording.add(clip, whole.recording.video(clip))

    assert resumed.run().videos == whole.videos
    assert 0 < max(held) < 150
