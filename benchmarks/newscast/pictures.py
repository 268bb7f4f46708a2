"""Draws a shot's frames: its picture, its straps and the channel's watermark."""

import subprocess
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from zlib import crc32

from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = SIZE = 960, 540
FPS = 10
FONT = "DejaVuSans-Bold.ttf"
TICKER_TOP = HEIGHT - 36
_CHANNEL = "HTV ONE"
_CARD_COLOURS = ["#12355b", "#5b1237", "#14532d", "#7c2d12", "#3b1d70", "#0f4c5c", "#3f3f46"]
_STUDIO = "#16233f"


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT, size)


def card(lines: Sequence[str]) -> Image.Image:
    colour = _CARD_COLOURS[crc32("".join(lines).encode()) % len(_CARD_COLOURS)]
    image = Image.new("RGB", SIZE, colour)
    draw, top = ImageDraw.Draw(image), HEIGHT // 2 - 32 * len(lines) + 10
    draw.text((WIDTH // 2, top), lines[0], "#ffd54a", font(54), "mm")
    for number, line in enumerate(lines[1:], 1):
        draw.text((WIDTH // 2, top + 16 + 58 * number), line, "white", font(34), "mm")
    return image


def frames(path: Path, start: float, count: int) -> Iterator[Image.Image]:
    """Yield `count` frames of a clip from `start`, or fewer if it ends first."""
    fit = f"fps={FPS},scale={WIDTH}:{HEIGHT}:force_original_aspect_ratio=decrease"
    command = [
        *("ffmpeg", "-nostdin", "-v", "error", "-ss", str(start), "-i", str(path)),
        *("-vf", f"{fit},pad={WIDTH}:{HEIGHT}:-1:-1", "-frames:v", str(count)),
        *("-pix_fmt", "rgb24", "-f", "rawvideo", "-"),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        while pixels := process.stdout.read(WIDTH * HEIGHT * 3):
            yield Image.frombytes("RGB", SIZE, pixels)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


def in_studio(portrait: Image.Image) -> Image.Image:
    """Return a portrait with a studio's wall in place of its black bars."""
    box = portrait.convert("L").point(lambda level: 255 * (level > 24)).getbbox()
    image = Image.new("RGB", SIZE, _STUDIO)
    image.paste(portrait.crop(box), box)
    return image


def overlay(strap: Sequence[str], ticker: bool) -> Image.Image:
    """Return what lies over the picture. A strap is a headline, or a name and a role."""
    image = Image.new("RGBA", SIZE)
    draw = ImageDraw.Draw(image)
    draw.text((WIDTH - 24, 20), _CHANNEL, (255, 255, 255, 190), font(24), "ra")
    styles = [(420, 30, "white", "#111111"), (464, 21, "#b3121f", "white")]
    for line, (top, size, paper, ink) in zip(strap, styles, strict=False):
        draw.rectangle((48, top, 80 + font(size).getlength(line), top + size + 13), paper)
        draw.text((64, top + 4), line, ink, font(size))
    if ticker:
        draw.rectangle((0, TICKER_TOP, WIDTH, HEIGHT), "#0b1020")
    return image
