"""Chooses which entities a stream's state keeps. Only these are compared with a new sighting."""

import math
from collections.abc import Collection

from longtake.core.schema.entities import Entity

# This bounds the cost of linking a scene. Each one more is also one more chance of a wrong match.
MAX_ENTITIES = 512
# Places reserved for entities seen once, and as many for other unnamed ones, so that a new
# character stays long enough to be recognised.
_RESERVED = 128
# Each doubling of an entity's sightings counts as having been seen this much later.
_SECONDS_PER_DOUBLING = 3600


def importance(entity: Entity) -> float:
    return entity.last_seen + _SECONDS_PER_DOUBLING * math.log2(entity.sightings)


def entity_to_evict(entities: Collection[Entity]) -> Entity:
    """Return the least important entity, taking an unnamed one if there are too many of those."""
    unnamed = [entity for entity in entities if not entity.claims]
    seen_once = [entity for entity in unnamed if entity.sightings == 1]
    seen_again = [entity for entity in unnamed if entity.sightings > 1]
    crowded = next((group for group in (seen_once, seen_again) if len(group) > _RESERVED), None)
    return min(crowded or (entity for entity in entities if entity.claims), key=importance)
