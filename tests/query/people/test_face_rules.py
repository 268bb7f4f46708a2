"""When a face is given to a person, on prints with chosen similarities."""

from types import SimpleNamespace

import numpy as np
import pytest

from longtake.core.schema.sightings import FaceSighting
from longtake.query.people.linking.evidence import KnownPerson, LinkContext, Seen
from longtake.query.people.linking.faces import FaceRules

MODEL = SimpleNamespace(same_person=0.6, close_call=0.5)
AXES = np.eye(32, dtype=np.float32)
LEFT, RIGHT = (0.1, 0.1, 0.3, 0.4), (0.6, 0.1, 0.8, 0.4)


def like(similarity, axis):
    """Return a print with this similarity to `AXES[0]`."""
    return similarity * AXES[0] + np.sqrt(1 - similarity**2) * AXES[axis]


def seen(*prints, person=None, start=10, end=20, box=LEFT, quality=1, continues=(False, False)):
    fields = {"start": start, "end": end, "box": box, "quality": quality, "continues": continues}
    sighting = FaceSighting(id="0", recipe="face", time=start, size=100, **fields)
    return Seen(sighting, np.array(prints), 1, person, person)


def known(*similarities):
    return [KnownPerson(n, [seen(like(s, n))], 10) for n, s in enumerate(similarities, 1)]


def link(face, people, earlier=()):
    return FaceRules().link(face, LinkContext(MODEL, people, earlier))


@pytest.mark.parametrize(
    ("similarities", "quality", "expected"),
    [
        ([0.62], 1, 1),
        ([0.58], 1, "new"),
        ([0.62], 0.4, "new"),
        ([0.62, *[0.3] * 7], 1, 1),
        ([0.62, *[0.5] * 7], 1, "new"),
        ([0.75, *[0.58] * 7], 1, 1),
    ],
    ids=["sure", "close", "poor view", "stands out", "one of many alike", "beyond doubt"],
)
def test_a_face_joins_only_when_sure(similarities, quality, expected):
    assert link(seen(AXES[0], quality=quality), known(*similarities)) == expected


def test_a_person_who_has_been_split_many_times_can_still_be_joined():
    copies = [KnownPerson(n, [seen(like(0.65, 1))], 10) for n in range(1, 9)]
    assert link(seen(AXES[0]), copies) == 1


def test_many_unlike_examples_do_not_add_up_to_a_match():
    person = KnownPerson(1, [seen(like(0.45, axis)) for axis in range(1, 13)], 10)
    assert person.centre @ AXES[0] > MODEL.same_person
    assert link(seen(AXES[0]), [person]) == "new"


def test_two_faces_in_one_frame_are_never_one_person():
    twin = seen(AXES[0], person=1, start=19.8, end=25, box=RIGHT)
    assert link(seen(AXES[0]), known(1), [twin]) == "new"
    one, other = known(1, 1)
    assert FaceRules().compare(one, other, MODEL, list) == "same"
    meeting = [(twin.sighting, seen().sighting)]
    assert FaceRules().compare(one, other, MODEL, lambda: meeting) == "different"


@pytest.mark.parametrize(("similarity", "verdict"), [(0.45, "different"), (0.65, "maybe")])
def test_two_people_who_are_not_beyond_doubt_are_left_to_the_user(similarity, verdict):
    assert FaceRules().compare(*known(1, similarity), MODEL, list) == verdict


@pytest.mark.parametrize(
    ("prints", "box", "continues", "expected"),
    [
        ([like(0.55, 1)], LEFT, True, 7),
        ([], LEFT, True, 7),
        ([like(0.3, 1)], LEFT, True, "new"),
        ([], RIGHT, True, "nobody"),
        ([], LEFT, False, "nobody"),
    ],
    ids=["turned", "no print", "another face", "elsewhere", "after a cut"],
)
def test_a_track_keeps_its_person_over_a_windows_edge(prints, box, continues, expected):
    before = seen(AXES[0], person=7, start=0, end=10, continues=(False, True))
    assert link(seen(*prints, box=box, continues=(continues, False)), [], [before]) == expected


@pytest.mark.parametrize(("similarity", "expected"), [(0.55, 1), (0.3, "new")])
def test_a_track_that_had_no_print_goes_on_only_with_its_persons_face(similarity, expected):
    before = seen(person=1, start=0, end=10, continues=(True, True))
    assert link(seen(AXES[0], continues=(True, False)), known(similarity), [before]) == expected
