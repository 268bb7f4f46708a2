"""Which objects become entities, and what is left of a scene whose caption is not borne out."""

from dataclasses import replace

from longtake.core.media.pictures import from_jpeg
from longtake.core.models.protocols import Detection
from longtake.core.schema.entities import Entity
from longtake.query.entities.editing import EntityEditor, entities_in
from tests.support.media.programme import colour_of

BOX = (0.3, 0.3, 0.7, 0.9)


def listed(bench, as_of=None):
    window = replace(bench.window(), as_of=as_of)
    return [(entity.name, entity.scenes) for entity in entities_in(bench.index, window)]


def test_an_object_is_shown_once_it_recurs_or_a_user_names_it(bench, programme):
    found = [Detection("object", "kite", BOX), Detection("object", "tie", BOX)]
    bench.models.subjects.detect = lambda _: found
    bench.record(programme)
    bench.drain(bench.reducer())
    scenes = bench.scenes()
    assert listed(bench) == [("fox", 2)]
    assert [len(scene.entities) for scene in scenes[:4]] == [1, 0, 0, 1]
    assert listed(bench, as_of=scenes[2].end) == []
    EntityEditor(bench.index, bench.window()).rename("e2", "Kermit")
    assert sorted(listed(bench)) == [("Kermit", 1), ("fox", 2)]


def test_an_object_that_an_earlier_version_stored_is_still_shown():
    stored = {"id": "e1", "kind": "object", "names": [(1, "tie")], "votes": {}, "description": ""}
    stored |= {"look": {"time": 0, "box": BOX}, "sightings": 1, "last_seen": 1, "vector": b""}
    assert Entity.model_validate(stored).shown_from == 0


def test_a_scene_with_nothing_borne_out_has_no_caption_but_keeps_its_character(bench, programme):
    generate = bench.models.vlm.generate

    def inventing(request):
        is_green = colour_of(from_jpeg(request.pictures[0])) == "green"
        return "A unicorn is wearing a hat." if is_green else generate(request)

    bench.models.vlm.generate = inventing
    bench.record(programme)
    bench.drain(reducer := bench.reducer())
    assert reducer.progress.finished
    first, second, *_ = bench.scenes()
    assert (first.caption, second.caption) == ("A fox rests.", None)
    assert [entity.name for entity in second.entities] == ["figure"]
