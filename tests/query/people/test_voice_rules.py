"""The rules for linking voices, at the default model's thresholds."""

from dataclasses import replace

import numpy as np
import pytest

from longtake.core.config.settings import Settings
from longtake.core.models.local.voices.model import LocalVoiceModel
from longtake.core.schema.sightings import VoiceSighting
from longtake.query.people.linking.evidence import KnownPerson, LinkContext, Seen
from longtake.query.people.linking.voices import VoiceRules

MODEL = LocalVoiceModel(Settings.model_construct())
AXES = np.eye(16, dtype=np.float32)


def heard(like=1.0, stream=1, turns=((100, 110),), prints=8, axis=1, person=None):
    """A sighting whose prints have the similarity `like` to one voice, and differ along `axis`."""
    vector = like * AXES[0] + np.float32(np.sqrt(1 - like**2)) * AXES[axis]
    start, end = turns[0][0], turns[-1][1]
    sighting = VoiceSighting(id="0", recipe="", start=start, end=end, time=start, turns=turns)
    return Seen(sighting, np.tile(vector, (prints, 1)), stream, person=person)


def known(person, *examples):
    return KnownPerson(person, examples, 60)


def link(seen, *candidates, earlier=()):
    return VoiceRules().link(seen, LinkContext(MODEL, candidates, earlier))


def compare(one, other, rivals=(), meetings=()):
    one = replace(one, nearest=[other, *rivals])
    return VoiceRules().compare(one, other, MODEL, lambda: list(meetings))


def test_a_sighting_goes_to_the_most_alike_speaker_of_its_stream():
    people = known(1, heard(0.66)), known(2, heard(0.75)), known(3, heard(1, stream=2))
    assert link(heard(), *people) == 2
    assert link(heard(), known(1, heard(0.6)), people[2]) == "new"
    assert link(heard(prints=0), *people) == "nobody"


def test_among_many_speakers_a_steady_voice_takes_only_closer_sightings_unless_its_turn_goes_on():
    steady = known(1, heard(), heard(), heard())
    crowd = [known(n, heard(0, axis=n)) for n in range(2, 14)]
    assert link(heard(0.68), steady) == link(heard(0.68), known(1, heard()), *crowd) == 1
    assert (link(heard(0.68), steady, *crowd), link(heard(0.75), steady, *crowd)) == ("new", 1)
    assert link(heard(0.68), steady, *crowd, earlier=[heard(turns=[(90, 100)], person=1)]) == 1


def test_two_speakers_of_a_window_are_joined_less_readily_and_never_if_they_talk_at_once():
    between, person = heard(turns=[(95, 100), (110, 115)], person=1), known(1, heard())
    assert link(heard(0.66), person, earlier=[between]) == "new"
    assert link(heard(0.75), person, earlier=[between]) == 1
    assert link(heard(), person, earlier=[heard(person=1)]) == "new"
    at_once = [(heard().sighting, heard().sighting)]
    assert compare(person, known(2, heard()), meetings=at_once) == "different"


def test_someone_whose_examples_are_all_from_other_streams_keeps_their_next_turn():
    lately = heard(turns=[(80, 90)], person=1)
    assert link(heard(0.75), known(1, heard(stream=2)), earlier=[lately]) == 1


@pytest.mark.parametrize(
    ("like", "stream", "prints", "verdict"),
    [
        (0.93, 2, 8, "same"),
        (0.93, 2, 1, "maybe"),
        (0.89, 2, 8, "maybe"),
        (0.89, 1, 8, "same"),
        (0.8, 2, 8, "different"),
    ],
)
def test_another_stream_and_little_speech_need_a_closer_match(like, stream, prints, verdict):
    assert compare(known(1, heard()), known(2, heard(like, stream, prints=prints))) == verdict


def test_two_people_of_the_library_are_not_joined_more_readily_for_sharing_a_stream():
    one, other = known(1, heard(), heard(1, 2)), known(2, heard(0.89), heard(0.89, 3))
    assert compare(one, other) == "maybe"


def test_a_match_with_a_rival_is_only_suggested():
    one, other = known(1, heard()), known(2, heard(0.93, 2))
    assert compare(one, other, [known(3, heard(0.89, 3, axis=2))]) == "maybe"
    assert compare(one, other, [known(3, heard(0.8, 3, axis=2))]) == "same"
    assert compare(one, other, [known(3, heard(0.92, 3))]) == "same", "it is the same voice again"
