"""The rules for linking voices. A wrong join is worse than a missed one.

Each print is of a short piece of speech. Within a stream, where microphones stay the same and
speakers are few, a sighting is linked by the mean similarity of such prints, which does not depend
on how many there are. Across streams only whole people are joined, by their centres, which must be
close, rest on enough speech, and have no rival.
"""

from collections.abc import Callable, Sequence
from math import sqrt
from typing import Literal, cast

import numpy as np

from longtake.core import ranges
from longtake.core.models.protocols import PrintModel, VoiceModel
from longtake.core.schema.sightings import VoiceSighting
from longtake.core.vectors import Vector
from longtake.query.people.linking.evidence import KnownPerson, LinkContext, Seen, Verdict
from longtake.query.people.store.prints import centre_of

HeardVoice = Seen[VoiceSighting]
KnownVoice = KnownPerson[VoiceSighting]

# These are shares of the distance from the model's `same_speaker` to 1. A sighting may be less like
# a person than their own sightings are like each other, by a slack that is wider for few prints.
_SLACK, _SLACK_OF_ONE_PRINT = 0.2, 0.2
# That asks for at most this much more, and for less among few speakers, who seldom match by chance.
_MOST_ADDED, _MANY_SPEAKERS = 0.2, 12
_ADDED_IF_TOLD_APART = 0.1
_STEADY_SIGHTINGS = 3
# A share of the way from `same_person` down to `close_call`.
_EASED_IN_ONE_STREAM = 0.2
# A share of the distance from `same_person` to 1.
_ADDED_FOR_ONE_PRINT = 0.5
# In a large library a stranger may be close by chance, but then others are nearly as close.
_RIVAL_DISTANCE = 2
_TOGETHER_SECONDS = 1.0


class VoiceRules:
    def quality(self, sighting: VoiceSighting) -> float:
        return ranges.length(sighting.turns)

    def link(
        self, seen: HeardVoice, context: LinkContext[VoiceSighting]
    ) -> int | Literal["new", "nobody"]:
        if not len(seen.prints):
            return "nobody"
        least = cast(VoiceModel, context.model).same_speaker
        beside = context.overlapping(seen.sighting)
        talking = {each.person for each in beside if _talk_together(seen.sighting, each.sighting)}
        # The stage found these to be other speakers of this window.
        told_apart = {each.person for each in beside}
        goes_on = {e.person for e in context.earlier if e.sighting.end == seen.sighting.start}
        speakers, scores = _speakers_of(seen.stream, context), {}
        most = least + _MOST_ADDED * (1 - least) * min(1, len(speakers) / _MANY_SPEAKERS)
        for person, own in speakers.items():
            needed = (
                least if person in goes_on else min(most, _needed(own, len(seen.prints), least))
            )
            needed += _ADDED_IF_TOLD_APART * (1 - least) * (person in told_apart)
            mean = np.concatenate([each.prints for each in own]).mean(axis=0)
            if person not in talking and (score := seen.prints.mean(axis=0) @ mean) >= needed:
                scores[person] = score / np.linalg.norm(mean)
        return max(scores, key=scores.__getitem__) if scores else "new"

    def compare(
        self,
        one: KnownVoice,
        other: KnownVoice,
        model: PrintModel,
        meetings: Callable[[], list[tuple[VoiceSighting, VoiceSighting]]],
    ) -> Verdict:
        is_same = _match_in_stream(one, other, model) or _match_anywhere(one, other, model)
        if not is_same and one.centre @ other.centre < model.close_call:
            return "different"
        if any(_talk_together(*pair) for pair in meetings()):
            return "different"
        return "same" if is_same else "maybe"


def _in(known: KnownVoice, stream: int) -> list[HeardVoice]:
    return [example for example in known.examples if example.stream == stream]


def _speakers_of(stream: int, context: LinkContext[VoiceSighting]) -> dict[int, list[HeardVoice]]:
    """Return the candidates who speak in a stream, each with some of their sightings there."""
    speakers = {}
    for known in context.candidates:
        lately = [e for e in context.earlier if e.person == known.person and len(e.prints)]
        if own := _in(known, stream) or lately:
            speakers[known.person] = own
    return speakers


def _needed(own: Sequence[HeardVoice], prints: int, least: float) -> float:
    """Return the mean similarity at which so many prints are of the speaker of these sightings."""
    if len(own) < _STEADY_SIGHTINGS:
        return least
    means = np.stack([each.prints.mean(axis=0) for each in own])
    usual = float((means @ means.T)[np.triu_indices(len(own), 1)].mean())
    slack = (_SLACK + _SLACK_OF_ONE_PRINT / sqrt(prints)) * (1 - least)
    return max(least, usual - slack)


def _match_in_stream(one: KnownVoice, other: KnownVoice, model: PrintModel) -> bool:
    """Say whether a person who is known from one stream alone is the other, as heard there."""
    needed = model.same_person - _EASED_IN_ONE_STREAM * (model.same_person - model.close_call)
    for local, known in ((one, other), (other, one)):
        stream, *more = {example.stream for example in local.examples}
        if not more and (there := _in(known, stream)) and local.centre @ _centre(there) >= needed:
            return True
    return False


def _match_anywhere(one: KnownVoice, other: KnownVoice, model: PrintModel) -> bool:
    score, prints = one.centre @ other.centre, min(len(one.prints), len(other.prints))
    if score < model.same_person + _ADDED_FOR_ONE_PRINT / prints * (1 - model.same_person):
        return False
    # Whoever is surely the other too, as in a third file of theirs, is no rival.
    rivals = (each for each in one.nearest if each.centre @ other.centre < model.same_person)
    return all(1 - each.centre @ one.centre >= _RIVAL_DISTANCE * (1 - score) for each in rivals)


def _centre(sightings: Sequence[HeardVoice]) -> Vector:
    return centre_of([each.prints for each in sightings])


def _talk_together(one: VoiceSighting, other: VoiceSighting) -> bool:
    """Say whether two voices sound at once, which shows only if they are in different mixes."""
    return ranges.length(ranges.within(one.turns, other.turns)) >= _TOGETHER_SECONDS
