"""Fits a window of text that was read out of order among the blocks that are already indexed.

This happens when a retry fills a hole, and when a new model replaces older text.
"""

from hashlib import sha256

from longtake.core.index import Index, Where
from longtake.core.schema.base import time_key
from longtake.core.schema.items import TextItem
from longtake.core.schema.journal import TextRecognized
from longtake.core.schema.ocr import OcrResult, TextBlock
from longtake.core.vectors import pack
from longtake.indexer.stages.ocr.joining import join_blocks, open_blocks

# The longest that text may be away and still be the same block.
_REACH_SECONDS = 300
_MAX_BLOCKS = 4000


def amend_blocks(index: Index, stream: str, reading: OcrResult) -> TextRecognized:
    """Cut the window's time out of the indexed blocks, and join the new ones to both sides."""
    start, end = reading.start, reading.end
    where = Where("text", [stream], start - _REACH_SECONDS, end + _REACH_SECONDS)
    stored = _published(index, where, reading.text_model)
    heads = [_until(block, start) for block in stored if block.start < start]
    tails = [_from(block, end) for block in stored if block.end > end]
    recent = open_blocks([], heads)
    shown = join_blocks(recent, reading)
    result = {block.id: block for block in (*heads, *shown)}
    before = [block.id for block in open_blocks(recent, shown)]
    for tail in sorted(tails, key=lambda block: block.start):
        rest = reading.model_copy(update={"showings": [tail]})
        joined = join_blocks([result[key] for key in before], rest)
        result |= {block.id: block for block in joined}
    own = [result[block.id] for block in shown]
    settled = {block.id: block for block in (*stored, *own)}
    return TextRecognized(
        start=start,
        end=end,
        text_model=reading.text_model,
        showings=own,
        kept=[block for block in result.values() if block != settled.get(block.id)],
        withdrawn=[block.id for block in stored if block.id not in result],
    )


def _published(index: Index, where: Where, model: str) -> list[TextBlock]:
    """Read blocks back from the index. Those that another model embedded get no vector."""
    embedded = index.with_vectors(where, model, _MAX_BLOCKS)
    vectors = {item.key: pack(vector) for item, vector in embedded}
    return [
        TextBlock(
            id=item.key,
            start=item.start,
            end=item.end,
            known_at=item.known_at,
            vector=vectors.get(item.key, b""),
            **dict(TextItem.model_validate(item.body)),
        )
        for item in index.ordered(where, _MAX_BLOCKS)
    ]


def _until(block: TextBlock, time: float) -> TextBlock:
    return block.model_copy(update={"end": min(block.end, time)})


def _from(block: TextBlock, time: float) -> TextBlock:
    if block.start >= time:
        return block
    return block.model_copy(
        update={
            "id": f"{time_key(time)}-{sha256(block.id.encode()).hexdigest()[:8]}",
            "start": time,
            "time": max(block.time, time),
            "known_at": max(block.known_at, time),
        }
    )
