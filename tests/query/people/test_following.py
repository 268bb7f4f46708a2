"""The follower and the log: several processes, crashes, removal, expiry and pages."""

import pytest

from longtake.core.errors import NotFound, Unavailable
from longtake.core.schema.journal import Expired, Horizon
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.prints import PrintStore
from longtake.query.people import removal
from longtake.query.people.listing import PeopleLister
from longtake.query.people.store import database
from longtake.query.people.store.sightings import EXAMPLES
from longtake.query.schemas.base import Scope
from longtake.query.schemas.people import PeopleRequest, PersonRequest
from longtake.query.transcript.lines import speaker_id
from tests.query.people.world import WINDOW, face, voice
from tests.support.people.models import print_of


def on_next_append(monkeypatch, process, act):
    """Call `act` in place of a process's next write to the log. It is given that write."""
    create = process.archive.create

    def intercept(key, content):
        monkeypatch.setattr(process.archive, "create", create)
        return act(lambda: create(key, content))

    monkeypatch.setattr(process.archive, "create", intercept)


@pytest.mark.parametrize("compacts", [False, True])
def test_a_follower_that_loses_a_race_decides_again(world, monkeypatch, compacts):
    monkeypatch.setattr(database, "COMPACT_AFTER", 1 if compacts else 5000)
    rival = world.another_process()
    world.add("a", face(1, 0, 4), face(2, 5, 9), follow=False)
    world.add("b", face(3, 0, 4), face(1, 5, 9), follow=False)
    on_next_append(monkeypatch, world, lambda write: (rival.follow(), write())[1])
    world.follow()
    assert world.groups() == ["a@0 b@5", "a@5", "b@0"]
    world.add("c", face(3, 0, 4))
    assert world.at("c", 0).id == world.at("b", 0).id
    assert world.tables() == rival.tables() == world.another_process().tables()
    assert len(list(world.folder.glob("archive/people/snapshots/*"))) == compacts


def test_a_write_whose_reply_is_lost_is_made_once(world, monkeypatch):
    def crash(write):
        write()
        raise Unavailable("the archive is down")

    world.add("a", face(1, 0, 4), follow=False)
    on_next_append(monkeypatch, world, crash)
    with pytest.raises(Unavailable):
        world.follow()
    world.follow()
    on_next_append(monkeypatch, world, lambda write: write() and False)
    assert world.name("p1", "Ada").edit == 1
    assert (len(world.tables()["edits"]), world.at("a", 0).screen_seconds) == (1, 4)


def test_a_copy_of_another_log_is_not_believed(world):
    world.add("a", face(1, 0, 4))
    world.name("p1", "Ada")
    world.db.close()
    max(world.folder.glob("archive/people/log/*/*")).unlink()  # As a backup from before would.
    assert world.at("a", 0).name is None


def test_a_forgetting_that_an_outage_cuts_short_is_finished_by_the_follower(world, monkeypatch):
    def stored():
        return b"".join(
            p.read_bytes() for p in world.folder.glob("archive/people/**/*") if p.is_file()
        )

    def fail(*_):
        raise Unavailable("the archive is down")

    world.add("a", face(1, 0, 4), face(2, 5, 9))
    other = world.another_process()
    assert other.service.reader.nearest(print_of(1), world.models.faces).id == "p1"
    world.name("p1", "Zenobia")
    with monkeypatch.context() as patch:
        patch.setattr(PrintStore, "erase", fail)
        with pytest.raises(Unavailable):
            world.forget("Zenobia")
    assert b"Zenobia" in stored()
    world.another_process().follow()
    assert b"enobia" not in stored()
    assert len(list(world.folder.glob("archive/streams/*/prints/*/*"))) == 1
    other.db.refresh()
    assert other.db.column(
        "SELECT count(*) FROM prints UNION ALL SELECT count(*) FROM centres"
    ) == [1, 1]
    assert other.service.reader.nearest(print_of(1), world.models.faces) is None


def test_prints_of_another_model_are_not_linked_by_this_ones_thresholds(world):
    world.change_models()
    world.add("a", face(1, 0, 4), follow=False)
    with pytest.raises(Unavailable, match="faces were found by faces 11"):
        world.another_process().follow()
    assert world.service.people(PeopleRequest()).behind == ["a"]
    world.follow()
    assert world.service.people(PeopleRequest()).behind == []


@pytest.mark.parametrize("crashed", [False, True])
def test_a_removed_stream_takes_its_sightings_names_and_people_away(world, crashed):
    world.strap("a", "Ada Okafor", 1, 4)
    world.add("a", face(1, 0, 4), face(2, 5, 9))
    world.add("b", face(1, 0, 3))
    kept = world.at("b", 0).id
    world.name(world.at("a", 5).id, "Zenobia")
    Catalog(world.archive).mark_removed(stream := world.stream("a"))
    if crashed:
        removal.drop_missing_streams(world.db)
    else:
        world.service.remove_stream(stream)
    assert [(p.id, p.name, p.screen_seconds) for p in world.people()] == [(kept, None, 3)]
    files = [
        world.db.file,
        *filter(lambda p: p.is_file(), world.folder.glob("archive/people/**/*")),
    ]
    assert not any(b"enobia" in path.read_bytes() for path in files)
    world.add("c", face(2, 0, 4), face(1, 5, 9))
    assert (world.at("c", 0).id, world.at("c", 5).id) == ("p3", kept)


def test_expiry_takes_old_sightings_and_leaves_examples_of_the_rest(world):
    world.strap("a", "Ada Okafor", 1, 2)
    world.add("a", *(face(1, 2 * n, 2 * n + 2) for n in range(EXAMPLES)), face(2, 26, 29))
    world.add("a", face(1, 31, 35), window=1)
    expired = Expired(everything=Horizon(time=WINDOW, entry=3))
    world.journal("a", expired, expired=expired)
    world.follow()
    world.add("b", face(1, 0, 4))
    assert [(p.name, p.screen_seconds) for p in world.people()] == [("Ada Okafor", 8)]
    assert world.db.value("SELECT count(*) FROM prints") == 2


def test_pages_give_every_person_and_appearance_once(world):
    for name in "ab":
        world.add(
            name, face(1, 0, 2), face(1, 25, 30, continues=(False, True)), voice(1, (0, 5), (8, 14))
        )
        others = (face(n, 32 + n, 33 + n) for n in range(2, 7))
        world.add(
            name, face(1, 30, 33, continues=(True, False)), voice(1, (30, 36)), *others, window=1
        )
    world.merge(world.at("a", 0, "voice").id, person := world.at("a", 0).id)
    for scope in ({}, {"streams": ["a", "b"]}):
        whole, listed, after = world.people(**scope), [], None
        while not listed or after:
            page = world.service.people(PeopleRequest(k=2, after=after, **scope))
            listed, after = listed + page.people, page.next
        assert (listed, page.total) == (whole, 6)
        seen = []
        while not seen or after:
            page = world.service.person(PersonRequest(person=person, k=1, after=after, **scope))
            seen, after = seen + page.appearances, page.next
        assert seen == whole[0].appearances
        assert [(a.start, a.end) for a in seen] == 2 * [(0, 2), (0, 5), (8, 14), (25, 33), (30, 36)]


def test_a_range_has_its_own_times_and_as_of_shows_nothing_later(world):
    world.add("a", face(1, 20, 30, continues=(False, True)), voice(2, (0, 6), (10, 16)))
    world.strap("a", "Ada Okafor", 32, 36)
    world.add("a", face(1, 30, 40, continues=(True, False)), face(3, 45, 50), window=1)

    def times(**scope):
        return [(p.name, p.screen_seconds, p.speaking_seconds) for p in world.people(**scope)]

    assert times(since=4, until=24) == [(None, 0, 8), ("Ada Okafor", 4, 0)]
    assert times(as_of=35) == [(None, 0, 12), (None, 10, 0)]
    reader, (window,) = world.service.reader, world.service.windows(Scope(since=4, until=35))
    assert [(p.start, p.end, p.person.name) for p in reader.on_screen(window)] == [
        (20, 35, "Ada Okafor")
    ]
    assert [(p.start, p.end) for p in reader.speakers(window)] == [(4, 6), (10, 16)]
    assert [p.name for p in reader.mentioned("What did ada okafor say?")] == ["Ada Okafor"]
    assert reader.mentioned("Okafor met Ada") == []


@pytest.mark.parametrize("scope", [{}, {"streams": ["a"]}])
def test_those_with_names_can_come_first(world, scope):
    world.add("a", *(face(n, 5 * n, 5 * n + length) for n, length in enumerate((4, 3, 3, 2, 1))))
    ids = [person.id for person in world.people()]
    for person in (ids[2], ids[4]):
        world.name(person, f"Guest {person}")
    for k in (1, 3):
        listed, after = [], None
        while not listed or after:
            page = world.service.people(PeopleRequest(k=k, after=after, named_first=True, **scope))
            listed, after = listed + [person.id for person in page.people], page.next
        assert (listed, page.total) == ([ids[n] for n in (2, 4, 0, 1, 3)], 5)


def test_a_name_finds_nobody_before_it_was_known_and_first_someone_who_is_here(world):
    def found(**scope):
        (window,) = world.service.windows(Scope(streams=["a"], **scope))
        yield lambda: speaker_id(window, "Ada")
        yield lambda: world.service.person(PersonRequest(person="Ada", streams=["a"], **scope)).id

    world.add("a", voice(1, (0, 9)))
    world.say("a", "I'm Ada Okafor.", 40)
    world.add("a", voice(1, (39, 49)), window=1)
    for find in found(as_of=35):
        with pytest.raises(NotFound):
            find()
    world.add("b", voice(2, (0, 9)))
    world.name("p2", "Ada Lovelace")
    assert [find() for find in found()] == ["p1", "p1"]


@pytest.mark.parametrize("named_first", [False, True])
def test_a_page_of_the_library_takes_no_more_steps_as_it_grows(world, named_first):
    def steps():
        counted = []
        world.db.refresh()
        world.db._connection.set_progress_handler(lambda: counted.append(1), 1)
        with world.db.reading():
            request = PeopleRequest(k=2, appearances=1, named_first=named_first)
            page, *_ = PeopleLister(world.service.reader).people(request)
        assert len(page) == 2
        world.db._connection.set_progress_handler(None, 0)
        return len(counted)

    for number in range(8):
        world.add(f"s{number}", *(face(n, n, n + 1) for n in range(3 if number < 3 else 16)))
        if number == 2:
            few = steps()
    assert steps() <= 1.1 * few


def test_a_limited_list_takes_its_pictures_from_its_range(world):
    world.add("a", face(1, 0, 4), voice(2, (10, 15)), face(1, 20, 24))
    world.merge(world.at("a", 10, "voice").id, world.at("a", 0).id)
    assert [person.picture for person in world.people(since=9, until=16)] == [None]
    (person,) = world.people(since=9, appearances=0)
    assert person.picture == world.at("a", 20).appearances[-1].picture


def test_coverage_says_where_faces_could_not_be_recognised(world):
    world.add("a", face(1, 0, 4), (face(2, 10, 14)[0], []))
    (coverage,) = world.service.people(PeopleRequest()).coverage
    assert (coverage.whole, "recognise are in 0:10-0:14." in coverage.remarks[-1]) == (False, True)
    (early,) = world.service.people(PeopleRequest(until=9)).coverage
    assert "recognise" not in str(early.remarks)
