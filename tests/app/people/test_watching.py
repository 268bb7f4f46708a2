"""Watches on a person."""

import threading

import pytest

from longtake.core.errors import InputError, NotFound
from longtake.core.storage.progress import read_progress
from longtake.query.people.follower import PeopleFollower
from longtake.query.watches.checks import people
from longtake.query.watches.checks.stream import Pending
from tests.support.people.footage import Face, Speech, make_people_programme
from tests.support.processes import eventually

LIGHT = {"people": True, "captions": False, "ocr": False, "speech": False}


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """Person 2 is seen across the edge of a window, and is heard long after."""
    faces = [Face(1, 0, 2), Face(2, 8, 12)]
    speeches = [Speech(2, 9, "hello Ada."), Speech(2, 24, "the quick brown fox jumps.")]
    path = tmp_path_factory.mktemp("media") / "later.mp4"
    return make_people_programme(path, faces, speeches, shots=[("red", 8), ("blue", 19)])


def raised(alerts):
    return sorted((alert.stream, round(alert.start), alert.evidence) for alert in alerts.alerts)


def test_it_waits_for_the_follower_and_follows_edits(known, later, monkeypatch):
    has_waited, advance, check = threading.Event(), PeopleFollower.advance, people.after_entry

    def noting_waits(*arguments):
        try:
            return check(*arguments)
        except Pending:
            has_waited.set()
            raise

    def held_back(follower, stream):
        if stream.name == "later":
            # Once the journal has ended, only the follower can wake the watch.
            eventually(lambda: read_progress(follower._index, stream.id).is_all_done)
            assert has_waited.wait(30)
        return advance(follower, stream)

    monkeypatch.setattr(people, "after_entry", noting_waits)
    monkeypatch.setattr(PeopleFollower, "advance", held_back)
    watch = known.add_watch("person", "Boris")
    other = known.person("Lovelace").id
    known.merge_people("Boris", other)
    known.name_person(other, "Eve Stone")
    assert known.watches().watches[0].text == "Eve Stone"

    assert known.index(later, **LIGHT).state == "done"
    eve = f"Eve Stone ({other})"
    assert [alert[1:] for alert in raised(known.alerts())] in (
        [(8, f"{eve} is on screen"), (24, f"{eve} speaks")],
        [(9, f"{eve} speaks"), (24, f"{eve} speaks")],
    )

    tested = [alert[:2] for alert in raised(known.test_watch(watch=watch.id))]
    assert tested == [("debate", 6), ("later", 8), ("later", 24), ("report", 5)]
    known.split_person(other, [known.person(other, streams="report").appearances[0]])
    assert [alert[:2] for alert in raised(known.test_watch(watch=watch.id))] == tested[:3]


def test_it_ends_when_the_person_is_forgotten(known, later, longtake):
    assert longtake("watch", "add", "--person", "Boris Vance", "--name", "guest")[0] == 0
    assert "is on screen" in longtake("watch", "test", "--person", "Boris", "--until", 9)[1]
    known.forget_person("Boris", confirm=True)

    (watch,) = known.watches().watches
    assert (watch.active, "is forgotten" in watch.notes[0]) == (False, True)
    assert "Boris" not in watch.model_dump_json()
    with pytest.raises(InputError, match="this watch is over"):
        known.test_watch(watch="guest")
    with pytest.raises(NotFound, match="nobody has"):
        known.add_watch("person", "Boris")
    assert (known.index(later, **LIGHT).state, known.alerts().alerts) == ("done", [])


def test_a_watch_by_id_is_titled_with_the_name(known):
    watch = known.add_watch("person", known.person("Boris").id)
    assert (watch.name, watch.notes) == ("Boris Vance", [])


def test_it_needs_people(library):
    with pytest.raises(InputError, match="has no people"):
        library.add_watch("person", "Boris")
