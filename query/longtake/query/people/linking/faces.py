"""The rules for linking faces. A wrong join is worse than a missed one."""

from collections.abc import Callable, Sequence
from typing import Literal

from longtake.core.models.protocols import PrintModel
from longtake.core.schema.sightings import FaceSighting
from longtake.core.vectors import Vector
from longtake.query.people.linking.evidence import KnownPerson, LinkContext, Seen, Verdict
from longtake.query.people.store.names import TOGETHER_SECONDS


class FaceRules:
    def quality(self, sighting: FaceSighting) -> float:
        return sighting.quality

    def link(
        self, seen: Seen[FaceSighting], context: LinkContext[FaceSighting]
    ) -> int | Literal["new", "nobody"]:
        if not len(seen.prints):
            return "nobody"
        beside = context.overlapping(seen.sighting)
        taken = {other.person for other in beside if _are_together(seen.sighting, other.sighting)}
        free = [candidate for candidate in context.candidates if candidate.person not in taken]
        return self.recognise(seen.centre, free, context.model) or "new"

    def recognise(
        self, face: Vector, candidates: Sequence[KnownPerson[FaceSighting]], model: PrintModel
    ) -> int | None:
        """Return the person whose face a print surely is, such as a print from a photo."""
        scores = {each.person: float(each.centre @ face) for each in candidates}
        sure = [person for person, score in scores.items() if score >= model.same_person]
        return max(sure, key=scores.__getitem__, default=None)

    def compare(
        self,
        one: KnownPerson[FaceSighting],
        other: KnownPerson[FaceSighting],
        model: PrintModel,
        meetings: Callable[[], list[tuple[FaceSighting, FaceSighting]]],
    ) -> Verdict:
        score = one.centre @ other.centre
        if score < model.close_call or any(_are_together(*pair) for pair in meetings()):
            return "different"
        return "same" if score >= model.same_person else "maybe"


def _are_together(one: FaceSighting, other: FaceSighting) -> bool:
    return min(one.end, other.end) - max(one.start, other.start) >= TOGETHER_SECONDS
