"""Users' edits: each does what it says, can be undone alone, and outlasts a new model."""

import io
from contextlib import closing

import pytest
from PIL import Image

from longtake.core.errors import InputError, NeedsConfirmation, NotFound
from longtake.core.storage.catalog import Catalog
from longtake.query.people import photos
from longtake.query.people.follower import PeopleFollower
from longtake.query.people.runner import PeopleRunner
from longtake.query.people.store.graph import PeopleGraph
from longtake.query.people.store.prints import StoredPhoto
from longtake.query.schemas.people import ForgetRequest, PhotoRequest, RejectRequest
from tests.query.people.world import face, voice
from tests.support.people.footage import portrait

CLOSE = 8
"""A change of a print that makes it a close call."""


def photo(world, name, pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    return world.service.name_from_photo(PhotoRequest(name=name, photo=content.getvalue()))


def test_a_merged_id_goes_on_working_and_each_edit_is_undone_alone(world):
    world.add("a", face(1, 0, 4), face(2, 5, 9), face(3, 10, 14))
    one, two, three = (world.at("a", start).id for start in (0, 5, 10))
    bea = world.name(two, "Bea")
    world.name(one, "Ada")
    first, _ = world.merge("Ada", "Bea"), world.merge(three, one)
    (person,) = world.people()
    assert (person.id, person.name, person.merged) == (two, "Bea", [one, three])
    assert world.service.reader.get(three).id == two

    world.add("b", face(1, 0, 4))
    assert world.service.undo(bea.edit).people[0].name == "Ada"
    world.service.undo(first.edit)
    assert world.service.undo(first.edit).undone
    assert world.groups() == ["a@0 b@0", "a@5 a@10"]
    assert [(p.id, p.name) for p in (world.at("a", 0), world.at("a", 5))] == [
        (one, "Ada"),
        (two, None),
    ]
    world.service.undo(None)
    world.service.undo(None)
    assert {(p.id, p.name) for p in world.people()} == {(one, None), (two, None), (three, None)}
    with pytest.raises(NotFound, match="left to undo"):
        world.service.undo(None)


def test_what_is_split_off_is_never_joined_again_until_that_is_undone(world):
    world.add("a", face(1, 0, 4), face(1, 4, 8, change=1), face(1, 8, 12))
    person = world.at("a", 0).id
    edit = world.split(person, ("a", 5, 5), name="Twin")
    assert [each.name for each in edit.people] == [None, "Twin"]
    world.add("b", face(2, 0, 4), face(1, 5, 9))
    assert (world.at("a", 0).id, world.at("a", 4).name) == (person, "Twin")
    assert all(
        {s.person.id, s.other.id} != {person, edit.people[1].id} for s in world.suggestions()
    )

    world.service.undo(edit.edit)
    assert world.at("a", 4).id == world.service.reader.get(edit.people[1].id).id == person
    assert world.at("a", 4).name is None


def test_one_turn_of_a_voice_is_given_to_someone_else(world):
    world.add("a", voice(1, (0, 5), (8, 13), (16, 21)), voice(2, (23, 29)))
    one, two = (world.at("a", start, "voice").id for start in (0, 23))
    world.split(one, ("a", 8, 13), into=two)
    expected = ["a@0 a@16", "a@8 a@23"]
    assert world.groups("voice") == expected
    assert [person.speaking_seconds for person in world.people()] == [11, 10]
    for _ in range(2):
        world.change_models()
        world.add("a", voice(7, (0, 5), (8, 13.1), (16, 21)), voice(8, (23, 29)))
        assert world.groups("voice") == expected


def test_a_voice_is_split_from_a_face_and_stays_apart(world):
    talking = *(face(1, start, start + 3) for start in (0, 3, 6)), voice(1, (0, 9))
    for name in "ab":
        world.cuts(name, 3, 6)
    world.add("a", *talking)
    world.name(person := world.at("a", 0).id, "Ada")
    world.split("Ada", by="voice")
    world.add("b", *talking)
    assert [(p.id == person, p.name, p.speaking_seconds) for p in world.people()] == [
        (True, "Ada", 0),
        (False, None, 18),
    ]
    assert world.suggestions() == []


def test_a_rejected_appearance_does_not_take_the_name_with_it(world):
    world.strap("a", "Ada Okafor", 1, 4)
    world.strap("a", "Ada Okafor", 11, 14)
    world.add("a", face(1, 0, 5), face(1, 10, 15))
    wrong = world.at("a", 10).appearances[1].model_dump()
    edit = world.service.reject(RejectRequest(person="Ada Okafor", appearances=[wrong]))
    assert [world.at("a", start).name for start in (0, 10)] == ["Ada Okafor", None]
    world.service.undo(edit.edit)
    assert world.groups() == ["a@0 a@10"]
    assert world.name("Ada", None).people[0].name is None


def test_a_close_call_is_offered_once_and_a_refusal_is_never_offered_again(world):
    world.add("a", face(1, 0, 4), face(1, 5, 9, change=CLOSE), face(2, 10, 14))
    (offer,) = world.suggestions()
    assert {offer.person.id, offer.other.id} == {world.at("a", 0).id, world.at("a", 5).id}
    accepted = world.service.answer(offer.id, accept=True)
    assert (world.groups(), world.suggestions()) == (["a@0 a@5", "a@10"], [])
    world.service.undo(accepted.edit)
    assert world.suggestions() == [offer]

    world.service.answer(offer.id, accept=False)
    world.add("b", face(1, 0, 4), face(1, 5, 9, change=CLOSE))
    assert (world.groups(), world.suggestions()) == (["a@0 b@0", "a@10", "a@5 b@5"], [])
    world.change_models()  # This one is sure of them.
    world.add("a", face(1, 0, 4), face(1, 5, 9), face(2, 10, 14))
    assert (world.groups(), world.suggestions()) == (["a@0 b@0", "a@10", "a@5 b@5"], [])
    with pytest.raises(NotFound, match="no open suggestion"):
        world.service.answer(offer.id, accept=True)


@pytest.mark.parametrize("redone_for", ["model", "file"])
def test_ids_and_edits_pass_by_place_to_new_sightings(world, redone_for):
    def found(shift):
        people = [
            (1, 0, 4, 0.1),
            (2, 0, 4, 0.6),
            (1, 5, 9, 0.4),
            (3, 10, 14, 0.4),
            (4, 15, 19, 0.4),
        ]
        return [face(p + 8 * shift, a, b + shift / 4, left=x + shift / 50) for p, a, b, x in people]

    world.add("a", *found(0))
    world.split(world.at("a", 5).id, ("a", 5, 9), name="Twin")
    world.merge(world.at("a", 10).id, "Twin")
    world.forget(world.at("a", 15).id)
    before = {p.id: (p.name, [a.start for a in p.appearances]) for p in world.people()}
    if redone_for == "model":
        world.change_models()
    else:
        world.stream("a", replaces=world.stream("a").id)
        Catalog(world.archive).purge(world.index)
        world.follow()
        assert world.people() == []
    world.add("a", *found(1))
    assert {p.id: (p.name, [a.start for a in p.appearances]) for p in world.people()} == before
    assert list(world.folder.glob("archive/streams/*/prints/*/019*")) == []
    assert len(world.tables()["sightings"]) == 5


def test_a_photo_names_someone_who_is_seen_already_or_later_or_by_a_new_model(world):
    world.add("a", face(1, 0, 4))
    known = world.at("a", 0).id
    assert photo(world, "Ada", portrait(1)).people[0].id == known
    later, _ = photo(world, "Bea", portrait(2)), photo(world, "Cy", portrait(3))
    assert [p.appearances for p in world.people(name="bea")] == [[]]
    assert Image.open(io.BytesIO(world.service.picture("Bea"))).width < 250
    world.add("b", face(2, 0, 4))
    assert (world.at("b", 0).id, world.at("b", 0).name) == (later.people[0].id, "Bea")

    world.change_models()
    world.add("c", face(3, 0, 4))
    photos.renew_photos(world.db, world.models.faces)
    assert world.at("c", 0).name == "Cy"
    with pytest.raises(InputError, match="named 'Cy'"):
        photo(world, "Di", portrait(3))

    world.service.undo(later.edit)
    world.service.undo(photo(world, "Eve", portrait(5)).edit)
    assert (world.at("b", 0).name, len(world.people())) == (None, 3)
    assert len(list(world.folder.glob("archive/people/photos/*"))) == 2


def test_bad_edits_are_refused_and_change_nothing(world):
    world.add("a", face(1, 0, 4), face(2, 5, 9), voice(3, (10, 20)))
    one, two = world.at("a", 0).id, world.at("a", 5).id
    world.name(one, "Ada Okafor")
    world.name(two, "Ada Lovelace")
    before, both = world.tables(), portrait(1) | portrait(2)
    both[:, :200] = portrait(2)[:, 200:400]
    for edit, cause in [
        (lambda: world.name("p99", "Eve"), "nobody has"),
        (lambda: world.name("Ada", "Eve"), "give an id"),
        (lambda: world.name(one, two), "looks like an id"),
        (lambda: world.name(one, "?!"), "needs a letter"),
        (lambda: world.merge(one, "okafor"), "both"),
        (lambda: world.split(one), "say what"),
        (lambda: world.split(one, by="voice"), "has no voice"),
        (lambda: world.split(one, ("a", 0, 4)), "all there is"),
        (lambda: world.split(one, ("a", 5, 9)), "no appearance"),
        (lambda: world.split(one, ("a", 4, 0)), "swap"),
        (lambda: world.split(one, ("b", 0, 4)), "no stream"),
        (lambda: world.service.undo(99), "no edit"),
        (lambda: world.people(after="x"), "earlier page"),
        (lambda: photo(world, "Eve", portrait(1) * 0), "no face"),
        (lambda: photo(world, "Eve", both), "several faces"),
    ]:
        with pytest.raises(InputError, match=cause):
            edit()
    with pytest.raises(NeedsConfirmation, match="Ada Okafor"):
        world.service.forget(ForgetRequest(person=one))
    assert world.tables() == before


def test_a_forgotten_name_goes_from_other_peoples_rows_too(world):
    found = face(1, 0, 5), face(1, 10, 15), face(2, 20, 25)
    world.strap("a", "Zenobia Quill", 11, 14)
    world.add("a", *found)
    wrong = {"stream": "a", "start": 10, "end": 15}
    world.service.reject(RejectRequest(person="Zenobia", appearances=[wrong]))
    world.service.undo(world.name(world.at("a", 20).id, "Zenobia Quill").edit)
    world.name(world.at("a", 0).id, "Zenobia Quill")
    world.forget("Zenobia")
    assert "enobia" not in str(world.tables())
    world.change_models()
    world.add("a", *found)
    assert [person.name for person in world.people()] == [None, None]


def test_a_restart_finishes_the_last_streams_removal_and_erases_a_stray_photo(world, monkeypatch):
    world.add("a", face(1, 0, 4))
    photo(world, "Bea", portrait(2))
    StoredPhoto(world.archive, "stray").put_picture(b"a face")
    Catalog(world.archive).mark_removed(world.stream("a"))
    monkeypatch.setattr(photos, "ABANDONED_SECONDS", -1)
    with closing(PeopleRunner(world.archive, world.index, world.models)) as runner:
        runner.resume()
    assert [person.name for person in world.people()] == ["Bea"]
    assert len(StoredPhoto.keys(world.archive)) == 1
    assert world.service.picture("Bea")


@pytest.mark.parametrize(
    "names", [("Speaker 1", "Speaker 2"), ("Al Roe", "Al Roe Jr"), ("Al", None)]
)
def test_people_whom_users_named_differently_are_never_joined_automatically(world, names):
    world.cuts("a", 10, 20)
    world.add("a", face(1, 0, 5), voice(1, (0, 5)), finished=False)
    for by, name in zip(("face", "voice"), names, strict=True):
        world.name(world.at("a", 0, by).id, name)
    shots = [(30, 35), (40, 45), (50, 55)]
    world.cuts("a", 30, 40, 50)
    world.add("a", *(face(1, *shot) for shot in shots), voice(1, *shots), window=1)
    assert (world.at("a", 0).name, world.at("a", 0, "voice").name) == names


def test_a_photo_does_not_rename_someone_whose_name_is_only_spelt_alike(world):
    world.add("a", face(1, 0, 4))
    world.name("p1", "Mark Smith")
    with pytest.raises(InputError, match="named 'Mark Smith'"):
        photo(world, "Mary Smith", portrait(1))
    assert photo(world, "Mark J. Smith", portrait(1)).people[0].name == "Mark J. Smith"


def test_edits_outlast_a_replaced_file_whose_old_stream_is_looked_at_first(world):
    world.add("a", face(1, 0, 4))
    world.name("p1", "Ada")
    old = world.stream("a")
    world.stream("a", replaces=old.id)
    Catalog(world.archive).mark_removed(old)
    PeopleFollower(world.db, world.index, world.models).advance(old)
    world.add("a", face(1, 0, 4))
    assert world.at("a", 0).name == "Ada"


def test_a_split_says_what_it_moved_and_never_moves_much_more_than_a_range(world):
    world.add("a", voice(1, (3.6, 7.7), (10, 15), (20, 25)))
    before = world.tables()
    with pytest.raises(InputError, match=r"one turn, a@0:03\.6-0:07\.7, which cannot"):
        world.split("p1", ("a", 3.4, 4))
    assert world.tables() == before
    edit = world.split("p1", ("a", 3, 7), ("a", 12, 12))
    moved = [(each.stream, each.start, each.end, each.by) for each in edit.moved]
    assert (moved, edit.moved_total) == ([("a", 3.6, 7.7, "voice"), ("a", 10, 15, "voice")], 2)


def test_a_merge_says_who_gave_way_and_leaves_one_offer_of_each_pair(world):
    world.add("a", face(1, 0, 4), face(2, 5, 9), face(3, 10, 14))
    graph = PeopleGraph(world.db)
    world.db.write(lambda: (graph.suggest("face", 1, 3), graph.suggest("face", 3, 2)))
    edit = world.merge("p2", "p1")
    assert (edit.merged, len(world.suggestions())) == ("p2", 1)
    world.service.undo(edit.edit)
    assert len(world.suggestions()) == 2


def test_a_damaged_print_of_a_photo_stops_nobody_and_is_made_again(world):
    photo(world, "Ada", portrait(1))
    (stored,) = world.folder.glob("archive/people/photos/*/print-*")
    stored.write_bytes(stored.read_bytes()[:-3])
    world.service.discard_copy()
    world.add("a", face(2, 0, 4))
    photos.renew_photos(world.db, world.models.faces)
    world.add("b", face(1, 0, 4))
    assert [world.at(stream, 0).name for stream in "ab"] == [None, "Ada"]
