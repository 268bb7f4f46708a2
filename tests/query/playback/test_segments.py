"""Segments are read as a browser reads them: times from the boxes, with no edit list."""

import io
import struct
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Event

import av
import numpy as np
import pytest

from longtake.query.playback.segments import HlsSegment, SegmentCache, make_segment
from tests.ingest.harness import RecordedFile
from tests.ingest.media import frame_of, make_sound, make_video, number_in
from tests.support.fake_speech import with_sound

BEEP = 2.5
UNEVEN = [0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 18, 19, 20, 21, 29, 30, 31, 32, 33, 38, 39]


def boxes(content, *path):
    at = 0
    while at < len(content):
        size, kind = struct.unpack_from(">I4s", content, at)
        if kind == path[0]:
            body = content[at + 8 : at + size]
            yield from boxes(body, *path[1:]) if path[1:] else [body]
        at += size


def timed(segment):
    """Return the start and end of each sample, for each track."""
    assert not list(boxes(segment.init, b"moov", b"trak", b"edts"))
    headers = boxes(segment.init, b"moov", b"trak", b"mdia", b"mdhd")
    scales = [int.from_bytes(header[12:16]) for header in headers]
    fragments = boxes(segment.media, b"moof", b"traf")
    return [sorted(samples(*pair)) for pair in zip(fragments, scales, strict=True)]


def samples(fragment, scale):
    (header,), (base,) = boxes(fragment, b"tfhd"), boxes(fragment, b"tfdt")
    time, usual = int.from_bytes(base[4:]), int.from_bytes(header[12 if header[3] & 2 else 8 :][:4])
    for run in boxes(fragment, b"trun"):
        flags, count = struct.unpack_from(">II", run)
        fields = [bit for bit in (0x100, 0x200, 0x400, 0x800) if flags & bit]
        values = iter(np.frombuffer(run, ">i4")[2 + (flags & 1) + bool(flags & 4) :].tolist())
        for _ in range(count):
            sample = {bit: next(values) for bit in fields}
            shown, length = time + sample.get(0x800, 0), sample.get(0x100, usual)
            yield round(shown / scale, 6), round((shown + length) / scale, 6)
            time += length


def opened(*segments):
    return av.open(io.BytesIO(segments[0].init + b"".join(each.media for each in segments)))


def frames_in(*segments):
    with opened(*segments) as container:
        return list(container.decode(video=0))


def sound_in(*segments):
    with opened(*segments) as container:
        frames = list(container.decode(audio=0))
    return np.concatenate([frame.to_ndarray()[0] for frame in frames]), frames[0].rate


def packets_in(container, kind):
    with container:
        return [bytes(packet) for packet in container.demux(**{kind: 0}) if packet.size]


def segments_of(take):
    return [make_segment(take.recording, clip) for clip in take.clips]


def check_playable(take, segments):
    """Check the tracks, and that neither has a hole or outlasts its clip by a packet."""
    heard = []
    for clip, segment in zip(take.clips, segments, strict=True):
        with opened(segment) as container:
            video, audio = (track.codec_context for track in container.streams)
            assert (video.name, video.pix_fmt) == ("h264", "yuv420p")
            assert (audio.name, audio.profile) == ("aac", "LC")
        pictures, sound = timed(segment)
        assert (pictures[0][0], pictures[-1][1]) == (clip.start, clip.end)
        assert all(one[1] == other[0] for one, other in pairwise(pictures))
        heard += sound
    assert heard[0][0] < 0.025
    assert heard[-1][1] == pytest.approx(take.clips[-1].end, abs=0.025)
    assert max(abs(one[1] - other[0]) for one, other in pairwise(heard)) < 0.025


def beeps(segments):
    found = []
    for segment in segments:
        sound, rate = sound_in(segment)
        found += [timed(segment)[1][0][0] + at / rate for at in np.flatnonzero(sound > 0.2)[:1]]
    return found


@pytest.mark.parametrize(
    ("name", "options", "copies"),
    [
        ("b-frames.mp4", {"audio": "aac"}, {"video", "audio"}),
        ("uneven.mp4", {"audio": "aac", "ticks": UNEVEN, "gop": 7}, {"video", "audio"}),
        ("broadcast.ts", {"audio": "ac3", "ticks": range(10, 50)}, {"video"}),
        ("hole.mkv", {"audio": "aac", "sound": {"hole": (0.5, 2.2), "rate": 44_100}}, {"video"}),
        ("silent.mp4", {}, {"video"}),
        ("mpeg2.mkv", {"audio": "pcm_s16le", "codec": "mpeg2video", "gop": 10}, set()),
        ("ten-bits.mp4", {"audio": "aac", "pix_fmt": "yuv420p10le"}, {"audio"}),
        ("interlaced.mp4", {"audio": "aac", "x264": "tff=1"}, {"audio"}),
        ("vp9.webm", {"audio": "libopus", "codec": "libvpx-vp9"}, set()),
    ],
)
def test_every_frame_and_sound_is_at_its_time_on_the_stream(tmp_path, name, options, copies):
    options = {"ticks": range(40), "beep_at": BEEP} | options
    take = RecordedFile(make_video(tmp_path / name, **options), 2).run()
    segments = segments_of(take)
    assert len(segments) > 1
    check_playable(take, segments)
    for clip, segment in zip(take.clips, segments, strict=True):
        times, frames = [start for start, _ in timed(segment)[0]], frames_in(segment)
        assert list(zip(times, map(number_in, frames), strict=True)) == take.frames_of(clip)
        assert not any(frame.interlaced_frame for frame in frames)
    assert beeps(segments) == pytest.approx([BEEP] if "audio" in options else [], abs=0.01)
    for kind in ("video", "audio") if "audio" in options else ("video",):
        own = packets_in(take.open(take.clips[0]), kind)
        assert (packets_in(opened(segments[0]), kind)[1:] == own[1:]) == (kind in copies)


def test_sound_alone_gets_a_black_picture(tmp_path):
    take = RecordedFile(make_sound(tmp_path / "radio.mp3", "libmp3lame", seconds=6), 2).run()
    segments = segments_of(take)
    check_playable(take, segments)
    assert max(frame.to_ndarray(format="rgb24").max() for frame in frames_in(*segments)) == 0
    assert beeps(segments) == pytest.approx(take.beeps(), abs=0.003)


def test_converted_sound_runs_through_the_joins(tmp_path):
    tone = (0.5 * np.sin(2 * np.pi * 437 * np.arange(144_000) / 48_000)).astype(np.float32)
    path = with_sound(tmp_path / "tone.mkv", [("red", 3)], tone, codec="pcm_s16le", rate=48_000)
    segments = segments_of(RecordedFile(path, 1).run())
    sound, _ = sound_in(*segments)
    loudness = np.abs(sound[4800:139_200]).reshape(-1, 120).max(axis=1)
    assert len(segments) == 3
    assert loudness.min() > 0.8 * loudness.max() > 0.2


def test_a_large_turned_picture_comes_upright_at_720p(tmp_path):
    def lit_on_the_right(_, width, height):
        return frame_of(np.tile(np.uint8([0, 255]).repeat(width // 2), (height, 1)))

    path = make_video(
        tmp_path / "phone.mp4",
        range(2),
        size=(1600, 900),
        draw=lit_on_the_right,
        prepare=lambda track: track.set_display_rotation(90),
    )
    frame = frames_in(*segments_of(RecordedFile(path).run()))[0]
    pixels = frame.to_ndarray(format="gray")
    assert (frame.width, frame.height, frame.rotation) == (720, 1280, 0)
    assert pixels[:600].min() > 200 > 50 > pixels[680:].max()


def test_hdr_is_tone_mapped(tmp_path):
    def as_pq(track):
        track.codec_context.color_trc, track.codec_context.color_primaries = 16, 9

    def white(_, width, height):
        return frame_of(np.full((height, width), 148, np.uint8))

    path = make_video(tmp_path / "pq.mp4", range(2), draw=white, prepare=as_pq)
    frame = frames_in(*segments_of(RecordedFile(path).run()))[0]
    assert frame.color_trc == 1
    assert frame.to_ndarray(format="rgb24").mean() == pytest.approx(205, abs=8)


def test_one_replicas_init_fits_anothers_media_and_any_init_fits_any_clip(tmp_path):
    # The first GOP is too long to copy, so the stream goes from a proxy to copied clips.
    take = RecordedFile(
        make_video(tmp_path / "a.mp4", range(160), gop=130, x264="cabac=0"), 4
    ).run()
    segments = segments_of(take)
    assert {clip.copied for clip in take.clips} == {False, True}
    assert [number_in(frame) for frame in frames_in(*segments)] == list(range(160))
    converted = RecordedFile(
        make_video(tmp_path / "b.mkv", range(20), codec="mpeg4", audio="ac3")
    ).run()
    assert segments_of(converted)[0].init == segments_of(converted)[0].init


def test_the_cache_converts_once_and_forgets_the_oldest():
    cache, made, go = SegmentCache(max_bytes=25), [], Event()

    def get(key):
        return cache.get(key, lambda: (made.append(key), go.wait(), HlsSegment(b"", bytes(10)))[2])

    with ThreadPoolExecutor(4) as pool:
        waiting = [pool.submit(get, "a") for _ in range(4)]
        go.set()
    assert len({id(each.result()) for each in waiting}) == 1
    for key in "bacab":
        get(key)
    assert made == ["a", "b", "c", "b"]
    with pytest.raises(ZeroDivisionError):
        cache.get("d", lambda: 1 / 0)
    assert len(get("d")) == 10
