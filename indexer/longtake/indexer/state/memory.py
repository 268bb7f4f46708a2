"""Which entities the reducer keeps in mind. Only these are compared with a sighting."""

import math
from collections.abc import Collection, Container, Sequence

from longtake.core.schema.base import Box
from longtake.core.schema.entities import Entity
from longtake.core.schema.ocr import TextBlock
from longtake.core.schema.speech import Line

# This is what keeps a scene's cost level. Each one more is also one more chance of a wrong match.
MAX_ENTITIES = 512
# Kept for those seen once, and again for those with no name, so that newcomers can be recognised.
_RESERVED = 128
# Each doubling of an entity's sightings keeps it in mind this much longer.
_SECONDS_PER_DOUBLING = 3600


def importance(entity: Entity) -> float:
    return entity.last_seen + _SECONDS_PER_DOUBLING * math.log2(entity.sightings)


def entity_to_evict(entities: Collection[Entity]) -> Entity:
    """Passers-by make room for one another, so no crowd pushes out someone who has come back."""
    unnamed = [each for each in entities if not each.claims]
    ranks = (
        [each for each in unnamed if each.sightings == 1],
        [each for each in unnamed if each.sightings > 1],
    )
    crowded = next((rank for rank in ranks if len(rank) > _RESERVED), None)
    return min(crowded or (each for each in entities if each.claims), key=importance)


def is_in_corner(box: Box) -> bool:
    left, top, right, bottom = box
    return (right < 0.25 or left > 0.75) and (bottom < 0.2 or top > 0.8)


MAX_OPEN_BLOCKS = 64
# Text may be lost for a moment. The longer it has been up, the longer that moment.
MIN_LAPSE_SECONDS, _MAX_LAPSE_SECONDS = 2.5, 30
# A logo fades into every bright sky, and goes away for the advertisements.
_CORNER_LAPSE_SECONDS = 300


def open_blocks(recent: list[TextBlock], published: list[TextBlock]) -> list[TextBlock]:
    """Keep the showings that a later window could carry on."""
    known = {showing.id: showing for showing in (*recent, *published)}.values()
    now = max((showing.end for showing in known), default=0)
    live = sorted(
        (each for each in known if lapses_at(each) >= now and not each.is_over), key=lapses_at
    )
    return sorted(live[-MAX_OPEN_BLOCKS:], key=lambda showing: showing.id)


def lapses_at(showing: TextBlock) -> float:
    if is_corner_text(showing):
        return showing.end + _CORNER_LAPSE_SECONDS
    patience = (showing.end - showing.start) / 2
    return showing.end + min(_MAX_LAPSE_SECONDS, max(MIN_LAPSE_SECONDS, patience))


def is_corner_text(showing: TextBlock) -> bool:
    return is_in_corner(showing.box) and not showing.moving


# Subtitles that are this far out of step are still known for the same speech.
RECENT_LINE_SECONDS = 45


def recent_lines(
    recent: Sequence[Line], lines: Sequence[Line], withdrawn: Container[str], end: float
) -> list[Line]:
    """Return the lines that the window after `end` is joined with."""
    kept = {line.id: line for line in recent if line.id not in withdrawn}
    kept |= {line.id: line for line in lines}
    return sorted(
        (e for e in kept.values() if e.end > end - RECENT_LINE_SECONDS), key=lambda line: line.start
    )
