"""Users' edits when a stream is captioned again, and undoing one edit among several."""

import json

import pytest

from longtake.app import Library
from longtake.core.errors import NotFound
from tests.support.fakes import fake_models, vector
from tests.support.libraries import copy_library
from tests.support.media.programme import COLOURS, colour_of

FOX, FROG_AND_WHALE = [(0, 3), (11.9, 14)], [(3, 11.9)]


def named(library):
    found = library.entities().entities
    return {each.name: each.appearances for each in found if each.named_by == "user"}


@pytest.fixture
def captioned(fakes, home, programme, indexed_home):
    """Caption the programme with a model, which may take some colours for others."""

    def caption(model, **taken_for):
        def embed(crop):
            return vector([taken_for.get(colour_of(crop), colour_of(crop))], COLOURS)

        fakes.models = fake_models(vlm=model)
        fakes.models.subjects.embed = embed
        if model == "vlm":  # The shared library's own.
            copy_library(indexed_home, home)
        library = Library(home)
        assert library.index(programme).state == "done"
        return library

    return caption


def test_names_and_merges_carry_over_to_each_new_model(captioned):
    with captioned("vlm") as library:
        library.rename_entity("programme", "fox", "Reynard")
        library.merge_entities("programme", "frog", "whale")
        library.rename_entity("programme", "whale", "Moby")
    for model in ("second", "third"):
        with captioned(model) as library:
            assert named(library) == {"Reynard": FOX, "Moby": FROG_AND_WHALE}
            assert library.entities().not_carried == []
            assert {hit.start for hit in library.search("Reynard", k=2).hits} == {0, 11.9}
            library.reindex()
            assert library.scenes("programme").scenes[3].caption == "A fox (Reynard) rests."
    with captioned("third") as library:
        library.rename_entity("programme", "Moby", "Dick")
        assert library.undo_entity_edit("programme", edit=1).entities[0].name == "fox"
        assert named(library) == {"Dick": FROG_AND_WHALE}


def test_a_name_is_reported_and_not_put_on_two_that_a_new_model_confuses(captioned, longtake):
    with captioned("vlm") as library:
        library.rename_entity("programme", "frog", "Kermit")
        library.rename_entity("programme", "fox", "Reynard")
    with captioned("second", blue="green") as library:
        assert named(library) == {"Reynard": FOX}
        (lost,) = library.entities().not_carried
        assert (lost.edit, lost.name) == (1, "Kermit")
    assert "Kermit" in longtake("entities")[1]


def test_a_name_goes_with_the_picture_when_a_new_model_tells_two_apart(captioned):
    with captioned("first", blue="green") as library:
        library.rename_entity("programme", "e2", "Kermit")
        assert named(library) == {"Kermit": FROG_AND_WHALE}
    with captioned("second") as library:
        assert named(library) == {"Kermit": [(3, 8)]}


def test_undo_takes_back_the_edit_that_it_names_once(indexed, longtake):
    first = indexed.rename_entity("programme", "fox", "Reynard")
    indexed.rename_entity("programme", "frog", "Kermit")
    for _ in range(2):
        _, out, _ = longtake("entities", "undo", "programme", 1, "--json")
        assert named(indexed) == {"Kermit": [(3, 8)]}
        assert (json.loads(out)["edit"], json.loads(out)["undone"]) == (first.edit, True)
    for number in (0, 3, 99):
        with pytest.raises(NotFound, match=f"no rename or merge number {number}"):
            indexed.undo_entity_edit("programme", edit=number)
    assert indexed.undo_entity_edit("programme").name == "Kermit"


def test_a_name_carries_over_from_the_local_model_to_an_endpoint(captioned, home, endpoint):
    with captioned("vlm") as library:
        library.rename_entity("programme", "fox", "Reynard")
    with Library(home, vlm_url=endpoint.url, vlm_model="able") as library:
        assert library.retry("programme").state == "done"
        assert endpoint.calls
        assert named(library) == {"Reynard": FOX}
