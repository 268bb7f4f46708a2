"""Ties of voices to faces, and names from straps and introductions."""

import pytest

from longtake.core.schema.journal import LineCorrected
from longtake.query.people.naming.introductions import introductions
from tests.query.people.world import face, voice

ADA = "Ada Okafor"
SHOTS = [(0, 5), (10, 15), (20, 25)]


def is_tied(world):
    return any(person.screen_seconds and person.speaking_seconds for person in world.people())


def shots_of(person, **fields):
    return [face(person, *shot, **fields) for shot in SHOTS]


FOOTAGE = {
    "three shots": ([*shots_of(1), voice(1, *SHOTS)], "tied"),
    "one shot": ([face(1, 0, 9), voice(1, (0, 9))], "offered"),
    "lost twice in one shot": (
        [*(face(1, n, n + 2.8) for n in (0, 3, 6)), voice(1, (0, 9))],
        "offered",
    ),
    "often unseen": ([*shots_of(1), voice(1, (0, 30))], "offered"),
    "a voice-over": ([*(face(n, *s) for n, s in enumerate(SHOTS)), voice(1, *SHOTS)], "apart"),
    "two-shots": ([*shots_of(1), *shots_of(2, left=0.1), voice(1, *SHOTS)], "apart"),
    "a listener": ([face(1, 0, 30), *(voice(n, (10 * n, 10 * n + 9)) for n in range(3))], "apart"),
}


@pytest.mark.parametrize(("found", "outcome"), FOOTAGE.values(), ids=FOOTAGE)
def test_a_voice_is_tied_only_to_a_face_that_it_is_plainly_with(world, found, outcome):
    world.cuts("a", 10, 20)
    world.add("a", *found)
    assert is_tied(world) == (outcome == "tied")
    assert [each.reason for each in world.suggestions()] == ["together"] * (outcome == "offered")


def test_a_tie_is_taken_back_when_the_voice_goes_on_over_other_faces(world):
    world.cuts("a", 10, 20)
    world.add("a", *shots_of(1), voice(1, *SHOTS), finished=False)
    assert is_tied(world)
    world.name(world.at("a", 0).id, ADA)
    world.add("a", face(2, 30, 44), face(3, 44, 59), voice(1, (30, 59)), window=1)
    assert (world.at("a", 0).name, world.at("a", 0, "voice").name) == (ADA, None)


def test_a_strap_does_not_name_a_portrait_that_the_presenter_speaks_over(world):
    world.cuts("a", 10, 20)
    world.add("a", *shots_of(1), voice(1, *SHOTS), finished=False)
    world.strap("a", ADA, 31, 33)
    world.add("a", face(2, 30, 33), voice(1, (30, 34)), window=1)
    assert (is_tied(world), [person.name for person in world.people()]) == (True, [None, None])


@pytest.mark.parametrize(
    ("found", "names"),
    [
        pytest.param([face(1, 0, 9)], [ADA], id="alone"),
        pytest.param(
            [face(1, 0, 9), face(2, 0, 8, left=0.1, size=0.1)], [ADA, None], id="a bystander"
        ),
        pytest.param([face(1, 0, 9), face(2, 0, 9, left=0.1)], [None, None], id="two-shot"),
        pytest.param([face(1, 0, 4), face(2, 4, 8)], [None, None], id="over a cut"),
        pytest.param([face(1, 0, 9, size=0.05)], [None], id="far away"),
        pytest.param([voice(1, (0, 9))], [None], id="no face"),
    ],
)
def test_a_strap_names_only_the_one_prominent_face(world, found, names):
    world.strap("a", ADA, 2, 6)
    world.add("a", *found)
    assert [person.name for person in world.people()] == names


@pytest.mark.parametrize("ends", [False, True])
def test_a_live_strap_names_once_it_has_gone_or_the_stream_ends(world, ends):
    world.strap("a", ADA, 25, 29)
    world.add("a", face(1, 20, 30), finished=False)
    assert world.at("a", 20).name is None
    if ends:
        world.journal("a", finished=True)
        world.follow()
    else:
        world.add("a", window=1, finished=False)
    assert world.at("a", 20).name == ADA


def test_names_that_conflict_are_not_given(world):
    for start, name in ((0, ADA), (5, ADA), (15, "Boris Petrov"), (20, "Chidi Eze")):
        world.strap("a", name, start, start + 3)
    world.add("a", face(1, 0, 4), face(2, 5, 9), face(3, 15, 24))
    assert ([p.name for p in world.people()], [s.reason for s in world.suggestions()]) == (
        [None, ADA, ADA],
        ["same_name"],
    )
    world.add("a", face(1, 30, 34, left=0.1), face(2, 30, 34), window=1)
    assert ([p.name for p in world.people()], world.suggestions()) == ([None] * 3, [])


def test_an_introduction_names_its_speaker_and_is_only_offered_for_a_guest(world):
    world.say("a", "Good evening, I'm Ada Okafor.", 0)
    world.say("a", "Joining me is our correspondent Boris Petrov.", 3)
    world.add("a", voice(1, (0, 7)), voice(2, (8, 15)), face(3, 0, 2))
    assert [(p.name, p.named_by) for p in world.people(name="Ada")] == [(ADA, "speech")]
    assert world.at("a", 0, "voice").name == ADA
    (offer,) = world.suggestions()
    assert (offer.person.id, offer.name) == (world.at("a", 8, "voice").id, "Boris Petrov")
    world.service.undo(world.service.answer(offer.id, accept=True).edit)
    world.service.answer(offer.id, accept=False)
    world.add("a", window=1)
    assert (world.suggestions(), world.at("a", 8, "voice").name) == ([], None)


def test_a_corrected_introduction_changes_the_name_that_it_gave_or_offered(world):
    def correct(text, start):
        world.say("a", text, start, journalled=False)
        world.journal("a", LineCorrected(number=1, start=start, end=start + 1, text_model=""))
        world.follow()
        return world.at("a", 0, "voice").name, [offer.name for offer in world.suggestions()]

    world.say("a", "I'm Aida Oakford.", 0)
    world.say("a", "Joining me is Boris Petroff.", 3)
    world.add("a", voice(1, (0, 7)), voice(2, (8, 15)))
    (offer,) = world.suggestions()
    assert correct("I'm Ada Okafor.", 0) == (ADA, ["Boris Petroff"])
    assert correct("Joining me is Boris Petroff!", 3) == (ADA, ["Boris Petroff"])
    assert world.suggestions()[0].id == offer.id
    assert correct("Joining me is Boris Petrov.", 3) == (ADA, ["Boris Petrov"])
    assert correct("I'm at a cafe.", 0) == (None, ["Boris Petrov"])


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("I'm Ada Okafor.", "sure Ada Okafor"),
        ("Hello and welcome, I am Dr. Ada Okafor from Lagos.", "sure Ada Okafor"),
        ("Hi I'm Ludwig van Dijk and I build bridges.", "sure Ludwig van Dijk"),
        ("Bonjour, je m'appelle Zoé Martin.", "sure Zoé Martin"),
        ("Me llamo José García y soy médico.", "sure José García"),
        ("Меня зовут Анна Петрова.", "sure Анна Петрова"),
        ("My name is Ada.", "maybe Ada"),
        ("Ich bin Anna Schmidt.", "maybe Anna Schmidt"),
        ("He said, I'm Boris Petrov.", "maybe Boris Petrov"),
        ("I am Boris Petrov, said the stranger.", "maybe Boris Petrov"),
        ("Do you think I'm Boris Petrov?", "maybe Boris Petrov"),
        ("I'm Lady Gaga obsessed.", "maybe Lady Gaga"),
        ("I'm joined by Boris Petrov.", "guest Boris Petrov"),
        ("I'm Ada Okafor's sister.", ""),
        ("I'm not Ada Okafor.", ""),
        ("I'm Roman Catholic.", ""),
        ("I'm South African.", ""),
        ("I'M FEELING UNWELL.", ""),
        ("My name is on the list.", ""),
    ],
)
def test_introductions(text, found):
    kinds = {(True, True): "sure", (True, False): "maybe", (False, False): "guest"}
    assert ", ".join(f"{kinds[i.is_own, i.is_sure]} {i.name}" for i in introductions(text)) == found
