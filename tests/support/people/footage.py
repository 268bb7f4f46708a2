"""Makes footage in which people, numbered from 0 to 15, are seen and heard.

A face is a cyan plate that holds its person's number as bits. A voice is the words of
`fake_speech`, with a higher tone for the person. Two people's prints have a similarity of 0. One
person's have 1, or with a `change` from 0 to 15 in one of them, 1 - change / 16. The fake models
are sure at 0.7 and call 0.4 close, so a change of 6 is a close call, and 12 is a stranger.
"""

from dataclasses import dataclass

import av
import numpy as np

from longtake.core.media.sound import SAMPLE_RATE
from tests.support import fake_text
from tests.support.fake_speech import SECONDS_PER_WORD, voice
from tests.support.fake_text import HEIGHT, WIDTH
from tests.support.media.programme import COLOURS, RATE

PEOPLE = 16
CELLS = 6
"""A face has this many cells a side. Its rows are the person, the change, a blank, the mouth."""
CYAN = (0, 255, 255)
PERSON_HZ, CHANGE_HZ, STEP_HZ = 3600, 5300, 100


@dataclass(frozen=True)
class Face:
    """A person on screen. The mouth moves while that person says a `Speech`."""

    person: int
    start: float
    end: float
    left: float = 0.4
    top: float = 0.2
    size: int = 96
    """In pixels, of a picture that is 360 high."""
    change: int = 0


@dataclass(frozen=True)
class Speech:
    """A person says words of `fake_speech.VOCABULARY`, each of which takes 0.4 s."""

    person: int
    start: float
    text: str
    change: int = 0

    @property
    def end(self):
        return self.start + SECONDS_PER_WORD * len(self.text.split())


def make_people_programme(path, faces=(), speeches=(), texts=(), shots=(("green", 20),)):
    """Make a programme of 640x360 with these faces, speeches and `fake_text.Text`s."""
    colours = [colour for colour, seconds in shots for _ in range(round(seconds * RATE))]
    options = {"g": str(RATE), "qp": "12", "preset": "ultrafast", "x264-params": "scenecut=0"}
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", RATE, options | {"threads": "1"})
        video.width, video.height = WIDTH, HEIGHT
        audio = container.add_stream("aac", SAMPLE_RATE, layout="mono") if speeches else None
        packets, frames = [], {}
        for number, colour in enumerate(colours):
            time = number / RATE
            talkers = {s.person for s in speeches if s.start <= time < s.end and number % 3 == 0}
            shown = tuple((f, f.person in talkers) for f in faces if f.start <= time < f.end)
            plates = tuple(plate for text in texts for plate in fake_text.placed(text, time))
            if (content := (colour, shown, plates)) not in frames:
                frame = av.VideoFrame.from_ndarray(_pixels(*content))
                frames[content] = frame.reformat(format="yuv420p", threads=1)
            frame = frames[content]
            frame.pts, frame.time_base = number, 1 / video.codec_context.framerate
            packets += video.encode(frame)
        packets += video.encode()
        if audio:
            samples = sound_of(speeches, len(colours) / RATE)
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.rate, frame.pts = SAMPLE_RATE, 0
            packets += [*audio.encode(frame), *audio.encode()]
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def portrait(person, change=0):
    """Return the pixels of a photograph of one person."""
    return _pixels("green", [(Face(person, 0, 0, change=change), False)], [])


def sound_of(speeches, seconds):
    samples = voice([(speech.start, speech.text) for speech in speeches], seconds)
    for speech in speeches:
        words = voice([(speech.start, speech.text)], seconds)
        # The person's tones sound only where a word does.
        loud = np.flatnonzero(np.convolve(np.abs(words), np.ones(16), "same") > 1)
        for hz in (PERSON_HZ + STEP_HZ * speech.person, CHANGE_HZ + STEP_HZ * speech.change):
            samples[loud] += 0.04 * np.sin(2 * np.pi * hz * loud / SAMPLE_RATE)
    return samples


def _pixels(colour, faces, plates):
    pixels = np.full((HEIGHT, WIDTH, 3), COLOURS[colour], np.uint8)
    for face, is_mouth_open in faces:
        cells = np.full((CELLS, CELLS, 3), CYAN, np.uint8)
        rows = (face.person, face.change, 0, 0b0110 * is_mouth_open)
        cells[1:-1, 1:-1] = 255 * np.unpackbits(np.uint8(rows)[:, None], axis=1)[:, 4:, None]
        drawn = cells.repeat(face.size // CELLS, 0).repeat(face.size // CELLS, 1)
        x, y = round(face.left * WIDTH), round(face.top * HEIGHT)
        pixels[y : y + len(drawn), x : x + len(drawn)] = drawn
    for plate in plates:
        fake_text.paint(pixels, *plate)
    return pixels
