"""Joins up what READ saw in one window after another. The reducer calls it, in window order."""

from longtake.core.schema.ocr import OcrResult, TextBlock
from longtake.indexer.stages.ocr.similarity import (
    gist,
    is_part,
    resembles,
    same_place,
    says_the_same,
    shared_height,
    shared_width,
)
from longtake.indexer.state.memory import (
    MIN_LAPSE_SECONDS,
    is_corner_text,
    lapses_at,
)

_STANDING_SECONDS = 10
# A window's first glance comes at most this late.
_BLINK_SECONDS = 0.4


def join_blocks(recent: list[TextBlock], reading: OcrResult) -> list[TextBlock]:
    """Return the showings that are new, and the earlier ones that go on, with their later ends."""
    known = {showing.id: showing for showing in recent}
    published: dict[str, TextBlock] = {}
    for seen in reading.showings:
        # READ has already told apart the lookalikes within its window.
        live = [
            (old, old.id not in published)
            for old in known.values()
            if _could_go_on(old, seen, reading)
        ]
        carried, is_new = _account_for(seen, live, reading)
        for old in carried:
            if seen.end > old.end:
                known[old.id] = published[old.id] = old.model_copy(update={"end": seen.end})
        if is_new:
            known[seen.id] = published[seen.id] = seen
    for each in known.values():
        is_gone = reading.end - each.end > _BLINK_SECONDS and not each.is_over
        if is_gone and lapses_at(each) >= reading.end and _is_cut(each.end, reading.end, reading):
            published[each.id] = each.model_copy(update={"is_over": True})
    return list(published.values())


def _is_like_a_logo(old: TextBlock, seen: TextBlock) -> bool:
    """A watermark comes and goes in brief fragments, as the picture behind it changes."""
    is_brief = seen.end - seen.start < (old.end - old.start) / 2
    return is_corner_text(old) or (is_brief and old.end - old.start >= _STANDING_SECONDS)


def _could_go_on(old: TextBlock, seen: TextBlock, reading: OcrResult) -> bool:
    """Text that was away while the picture was cut is not given to the scenes between."""
    was_away = seen.start - old.end > _BLINK_SECONDS and _is_cut(old.end, seen.start, reading)
    return old.start <= seen.start <= lapses_at(old) and not was_away


def _is_cut(start: float, end: float, reading: OcrResult) -> bool:
    return any(start <= each <= end for each in reading.cuts)


def _account_for(
    seen: TextBlock, live: list[tuple[TextBlock, bool]], reading: OcrResult
) -> tuple[list[TextBlock], bool]:
    """Return the earlier showings that go on in this one, and whether it says anything more.

    They are compared line by line, since two windows need not group lines alike.
    """
    lines = seen.text.split("\n")
    carried: list[TextBlock] = []
    unexplained = set(lines)
    there = [old for old, _ in live if same_place(old.box, seen.box)]
    for old, loosely in live:
        is_cut = not old.moving and _is_cut(old.end, seen.start + _BLINK_SECONDS, reading)
        match = says_the_same if loosely and not is_cut else _is_identical
        is_there = same_place(old.box, seen.box)
        is_faint = is_there and _is_like_a_logo(old, seen) and is_part(seen.text, old.text)
        is_whole = match(old.text, seen.text) and _is_alike_by_line(old.text, seen.text)
        is_tail = old.moving and not seen.moving and is_there and gist(seen.text) in gist(old.text)
        if (
            is_faint
            or is_tail
            or (is_whole and (is_there or seen.start <= old.end + MIN_LAPSE_SECONDS))
        ):
            carried.append(old)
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
        is_remnant = is_old and seen.end <= old.end + MIN_LAPSE_SECONDS
        if goes_on:
            carried.append(old)
        if goes_on or is_remnant or old.moving or seen.moving:
            unexplained -= shared
    return carried, bool(unexplained)


def _beside(old: TextBlock, there: list[TextBlock], lines: list[str]) -> set[str]:
    """Return those of the lines that were up already, in a block next to `old`."""
    neighbours = [each for each in there if not same_place(each.box, old.box)]
    theirs = [line for each in neighbours for line in each.text.split("\n")]
    return {line for line in lines if any(says_the_same(each, line) for each in theirs)}


def _is_alike_by_line(one: str, other: str) -> bool:
    """Two slips in a whole block may be one short line that says something else."""
    ours, theirs = one.split("\n"), other.split("\n")
    return len(ours) != len(theirs) or all(map(resembles, ours, theirs))


def _is_identical(one: str, other: str) -> bool:
    return gist(one) == gist(other)


def _is_overwritten(old: TextBlock, reading: OcrResult) -> bool:
    """Say whether other words have come where its missing lines were."""
    theirs = old.text.split("\n")
    return any(
        min(shared_width(old.box, other.box), shared_height(old.box, other.box)) > 0
        and not any(says_the_same(a, b) for a in theirs for b in other.text.split("\n"))
        for other in reading.showings
    )
