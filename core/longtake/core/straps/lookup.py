"""Tags index items by minute and as name straps, and finds the items in a time range by tag."""

from longtake.core.index import Index, Item, Kind, Where
from longtake.core.schema.items import TextItem
from longtake.core.schema.ocr import TextBlock
from longtake.core.straps.names import as_name, name_on_strap

STRAP_TAG = "is:naming"
# Anything shorter is a misreading, and anything longer is a logo or a programme's title.
MIN_STRAP_SECONDS, MAX_STRAP_SECONDS = 1, 45
# Times are whole milliseconds, so a range this long holds just one timestamp.
INSTANT = 0.0005
MINUTE = 60
_MOST_IN_A_MINUTE = 1000


def is_strap(block: TextBlock) -> bool:
    is_in_range = MIN_STRAP_SECONDS <= block.end - block.start <= MAX_STRAP_SECONDS
    return is_in_range and not block.moving and name_on_strap(block.text, block.box) is not None


def minute_tags(start: float, end: float) -> list[str]:
    return [f"minute:{number}" for number in range(int(start // MINUTE), int(end // MINUTE) + 1)]


def items_during(
    index: Index, kind: Kind, stream: str, start: float, end: float, *tags: str
) -> list[Item]:
    """Return the items that overlap a time range and have these tags, in time order.

    They are looked up by their minute tags, since a filter on time costs more in a longer stream.
    """
    found = {
        item.key: item
        for minute in minute_tags(start, end)
        for item in index.tagged(Where(kind, [stream]), [minute, *tags], _MOST_IN_A_MINUTE)
        if item.start < end and item.end >= start
    }
    return sorted(found.values(), key=lambda item: (item.start, item.key))


def sole_name(index: Index, strap: Item) -> str | None:
    """Return a strap's name, or None if a second name is on screen with it, as in credits."""
    shown = TextItem.model_validate(strap.body)
    for other in items_during(index, "text", strap.stream, strap.start, strap.end):
        shared = min(other.end, strap.end) - max(other.start, strap.start)
        lines = TextItem.model_validate(other.body).text.split("\n")
        others = (line for line in lines if line not in shown.text)
        if 2 * shared > strap.end - strap.start and any(map(as_name, others)):
            return None
    return name_on_strap(shown.text, shown.box)
