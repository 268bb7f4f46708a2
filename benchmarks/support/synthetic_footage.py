"""Makes hours of footage that are cheap to decode, and a library with fake models for it.

Every stage has work in it: a new picture every 2 s, a sentence every 7 s, and a colour every 14 s.
Each colour has a strap, and some of those count as cuts, so an hour has about 500 scenes.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

import av
import numpy as np

from longtake.app import Library
from longtake.core.media.sound import SAMPLE_RATE
from longtake.core.models import factory
from longtake.core.vectors import Vector
from longtake.query.schemas.streams import StreamInfo
from tests.support.fake_speech import voice
from tests.support.fake_text import paint
from tests.support.fakes import CREATURES, fake_models
from tests.support.media.programme import COLOURS

T = TypeVar("T")

WIDTH, HEIGHT = 160, 90
CLIP_SECONDS = 10
SHOT_SECONDS = 14
# A whole number of clips, so that each round starts on a keyframe.
ROUND_SECONDS = SHOT_SECONDS * len(COLOURS)
# The real models'.
FRAME_SIZE, TEXT_SIZE = 768, 384
QUERY = "blue whale"
_STILL_SECONDS = 2
_STRAP_SECONDS = range(2, 6)
_NOISE = 0.3


def make_source(path: Path, seconds: int) -> Path:
    """Encode one round of the colours, in a packet a second for each track, and repeat it."""
    x264 = {"g": str(CLIP_SECONDS), "bf": "0", "x264-params": "scenecut=0"}
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", 1, x264)
        assert isinstance(video, av.VideoStream)
        video.width, video.height = WIDTH, HEIGHT
        audio = container.add_stream(
            "flac", SAMPLE_RATE, {"frame_size": str(SAMPLE_RATE)}, layout="mono"
        )
        assert isinstance(audio, av.AudioStream)
        rounds: list[list[av.Packet[Any]]] = [
            [packet for frame in (*_pictures(), None) for packet in video.encode(frame)],
            [*audio.encode(_sound()), *audio.encode(None)],
        ]
        for second in range(seconds):
            for packets in rounds:
                original = packets[second % ROUND_SECONDS]
                packet = av.Packet(bytes(original))
                packet.stream, packet.time_base = original.stream, Fraction(1)
                packet.pts = packet.dts = second
                packet.duration, packet.is_keyframe = 1, original.is_keyframe
                container.mux(packet)
    return path


def _pictures() -> Iterator[av.VideoFrame]:
    for colour, creature in CREATURES.items():
        for second in range(SHOT_SECONDS):
            pixels = np.full((HEIGHT, WIDTH, 3), COLOURS[colour], np.uint8)
            left = second // _STILL_SECONDS * 16
            pixels[:16, left : left + 16] = 0
            if second in _STRAP_SECONDS:
                paint(pixels, f"{creature} news".encode(), 8, 60)
            yield av.VideoFrame.from_ndarray(pixels)


def _sound() -> av.AudioFrame:
    sentences = [
        f"the {creature} {rest}"
        for creature in CREATURES.values()
        for rest in ("sings under the purple moon tonight.", "rests on a hill near the river.")
    ]
    said = [(1 + number * SHOT_SECONDS / 2, sentence) for number, sentence in enumerate(sentences)]
    frame = av.AudioFrame.from_ndarray(voice(said, ROUND_SECONDS)[None], "flt", "mono")
    frame.rate, frame.pts = SAMPLE_RATE, 0
    return frame


@contextmanager
def fake_library(home: Path, **settings: str) -> Iterator[Library]:
    models = fake_models()
    for fake in vars(models).values():
        fake.calls = deque(maxlen=0)
    models.frames.embed_picture = _lifelike(models.frames.embed_picture, FRAME_SIZE)
    models.frames.embed_text = _lifelike(models.frames.embed_text, FRAME_SIZE)
    models.text.embed = _lifelike(models.text.embed, TEXT_SIZE)
    with (
        patch.object(factory, "choose_models", lambda _: models),
        Library(home, clip_seconds=CLIP_SECONDS, **settings) as library,
    ):
        yield library


def _lifelike(embed: Callable[[T], Vector], size: int) -> Callable[[T], Vector]:
    """Lengthen a fake's vectors and add noise, so that repeated footage gives no equal vectors."""
    random = np.random.default_rng(size)

    def lengthened(subject: T) -> Vector:
        short = embed(subject)
        vector = random.normal(0, _NOISE / size**0.5, size).astype(np.float32)
        vector[: len(short)] += short
        vector /= np.linalg.norm(vector)
        return vector

    return lengthened


def check_whole(library: Library, info: StreamInfo) -> None:
    """Fail unless each stage has done all that is kept, and what it found can be searched for."""
    coverage = info.coverage
    stages = coverage.searchable, coverage.captioned, coverage.heard, coverage.read
    if info.state != "done" or info.problem or any(stage != coverage.recorded for stage in stages):
        raise SystemExit(f"what is kept was not indexed in full: {info.problem or coverage}")
    for signal in ("visual", "caption", "speech", "text"):
        if not library.search(QUERY if signal == "visual" else "whale", signals=[signal]).hits:
            raise SystemExit(f"a search in {signal} found nothing")
