"""GLOW as a windowed stage: says whether the middle frame of each window is bright or dark."""

from io import BytesIO

from PIL import Image, ImageStat

from longtake.core.index import Item, Point
from longtake.core.media.frames import StreamFrames
from longtake.core.schema.base import Record, time_key
from longtake.core.schema.journal import WindowReduced
from longtake.indexer.stages.windowed.protocol import WindowedStage


class GlowResult(Record):
    brightness: float


class GlowStage(WindowedStage[GlowResult, WindowReduced]):
    version = 1
    result_type = GlowResult
    window_seconds = 4

    def models(self, models):
        return []

    def run(self, job, recording, results, models):
        jpeg = StreamFrames(recording).at((job.start + job.end) / 2)
        grey = Image.open(BytesIO(jpeg)).convert("L")
        return GlowResult(brightness=ImageStat.Stat(grey).mean[0])

    def join(self, job, result, context):
        word = "bright" if result.brightness > 128 else "dark"
        return WindowReduced(stage=job.stage, start=job.start, end=job.end, items=[word])

    def points(self, stream, entry):
        key, (word,) = time_key(entry.start), entry.items
        item = Item("glow", stream, key, entry.start, entry.end, entry.end, {"word": word})
        return [Point(item, text=word)]
