"""Makes the demo's video: a slow zoom on each of a few photographs."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import av
from PIL import Image

QUERIES = ("a cup of coffee", "a rocket on its launch pad")
QUESTION = "What animal has green eyes?"

_SHOT_SECONDS = 9
_RATE = 12
_SIZE = (640, 360)
_ZOOM = 0.12
_SHOTS = ("astronaut", "coffee", "cat", "galaxies", "cameraman", "rocket", "astronaut")


def compose(path: Path) -> Path:
    with av.open(path, "w") as container:
        options = {"preset": "ultrafast", "g": str(2 * _RATE)}
        video = container.add_stream("libx264", _RATE, options)
        assert isinstance(video, av.VideoStream)
        video.width, video.height = _SIZE
        for name in _SHOTS:
            for picture in _zoom(photograph(name)):
                container.mux(video.encode(av.VideoFrame.from_image(picture)))
        container.mux(video.encode())
    return path


def photograph(name: str) -> Image.Image:
    with (files(__package__) / "photographs" / f"{name}.jpg").open("rb") as file:
        return Image.open(file).convert("RGB")


def _zoom(picture: Image.Image) -> Iterator[Image.Image]:
    frames = _SHOT_SECONDS * _RATE
    for number in range(frames):
        x, y = (side * _ZOOM / 2 * number / frames for side in _SIZE)
        yield picture.resize(_SIZE, Image.Resampling.BILINEAR, (x, y, _SIZE[0] - x, _SIZE[1] - y))
