"""People through the product: one library-wide list, on every surface."""

import io
import json
import shutil

import pytest
from PIL import Image

from tests.support.fake_text import Text
from tests.support.people.footage import Face, Speech, make_people_programme

TALK = "the quick brown fox jumps over the lazy dog."


@pytest.fixture(scope="module")
def sequel(tmp_path_factory):
    """Person 1 talks across the edge of a window, under a strap."""
    path = tmp_path_factory.mktemp("media") / "sequel.mp4"
    strap = Text("Ada Okafor\nReporter", 8, 11)
    shots = [("blue", 7), ("white", 6)]
    return make_people_programme(path, [Face(1, 7, 13)], [Speech(1, 8, TALK)], [strap], shots)


def seen(person, by):
    found = (each for each in person.appearances if each.by == by)
    return [(each.stream, round(each.start), round(each.end)) for each in found]


def test_a_person_is_found_across_files_named_and_shown(library, interview, sequel, longtake):
    assert library.people().people == []
    for path in (interview, sequel):
        assert library.index(path, people=True, captions=False).state == "done"

    found = library.people()
    ada = found.people[0]
    assert (ada.name, ada.named_by, found.behind) == ("Ada Okafor", "strap", [])
    assert seen(ada, "face") == [("interview", 0, 4), ("sequel", 7, 13)]
    assert ada.screen_seconds == pytest.approx(10, abs=0.6)
    assert library.person("okafor", streams="sequel", since=9).screen_seconds == pytest.approx(
        4, abs=0.3
    )
    for shown in (ada, ada.appearances[0]):
        picture = Image.open(io.BytesIO(library.face_picture(shown)))
        assert picture.width == pytest.approx(192, abs=40)

    early = library.people("sequel", as_of=10.5).people
    assert all(person.name is None for person in early)
    assert all(each.end <= 10.5 for person in early for each in person.appearances)

    status, out, _ = longtake("people", "-k", 1, "--json")
    assert (status, json.loads(out)["people"]) == (0, [ada.model_dump(mode="json")])
    assert "Ada Okafor" in longtake("people")[1]
    assert "sequel@0:07" in longtake("people", "show", "Ada Okafor")[1]
    status, out, _ = longtake(
        "people", "split", ada.id, "interview@0:02", "--by", "face", "--name", "Eve"
    )
    assert (status, seen(library.person("Eve"), "face")) == (0, [("interview", 0, 4)])
    assert "Moved: face interview@0:00" in out
    assert "split" in longtake("people", "edits")[1]
    assert "Undid the split" in longtake("people", "undo")[1]
    assert library.person(ada.id).appearances == ada.appearances
    status, _, said = longtake("people", "forget", ada.id)
    assert (status != 0, "--yes" in said, library.person(ada.id).name) == (True, True, "Ada Okafor")
    assert longtake("people", "forget", "Ada Okafor", "--yes")[0] == 0
    assert library.people(name="Ada").people == []


def test_edits_pass_to_a_stream_that_replaces_another_and_go_when_it_is_removed(
    library, interview, tmp_path
):
    light = {"captions": False, "ocr": False}
    first = library.index(copy := shutil.copy(interview, tmp_path), people=True, **light)
    library.name_person(library.people().people[0].id, "Ada Okafor")
    before = library.people().people
    (tmp_path / "interview.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nThe fox jumps.\n")
    assert library.index(copy, people=True, **light).id != first.id
    assert library.people().people == before
    library.remove("interview")
    assert (library.people().total, library.people_edits().edits) == (0, [])
