"""Turn a folder of numbered pictures into a video that can be indexed."""

import re
from fractions import Fraction
from pathlib import Path

from longtake.app.evaluation.video_folder import PICTURE_SUFFIXES
from longtake.core.errors import InputError

# Clips are cut at keyframes, so these must be no further apart than the shortest clip.
_KEYFRAME_SECONDS = 1
_LONGEST_SIDE = 1920


def frames_in(folder: Path) -> list[Path]:
    """Return the pictures in the order of their numbers, padded with zeros or not."""

    def order(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split(r"(\d+)", path.name)]

    shown = (each for each in folder.iterdir() if not each.name.startswith("."))
    frames = [each for each in shown if each.name.lower().endswith(PICTURE_SUFFIXES)]
    if not frames:
        raise InputError(f"{folder} holds no frame; extract them again")
    return sorted(frames, key=order)


def encode(frames: list[Path], rate: float, video: Path) -> None:
    import av
    from PIL import Image, ImageOps

    from longtake.core.media.pictures import from_upload

    def opened(frame: Path) -> Image.Image:
        try:
            return from_upload(frame.read_bytes())
        except InputError as error:
            raise InputError(f"{frame}: {error}") from None

    first = opened(frames[0])
    first.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    size = (first.width + first.width % 2, first.height + first.height % 2)
    # With a fixed number of threads the bytes are the same each time, so the stream resumes.
    options = {"preset": "veryfast", "crf": "18", "threads": "2"}
    options["g"] = str(max(1, round(rate * _KEYFRAME_SECONDS)))
    with av.open(video, "w") as container:
        track = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        assert isinstance(track, av.VideoStream)
        track.width, track.height = size
        for frame in frames:
            picture = ImageOps.pad(opened(frame), size)
            container.mux(track.encode(av.VideoFrame.from_image(picture)))
        container.mux(track.encode())
