"""READ as a windowed stage: reads a window's text, and joins it to the text already on screen."""

from collections.abc import Iterator, Sequence

from longtake.core import ranges
from longtake.core.index import Item, Point
from longtake.core.media.frames import StreamFrames
from longtake.core.models.protocols import Model, Models
from longtake.core.schema.items import TextItem
from longtake.core.schema.journal import TextRecognized
from longtake.core.schema.ocr import OcrResult, TextBlock
from longtake.core.stages import READ
from longtake.core.storage.recording import RecordingReader
from longtake.core.straps import lookup
from longtake.core.text.folding import word_tags
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.ocr.joining import amend_blocks, join_blocks, open_blocks
from longtake.indexer.stages.ocr.read import WINDOW_SECONDS, read
from longtake.indexer.stages.windowed.protocol import JoinContext, WindowedStage
from longtake.indexer.state.points import optional_embedding
from longtake.indexer.state.stream_state import StreamState


class OcrStage(WindowedStage[OcrResult, TextRecognized]):
    version = 2
    result_type = OcrResult
    window_seconds = WINDOW_SECONDS
    uses_keyframes = True

    def models(self, models: Models) -> Sequence[Model]:
        return models.ocr, models.text

    def run(
        self, job: WindowJob, recording: RecordingReader, results: ResultStore, models: Models
    ) -> OcrResult:
        return read(job.start, job.end, recording, StreamFrames(recording), models)

    def join(self, job: WindowJob, result: OcrResult, context: JoinContext) -> TextRecognized:
        view = context.view
        if view.state.done.read and view.state.done.read[-1][1] > job.start:
            entry = view.read_consistently(lambda: amend_blocks(context.index, job.stream, result))
        else:
            blocks = join_blocks(view.state.showings, result)
            entry = TextRecognized(
                start=job.start, end=job.end, text_model=result.text_model, showings=blocks
            )
        return entry.model_copy(update={"unread": result.unread})

    def points(self, stream: str, entry: TextRecognized) -> Iterator[Point]:
        for block in (*entry.showings, *entry.kept):
            body = TextItem(text=block.text, time=block.time, box=block.box, moving=block.moving)
            fields = body.model_dump(mode="json")
            yield Point(
                Item("text", stream, block.id, block.start, block.end, block.known_at, fields),
                optional_embedding(entry.text_model, block.vector),
                block.text,
                [*word_tags(block.text), *_time_tags(block)],
            )

    def remember(self, state: StreamState, entry: TextRecognized) -> None:
        staying = [block for block in state.showings if block.id not in entry.withdrawn]
        state.showings = open_blocks(staying, [*entry.showings, *entry.kept])
        for strap in filter(lookup.is_strap, entry.showings):
            # Extend the last range to this strap, so ranges stay few however far captions lag.
            spans = state.unjudged.get(READ.name, [])
            start = min(strap.start, spans[-1][1]) if spans else strap.start
            state.unjudged[READ.name] = ranges.add(spans, start, strap.start + lookup.INSTANT)

    def forget(self, state: StreamState) -> None:
        # The next window may continue these blocks, and their vectors may be another model's.
        state.showings = [block.model_copy(update={"vector": b""}) for block in state.showings]


def _time_tags(block: TextBlock) -> list[str]:
    """Return a block's minute and strap tags. Long-lived text gets none, to keep tags few."""
    if block.end - block.start > lookup.MAX_STRAP_SECONDS:
        return []
    tags = lookup.minute_tags(block.start, block.end)
    return [*tags, lookup.STRAP_TAG] if lookup.is_strap(block) else tags
