"""Says which of an earlier model's entities each new sighting of a scene used to be."""

from collections import Counter
from collections.abc import Mapping, Sequence

from longtake.core.index import Index
from longtake.core.schema.base import Box
from longtake.core.schema.captions import Sighting
from longtake.core.schema.entities import Entity, FormerSightings
from longtake.core.schema.items import CaptionItem, Mention
from longtake.core.schema.scans import Scene
from longtake.core.storage.edits import Edits
from longtake.core.vectors import unpack
from longtake.indexer.state.view import StateView

# Of the area that two boxes in one frame cover.
_SAME_BOX = 0.5
# The cosine at which a crop joins an entity unaided.
_SAME_LOOKS = 0.5
_MOST_RECALLED = 128

Earlier = Sequence[tuple[Mention, Entity]]


class EntityHistory:
    """Reads what the reducer's state no longer holds: earlier captions, and forgotten entities."""

    def __init__(self, index: Index, stream: str, writer: StateView) -> None:
        self._index = index
        self._stream = stream
        self._writer = writer

    def forgotten(self, edits: Edits) -> dict[str, Entity]:
        """Return those that a user has lately named or merged, and that memory has no room for."""
        state = self._writer.state
        edited = list(edits.joined | edits.names)[-_MOST_RECALLED:]
        ids = [each for each in edited if each not in state.entities]
        stored = self._index.get("entity", self._stream, ids) if ids else []
        entities = (Entity.model_validate(item.body) for item in stored)
        return {e.id: e for e in entities if e.number >= state.first_entity and not e.merged}

    def mentions(self, scene: Scene) -> Earlier | None:
        """Return who was in the scene, or None if the index had to be mended first."""
        first_entity = self._writer.state.first_entity
        if first_entity <= 1:
            return []
        items = self._index.get("caption", self._stream, [scene.id])
        captions = (CaptionItem.model_validate(item.body) for item in items)
        mentions = {each.entity: each for caption in captions for each in caption.mentions}
        stored = self._index.get("entity", self._stream, list(mentions)) if mentions else []
        entities = (Entity.model_validate(item.body) for item in stored)
        earlier = [(mentions[each.id], each) for each in entities if each.number < first_entity]
        return None if self._writer.repair_index() else earlier


def traced(
    sightings: Sequence[Sighting], earlier: Earlier
) -> dict[int, dict[str, FormerSightings]]:
    """Match by place in the same frame, then by looks. What fits two is matched with neither."""
    matches: dict[int, Mention] = {}
    for fits in (_is_in_the_same_place, _looks_the_same):
        pairs = [
            (number, mention)
            for number, sighting in enumerate(sightings)
            for mention, entity in earlier
            if number not in matches and mention not in matches.values()
            if sighting.kind == mention.kind and fits(sighting, mention, entity)
        ]
        uses = Counter(side for pair in pairs for side in pair)
        matches |= {number: each for number, each in pairs if uses[number] == uses[each] == 1}
    return {
        number: {each.entity: FormerSightings(sightings=1, first=each.look.time)}
        for number, each in matches.items()
    }


def added(
    one: Mapping[str, FormerSightings], other: Mapping[str, FormerSightings], most: int
) -> dict[str, FormerSightings]:
    """Sum two entities' former ids. Those past the `most` frequent are counted under no id."""
    both = dict(one)
    for entity, former in other.items():
        both[entity] = both[entity].plus(former) if entity in both else former
    rare = sorted(filter(None, both), key=lambda each: -both[each].sightings)[most:]
    for former in map(both.pop, rare):
        both[""] = both[""].plus(former) if "" in both else former
    return both


def _is_in_the_same_place(sighting: Sighting, mention: Mention, _: Entity) -> bool:
    one, other = sighting.look, mention.look
    return one.time == other.time and _overlap(one.box, other.box) >= _SAME_BOX


def _looks_the_same(sighting: Sighting, mention: Mention, entity: Entity) -> bool:
    one, other = sighting.look, mention.look
    is_elsewhere = one.time == other.time and not _overlap(one.box, other.box)
    if is_elsewhere or len(sighting.vector) != len(entity.vector):
        return False
    return float(unpack(sighting.vector) @ unpack(entity.vector)) >= _SAME_LOOKS


def _overlap(one: Box, other: Box) -> float:
    across = min(one[2], other[2]) - max(one[0], other[0])
    down = min(one[3], other[3]) - max(one[1], other[1])
    shared = max(0, across) * max(0, down)
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other))
    return shared and shared / (areas - shared)
