"""Made-up hours of footage, whose items are put straight into the index."""

import threading
from dataclasses import replace

import numpy as np
from PIL import Image

from longtake.core.index import Embedding, Item, Point
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import to_jpeg
from longtake.core.schema.base import time_key
from longtake.core.schema.items import CaptionItem, SpeechItem, TextItem
from longtake.core.schema.progress import Done, Progress
from longtake.core.schema.scans import Scene
from longtake.core.schema.speech import Word
from longtake.core.schema.streams import Source
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ArchiveClipSource
from longtake.indexer.stages.registry import plan_for
from longtake.indexer.state import points
from longtake.query.outline.adverts import _PITCHES
from longtake.query.outline.material import unit
from longtake.query.outline.outliner import read_outline
from longtake.query.reading.windows import whole_window
from longtake.query.summaries.summariser import Summariser
from tests.support import fake_text
from tests.support.fake_model import Fake
from tests.support.fakes import fake_models

# Where a text's top left corner is. None is centred.
CARD, STRAP, CORNER, TICKER = (None, 0.4), (0.05, 0.75), (0.85, 0.02), (0.02, 0.92)


def like(subject, jitter=0):
    """Vectors of one subject are alike, and those of two are not."""
    seeds = (list(subject.encode()), [round(jitter * 1000)])
    main, noise = (np.random.default_rng(seed).normal(size=128) for seed in seeds)
    return np.float32((vector := main + 0.2 * noise) / np.linalg.norm(vector))


def minutes(subject, count):
    return [(subject, 30)] * round(2 * count)


class SalesText(Fake):
    """Knows sales talk, and storms. Like the real model, it makes little of words in capitals."""

    def embed(self, text):
        self.called(text)
        return like(
            "sales" if text in _PITCHES else "weather" if "Storms" in text else "other talk"
        )


class Channel:
    def __init__(self, folder):
        self.folder, self.end = folder, 0
        self.archive, self.index = Archive(folder / "archive"), EmbeddedIndex(folder / "index")
        source = Source(path="made up", fingerprint="made up", duration=None)
        self.stream = Catalog(self.archive).admit(source, "tv", live=False, clip_seconds=4)
        self.models = replace(fake_models(), text=SalesText("text"))
        self.index.put(points.foundation_points(self.stream.id))
        self._frames = StreamFrames(ArchiveClipSource(self.archive).open(self.stream.id))

    def point(self, kind, start, end, body, subject=None):
        fields = body.model_dump(mode="json") if body else {}
        item = Item(kind, self.stream.id, time_key(start), start, end, end, fields)
        if kind == "frame":
            # As with the real model, unrelated pictures have a cosine of about 0.6.
            vector = unit(like(subject, start) + 1.2 * like("any picture"))
            return Point(item, Embedding("frames", vector))
        return Point(item, subject and Embedding("text", like(subject, start)))

    def air(self, *shots):
        """A shot is its subject and length, and perhaps the subject and words of its talk."""
        batch = []
        for subject, seconds, *talk in shots:
            start, end = self.end, self.end + seconds
            batch.append(
                self.point("scene", start, end, Scene(start=start, end=end, cut=True, novelty=1))
            )
            for at in np.arange(start, end, 10).tolist():
                batch.append(self.point("frame", at, min(end, at + 10), None, subject))
            if subject == "black":
                self._frames.keep(start, to_jpeg(Image.new("RGB", (64, 36))))
            else:
                batch.append(self.caption(start, end, f"A {subject} rests."))
            batch += (self.line(at, *talk) for at in range(start, end, 5)) if talk else ()
            self.end = end
        self.index.put(batch)
        self.publish()

    def caption(self, start, end, brief):
        body = CaptionItem(time=start, brief=brief, details="", mentions=[])
        return self.point("caption", start, end, body, brief)

    def line(self, at, subject, text):
        spelt = text.split()
        step = 4 / len(spelt)
        words = [
            Word(at + 0.5 + n * step, at + 0.5 + (n + 1) * step, f" {w}")
            for n, w in enumerate(spelt)
        ]
        body = SpeechItem(words=words, before=[], source="model", language="en")
        return self.point("speech", at + 0.5, at + 4.5, body, subject)

    def publish(self, spans=None, **fields):
        done = Done(
            **dict.fromkeys(("recorded", "searchable", "captioned"), spans or [(0, self.end)])
        )
        progress = Progress(position=1, plan=plan_for(fake_models()), done=done, **fields)
        self.index.put([points.progress_point(self.stream.id, progress)])

    def write(
        self, text, start, end, place, about="nothing said", *, really=None, moving=False, height=0
    ):
        """Put text on screen. `really` is what the picture shows, if `text` is a misreading."""
        across, down, lines = fake_text.WIDTH, fake_text.HEIGHT, (really or text).split("\n")
        width = (max(len(line.encode()) for line in lines) + 1) * fake_text.BYTE_WIDTH
        x = (across - width) // 2 if place[0] is None else round(place[0] * across)
        x, y, pitch = x // 8 * 8, round(place[1] * down) // 8 * 8, fake_text.LINE_HEIGHT + 8
        box = x / across, y / down, (x + width) / across, (y + pitch * len(lines) - 8) / down
        box = (*box[:3], max(box[3], box[1] + height))
        body = TextItem(text=text, time=start, box=box, moving=moving)
        point = self.point("text", start, end, body, about)
        self.index.put([replace(point, item=replace(point.item, key=f"{start} {text}"))])
        if not moving and place != CORNER:
            pixels = np.full((down, across, 3), 90, np.uint8)
            for row, line in enumerate(lines):
                fake_text.paint(pixels, line.encode(), x, y + row * pitch)
            self._frames.keep((start + end) / 2 + 0.001, to_jpeg(Image.fromarray(pixels)))

    def window(self, since=None, until=None, as_of=None):
        whole = whole_window(ArchiveClipSource(self.archive), self.index, self.stream)
        window = replace(whole, since=since, until=until)
        return window if as_of is None else window.known_at(as_of)

    def outline(self, **span):
        return read_outline(self.index, self.models, self.window(**span))

    def chapters(self, **span):
        return [chapter for programme in self.outline(**span) for chapter in programme.chapters]

    def summary(self, max_calls=1000, stop=None, **span):
        summariser = Summariser(self.index, self.models, self.window(**span))
        return summariser.summary(max_calls, stop or threading.Event())

    def kept(self):
        return sorted(p for p in self.folder.glob("archive/streams/*/results/**/*") if p.is_file())
