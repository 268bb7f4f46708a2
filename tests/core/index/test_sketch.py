"""Full shards answer from their sketches as Edge does from one shard."""

import random
import shutil
import threading
from contextlib import closing
from itertools import product

import numpy as np
import pytest

from benchmarks.speed.large_library import PICTURES
from longtake.core.errors import Unavailable
from longtake.core.index import Embedding, Where
from longtake.core.index.edge import embedded, lookup, shard, sketch
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.index.edge.folder import copy_sparsely
from tests.core.index.samples import FRAMES, embedding, keys, point
from tests.core.index.test_embedded import wait_until

WORDS = ["dog", "cat", "man", "road", "red"]
VECTORS = np.random.default_rng(0).normal(size=(12, 70))
SHARD = 90


def batch(first):
    """Few words, vectors and times, so that there are many ties."""
    rng = random.Random(first)
    return [
        point(
            str(number),
            number // 6 + 1 / 3,
            kind=kind,
            stream="abc"[number % 3],
            known_at=number // 6 + rng.choice([1, 5]),
            vector=embedding(*rng.choice(VECTORS), model=rng.choice("mmmn")),
            text=" ".join(rng.choices(WORDS, k=2)),
            tags=rng.sample(WORDS, 2),
            body={"number": number} if kind == "caption" else {},
        )
        if kind != "scene"
        else point(str(number), number / 7, end=(number + 1) / 7, kind=kind, stream="a")
        for number in range(first, first + SHARD // 3)
        for kind in ("frame", "caption", "scene")
    ]


def answers(index):
    found = [
        index.span_at("scene", "a", time / 2, as_of) for time in range(20) for as_of in (None, 6)
    ]
    for kind, streams, times, limit in product(
        ("frame", "caption"), ("abc", "ac", "b"), [(), (3, 9), (3, None, 9)], (2, 99)
    ):
        where = Where(kind, list(streams), *times)
        near = index.nearest(where, embedding(*VECTORS[0]), limit)
        found += [
            index.ordered(where, limit),
            index.tagged(where, ["dog", "red"], limit),
            [index.count(where, tags) for tags in ([], ["cat"], ["zebra"])],
            index.matching(where, "red dog zebra", limit),
            [(match.item, pytest.approx(match.score, abs=1e-4)) for match in near],
            sorted(keys(index.get(kind, "a", ["0", "3", "33", "34"]))),
        ]
    return found


def settle(index):
    wait_until(lambda: not index.unoptimised())


class InProcessOptimiser:
    """Saves starting two processes for each shard. `test_embedded.py` runs the real one."""

    def __init__(self, copy):
        self.wait = lambda: shard.optimise(copy)
        self.cancel = lambda: None


@pytest.fixture(scope="module", autouse=True)
def _optimise_in_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(embedded, "Optimiser", InProcessOptimiser)
        yield


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("indexes")
    for name, size in (("whole", 9999), ("sketched", SHARD)):
        with closing(EmbeddedIndex(folder / name, size)) as index:
            for points in (batch(0), batch(30), [point("last", kind="progress", stream="a")]):
                index.put(points)
            settle(index)
    return folder


@pytest.fixture
def folders(made, tmp_path):
    shutil.copytree(made, tmp_path / "copy", copy_function=copy_sparsely)
    return tmp_path / "copy" / "whole", tmp_path / "copy" / "sketched"


@pytest.fixture(autouse=True)
def _always_estimate(monkeypatch):
    monkeypatch.setattr(lookup, "EXACT_VECTORS", 0)


def test_sketches_follow_deletions_even_if_a_crash_loses_their_record(folders):
    with closing(EmbeddedIndex(folders[0])) as whole, closing(EmbeddedIndex(folders[1])) as index:
        before = answers(whole)
        assert answers(index) == before
        for each in (whole, index):
            each.put([point("3", 4, kind="caption", stream="a", text="red zebra")])
            each.drop("a", until=2)
            each.drop("c", kind="frame")
        expected = answers(whole)
        assert answers(index) == expected != before
    for lost in (False, True):
        if lost:
            first, second = sorted(folders[1].glob("*/struck"))
            first.write_bytes(first.read_bytes()[:11])
            second.unlink()
        with closing(EmbeddedIndex(folders[1])) as index:
            assert answers(index) == expected


def test_answers_do_not_depend_on_what_is_kept_between_reads(folders, monkeypatch):
    with closing(EmbeddedIndex(folders[1])) as index:
        expected = answers(index)
        assert answers(index) == expected
    monkeypatch.setattr(lookup, "_SELECTION_CACHE_SIZE", 1)
    monkeypatch.setattr(shard, "_COUNT_CACHE_SIZE", 1)
    monkeypatch.setattr(sketch, "_POSTINGS_CACHE_SIZE", 1)
    monkeypatch.setattr(sketch, "_WEIGHTS_CACHE_SIZE", 1)
    for share in (0, 1):
        monkeypatch.setattr(sketch, "_COMMON_SHARE", share)
        with closing(EmbeddedIndex(folders[1])) as index:
            assert answers(index) == expected


def test_the_same_count_follows_each_change(folders):
    where, counts = Where("frame", ["a"]), []
    with closing(EmbeddedIndex(folders[1])) as index:
        for change in (
            lambda: None,
            lambda: index.put([point("new", 50, stream="a")]),
            lambda: index.put([point("0", 50, stream="a")]),
            lambda: index.drop("a", until=2),
            lambda: index.drop("a", kind="frame"),
        ):
            change()
            counts.append(index.count(where))
    assert counts == [20, 21, 21, 20, 0]


def test_the_first_ranking_has_the_full_shards_read_ahead(folders, monkeypatch):
    asked = []
    monkeypatch.setattr(embedded, "preload", lambda files, *_: asked.append(files))
    with closing(EmbeddedIndex(folders[1])) as index:
        index.count(Where("frame", ["a"]))
        assert not asked
        answers(index)
    (files,) = asked
    assert [path.name for path in files].count(sketch.FILE) == 2
    assert any(path.name.startswith("page") for path in files), "Edge keeps items elsewhere"


def test_reading_ahead_passes_over_a_lost_file_and_stops_when_told_or_full(tmp_path):
    (tmp_path / "file").write_bytes(bytes(10))
    files, stopping = [tmp_path / name for name in ("lost", "file", "file")], threading.Event()
    assert [embedded.preload(files, most, stopping) for most in (99, 10)] == [20, 10]
    stopping.set()
    assert embedded.preload(files, 99, stopping) == 0


def test_a_full_shard_with_no_sketch_answers_and_is_given_one(folders):
    with closing(EmbeddedIndex(folders[1])) as index:
        index.drop("a", until=2)
        expected = answers(index)
    path = folders[1] / "000001.optimised" / sketch.FILE
    path.unlink()
    with closing(EmbeddedIndex(folders[1])) as index:
        assert index.count(Where("frame", ["b"])) == 20
        settle(index)
        assert path.exists()
        assert answers(index) == expected


def test_a_damaged_sketch_says_to_reindex(folders):
    path = folders[1] / "000001.optimised" / sketch.FILE
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(Unavailable, match="`longtake reindex`"):
        EmbeddedIndex(folders[1])


def test_rescoring_a_few_estimates_finds_the_nearest_pictures_to_a_distant_query(tmp_path):
    rng, numbers = np.random.default_rng(0), np.arange(3000)
    vectors = PICTURES.stored(rng, (0.135, numbers // 25), (0.15, numbers // 3), (0.115, numbers))
    with closing(EmbeddedIndex(tmp_path, len(vectors))) as index:
        index.put([point(str(n), n, vector=Embedding("m", v)) for n, v in enumerate(vectors)])
        index.put([point("last", kind="progress")])
        settle(index)
        shared = 0
        for query in map(PICTURES.query, "abcdefghijklmnopqrst"):
            found = keys(index.nearest(FRAMES, Embedding("m", query), 10))
            shared += len(set(map(int, found)) & set(np.argsort(vectors @ query)[-10:].tolist()))
    assert shared >= 0.95 * 200
