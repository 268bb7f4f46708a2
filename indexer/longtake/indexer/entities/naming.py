"""Names entities: gives the name on a strap (a lower third) to the one person who was in shot.

Speech names nobody, since nothing shows that the person in shot is the one who speaks.
"""

from collections import defaultdict

from longtake.core import ranges
from longtake.core.index import Item, Kind
from longtake.core.media.boxes import area
from longtake.core.schema.entities import Entity, NameEvidence
from longtake.core.schema.items import CaptionItem, Mention
from longtake.core.schema.journal import NamesDecided
from longtake.core.stages import READ, WINDOWED, Stage
from longtake.core.straps import lookup
from longtake.core.straps.names import NOT_PEOPLE
from longtake.core.text.folding import folded_words
from longtake.indexer.entities import linking, tracing
from longtake.indexer.state.stream_state import StateView

# A strap is final once it has been gone this long, and for half as long as it was shown.
_LAPSE_SECONDS = 3
# The share of a strap's time for which its person must be in shot. It may outlast the shot.
_SHARE_IN_SHOT = 2 / 3
# A person must fill this share of the picture, and nobody else this share of that person's area.
_PROMINENT_AREA, _RIVAL_AREA = 0.04, 0.3
_MINUTES_PER_STEP = 10


class NameReduction:
    """Matches each name strap to a person, once the text and captions at its time are final."""

    def __init__(self, view: StateView) -> None:
        self._view = view
        self._state = view.state

    def next_entry(self) -> NamesDecided | None:
        state = self._state
        if not (state.plan and state.plan.caption):
            return None
        while entry := next(filter(None, map(self._next, WINDOWED)), None):
            # If the index needed repair, the lookups may have missed items, so they are repeated.
            if not self._view.repair_index():
                break
        return entry

    def _next(self, stage: Stage) -> NamesDecided | None:
        if not (spans := self._state.unjudged.get(sense := stage.name)):
            return None
        start, end = spans[0]
        if stage is not READ:  # Older archives noted names in speech too. They name nobody.
            return NamesDecided(sense=sense, start=start, end=end, rests_on=0, entities=[])
        if not self._is_captioned(start, start + lookup.INSTANT):
            return None
        end = min(end, start + _MINUTES_PER_STEP * lookup.MINUTE)
        found = self._during("text", start, end, lookup.STRAP_TAG)
        if not (item := next((strap for strap in found if strap.start >= start), None)):
            return NamesDecided(sense=sense, start=start, end=end, rests_on=0, entities=[])
        if item.start > start:
            return NamesDecided(sense=sense, start=start, end=item.start, rests_on=0, entities=[])
        if not (self._is_final(stage, item) and self._is_captioned(item.start, item.end)):
            return None
        end = next((strap.start for strap in found if strap.start > start), end)
        named = self._name_from(item)
        return NamesDecided(sense=sense, start=start, end=end, rests_on=item.end, entities=named)

    def _is_final(self, stage: Stage, item: Item) -> bool:
        state = self._state
        until = item.end + max(_LAPSE_SECONDS, (item.end - item.start) / 2)
        is_recorded = state.ending is not None or state.done.recorded[-1][1] >= until
        return is_recorded and not ranges.within([(item.start, until)], state.awaiting(stage))

    def _is_captioned(self, start: float, end: float) -> bool:
        in_scenes = ranges.within([(start, end)], self._state.done.in_scenes)
        waiting = ranges.minus(in_scenes, self._state.captions_settled())
        return self._state.uncut_from() >= end and not waiting

    def _name_from(self, item: Item) -> list[Entity]:
        name = lookup.sole_name(self._view.index, item)
        seconds: dict[str, float] = defaultdict(float)
        known_at = max(item.known_at, item.end)
        for scene in self._during("caption", item.start, item.end):
            shared = min(scene.end, item.end) - max(scene.start, item.start)
            if shared > 0 and (person := _only_person(CaptionItem.model_validate(scene.body))):
                seconds[person] += shared
                known_at = max(known_at, scene.known_at)
        enough = _SHARE_IN_SHOT * (item.end - item.start)
        person = next((key for key, time in seconds.items() if time >= enough), None)
        if not (name and person):
            return []
        claim = NameEvidence(name=name, source="strap", time=item.start, known_at=known_at)
        return self._with_name(person, claim)

    def _with_name(self, entity_id: str, claim: NameEvidence) -> list[Entity]:
        """Return the entity with the name added, and each entity that it was later merged into."""
        named, known_at = [], claim.known_at
        while entity := tracing.current_entity(self._view, entity_id):
            named.append(linking.with_names(entity, [claim], known_at))
            if not entity.merged:
                break
            known_at, entity_id = max(known_at, entity.merged[0]), entity.merged[1]
        return named

    def _during(self, kind: Kind, start: float, end: float, *tags: str) -> list[Item]:
        return lookup.items_during(self._view.index, kind, self._view.stream, start, end, *tags)


def _only_person(caption: CaptionItem) -> str | None:
    """Return the id of the one prominent person in a scene, if there is exactly one."""
    people = [(seen.entity, area(seen.look.box)) for seen in caption.mentions if _is_person(seen)]
    largest = max((size for _, size in people), default=0)
    prominent = [entity for entity, size in people if size >= _RIVAL_AREA * largest]
    return prominent[0] if largest >= _PROMINENT_AREA and len(prominent) == 1 else None


def _is_person(seen: Mention) -> bool:
    if seen.kind != "character" or seen.is_creature:
        return False
    # An able model has said which it is, and its "man with a dog" is a person.
    return seen.in_text or NOT_PEOPLE.isdisjoint(folded_words(seen.called)[-1:])
