"""What every adapter of `Index` must do."""

import json
import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from longtake.core.index import Where
from tests.core.index.samples import CAPTIONS, FRAMES, caption, embedding, frames, keys, point


def test_an_empty_index_finds_nothing(index):
    index.put([])
    index.drop("s")
    assert index.get("frame", "s", ["a"]) == []
    assert index.ordered(FRAMES, 5) == []
    assert index.nearest(FRAMES, embedding(1, 0), 5) == []
    assert index.matching(CAPTIONS, "dog", 5) == []


def test_items_come_back_unchanged_under_their_own_identity(index):
    body = {"z": [1, 1.0, None, True, 2**70, 0.1 + 0.2], "a.b": {"": "猫\0\ud800"}, "start": {}}
    scene = point("b/c", 1 / 3, kind="scene", stream="a", body=body)
    index.put([scene, point("c", kind="scene", stream="a/b"), point("b/c", stream="a")])

    [found] = index.get("scene", "a", ["b/c", "missing", "b/c"])
    assert found == scene.item
    assert json.dumps(found.body) == json.dumps(body)
    assert index.get("scene", "a", []) == []


def test_every_search_keeps_to_its_where(index):
    t = 90 * 86_400.0
    by = {"vector": embedding(1, 0), "text": "dog"}
    index.put(
        [
            point("ends at since", t - 1, **by),
            point("ends just after", t - 1, end=t + 0.001, **by),
            point("known at as_of", t + 1, known_at=t + 10, **by),
            point("known later", t + 2, known_at=t + 10.001, **by),
            point("starts just before", t + 9.999, known_at=t, **by),
            point("starts at until", t + 10, known_at=t, **by),
            point("other stream", t + 3, stream="other", **by),
            point("other kind", t + 3, kind="caption", **by),
        ]
    )
    inside = ["ends just after", "known at as_of", "starts just before"]
    for where, limit, expected in [
        (Where("frame", ["s"], t, as_of=t + 10), 10, inside),
        (Where("frame", ["s"], t, t + 10), 10, [*inside[:2], "known later", inside[2]]),
        (Where("frame", ["s"], t, t + 5, t + 10), 10, inside[:2]),
        (Where("frame", ["s"], t, t + 10), 2, inside[:2]),
        (Where("frame", ["s", "other"], t + 3, t + 5), 10, ["other stream"]),
        (Where("frame", ["other"], -math.inf, math.inf), 10, ["other stream"]),
        (Where("frame", ["s"], until=0), 10, []),
        (Where("frame", []), 10, []),
        (FRAMES, 0, []),
    ]:
        assert keys(index.ordered(where, limit)) == expected
        assert keys(index.nearest(where, embedding(1, 0), limit)) == expected
        assert keys(index.matching(where, "dog", limit)) == expected


def test_vectors_come_back_in_time_order_for_their_own_model(index):
    other, words = point("other", 1, vector=embedding(1, 0, model="n")), point("none", 2, text="a")
    late, early = (point(k, t, vector=embedding(t, 4), text="a") for k, t in (("b", 3), ("a", 0)))
    index.put([late, early, other, words])
    found = [(item.key, vector.tolist()) for item, vector in index.with_vectors(FRAMES, "m", 9)]
    assert found == [("a", [0, 1]), ("b", pytest.approx([0.6, 0.8]))]


def test_until_ignores_when_an_item_was_known(index):
    index.put([point("early", 1, known_at=50), point("at the edge", 5)])
    assert keys(index.ordered(Where("frame", ["s"], until=5), 5)) == ["early"]


def test_the_span_at_a_time_includes_its_start_and_not_its_end(index):
    index.put([point("a", 1 / 3, end=2, known_at=2), point("b", 2), point("c", 5, known_at=9)])
    spans = [index.span_at("frame", "s", time, None) for time in (0, 1 / 3, 2, 3, 5.5)]
    assert spans == [None, (1 / 3, 2), (2, 3), None, (5, 6)]
    assert index.span_at("frame", "s", 5.5, 8) is None
    assert index.span_at("frame", "other", 2, None) is None


def test_a_span_is_found_long_after_its_start(index):
    index.put([point("long", 0, end=900), point("next", 900)])
    assert index.span_at("frame", "s", 899, None) == (0, 900)


def test_tags_are_matched_exactly_and_all_together(index):
    index.put(
        [
            point("later", 5, tags=["the", "dog"]),
            point("earlier", 1, tags=["dog", "猫", "the"]),
            point("one", 2, tags=["dog"]),
            point("near", 3, tags=["The", "dogs"]),
            point("other stream", 4, stream="other", tags=["the", "dog"]),
        ]
    )
    assert keys(index.tagged(FRAMES, ["the", "dog"], 5)) == ["earlier", "later"]
    assert keys(index.tagged(FRAMES, ["the", "dog"], 1)) == ["earlier"]
    assert [index.count(FRAMES, tags) for tags in ([], ["dog"], ["猫"], ["cat"])] == [4, 3, 1, 0]


def test_dropping_one_kind_leaves_the_others(index):
    index.put([point("frame"), caption("mine", "dog"), caption("other", "dog", stream="other")])
    index.drop("s", kind="caption")
    assert keys(index.ordered(FRAMES, 5)) == ["frame"]
    assert keys(index.ordered(Where("caption", ["s", "other"]), 5)) == ["other"]


def test_deleting_by_key_leaves_the_rest(index):
    index.put([caption("a", "dog"), caption("b", "dog"), caption("a", "dog", stream="other")])
    index.delete("caption", "s", ["a", "absent"])
    left = index.ordered(Where("caption", ["s", "other"]), 5)
    assert sorted((item.stream, item.key) for item in left) == [("other", "a"), ("s", "b")]


def test_nearest_ranks_by_cosine_within_one_model(index):
    index.put(
        [
            point("opposite", vector=embedding(-1, 0)),
            point("long", vector=embedding(30, 40)),
            point("short", vector=embedding(0.1, 0)),
            point("zero", vector=embedding(0, 0)),
            point("same size", vector=embedding(1, 0, model="org/Other:1.5")),
            point("larger", vector=embedding(1, 0, 0, model="large")),
            point("no vector"),
        ]
    )
    found = index.nearest(FRAMES, embedding(2, 0), 10)
    assert keys(found) == ["short", "long", "zero", "opposite"]
    assert [match.score for match in found] == pytest.approx([1, 0.6, 0, -1])
    assert keys(index.nearest(FRAMES, embedding(1, 0, model="org/Other:1.5"), 10)) == ["same size"]
    assert keys(index.nearest(FRAMES, embedding(1, 0, 0, model="large"), 10)) == ["larger"]
    assert index.nearest(FRAMES, embedding(1, 0, model="unknown"), 10) == []


def test_a_vector_that_is_not_finite_is_refused_with_its_whole_put(index):
    for bad in (embedding(1, math.nan), embedding(math.inf, 0), embedding()):
        with pytest.raises(ValueError, match="finite"):
            index.put([point("good"), point("bad", vector=bad)])
        with pytest.raises(ValueError, match="finite"):
            index.nearest(FRAMES, bad, 1)
    assert index.ordered(FRAMES, 5) == []


def test_a_replacement_leaves_nothing_of_the_old_point(index):
    index.put([caption("a", "dog", vector=embedding(1, 0), body={"old": 1})])
    new = caption("a", "cat", 5, vector=embedding(1, 0, model="new"), body={"new": 1})
    index.put([caption("a", "dog again"), new])

    assert index.ordered(CAPTIONS, 5) == [new.item]
    assert index.nearest(CAPTIONS, embedding(1, 0), 5) == []
    assert index.matching(CAPTIONS, "dog", 5) == []
    assert keys(index.nearest(CAPTIONS, new.embedding, 5)) == ["a"]
    assert keys(index.matching(CAPTIONS, "cat", 5)) == ["a"]

    index.put([caption("a", None)])
    assert index.nearest(CAPTIONS, new.embedding, 5) == []
    assert index.matching(CAPTIONS, "cat", 5) == []


def test_words_are_found_in_any_case_accent_and_script(index):
    texts = {
        "who": "The WHO met.",
        "name": "Pedro Sánchez speaks",
        "tokyo": "私は東京に住んでいます",
        "kyoto": "京都の猫とテレビ",
        "moscow": "Это Москва",
        "dogs": "two dogs\ud800",
        "marks": "?!",
    }
    index.put([caption(key, text) for key, text in texts.items()])
    for query, expected in {
        "WHO": ["who"],
        "sanchez": ["name"],
        "SA\u0301NCHEZ": ["name"],
        "東京": ["tokyo"],
        "猫": ["kyoto"],
        "ﾃﾚﾋﾞ": ["kyoto"],
        "МОСКВА": ["moscow"],  # noqa: RUF001
        "dog": ["dogs"],
        "zebra": [],
        "?!": [],
        "": [],
    }.items():
        assert keys(index.matching(CAPTIONS, query, 5)) == expected, query


def test_rare_words_and_short_texts_rank_first(index):
    texts = ["a man in a long grey coat", "a man", "a zebra", "a road"]
    index.put([caption(text, text) for text in texts])
    found = index.matching(CAPTIONS, "man zebra", 5)

    assert keys(found) == ["a zebra", "a man", "a man in a long grey coat"]
    frequency = 2.2 / (1 + 1.2 * (0.25 + 0.75 * 2 / 40))
    assert found[0].score == pytest.approx(frequency * math.log(1 + 3.5 / 1.5), rel=0.01)


def test_drop_until_a_time_spares_what_runs_past_it_and_the_progress(index):
    kept = point("a", stream="kept")
    index.put([*frames(0, 3), caption("c", "dog"), kept, point("p", kind="progress")])
    index.drop("s", until=2)

    assert keys(index.ordered(Where("frame", ["s", "kept"]), 5)) == ["a", "2"]
    assert index.matching(CAPTIONS, "dog", 5) == []
    assert keys(index.get("progress", "s", ["p"])) == ["p"]


def test_drop_deletes_one_stream_which_can_then_be_refilled(index):
    kept = point("a", stream="kept")
    index.put([*frames(0, 2), caption("c", "dog"), kept, point("p", kind="progress")])
    index.drop("s")

    assert index.ordered(Where("frame", ["s", "kept"]), 5) == [kept.item]
    assert index.get("progress", "s", ["p"]) == []
    assert index.matching(CAPTIONS, "dog", 5) == []
    index.put(frames(1, 1))
    assert keys(index.nearest(FRAMES, embedding(1, 0), 5)) == ["1"]


def test_a_wide_tie_goes_to_the_earliest_then_by_key(index):
    same = [caption(f"{n:03}", "dog", n // 50, vector=embedding(1, 2)) for n in range(150)]
    index.put(same[::-1])
    first = ["000", "001", "002"]
    assert keys(index.ordered(CAPTIONS, 3)) == first
    assert keys(index.nearest(CAPTIONS, embedding(2, 1), 3)) == first
    assert keys(index.matching(CAPTIONS, "dog", 3)) == first


def test_results_depend_on_neither_order_nor_history(new_index):
    rng = random.Random(0)
    vectors = [embedding(*row) for row in np.random.default_rng(0).normal(size=(5, 37))]
    words = ["dog", "cat", "man", "road", "red", "runs"]
    points = [
        caption(str(n), " ".join(rng.choices(words, k=5)), n // 4, vector=rng.choice(vectors))
        for n in range(30)
    ]
    fresh, worn = new_index(), new_index()
    fresh.put(points)
    worn.put([caption(f"gone {n}", "dog dog") for n in range(5)])
    worn.drop("s")
    worn.put([caption(str(n), "cat") for n in range(10)] + [caption("x", "dog", stream="other")])
    worn.put(rng.sample(points, len(points)))

    assert worn.ordered(CAPTIONS, 9) == fresh.ordered(CAPTIONS, 9)
    assert worn.nearest(CAPTIONS, vectors[0], 9) == fresh.nearest(CAPTIONS, vectors[0], 9)
    found = worn.matching(CAPTIONS, "red dog cat runs", 9)
    assert len(found) == 9
    assert found == fresh.matching(CAPTIONS, "red dog cat runs", 9)


def test_threads_see_their_own_writes(index):
    def write_then_read(stream):
        index.put(frames(0, 3, stream=stream))
        return keys(index.nearest(Where("frame", [stream]), embedding(1, 0), 5))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_then_read, "abcdef")) == [["0", "1", "2"]] * 6
