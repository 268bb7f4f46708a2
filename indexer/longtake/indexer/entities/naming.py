"""Gives the name on a strap to the one person who was in shot.

It waits until the text and the captions of that footage are both final, whichever comes last.
Speech names nobody, since nothing shows that the person in shot is the one who speaks.
"""

from collections import defaultdict

from longtake.core import ranges
from longtake.core.index import Index, Item, Kind
from longtake.core.schema.entities import Entity, NameEvidence
from longtake.core.schema.items import CaptionItem, Mention, TextItem
from longtake.core.schema.journal import NamesDecided
from longtake.core.stages import READ, WINDOWED, Stage
from longtake.core.text.folding import folded_words
from longtake.indexer.entities import linking
from longtake.indexer.state.view import StateView
from longtake.indexer.straps import lookup
from longtake.indexer.straps.names import as_name, name_on_strap
from longtake.indexer.straps.vocabulary import NOT_PEOPLE

# A strap may go on after a lapse of this long, or of half its length.
_LAPSE_SECONDS = 3
# A strap may stay up a little way into the next shot.
_SHARE_IN_SHOT = 2 / 3
# Of the picture, and of the largest person's box.
_PROMINENT_AREA, _RIVAL_AREA = 0.04, 0.3
_MINUTES_PER_STEP = 10


class NameReduction:
    def __init__(self, index: Index, stream: str, writer: StateView) -> None:
        self._index = index
        self._stream = stream
        self._writer = writer
        self._state = writer.state

    def next_entry(self) -> NamesDecided | None:
        state = self._state
        if not (state.plan and state.plan.caption):
            return None
        while entry := next(filter(None, map(self._next, WINDOWED)), None):
            # What was read from an index that needed mending may have been partial.
            if not self._writer.repair_index():
                break
        return entry

    def _next(self, stage: Stage) -> NamesDecided | None:
        if not (spans := self._state.unjudged.get(sense := stage.name)):
            return None
        start, end = spans[0]
        if stage is not READ:
            return NamesDecided(sense=sense, start=start, end=end, rests_on=0, entities=[])
        if not self._is_captioned(start, start + lookup.INSTANT):
            return None
        end = min(end, start + _MINUTES_PER_STEP * lookup.MINUTE)
        found = self._during("text", start, end, lookup.STRAP_TAG)
        if not (item := next((each for each in found if each.start >= start), None)):
            return NamesDecided(sense=sense, start=start, end=end, rests_on=0, entities=[])
        if item.start > start:
            return NamesDecided(sense=sense, start=start, end=item.start, rests_on=0, entities=[])
        if not (self._is_final(stage, item) and self._is_captioned(item.start, item.end)):
            return None
        end = next((each.start for each in found if each.start > start), end)
        named = self._judge(item)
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

    def _judge(self, item: Item) -> list[Entity]:
        name = self._on_strap(item)
        seconds: dict[str, float] = defaultdict(float)
        known_at = max(item.known_at, item.end)
        for scene in self._during("caption", item.start, item.end):
            shared = min(scene.end, item.end) - max(scene.start, item.start)
            if shared > 0 and (person := _only_person(CaptionItem.model_validate(scene.body))):
                seconds[person] += shared
                known_at = max(known_at, scene.known_at)
        enough = _SHARE_IN_SHOT * (item.end - item.start)
        person = next((each for each, time in seconds.items() if time >= enough), None)
        if not (name and person):
            return []
        claim = NameEvidence(name=name, source="strap", time=item.start, known_at=known_at)
        return self._named(person, claim)

    def _on_strap(self, strap: Item) -> str | None:
        """Another name on screen makes it credits, a cast list or a two-way interview."""
        shown = TextItem.model_validate(strap.body)
        for other in self._during("text", strap.start, strap.end):
            shared = min(other.end, strap.end) - max(other.start, strap.start)
            lines = TextItem.model_validate(other.body).text.split("\n")
            others = (line for line in lines if line not in shown.text)
            if 2 * shared > strap.end - strap.start and any(map(as_name, others)):
                return None
        return name_on_strap(shown.text, shown.box)

    def _named(self, entity_id: str, claim: NameEvidence) -> list[Entity]:
        """Name it, and whichever it has been merged into, as a merge would have done later."""
        named, known_at = [], claim.known_at
        while entity := self._entity(entity_id):
            named.append(linking.claimed(entity, [claim], known_at))
            if not entity.merged:
                break
            known_at, entity_id = max(known_at, entity.merged[0]), entity.merged[1]
        return named

    def _entity(self, entity_id: str) -> Entity | None:
        stored = (each.body for each in self._index.get("entity", self._stream, [entity_id]))
        entity = self._state.entities.get(entity_id) or next(
            map(Entity.model_validate, stored), None
        )
        return entity if entity and entity.number >= self._state.first_entity else None

    def _during(self, kind: Kind, start: float, end: float, *tags: str) -> list[Item]:
        return lookup.items_during(self._index, kind, self._stream, start, end, *tags)


def _only_person(caption: CaptionItem) -> str | None:
    people = [
        each
        for each in caption.mentions
        if each.kind == "character" and NOT_PEOPLE.isdisjoint(folded_words(each.called)[-1:])
    ]
    largest = max(map(_area, people), default=0)
    prominent = [each for each in people if _area(each) >= _RIVAL_AREA * largest]
    return prominent[0].entity if largest >= _PROMINENT_AREA and len(prominent) == 1 else None


def _area(mention: Mention) -> float:
    left, top, right, bottom = mention.look.box
    return (right - left) * (bottom - top)
