"""The demo's programme: slow zooms on photographs that scikit-image ships."""

from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

import av
from PIL import Image, ImageOps

QUERIES = ("a cup of coffee", "a rocket on its launch pad")
QUESTION = "What animal has green eyes?"

_SHOT_SECONDS = 9
_RATE = 12
_SIZE = (640, 360)
_ZOOM = 0.12
_PHOTOGRAPHS = (
    "astronaut.png",
    "coffee.png",
    "chelsea.png",
    "motorcycle_left.png",
    "camera.png",
    "rocket.jpg",
    "astronaut.png",
)


def compose(path: Path) -> Path:
    with av.open(path, "w") as container:
        options = {"preset": "ultrafast", "g": str(2 * _RATE)}
        video = container.add_stream("libx264", _RATE, options)
        assert isinstance(video, av.VideoStream)
        video.width, video.height = _SIZE
        for name in _PHOTOGRAPHS:
            for picture in _zoom(photograph(name)):
                container.mux(video.encode(av.VideoFrame.from_image(picture)))
        container.mux(video.encode())
    return path


def photograph(name: str) -> Image.Image:
    path = distribution("scikit-image").locate_file(f"skimage/data/{name}")
    with Image.open(str(path)) as picture:
        return ImageOps.fit(picture.convert("RGB"), _SIZE, centering=(0.5, 0.2))


def _zoom(picture: Image.Image) -> Iterator[Image.Image]:
    frames = _SHOT_SECONDS * _RATE
    for number in range(frames):
        x, y = (side * _ZOOM / 2 * number / frames for side in _SIZE)
        yield picture.resize(_SIZE, Image.Resampling.BILINEAR, (x, y, _SIZE[0] - x, _SIZE[1] - y))
