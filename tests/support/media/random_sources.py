"""Random sources for the fake models, in which every picture, word and text is known."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from pathlib import Path

import av
import numpy as np

from longtake.core.media.sound import SAMPLE_RATE
from tests.support.fake_speech import MUMBLE, SECONDS_PER_WORD, VOCABULARY, voice
from tests.support.fake_text import HEIGHT, WIDTH, paint
from tests.support.media.programme import COLOURS, RATE

SEGMENT_SECONDS = 2
_NOT_WORDS = {"my", "name", "is", "Ada", "Boris", "fox", "frog", "whale", "canary", "swan", MUMBLE}
_WORDS = [each for each in VOCABULARY if each.isalpha() and each not in _NOT_WORDS]
_TITLES = ["harbour closed", "market report", "storm warning", "bridge reopens", "election night"]


@dataclass(frozen=True)
class Fact:
    """Something that a source shows or says."""

    signal: str
    """A signal of search, or `voice` for a voice that gives no words."""
    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Track:
    said: list[Fact]
    kind: str
    """One of mono, stereo, inverted, one-sided and dub."""


@dataclass(frozen=True)
class RandomSource:
    path: Path
    seconds: int
    facts: list[Fact]
    """All that should be found, which is not what a dub says or a missing segment held."""
    has_dub: bool
    missing: tuple[int, int] | None


def make_source(folder, random):
    """Make a Matroska file, or an HLS playlist that may lack a segment."""
    shots = _shots(random)
    seconds = round(shots[-1].end)
    titles = _titles(random, shots)
    tracks = _tracks(random, seconds)
    path = folder / random.choice(["source.mkv", "source.m3u8"])
    _write(path, shots, titles, tracks, random.choice([RATE, 2 * RATE]))
    facts = [
        *shots,
        *titles,
        *(fact for each in tracks if each.kind != "dub" for fact in each.said),
    ]
    missing = None
    if path.suffix == ".m3u8" and random.random() < 0.8:
        number = random.randrange(1, seconds // SEGMENT_SECONDS - 1)
        (folder / f"source{number}.ts").unlink()
        missing = (number * SEGMENT_SECONDS, (number + 1) * SEGMENT_SECONDS)
        facts = [e for e in facts if e.end < missing[0] - 0.5 or e.start > missing[1] + 0.5]
    return RandomSource(path, seconds, facts, any(e.kind == "dub" for e in tracks), missing)


def _shots(random):
    colours = random.sample(sorted(COLOURS), len(COLOURS))
    edges = [0, *accumulate(random.randrange(30, 90) / RATE for _ in colours)]
    edges = [round(edge, 1) for edge in edges[:-1]] + [round(edges[-1])]
    return [Fact("visual", each, *edges[at : at + 2]) for at, each in enumerate(colours)]


def _titles(random, shots):
    return [
        Fact("text", title, round(shot.start + random.choice([0, 0.4]), 1), shot.end)
        for title, shot in zip(_TITLES, shots, strict=True)
        if random.random() < 0.6
    ]


def _tracks(random, seconds):
    kinds = random.choices(["mono", "stereo", "inverted", "one-sided"], k=random.randrange(1, 4))
    kinds += ["dub"] * (random.random() < 0.3)
    words = random.sample(_WORDS, len(_WORDS))
    # The first place is kept for a voice that gives no words.
    mumbled, *places = random.sample(range(0, seconds - 2, 3), (seconds - 3) // 3 + 1)
    tracks = []
    for kind in kinds:
        starts = random.sample(places, 3)
        said = []
        for start in sorted(each + random.uniform(0.3, 1) for each in starts):
            text = f"{words.pop()} {words.pop()}."
            said.append(Fact("speech", text, start, start + 2 * SECONDS_PER_WORD))
        tracks.append(Track(said, kind))
    if random.random() < 0.5:
        tracks[0].said.append(Fact("voice", f"{MUMBLE} {MUMBLE}", mumbled + 0.5, mumbled + 1.3))
    return tracks


def _write(path, shots, titles, tracks, keyframe_interval):
    seconds = round(shots[-1].end)
    hls = {"hls_time": str(SEGMENT_SECONDS), "hls_playlist_type": "vod"}
    x264 = {"g": str(keyframe_interval), "qp": "12", "preset": "ultrafast", "sc_threshold": "0"}
    with av.open(str(path), "w", options=hls if path.suffix == ".m3u8" else {}) as container:
        video = container.add_stream("libx264", RATE, x264)
        video.width, video.height = WIDTH, HEIGHT
        streams = [_add_sound(container, track) for track in tracks]
        packets = [
            packet
            for number in range(seconds * RATE)
            for packet in video.encode(_picture(number, shots, titles))
        ]
        packets += video.encode()
        for stream, track in zip(streams, tracks, strict=True):
            packets += [*stream.encode(_sound(track, seconds)), *stream.encode()]
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))


def _add_sound(container, track):
    layout = "mono" if track.kind in ("mono", "dub") else "stereo"
    stream = container.add_stream("aac", SAMPLE_RATE, layout=layout)
    stream.metadata["language"] = "fra" if track.kind == "dub" else "eng"
    return stream


def _sound(track, seconds):
    samples = voice([(each.start, each.text) for each in track.said], seconds)
    gains = {"stereo": [1, 1], "inverted": [1, -1], "one-sided": [0, 1]}.get(track.kind, [1])
    channels = np.outer(gains, samples).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(channels, "fltp", "mono" if len(gains) == 1 else "stereo")
    frame.rate, frame.pts, frame.time_base = SAMPLE_RATE, 0, Fraction(1, SAMPLE_RATE)
    return frame


def _picture(number, shots, titles):
    """A mark that moves along the top makes each frame unlike the others."""
    time = (number + 0.5) / RATE
    (colour,) = (each.text for each in shots if each.start <= time < each.end)
    pixels = np.tile(np.uint8(COLOURS[colour] * WIDTH), (HEIGHT, 1)).reshape(HEIGHT, WIDTH, 3)
    pixels[:8, number : number + 8] = 0
    for title in titles:
        if title.start <= time < title.end:
            paint(pixels, title.text.encode(), 32, 64)
    frame = av.VideoFrame.from_ndarray(pixels)
    frame.pts, frame.time_base = number, Fraction(1, RATE)
    return frame
