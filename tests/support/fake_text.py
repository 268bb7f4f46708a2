"""Fake text on screen, drawn as UTF-8 bits on a magenta plate, and an OCR model for it."""

import re
from dataclasses import dataclass

import av
import cv2
import numpy as np

from longtake.core.models.protocols import TextLine
from tests.support.fake_model import Fake
from tests.support.media.programme import COLOURS, RATE, SHOTS

WIDTH, HEIGHT = 640, 360
CELL = 4
BYTE_WIDTH, LINE_HEIGHT = 2 * CELL, 6 * CELL
MAGENTA = (255, 0, 255)


@dataclass(frozen=True)
class Text:
    """Up to 78 bytes a line. The default place is a name strap's."""

    text: str
    start: float
    end: float
    left: float = 0.05
    top: float = 0.7
    crawl: float = 0
    """Bytes a second. A crawl enters at the right and leaves at `left`."""
    roll: float = 0
    """Heights of the picture a second, upwards."""


def make_text_programme(path, texts, shots=SHOTS):
    """Like `make_programme`, but larger, still within each shot, and with `texts` on it."""
    colours = [colour for colour, seconds in shots for _ in range(round(seconds * RATE))]
    options = {
        "g": str(RATE),
        "qp": "12",
        "preset": "ultrafast",
        "x264-params": "scenecut=0",
        "threads": "1",
    }
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", RATE, options)
        video.width, video.height = WIDTH, HEIGHT
        drawn = frame = None
        for number, colour in enumerate(colours):
            plates = [plate for text in texts for plate in placed(text, number / RATE)]
            if drawn != (colour, plates):
                drawn, frame = (colour, plates), _frame(colour, plates)
            frame.pts = number
            frame.time_base = video.codec_context.time_base or 1 / video.codec_context.framerate
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return path


def placed(text, time):
    if not text.start <= time < text.end:
        return
    left = round(text.left * WIDTH / CELL) * CELL
    top = round((text.top - text.roll * (time - text.start)) * HEIGHT / CELL) * CELL
    for row, line in enumerate(text.text.split("\n")):
        content, x, y = line.encode(), left, top + row * (LINE_HEIGHT + CELL)
        if text.crawl:
            room, come = (WIDTH - left) // BYTE_WIDTH - 1, int(text.crawl * (time - text.start))
            content, x = content[max(0, come - room) : come], x + max(0, room - come) * BYTE_WIDTH
        if content and 0 <= y <= HEIGHT - LINE_HEIGHT:
            yield content, x, y


def _frame(colour, plates):
    pixels = np.tile(np.uint8(COLOURS[colour] * WIDTH), (HEIGHT, 1)).reshape(HEIGHT, WIDTH, 3)
    for plate in plates:
        paint(pixels, *plate)
    return av.VideoFrame.from_ndarray(pixels).reformat(format="yuv420p", threads=1)


def paint(pixels, content, x, y):
    """Write one line of bytes, with its top left corner at `x` and `y`."""
    bits = np.unpackbits(np.frombuffer(content, np.uint8)).reshape(-1, 4).T
    cells = (bits * 255).repeat(CELL, 0).repeat(CELL, 1)[..., None]
    plate = pixels[y : y + LINE_HEIGHT, x : x + cells.shape[1] + 2 * CELL]
    plate[:] = MAGENTA
    plate[CELL:-CELL, CELL:-CELL] = cells


def _plates(picture):
    mask = cv2.inRange(np.asarray(picture), (170, 0, 170), (255, 90, 255))
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [box for box in map(cv2.boundingRect, outlines) if box[3] >= LINE_HEIGHT - CELL]


class FakeReader(Fake):
    """A call is listed as "find", or as the text that it read. It lacks Cyrillic."""

    def __init__(self, name="ocr"):
        super().__init__(name)

    def find(self, picture):
        self.called("find")
        across, down = picture.size
        return [
            (x / across, y / down, (x + width) / across, (y + height) / down)
            for x, y, width, height in _plates(picture)
        ]

    def read(self, crop):
        text = ""
        for x, y, width, height in _plates(crop)[:1]:
            count = round(width / BYTE_WIDTH) - 1
            columns = x + (width - count * BYTE_WIDTH + CELL) // 2 + CELL * np.arange(2 * count)
            rows = y + (height - 3 * CELL) // 2 + CELL * np.arange(4)
            bits = np.asarray(crop)[np.ix_(rows, columns)][..., 1] > 127
            text = np.packbits(bits.T).tobytes().decode(errors="ignore").strip()
        self.called(text)
        known = re.sub("[\u0400-\u04ff]", "", text).strip()
        return TextLine(known, 0.99 if known else 0, is_partial=known != text)
