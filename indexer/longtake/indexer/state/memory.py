"""Which entities the reducer keeps in mind. Only these are compared with a sighting."""

import math
from collections.abc import Collection

from longtake.core.schema.entities import Entity

# This is what keeps a scene's cost level. Each one more is also one more chance of a wrong match.
MAX_REMEMBERED = 512
# Kept for those seen once, and again for those with no name, so that newcomers can be recognised.
_RESERVED = 128
# Each doubling of an entity's sightings keeps it in mind this much longer.
_SECONDS_PER_DOUBLING = 3600


def memorability(entity: Entity) -> float:
    return entity.last_seen + _SECONDS_PER_DOUBLING * math.log2(entity.sightings)


def first_to_forget(entities: Collection[Entity]) -> Entity:
    """Passers-by make room for one another, so no crowd pushes out someone who has come back."""
    unnamed = [each for each in entities if not each.claims]
    ranks = (
        [each for each in unnamed if each.sightings == 1],
        [each for each in unnamed if each.sightings > 1],
    )
    crowded = next((rank for rank in ranks if len(rank) > _RESERVED), None)
    return min(crowded or (each for each in entities if each.claims), key=memorability)
