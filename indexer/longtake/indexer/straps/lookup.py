"""Marks the text that may name someone, and looks items up at a level cost."""

from longtake.core.index import Index, Item, Kind, Where
from longtake.core.schema.ocr import TextBlock
from longtake.indexer.straps.names import name_on_strap

STRAP_TAG = "is:naming"
# Less is a misreading, and more is a logo or a programme's title.
MIN_STRAP_SECONDS, MAX_STRAP_SECONDS = 1, 45
# Times are whole milliseconds, so a range this long holds just one.
INSTANT = 0.0005
MINUTE = 60
_MOST_IN_A_MINUTE = 1000


def is_strap(showing: TextBlock) -> bool:
    is_held = MIN_STRAP_SECONDS <= showing.end - showing.start <= MAX_STRAP_SECONDS
    return is_held and not showing.moving and name_on_strap(showing.text, showing.box) is not None


def minute_tags(start: float, end: float) -> list[str]:
    return [f"minute:{number}" for number in range(int(start // MINUTE), int(end // MINUTE) + 1)]


def items_during(
    index: Index, kind: Kind, stream: str, start: float, end: float, *tags: str
) -> list[Item]:
    """Go by the minutes' tags, since a filter on time alone costs more in a longer stream."""
    found = {
        item.key: item
        for minute in minute_tags(start, end)
        for item in index.tagged(Where(kind, [stream]), [minute, *tags], _MOST_IN_A_MINUTE)
        if item.start < end and item.end >= start
    }
    return sorted(found.values(), key=lambda item: (item.start, item.key))
