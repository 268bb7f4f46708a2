"""What is left of prints and names when people go, even if a file is damaged."""

import pytest

from longtake.core.errors import NotFound
from longtake.core.schema.journal import Expired, Horizon
from longtake.core.storage.catalog import Catalog
from longtake.query.people.store import database
from longtake.query.schemas.people import PageRequest, PersonRequest
from tests.query.people.world import WINDOW, face, voice


def stored(world):
    files = (path for path in world.folder.glob("archive/people/**/*") if path.is_file())
    return b"".join(path.read_bytes() for path in (world.db.file, *files))


def remove(world):
    Catalog(world.archive).mark_removed(stream := world.stream("a"))
    world.service.remove_stream(stream)


def switch_off(world):
    world.service.clear_stream(world.stream("a"))


def expire(world):
    expired = Expired(everything=Horizon(time=WINDOW, entry=0))
    world.journal("a", expired, expired=expired)
    world.follow()


def forget(world):
    world.forget("p1")


@pytest.fixture
def large(world):
    """Make the library seem too large for its log to be compacted in the usual course."""
    world.db.write(lambda: world.db.add_to("sightings", 100 * database.COMPACT_AFTER))


@pytest.mark.parametrize("take_away", [remove, switch_off, expire])
def test_a_name_that_a_user_gave_goes_from_the_log_with_its_person(world, large, take_away):
    world.add("a", face(1, 0, 4))
    world.name("p1", "Zenobia")
    take_away(world)
    assert b"enobia" not in stored(world)


@pytest.mark.parametrize("take_away", [remove, switch_off])
@pytest.mark.parametrize("said", ["I'm Zenobia Quill.", "My name is Zenobia."])
def test_a_streams_names_go_with_it_though_the_person_stays(world, large, take_away, said):
    world.say("a", said, 0)
    world.add("a", voice(1, (0, 7)))
    world.add("b", voice(1, (0, 7)))
    assert (len(world.people()), b"enobia" in stored(world)) == (1, True)
    take_away(world)
    assert (len(world.people()), b"enobia" in stored(world)) == (1, False)


@pytest.mark.parametrize("take_away", [remove, switch_off, forget])
def test_what_sqlite_left_in_a_pages_free_space_is_erased(world, large, take_away):
    world.add("a", face(1, 0, 4))
    # SQLite leaves such copies now and then when it moves rows, even with `secure_delete`.
    for sql in (
        "PRAGMA secure_delete = OFF",
        "INSERT INTO replica VALUES ('a stray copy')",
        "DELETE FROM replica WHERE rowid > 1",
        "PRAGMA secure_delete = ON",
    ):
        world.db.run(sql)
    assert b"stray copy" in stored(world)
    take_away(world)
    assert b"stray copy" not in stored(world)


def test_a_damaged_print_holds_up_neither_other_streams_nor_forgetting(world):
    world.add("a", face(1, 0, 4), face(2, 5, 9))
    damaged, whole = sorted(world.folder.glob("archive/streams/*/prints/*/*"))
    damaged.write_bytes(damaged.read_bytes()[:-9])
    world.service.discard_copy()
    world.add("b", face(2, 0, 4))
    assert world.groups() == ["a@0", "a@5 b@0"]
    assert list(world.archive.damage_found) == [f"streams/{world.stream('a').id}"]
    world.forget(world.at("a", 0).id)
    assert (damaged.exists(), whole.exists()) == (False, True)


def test_asking_about_people_where_there_are_none_makes_no_file(world):
    assert world.suggestions() == world.service.edits(PageRequest()).edits == []
    for ask in (
        lambda: world.service.person(PersonRequest(person="p1")),
        lambda: world.service.edits(PageRequest(person="p1")),
        lambda: world.service.picture("p1"),
        lambda: world.name("p1", "Ada"),
        lambda: world.forget("p1"),
    ):
        with pytest.raises(NotFound, match="no people"):
            ask()
    assert not world.db.file.exists()
