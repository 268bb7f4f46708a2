"""A library that an earlier version made. Its source file is no longer there."""

import tarfile
from pathlib import Path

import pytest

from longtake.app import Library
from longtake.core.pictures import from_jpeg
from tests.support.media import colour_of

# As that version reported them.
SCENES = [
    (0, 2, "A frog rests.", [("e1", "frog")]),
    (2, 7, "A fox rests.", [("e2", "fox")]),
    (7, 10, "A whale rests.", [("e3", "whale")]),
    (10, 12, "A fox rests.", [("e2", "fox")]),
]


@pytest.fixture
def old_library(fakes, home):
    with tarfile.open(Path(__file__).with_name("libraries") / "format-1.tar.xz") as packed:
        packed.extractall(home, filter="data")
    with Library(home) as library:
        yield library


def test_it_opens_whole_and_retry_adds_speech_text_and_names(old_library, fakes):
    library, models = old_library, fakes.models
    (stream,) = library.streams().streams
    coverage = stream.coverage
    assert (stream.name, stream.state, stream.problem) == ("bulletin", "done", None)
    assert coverage.recorded == coverage.searchable == coverage.captioned == [(0, 12)]
    assert coverage.heard == coverage.read == []
    assert [
        (each.start, each.end, each.caption, [(e.id, e.name) for e in each.entities])
        for each in library.scenes("bulletin").scenes
    ] == SCENES
    assert library.search("blue", signals=["visual"]).hits[0].start == 7
    assert library.search("a whale", signals=["caption"]).hits[0].start == 7
    assert colour_of(from_jpeg(library.entity_picture("bulletin", "e2"))) == "red"
    library.rename_entity("bulletin", "frog", "Kermit")

    retried = library.retry("bulletin")
    assert (retried.state, retried.problem) == ("done", None)
    assert retried.coverage.heard == retried.coverage.read == [(0, 12)]
    assert models.vlm.calls == models.subjects.calls == []
    scenes = library.scenes("bulletin").scenes
    assert [(each.speech, each.text) for each in scenes] == [
        (None, None),
        (None, "Ada Okafor Marine biologist"),
        ("my name is Boris.", None),
        (None, None),
    ]
    entities = library.entities()
    assert {
        each.id: (each.name, each.named_by, each.appearances) for each in entities.entities
    } == {
        "e1": ("Kermit", "user", [(0, 2)]),
        "e2": ("Ada Okafor", "strap", [(2, 7), (10, 12)]),
        "e3": ("Boris", "speech", [(7, 10)]),
    }
    assert [hit.start for hit in library.search("Ada Okafor").hits if not hit.weak] == [2, 10]
    library.reindex()
    assert (library.entities(), library.scenes("bulletin").scenes) == (entities, scenes)
