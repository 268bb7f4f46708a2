"""The made-up footage must give the stages the work that the benchmarks say it does."""

import pytest

from benchmarks.speed import reducer
from benchmarks.support.synthetic_footage import (
    ROUND_SECONDS,
    check_whole,
    fake_library,
    make_source,
)
from tests.support.fakes import CREATURES


def test_the_reducers_hour_is_as_busy_as_a_broadcast():
    figures = reducer.measure(seconds=200)
    assert figures["frame_items_per_hour"] == pytest.approx(2500, rel=0.05)
    assert figures["caption_items_per_hour"] == pytest.approx(630, rel=0.05)
    # Each journal entry is one write to the archive and one to the index. Snapshots are the rest.
    assert figures["archive_writes_per_hour"] == pytest.approx(
        figures["index_writes_per_hour"], rel=0.02
    )


def test_each_stage_finds_something_in_each_shot_of_the_synthetic_footage(tmp_path):
    with fake_library(tmp_path / "library") as library:
        info = library.index(make_source(tmp_path / "footage.mkv", ROUND_SECONDS))
        check_whole(library, info)
        scenes = library.scenes(info.name).scenes
    assert {0, 14, 28, 42, 56} <= {scene.start for scene in scenes}
    assert all(scene.caption for scene in scenes)
    for creature in CREATURES.values():
        assert any(f"the {creature}" in (scene.speech or "") for scene in scenes)
        assert any(scene.text == f"{creature} news" for scene in scenes)
