"""READ on a recorded programme, with its windows joined as the reducer joins them."""

from dataclasses import replace

from longtake.core.media.frames import StreamFrames
from longtake.indexer.stages.ocr.joining import join_blocks, open_blocks
from longtake.indexer.stages.ocr.read import WINDOW_SECONDS, read
from longtake.indexer.stages.scan.scan import scan
from tests.support.fake_text import FakeReader, make_text_programme


class Studio:
    def __init__(self, bench, folder, ocr=None):
        self.bench, self.path = bench, folder / "programme.mp4"
        self.models = replace(bench.models, ocr=ocr or FakeReader())

    def air(self, texts, seconds=20):
        return self.record(make_text_programme(self.path, texts, [("green", seconds)]))

    def record(self, path):
        self.bench.record(path)
        self.recording = self.bench.recording
        self.frames = StreamFrames(self.bench.recording)
        self.clips = list(self.recording.between(0, 1000))
        for clip in self.clips:
            scan(clip, self.recording.video(clip), self.frames, self.bench.models.frames)
        return self

    def read(self, start, end):
        return read(start, end, self.recording, self.frames, self.models)

    def showings(self):
        recent, found, end = [], {}, self.clips[-1].end
        for start in range(0, round(end), WINDOW_SECONDS):
            published = join_blocks(recent, self.read(start, min(end, start + WINDOW_SECONDS)))
            recent = open_blocks(recent, published)
            found |= {showing.id: showing for showing in published}
        return list(found.values())

    def spans(self):
        return [(showing.text, showing.start, showing.end) for showing in self.showings()]
