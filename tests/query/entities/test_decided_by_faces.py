"""Where there are faces, they decide the entities in captions."""

import io

import pytest
from PIL import Image

from longtake.core.errors import NotFound
from longtake.core.models.protocols import Detection
from tests.support.fake_text import Text
from tests.support.people.footage import Face, make_people_programme
from tests.support.people.models import FakeFaces

# The crops tell people apart only by the backdrop. Person 1 is before two, and shares one with 2.
SHOTS = [("red", 4), ("blue", 2), ("red", 2), ("green", 2), ("yellow", 2), ("red", 2)]
FACES = [Face(1, 0, 6), Face(2, 6, 8), Face(2, 10, 14)]
STRAP = Text("Ada Okafor\nMarine biologist", 1, 3.5)
BODY = (0.25, 0.1, 0.7, 1)


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    path = tmp_path_factory.mktemp("media") / "panel.mp4"
    return make_people_programme(path, FACES, texts=[STRAP], shots=SHOTS)


@pytest.fixture
def captioned(library, fakes, panel):
    fakes.models.subjects.detect = lambda _: [Detection("character", "person", BODY)]
    assert library.index(panel).state == "done"
    return library


def cast(library, **options):
    scenes = library.scenes("panel", **options).scenes
    return [entity.id for scene in scenes for entity in scene.entities]


def listed(library):
    return {each.id: (each.name, each.appearances) for each in library.entities("panel").entities}


def found(library, name):
    return sorted(hit.start for hit in library.search(name, signals=["caption"], all=True).hits)


def test_one_face_is_one_entity_and_two_faces_are_never_one(captioned):
    assert cast(captioned) == ["e1", "e2", "e1", "e3", "e4", "e1"]
    assert found(captioned, "Ada Okafor") == [0, 6, 12]

    captioned.recognise("panel")
    assert cast(captioned) == ["e1", "e1", "e1.6000", "e3", "e1.6000", "e1.6000"]
    assert cast(captioned, since=10, until=12) == ["e1.6000"]
    assert listed(captioned) == {
        "e1": ("Ada Okafor", [(0, 6)]),
        "e1.6000": ("fox", [(6, 8), (10, 14)]),
        "e3": ("frog", [(8, 10)]),
    }
    assert found(captioned, "Ada Okafor") == [0, 4]
    merged = {each.id: each.merged for each in captioned.entities("panel").entities}
    assert merged == {"e1": ["e2"], "e1.6000": ["e4"], "e3": []}
    picture = Image.open(io.BytesIO(captioned.entity_picture("panel", "e1.6000")))
    model = FakeFaces("faces")
    assert [model.embed(picture, face).argmax() for face in model.detect(picture)] == [2]

    captioned.erase_prints("panel")
    assert cast(captioned) == ["e1", "e2", "e1", "e3", "e4", "e1"]


def test_names_and_merges_of_entities_and_of_people_show_in_captions(captioned):
    captioned.rename_entity("panel", "e4", "Chidi Eze")
    captioned.recognise("panel")
    assert found(captioned, "Chidi Eze") == [6, 10, 12]
    captioned.undo_entity_edit("panel")

    [second] = (each for each in captioned.people().people if not each.name)
    captioned.name_person(second.id, "Bo Lind")
    assert found(captioned, "Lind") == [6, 10, 12]
    captioned.rename_entity("panel", "e1.6000", "Cy Young")
    assert listed(captioned)["e1.6000"][0] == "Cy Young"
    captioned.merge_entities("panel", "e3", "Cy Young")
    assert listed(captioned)["e1.6000"][1] == [(6, 14)]
    for unknown in ("e1.7000", "e3.6000", "e1.x", "e1.6000.1"):
        with pytest.raises(NotFound, match="has no entity"):
            captioned.rename_entity("panel", unknown, "Nobody")


def test_entities_that_a_user_named_differently_stay_apart(captioned):
    captioned.rename_entity("panel", "e1", "Ada Okafor")
    captioned.rename_entity("panel", "e2", "Her twin")
    captioned.recognise("panel")
    assert cast(captioned)[:2] == ["e1", "e2"]
    assert (found(captioned, "Ada Okafor"), found(captioned, "Her twin")) == ([0], [4])


def test_animals_are_linked_without_faces(library, fakes, panel):
    fakes.models.subjects.detect = lambda _: [Detection("character", "dog", BODY)]
    library.index(panel, people=True)
    assert cast(library) == ["e1", "e2", "e1", "e3", "e4", "e1"]


def test_a_presenters_strap_over_a_figure_with_no_face_does_not_name_it(library, fakes, tmp_path):
    straps = [STRAP, Text(STRAP.text, 9, 11.5)]
    shots = [("red", 4), ("blue", 4), ("green", 4)]
    path = make_people_programme(tmp_path / "panel.mp4", [Face(1, 0, 4)], texts=straps, shots=shots)
    fakes.models.subjects.detect = lambda _: [Detection("character", "person", BODY)]
    library.index(path)
    assert found(library, "Ada Okafor") == [0, 8]
    library.recognise("panel")
    assert found(library, "Ada Okafor") == [0]
