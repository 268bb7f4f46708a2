"""Joins each window's text blocks to the previous windows', so that a block is indexed once."""

from hashlib import sha256

from longtake.core.index import Index, Where
from longtake.core.media.boxes import is_in_corner, same_place, shared_height, shared_width
from longtake.core.schema.base import time_key
from longtake.core.schema.items import TextItem
from longtake.core.schema.journal import TextRecognized
from longtake.core.schema.ocr import OcrResult, TextBlock
from longtake.core.vectors import pack
from longtake.indexer.stages.ocr.pages import is_part, normalised, resembles, says_the_same

MAX_OPEN_BLOCKS = 64
# How long OCR may miss a block before it counts as gone. A longer-lived block is allowed longer.
_MIN_LAPSE_SECONDS, _MAX_LAPSE_SECONDS = 2.5, 30
# A logo in a corner is lost against a bright sky, and is taken off for advertisements.
_CORNER_LAPSE_SECONDS = 300
_WATERMARK_SECONDS = 10
# Text counts as away only after this long, since a window's first sample can come this late.
_GAP_SECONDS = 0.4

# The longest that text may be away and still be the same block.
_REACH_SECONDS = 300
_MAX_BLOCKS = 4000


def open_blocks(recent: list[TextBlock], published: list[TextBlock]) -> list[TextBlock]:
    """Return the text blocks that a later window could still extend."""
    blocks = {block.id: block for block in (*recent, *published)}.values()
    now = max((block.end for block in blocks), default=0)
    still_open = [block for block in blocks if _lapses_at(block) >= now and not block.is_over]
    return sorted(sorted(still_open, key=_lapses_at)[-MAX_OPEN_BLOCKS:], key=lambda block: block.id)


def _lapses_at(block: TextBlock) -> float:
    """Return the latest time at which the same text, seen again, extends this block."""
    if _is_corner_text(block):
        return block.end + _CORNER_LAPSE_SECONDS
    half = (block.end - block.start) / 2
    return block.end + min(_MAX_LAPSE_SECONDS, max(_MIN_LAPSE_SECONDS, half))


def _is_corner_text(block: TextBlock) -> bool:
    return is_in_corner(block.box) and not block.moving


def join_blocks(recent: list[TextBlock], reading: OcrResult) -> list[TextBlock]:
    """Return the blocks to publish for a window: new ones, and earlier ones with later ends."""
    known = {block.id: block for block in recent}
    published: dict[str, TextBlock] = {}
    for seen in reading.showings:
        # Blocks within one window are already distinct, so only older ones may match loosely.
        in_reach = (old for old in known.values() if _may_extend(old, seen, reading))
        candidates = [(old, old.id not in published) for old in in_reach]
        extended, is_new = _match_to_open(seen, candidates, reading)
        for old in extended:
            if seen.end > old.end:
                known[old.id] = published[old.id] = old.model_copy(update={"end": seen.end})
        if is_new:
            known[seen.id] = published[seen.id] = seen
    for old in known.values():
        is_gone = reading.end - old.end > _GAP_SECONDS and not old.is_over
        if is_gone and _lapses_at(old) >= reading.end and _is_cut(old.end, reading.end, reading):
            published[old.id] = old.model_copy(update={"is_over": True})
    return list(published.values())


def _is_like_a_logo(old: TextBlock, seen: TextBlock) -> bool:
    """Say whether `old` may be a logo: it is in a corner, or `seen` is a brief glimpse of it."""
    is_brief = seen.end - seen.start < (old.end - old.start) / 2
    return _is_corner_text(old) or (is_brief and old.end - old.start >= _WATERMARK_SECONDS)


def _may_extend(old: TextBlock, seen: TextBlock, reading: OcrResult) -> bool:
    """Say whether `seen` starts soon enough to extend `old`, with no cut in a gap between them."""
    was_away = seen.start - old.end > _GAP_SECONDS and _is_cut(old.end, seen.start, reading)
    return old.start <= seen.start <= _lapses_at(old) and not was_away


def _is_cut(start: float, end: float, reading: OcrResult) -> bool:
    return any(start <= cut <= end for cut in reading.cuts)


def _match_to_open(
    seen: TextBlock, candidates: list[tuple[TextBlock, bool]], reading: OcrResult
) -> tuple[list[TextBlock], bool]:
    """Return the earlier text blocks that `seen` extends, and whether it also has new text.

    Each candidate's flag says whether misread letters are tolerated. Blocks are compared line by
    line, since two windows need not group lines alike.
    """
    lines = seen.text.split("\n")
    extended: list[TextBlock] = []
    unexplained = set(lines)
    there = [old for old, _ in candidates if same_place(old.box, seen.box)]
    for old, loosely in candidates:
        is_cut = not old.moving and _is_cut(old.end, seen.start + _GAP_SECONDS, reading)
        match = says_the_same if loosely and not is_cut else _is_identical
        is_there = same_place(old.box, seen.box)
        is_faint = is_there and _is_like_a_logo(old, seen) and is_part(seen.text, old.text)
        is_whole = match(old.text, seen.text) and _is_alike_by_line(old.text, seen.text)
        has_stopped = old.moving and not seen.moving and is_there
        is_tail = has_stopped and normalised(seen.text) in normalised(old.text)
        is_near = is_there or seen.start <= old.end + _MIN_LAPSE_SECONDS
        if is_faint or is_tail or (is_whole and is_near):
            extended.append(old)
            unexplained.clear()
            continue
        if not (old.moving or seen.moving or is_there):
            continue
        theirs = old.text.split("\n")
        alike = resembles if old.moving and seen.moving and loosely else match
        pairs = [(a, b) for a in theirs for b in lines if alike(a, b)]
        still_up, shared = {a for a, _ in pairs}, {b for _, b in pairs}
        is_old = bool(shared) and not is_cut and shared | _beside(old, there, lines) == set(lines)
        is_most = is_old and 2 * sum(map(len, still_up)) >= len(old.text)
        goes_on = still_up == set(theirs) or (is_most and not _is_overwritten(old, reading))
        is_remnant = is_old and seen.end <= old.end + _MIN_LAPSE_SECONDS
        if goes_on:
            extended.append(old)
        if goes_on or is_remnant or old.moving or seen.moving:
            unexplained -= shared
    return extended, bool(unexplained)


def _beside(old: TextBlock, there: list[TextBlock], lines: list[str]) -> set[str]:
    """Return the `lines` that were already on screen in another block, next to `old`."""
    neighbours = [other for other in there if not same_place(other.box, old.box)]
    theirs = [line for other in neighbours for line in other.text.split("\n")]
    return {line for line in lines if any(says_the_same(old_line, line) for old_line in theirs)}


def _is_alike_by_line(one: str, other: str) -> bool:
    """Say whether each line resembles its counterpart. Blocks of unequal line counts pass."""
    # Two wrong letters in a whole block may be a short line that has really changed.
    ours, theirs = one.split("\n"), other.split("\n")
    return len(ours) != len(theirs) or all(map(resembles, ours, theirs))


def _is_identical(one: str, other: str) -> bool:
    return normalised(one) == normalised(other)


def _is_overwritten(old: TextBlock, reading: OcrResult) -> bool:
    """Say whether the window has different text that overlaps the old block's box."""
    theirs = old.text.split("\n")
    return any(
        min(shared_width(old.box, other.box), shared_height(old.box, other.box)) > 0
        and not any(says_the_same(a, b) for a in theirs for b in other.text.split("\n"))
        for other in reading.showings
    )


def amend_blocks(index: Index, stream: str, reading: OcrResult) -> TextRecognized:
    """Return the journal entry for a window that a retry or a new model has read out of order.

    Its time is cut out of the indexed text blocks, and its new blocks are joined to both sides.
    """
    start, end = reading.start, reading.end
    where = Where("text", [stream], start - _REACH_SECONDS, end + _REACH_SECONDS)
    stored = _published(index, where, reading.text_model)
    begun = (block for block in stored if block.start < start)
    heads = [block.model_copy(update={"end": min(block.end, start)}) for block in begun]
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


def _from(block: TextBlock, time: float) -> TextBlock:
    """Return the part of a text block from `time` on, under a new id if it began earlier."""
    if block.start >= time:
        return block
    key = f"{time_key(time)}-{sha256(block.id.encode()).hexdigest()[:8]}"
    times = {"start": time, "time": max(block.time, time), "known_at": max(block.known_at, time)}
    return block.model_copy(update={"id": key, **times})
