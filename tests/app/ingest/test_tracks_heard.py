"""Speech is found and played, on whichever track or channel it is."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest

from longtake.core.media.sound import SAMPLE_RATE
from longtake.query.playback.segments import make_segment
from tests.ingest.harness import RecordedFile
from tests.support.fake_speech import FakeListener, voice
from tests.support.media.programme import make_programme
from tests.support.said import speech_in, times_of
from tests.support.sound import read_sound

LIGHT = {"captions": False, "ocr": False}
FOX, MOON = (1, "the quick brown fox jumps."), (4, "purple elephants dance tonight.")
SILENCE = np.zeros(8 * SAMPLE_RATE, np.float32)


def said(*sentences, seconds=8):
    return voice(sentences, seconds)


def hum(hertz, level=0.3):
    return (level * np.sin(2 * np.pi * hertz * np.arange(len(SILENCE)) / SAMPLE_RATE)).astype("f4")


def with_channels(path, *tracks, codec="pcm_s16le"):
    """Each track is a list of its channels."""
    seconds = len(tracks[0][0]) // SAMPLE_RATE
    silent = make_programme(path.with_name("silent.mp4"), [("red", seconds)])
    with av.open(str(silent)) as source, av.open(str(path), "w") as output:
        video = output.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        for packet in packets:
            packet.stream = video
        for channels in tracks:
            layout = f"{len(channels)}c"
            track = output.add_stream(codec, SAMPLE_RATE, layout=layout)
            samples = (np.stack(channels, axis=1).clip(-1, 1) * 32767).astype(np.int16)
            for first in range(0, len(samples), 1024):
                block = samples[first : first + 1024].reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(block, "s16", layout)
                frame.rate, frame.pts = SAMPLE_RATE, first
                frame.time_base = Fraction(1, SAMPLE_RATE)
                packets += track.encode(frame)
            packets += track.encode()
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def indexed(library, tmp_path, *tracks, **options):
    return library.index(with_channels(tmp_path / "talk.mkv", *tracks, **options), **LIGHT)


@pytest.mark.parametrize(
    "channels",
    [
        [said(FOX), -said(FOX)],
        [said(FOX) + hum(60, 0.05), hum(60, 0.05) - said(FOX)],
        [said(FOX), hum(2400, 0.9)],
        [SILENCE, SILENCE, SILENCE, said(FOX), SILENCE, SILENCE],
        [*[SILENCE] * 14, said(FOX), hum(2400, 0.9)],
    ],
    ids=["inverted", "inverted over hum", "beside timecode", "fourth of six", "one of sixteen"],
)
def test_speech_is_found_on_any_channel(library, tmp_path, channels):
    indexed(library, tmp_path, channels)
    assert speech_in(library) == FOX[1]
    assert times_of(library, "quick brown") == [1.4]


def test_a_microphone_that_is_inverted_for_one_speaker_loses_neither(library, tmp_path):
    indexed(library, tmp_path, [said(FOX) + said(MOON), said(FOX) - said(MOON)])
    assert speech_in(library) == f"{FOX[1]} {MOON[1]}"


def test_ordinary_stereo_is_heard_once(library, fakes, tmp_path):
    indexed(library, tmp_path, [said(FOX), 0.6 * said(FOX)], codec="aac")
    assert speech_in(library) == FOX[1]
    assert len(fakes.models.speech.calls) == 1


@pytest.mark.parametrize("apart", ["tracks", "channels"])
def test_two_who_talk_at_once_across_a_window_are_both_found_whole(library, tmp_path, apart):
    one, other = said((18.9, FOX[1]), seconds=26), said((19.3, MOON[1]), seconds=26)
    indexed(library, tmp_path, *([[one], [other]] if apart == "tracks" else [[one, other]]))
    assert speech_in(library) == f"{FOX[1]} {MOON[1]}"
    assert [times_of(library, text) for _, text in (FOX, MOON)] == [[18.9], [19.3]]


def test_a_mix_beside_its_parts_is_not_heard_again(library, fakes, tmp_path):
    one, other = said(FOX), said((1.5, MOON[1]))
    indexed(library, tmp_path, [one + other], [one], [other])
    assert speech_in(library) == f"{FOX[1]} {MOON[1]}"
    assert len(fakes.models.speech.calls) == 2


def test_speech_that_two_tracks_carry_a_little_apart_comes_once(library, tmp_path):
    indexed(library, tmp_path, [said(FOX)], [said((1.06, FOX[1]), MOON)])
    assert speech_in(library) == f"{FOX[1]} {MOON[1]}"


def test_a_voice_that_gives_no_words_is_reported(library, tmp_path):
    coverage = indexed(library, tmp_path, [said(FOX, (5, "mumble mumble mumble"))]).coverage
    assert speech_in(library) == FOX[1]
    assert coverage.wordless == [pytest.approx((5, 6.3), abs=0.05)]


@pytest.mark.parametrize(
    ("tracks", "codec"),
    [
        ([[said(FOX)], [said(MOON)]], "aac"),
        ([[said(FOX), SILENCE, SILENCE, said(MOON), SILENCE, SILENCE]], "pcm_s16le"),
    ],
    ids=["two tracks", "unlabelled channels"],
)
def test_all_the_sound_is_played_and_exported(library, tmp_path, tracks, codec):
    indexed(library, tmp_path, *tracks, codec=codec)
    take = RecordedFile(tmp_path / "talk.mkv").run()
    segments = [make_segment(take.recording, clip) for clip in take.clips]
    played = segments[0].init + b"".join(each.media for each in segments)
    for content in (played, library.export("talk", tmp_path / "out.mp4").read_bytes()):
        resampler = av.AudioResampler("fltp", "mono", SAMPLE_RATE)
        with av.open(io.BytesIO(content)) as container:
            frames = [e for frame in container.decode(audio=0) for e in resampler.resample(frame)]
        speech = FakeListener("speech").transcribe(np.hstack([e.to_ndarray()[0] for e in frames]))
        assert "".join(word.text for word in speech.words) == f" {FOX[1]} {MOON[1]}"


def test_tracks_that_add_up_to_too_much_are_not_clipped(tmp_path):
    take = RecordedFile(
        with_channels(tmp_path / "loud.mkv", [hum(200, 0.6)], [hum(310, 0.6)])
    ).run()
    assert 0.9 < read_sound(take.recording, 1, 7).max() < 1


def test_a_track_that_repeats_another_makes_no_echo(tmp_path):
    one = np.random.default_rng(0).normal(0, 0.1, len(SILENCE)).astype(np.float32)
    take = RecordedFile(with_channels(tmp_path / "twice.mkv", [one], [np.roll(one, 640)])).run()
    assert read_sound(take.recording, 1, 7).std() == pytest.approx(0.1, rel=0.05)
