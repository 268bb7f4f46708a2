"""The rules for linking voices. A wrong join is worse than a missed one."""

from collections.abc import Callable
from typing import Literal

from longtake.core import ranges
from longtake.core.models.protocols import PrintModel
from longtake.core.schema.sightings import VoiceSighting
from longtake.query.people.linking.evidence import KnownPerson, LinkContext, Seen, Verdict


class VoiceRules:
    def quality(self, sighting: VoiceSighting) -> float:
        return ranges.length(sighting.turns)

    def link(
        self, seen: Seen[VoiceSighting], context: LinkContext[VoiceSighting]
    ) -> int | Literal["new", "nobody"]:
        if not len(seen.prints):
            return "nobody"
        same = context.model.same_person
        return next((c.person for c in context.candidates if c.centre @ seen.centre >= same), "new")

    def compare(
        self,
        one: KnownPerson[VoiceSighting],
        other: KnownPerson[VoiceSighting],
        model: PrintModel,
        meetings: Callable[[], list[tuple[VoiceSighting, VoiceSighting]]],
    ) -> Verdict:
        if (score := one.centre @ other.centre) < model.close_call:
            return "different"
        return "same" if score >= model.same_person and not meetings() else "maybe"
