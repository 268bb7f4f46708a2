"""Puts a window's text among what is published: in a hole, or in place of older text."""

from hashlib import sha256

from longtake.core.index import Index, Where
from longtake.core.schema.base import time_key
from longtake.core.schema.items import TextItem
from longtake.core.schema.journal import TextRecognized
from longtake.core.schema.ocr import OcrResult, TextBlock
from longtake.core.vectors import pack
from longtake.indexer.stages.ocr import joining
from longtake.indexer.state import memory

# The longest that a text may be away, and still be the same showing.
_REACH_SECONDS = 300
_MOST_SHOWINGS = 4000


def amend_blocks(index: Index, stream: str, reading: OcrResult) -> TextRecognized:
    """Cut the window out of what is published, and join the reading to both sides of the cut."""
    start, end = reading.start, reading.end
    where = Where("text", [stream], start - _REACH_SECONDS, end + _REACH_SECONDS)
    stored = _published(index, where, reading.text_model)
    heads = [_until(each, start) for each in stored if each.start < start]
    tails = [_from(each, end) for each in stored if each.end > end]
    recent = memory.open_blocks([], heads)
    shown = joining.join_blocks(recent, reading)
    result = {each.id: each for each in (*heads, *shown)}
    before = [each.id for each in memory.open_blocks(recent, shown)]
    for tail in sorted(tails, key=lambda each: each.start):
        rest = reading.model_copy(update={"showings": [tail]})
        result |= {each.id: each for each in joining.join_blocks([result[k] for k in before], rest)}
    settled = {each.id: each for each in stored} | {each.id: result[each.id] for each in shown}
    return TextRecognized(
        start=start,
        end=end,
        text_model=reading.text_model,
        showings=[result[each.id] for each in shown],
        kept=[each for each in result.values() if each != settled.get(each.id)],
        withdrawn=[each.id for each in stored if each.id not in result],
    )


def _published(index: Index, where: Where, model: str) -> list[TextBlock]:
    """Those that another model embedded get no vector."""
    vectors = {
        item.key: pack(each) for item, each in index.with_vectors(where, model, _MOST_SHOWINGS)
    }
    return [
        TextBlock(
            id=item.key,
            start=item.start,
            end=item.end,
            known_at=item.known_at,
            vector=vectors.get(item.key, b""),
            **dict(TextItem.model_validate(item.body)),
        )
        for item in index.ordered(where, _MOST_SHOWINGS)
    ]


def _until(showing: TextBlock, time: float) -> TextBlock:
    return showing.model_copy(update={"end": min(showing.end, time)})


def _from(showing: TextBlock, time: float) -> TextBlock:
    if showing.start >= time:
        return showing
    return showing.model_copy(
        update={
            "id": f"{time_key(time)}-{sha256(showing.id.encode()).hexdigest()[:8]}",
            "start": time,
            "time": max(showing.time, time),
            "known_at": max(showing.known_at, time),
        }
    )
