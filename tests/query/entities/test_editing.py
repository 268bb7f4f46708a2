"""The `entities` command, and what a user's edits do."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from longtake.app import InputError, Library
from longtake.core.media.pictures import from_jpeg
from longtake.core.schema.edits import Rename
from longtake.core.storage.archive import Archive
from longtake.core.storage.edits import EditLog
from longtake.query.reading import scenes
from tests.support.libraries import copy_library
from tests.support.media.programme import colour_of


def listed(library, **scope):
    return [(each.id, each.name, each.appearances) for each in library.entities(**scope).entities]


def test_each_entity_is_listed_with_its_picture_and_appearances(
    indexed, longtake, tmp_path, monkeypatch
):
    monkeypatch.setattr(scenes, "ITEMS_PER_READ", 2)
    assert listed(indexed) == [
        ("e1", "fox", [(0, 3), (11.9, 14)]),
        ("e2", "frog", [(3, 8)]),
        ("e3", "whale", [(8, 11.9)]),
        ("e4", "canary", [(14, 20)]),
    ]
    assert listed(indexed, as_of=9) == [("e1", "fox", [(0, 3)]), ("e2", "frog", [(3, 8)])]
    assert listed(indexed, since=13) == [("e1", "fox", [(13, 14)]), ("e4", "canary", [(14, 20)])]
    for spelling in ([], ["list"], ["programme"], ["list", "programme"]):
        status, out, _ = longtake("entities", *spelling, "--json")
        assert (status, json.loads(out)) == (0, indexed.entities().model_dump(mode="json"))

    status, out, _ = longtake("entities", "-k", 2, "--pictures", tmp_path / "faces")
    saved = sorted((tmp_path / "faces" / "programme").iterdir())
    crops = [from_jpeg(path.read_bytes()) for path in saved]
    assert [(colour_of(each), each.size) for each in crops] == [
        ("red", (39, 38)),
        ("green", (39, 38)),
    ]
    assert out.splitlines()[1].split()[:6] == ["programme", "e1", "fox", "character", "model", "2"]
    assert out.splitlines()[1].endswith(str(saved[0]))
    assert "2 of 4" in out


def test_edits_show_at_once_and_are_undone_in_turn(indexed, longtake):
    def shown(number):
        scene = indexed.scenes("programme").scenes[number]
        return scene.caption, [(each.id, each.name) for each in scene.entities]

    before = indexed.entities()
    renamed = longtake("entities", "rename", "programme", "e1", " Zoë  Ames ")
    assert renamed[:2] == (0, "Renamed e1 to Zoë Ames (edit 1).\n")
    assert shown(3) == ("A fox (Zoë Ames) rests.", [("e1", "Zoë Ames")])

    merged = longtake("entities", "merge", "programme", "zoe ames", "whale")
    assert merged[:2] == (0, "Merged e1 into e3 (edit 2).\ne3 is now Zoë Ames.\n")
    first = indexed.entities().entities[0]
    assert (first.id, first.merged, first.named_by, first.scenes) == ("e3", ["e1"], "user", 3)
    assert first.appearances == [(0, 3), (8, 14)]
    assert indexed.rename_entity("programme", "e1", "Moby").entity == "e3"
    assert shown(0) == ("A fox (Moby) rests.", [("e3", "Moby")])

    assert indexed.undo_entity_edit("programme").entities[0].name == "Zoë Ames"
    undone = longtake("entities", "undo", "programme")[1]
    assert (
        undone == "Undid the merge of e1 into e3 (edit 2).\ne1 is now Zoë Ames.\ne3 is now whale.\n"
    )
    last = json.loads(longtake("entities", "undo", "programme", "--json")[1])
    assert (last["action"], last["undone"], last["entities"][0]["name"]) == ("rename", True, "fox")
    assert indexed.entities() == before


def test_edits_outlast_a_restart_and_a_reindex(fakes, home, indexed_home):
    copy_library(indexed_home, home)
    with Library(home) as library:
        library.rename_entity("programme", "fox", "Reynard")
        library.merge_entities("programme", "frog", "whale")
        edited = library.entities()
    with Library(home) as library:
        library.reindex()
        assert library.entities() == edited
        assert library.undo_entity_edit("programme").into == "e3"


def test_bad_input_names_its_cause_and_changes_nothing(indexed, longtake, programme):
    for entity in ("e2", "e3"):
        indexed.rename_entity("programme", entity, "Twin")
    before = indexed.entities()
    for arguments, cause in [
        (["nowhere"], "nowhere"),
        (["-k", "0"], "bad k"),
        (["--until", "soon"], "soon"),
        (["--pictures", programme], "cannot write"),
        (["rename", "programme", "e1"], "NAME"),
        (["rename", "nowhere", "e1", "Ada"], "nowhere"),
        (["rename", "programme", "e99", "Ada"], "has no entity 'e99'"),
        (["rename", "programme", "twin", "Ada"], "use an id: e2, e3"),
        (["rename", "programme", "e1", " "], "bad name"),
        (["rename", "programme", "e1", "?!"], "a letter or a digit"),
        (["rename", "programme", "e1", "Ada\x1b[2J"], "control characters"),
        (["rename", "programme", "e1", "Ada\udcff"], "bad name"),
        (["rename", "programme", "e1", "a" * 101], "at most 100"),
        (["merge", "programme", "e1", "fox"], "both e1 already"),
        (["merge", "programme", "e1", "badger"], "has no entity 'badger'"),
    ]:
        status, out, err = longtake("entities", *arguments)
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert cause in err
    for entity, cause in [("e99", "has no entity"), ("../e1", "not an entity's id")]:
        with pytest.raises(InputError, match=cause):
            indexed.entity_picture("programme", entity)
    assert indexed.entities() == before
    assert [longtake("entities", "undo", "programme")[0] for _ in range(3)] == [0, 0, 2]


def test_replicas_that_write_at_once_lose_no_edit(tmp_path):
    def rename(number):
        log = EditLog(Archive(tmp_path), "stream")
        log.append(lambda _: Rename(entity=f"e{number}", name=f"Twin {number}"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(rename, range(12)))
    names = EditLog(Archive(tmp_path), "stream").read().names
    assert names == {f"e{number}": f"Twin {number}" for number in range(12)}
