"""Whatever happens, in whatever order, the tables agree with each other and with the log."""

import random
from contextlib import suppress

import pytest

from longtake.core import ranges
from longtake.core.errors import InputError
from longtake.core.storage.catalog import Catalog
from longtake.query.schemas.people import RejectRequest
from tests.query.people.world import WINDOW, face, voice


def step(world, chance):
    def index():
        window = chance.randrange(2)
        starts = [window * WINDOW + 5 * n for n in range(6)]
        changes = [chance.choice((0, 0, 8)) for _ in starts]
        faces = (
            face(chance.randrange(4), at, at + 4, c) for at, c in zip(starts, changes, strict=True)
        )
        voices = (
            voice(chance.randrange(3), *((at, at + 4) for at in starts[n::2])) for n in (0, 1)
        )
        world.strap(name, chance.choice(("Ada Okafor", "Boris Petrov")), starts[1], starts[1] + 3)
        world.add(name, *faces, *voices, window=window)

    def remove():
        Catalog(world.archive).mark_removed(stream := world.stream(name))
        Catalog(world.archive).purge(world.index)
        world.service.remove_stream(stream)

    name, people, offers = chance.choice("abc"), world.people(), world.suggestions()
    if not people:
        return index()
    one, other = chance.choice(people), chance.choice(people)
    shown = chance.choice(one.appearances)
    place = shown.stream, shown.start, shown.end
    actions = {
        index: 4,
        remove: 0.5,
        lambda: world.name(one.id, chance.choice(("Ada Okafor", "Cy", None))): 1,
        lambda: world.merge(one.id, other.id): 2,
        lambda: world.split(one.id, place, into=chance.choice((None, other.id))): 2,
        lambda: world.split(one.id, by="voice"): 1,
        lambda: world.service.reject(RejectRequest(person=one.id, appearances=[dict(shown)])): 1,
        lambda: offers and world.service.answer(offers[0].id, accept=chance.random() < 0.5): 2,
        lambda: world.service.undo(chance.choice((None, chance.randrange(1, 12)))): 3,
        lambda: world.forget(one.id): 0.5,
    }
    with suppress(InputError):  # Such as merging someone with themselves.
        return chance.choices(list(actions), actions.values())[0]()


@pytest.mark.parametrize("seed", range(2))
def test_the_tables_stay_whole(world, seed):
    chance = random.Random(seed)
    for _ in range(40):
        step(world, chance)
        tables = world.tables()
        person_of = {cluster.id: cluster.person for cluster in tables["clusters"]}
        assert {row.id for row in tables["people"]} == set(person_of.values())
        assert all(person_of[person] == person for person in person_of.values())
        assert all(person_of[link.one] == person_of[link.other] for link in tables["links"])
        for person in tables["people"]:
            own = [row for row in tables["sightings"] if person_of.get(row.cluster) == person.id]
            spans = [span for row in own if row.is_live for span in row.ranges]
            assert own
            assert (person.seconds, person.is_listed) == (ranges.length(spans), bool(spans))
        pointing = (row for name in ("edits", "denials", "suggestions") for row in tables[name])
        assert {end for row in pointing for end in (row.one, row.other) if end} <= set(person_of)
    assert world.another_process().tables() == tables
