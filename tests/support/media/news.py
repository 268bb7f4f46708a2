"""Composes a news bulletin with real lettering: a logo, a clock, straps, a score and a ticker."""

from functools import cache

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

SIZE, RATE = (1280, 720), 5
NAVY, WHITE, RED = (15, 30, 90), (245, 245, 245), (170, 20, 20)


@cache
def font(size):
    return ImageFont.load_default(size)


def grass(seed=0):
    noise = np.random.default_rng(seed).integers(0, 120, (45, 320, 1), np.uint8)
    return Image.fromarray(noise + np.uint8((20, 70, 10))).resize(SIZE)


def plate(picture, text, at, size, paper=NAVY, ink=WHITE):
    draw = ImageDraw.Draw(picture)
    right = at[0] + draw.textlength(text, font(size))
    draw.rectangle((at[0] - 12, at[1] - 4, right + 12, at[1] + 1.3 * size), paper)
    draw.text(at, text, ink, font(size))


def strap(picture, name, job):
    plate(picture, name, (90, 520), 40, WHITE, NAVY)
    plate(picture, job, (90, 578), 26)


def ticker(picture, text, travelled):
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 660, SIZE[0], 704), WHITE)
    draw.text((SIZE[0] - travelled, 664), text, NAVY, font(28))
    plate(picture, "LATEST", (24, 664), 28, RED)
    draw.rectangle((0, 660, 12, 704), RED)


def film(path, seconds, paint):
    """`paint` makes the picture for a time."""
    options = {"g": str(2 * RATE), "preset": "ultrafast", "crf": "24"}
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", RATE, options)
        video.width, video.height = paint(0).size
        for number in range(seconds * RATE):
            container.mux(video.encode(av.VideoFrame.from_image(paint(number / RATE))))
        container.mux(video.encode())
    return path
