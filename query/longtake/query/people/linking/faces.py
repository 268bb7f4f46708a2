"""The rules for linking faces. A wrong join is worse than a missed one.

Margins are counted in the model's band of doubt, which runs from `close_call` to `same_person`.
"""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from longtake.core.media import boxes
from longtake.core.models.protocols import PrintModel
from longtake.core.schema.base import Box
from longtake.core.schema.sightings import FaceSighting
from longtake.core.vectors import Vector
from longtake.query.people.linking.evidence import KnownPerson, LinkContext, Seen, Verdict

# The more people a library has, the nearer a stranger comes to one of them. So a match must lead
# the fifth nearest of the others by this many bands, unless it is this far above `same_person`.
_RIVAL, _LEAD, _BEYOND_DOUBT = 5, 2.25, 1.3
# Small and blurred faces are more alike. One of no quality would need this many bands more.
_POOR_VIEW = 0.6


class FaceRules:
    def quality(self, sighting: FaceSighting) -> float:
        return sighting.quality

    def link(
        self, seen: Seen[FaceSighting], context: LinkContext[FaceSighting]
    ) -> int | Literal["new", "nobody"]:
        taken = {other.person for other in context.overlapping(seen.sighting)}
        if (continued := _continued(seen, context)) and continued not in taken:
            return continued
        if not len(seen.prints):
            return "nobody"
        face, quality = seen.prints.mean(axis=0), seen.sighting.quality
        return _match(face, quality, context.candidates, context.model, taken) or "new"

    def recognise(
        self, face: Vector, candidates: Sequence[KnownPerson[FaceSighting]], model: PrintModel
    ) -> int | None:
        """Return the person whose face a print surely is, such as a print from a photo."""
        return _match(face, 1, candidates, model, set())

    def compare(
        self,
        one: KnownPerson[FaceSighting],
        other: KnownPerson[FaceSighting],
        model: PrintModel,
        meetings: Callable[[], list[tuple[FaceSighting, FaceSighting]]],
    ) -> Verdict:
        score = _mutual_likeness(one, other)
        if score < model.close_call or meetings():
            return "different"
        return "same" if score >= _above_sure(model, _BEYOND_DOUBT) else "maybe"


def _continued(seen: Seen[FaceSighting], context: LinkContext[FaceSighting]) -> int | None:
    """Return the person of the one track of the window before that this sighting goes on from."""
    sighting = seen.sighting
    ended = (
        other
        for other in context.earlier
        if sighting.continues[0] and other.sighting.continues[1]
        if other.sighting.end == sighting.start
    )

    def fits(other: Seen[FaceSighting]) -> bool:
        is_there = _are_near(sighting.box, other.sighting.box)
        if not len(seen.prints):
            return is_there
        face = seen.prints.mean(axis=0)
        scores = [
            _likeness(face, each) for each in context.candidates if each.person == other.person
        ]
        scores += [float(face @ other.prints.mean(axis=0))] if len(other.prints) else []
        least = context.model.close_call if is_there else context.model.same_person
        return max(scores, default=-1) >= least

    fitting = list(filter(fits, ended))
    return fitting[0].person if len(fitting) == 1 else None


def _are_near(one: Box, other: Box) -> bool:
    """Say whether two faces are less than a face apart."""
    is_beside = boxes.shared_width(one, other) > -boxes.width(one)
    return is_beside and boxes.shared_height(one, other) > -boxes.height(one)


def _match(
    face: Vector,
    quality: float,
    candidates: Sequence[KnownPerson[FaceSighting]],
    model: PrintModel,
    taken: set[int | None],
) -> int | None:
    """Return the person whom a face surely is, other than those who are on screen beside it."""
    scores = {each: _likeness(face, each) for each in candidates}
    ranked = sorted(candidates, key=lambda each: -scores[each])
    best = next((each for each in ranked if each.person not in taken), None)
    if best is None or scores[best] < model.same_person:
        return None
    quality = min(quality, max(example.sighting.quality for example in best.examples))
    least = _above_sure(model, _POOR_VIEW * (1 - quality))
    # Those who may be the best match over again say nothing about strangers.
    rivals = [
        scores[each]
        for each in ranked
        if each is not best and _mutual_likeness(each, best) < model.same_person
    ]
    if len(rivals) >= _RIVAL:
        lead = rivals[_RIVAL - 1] + _LEAD * (model.same_person - model.close_call)
        least = max(least, min(lead, _above_sure(model, _BEYOND_DOUBT)))
    return best.person if scores[best] >= least else None


def _likeness(face: Vector, candidate: KnownPerson[FaceSighting]) -> float:
    """Return a face's mean similarity to the prints of the nearer half of a person's examples.

    The person's centre would not do: the more prints it averages, the nearer it is to everyone.
    """
    scores = np.sort([example.prints.mean(axis=0) @ face for example in candidate.examples])
    return float(scores[len(scores) // 2 :].mean())


def _mutual_likeness(one: KnownPerson[FaceSighting], other: KnownPerson[FaceSighting]) -> float:
    there = _likeness(one.prints.mean(axis=0), other)
    return (there + _likeness(other.prints.mean(axis=0), one)) / 2


def _above_sure(model: PrintModel, bands: float) -> float:
    """Return a similarity this many bands above `same_person`, and at most halfway from it to 1."""
    margin = bands * (model.same_person - model.close_call)
    return model.same_person + min(margin, (1 - model.same_person) / 2)
