"""Matches sightings to a previous caption model's entities, to keep users' renames and merges."""

from collections import Counter
from collections.abc import Sequence

from longtake.core.media.boxes import iou
from longtake.core.schema.captions import Sighting
from longtake.core.schema.entities import Entity, FormerSightings
from longtake.core.schema.items import CaptionItem, Mention
from longtake.core.schema.scans import Scene
from longtake.core.storage.edits import Edits
from longtake.core.vectors import unpack
from longtake.indexer.state.stream_state import StateView

# The intersection over union from which two boxes in one frame show the same thing.
_SAME_BOX_IOU = 0.5
# The same as the cosine at which a crop joins an entity without the model being asked.
_SAME_LOOKS_COSINE = 0.5
_MAX_EDITED = 128

EarlierMentions = Sequence[tuple[Mention, Entity]]
FormerIds = dict[str, FormerSightings]


def edited_but_evicted(view: StateView, edits: Edits) -> dict[str, Entity]:
    """Load from the index the entities that users recently edited and the state has dropped."""
    edited = list(edits.joined | edits.names)[-_MAX_EDITED:]
    stored = _indexed(view, [key for key in edited if key not in view.state.entities])
    current = (entity for entity in stored if entity.number >= view.state.first_entity)
    return {entity.id: entity for entity in current if not entity.merged}


def earlier_mentions(view: StateView, scene: Scene) -> EarlierMentions | None:
    """Return a previous caption model's sightings in a scene, or None if the index was stale."""
    if (first_entity := view.state.first_entity) <= 1:
        return []
    items = view.index.get("caption", view.stream, [scene.id])
    captions = (CaptionItem.model_validate(item.body) for item in items)
    mentions = {seen.entity: seen for caption in captions for seen in caption.mentions}
    stored = _indexed(view, list(mentions))
    earlier = [(mentions[old.id], old) for old in stored if old.number < first_entity]
    return None if view.repair_index() else earlier


def current_entity(view: StateView, entity_id: str) -> Entity | None:
    """Return an entity of the current caption model, even if the state has evicted it."""
    entity = view.state.entities.get(entity_id) or next(iter(_indexed(view, [entity_id])), None)
    return entity if entity and entity.number >= view.state.first_entity else None


def _indexed(view: StateView, ids: list[str]) -> list[Entity]:
    items = view.index.get("entity", view.stream, ids) if ids else []
    return [Entity.model_validate(item.body) for item in items]


def former_ids(sightings: Sequence[Sighting], earlier: EarlierMentions) -> dict[int, FormerIds]:
    """Map the position of each sighting in the list to its entity under a previous caption model.

    They are matched by their boxes in the same frame, then by appearance, and only one to one.
    """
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
        matches |= {number: old for number, old in pairs if uses[number] == uses[old] == 1}
    return {
        number: {old.entity: FormerSightings(sightings=1, first=old.look.time)}
        for number, old in matches.items()
    }


def sum_former_ids(one: FormerIds, other: FormerIds, most: int) -> FormerIds:
    """Add two tallies of sightings by former entity id. Pool all but the top `most` under ""."""
    both = dict(one)
    for entity, former in other.items():
        both[entity] = both[entity].plus(former) if entity in both else former
    rare = sorted(filter(None, both), key=lambda key: -both[key].sightings)[most:]
    for former in map(both.pop, rare):
        both[""] = both[""].plus(former) if "" in both else former
    return both


def _is_in_the_same_place(sighting: Sighting, mention: Mention, _: Entity) -> bool:
    one, other = sighting.look, mention.look
    return one.time == other.time and iou(one.box, other.box) >= _SAME_BOX_IOU


def _looks_the_same(sighting: Sighting, mention: Mention, entity: Entity) -> bool:
    one, other = sighting.look, mention.look
    is_elsewhere = one.time == other.time and not iou(one.box, other.box)
    if is_elsewhere or len(sighting.vector) != len(entity.vector):
        return False
    return float(unpack(sighting.vector) @ unpack(entity.vector)) >= _SAME_LOOKS_COSINE
