"""The lookup of prints agrees with an exact search, as prints come and go."""

import numpy as np

from benchmarks.people import lookup as benchmark
from longtake.query.people.store.lookup import SHORTLIST, PrintLookup
from tests.support.fakes import fake_models


def test_it_finds_the_nearest_among_more_than_its_shortlist_though_all_prints_are_alike():
    random, count = np.random.default_rng(0), 8 * SHORTLIST
    first, second = (benchmark.made_up_prints(random, count) for _ in range(2))
    prints, queries = (each + 0.3 for each in (first, 0.8 * first + 0.6 * second))
    for vectors in (prints, queries):
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    lookup = PrintLookup([], prints[:0])
    for key, vector in enumerate(prints):
        lookup.put(key, vector)
    for key in range(0, 200, 2):
        lookup.discard(key)
    prints[:200:2] = 0
    found = [lookup.nearest(query, 3) for query in queries[:200]]
    assert not {key for keys in found for key in keys} & set(range(0, 200, 2))
    exact = np.argmax(queries[:200] @ prints.T, axis=1)
    assert [keys[0] for keys in found[1::2]] == exact[1::2].tolist()


def test_the_benchmark_runs(capsys):
    _, recall = benchmark.compare(100, 5, fake_models().faces)
    assert (recall, "match, CPU ms" in capsys.readouterr().out) == (1, True)
