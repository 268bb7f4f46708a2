import numpy as np

from longtake.core.schema.scans import Thumbnail
from longtake.indexer.stages.scan.changes import HISTORY_FRAMES, score
from longtake.indexer.stages.scan.scan import runs

STRIPES = np.abs(np.arange(64) - 32) * 4


def runs_of(levels):
    """Ten frames a second, each a row of greys, of which one a second is kept."""
    frames = [
        Thumbnail(time=n / 10, pixels=np.tile(np.repeat(each, 3), 9).astype(np.uint8).tobytes())
        for n, each in enumerate(levels)
    ]
    changes = [score(e, frames[max(0, n - HISTORY_FRAMES) : n]) for n, e in enumerate(frames)]
    return [(run.start, run.typical) for run in runs(frames[::10], changes)]


def test_a_pan_shares_one_vector_for_four_seconds():
    assert [start for start, _ in runs_of([np.roll(STRIPES, n) for n in range(60)])] == [0, 4]


def test_the_picture_in_the_middle_of_a_slow_change_stands_for_the_rest():
    assert runs_of([STRIPES + n * 0.2 for n in range(30)]) == [(0, 1)]


def test_a_small_new_thing_gets_a_vector_of_its_own():
    entered = STRIPES.copy()
    entered[32] = 255
    assert runs_of([STRIPES] * 20 + [entered] * 10) == [(0, 1), (2, 2)]


def test_two_shots_of_the_same_colours_share_nothing():
    assert runs_of([STRIPES] * 15 + [np.roll(STRIPES, 32)] * 15) == [(0, 1), (2, 2)]
