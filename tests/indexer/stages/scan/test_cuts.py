from itertools import accumulate, pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longtake.core.schema.journal import OpenScene
from longtake.core.schema.scans import Scan, Thumbnail
from longtake.indexer.stages.scan import cuts
from longtake.indexer.stages.scan.changes import history, joined_scores, needs_previous_clip, score


def pixels_of(level):
    row = np.reshape(level, -1)[::2, None] if np.ndim(level) < 3 else level
    return np.broadcast_to(row, (18, 32, 3)).astype(np.uint8).tobytes()


def frames_of(levels, gaps=None):
    """A frame is one grey level, or a row of them."""
    times = accumulate(gaps or [0.1] * len(levels), initial=0)
    return [
        Thumbnail(time=round(t, 3), pixels=pixels_of(level))
        for t, level in zip(times, levels, strict=False)
    ]


def scenes_of(frames, clip_seconds=1e9):
    """Score each clip alone, as SCAN does, and join them as the reducer does."""
    clips = [[]]
    for frame in frames:
        if clips[-1] and frame.time - clips[-1][0].time >= clip_seconds:
            clips.append([])
        clips[-1].append(frame)
    scenes, scene, previous = [], OpenScene(start=0, cut=True), None
    for clip in clips:
        changes = [score(frame, history(clip[:n])) for n, frame in enumerate(clip)]
        head = [frame for n, frame in enumerate(clip) if needs_previous_clip(clip[:n])]
        edges = {"head": head, "tail": history(clip)}
        scan = Scan(model="none", keyframes=[], changes=changes, **edges)
        closed, scene = cuts.extend(scene, joined_scores(previous, scan))
        scenes, previous = scenes + closed, scan
        scene = OpenScene.model_validate_json(scene.model_dump_json())
    return scenes + cuts.close(scene, round(frames[-1].time + 0.1, 3))


def starts(levels):
    return [(scene.start, scene.cut) for scene in scenes_of(frames_of(levels))]


def test_a_jump_is_a_cut():
    assert starts([0] * 20 + [90] * 20) == [(0, True), (2, True)]


def test_a_cut_in_the_last_frames_is_found():
    assert starts([0] * 20 + [90] * 2) == [(0, True), (2, True)]


def test_flashes_fades_and_fast_motion_are_not_cuts():
    for flash in (1, 2, 3):
        assert starts([20] * 20 + [255] * flash + [20] * 20) == [(0, True)]
    assert starts([0] * 10 + list(range(0, 250, 10)) + [250] * 10) == [(0, True)]
    assert starts([(n * 53) % 251 for n in range(60)]) == [(0, True)]


def pan(shifts, brightness=0):
    stripes = np.abs(np.arange(64) - 32) * 4 + brightness
    return [np.roll(stripes, shift) for shift in shifts]


def test_a_cut_between_two_fast_pans_is_found():
    assert starts(pan(range(0, 160, 8)) + pan(range(160, 320, 8), 70)) == [(0, True), (2, True)]


def test_a_pan_that_jerks_is_not_cut():
    assert starts(pan([*range(0, 120, 6), *range(128, 248, 6)])) == [(0, True)]


def landscape(seed, travelled, rate=60):
    """A camera pans over random hills of colour. `travelled` is in frames at this rate."""
    hills = np.random.default_rng(seed).integers(0, 256, (4, 48, 3), np.uint8)
    wide = cv2.resize(hills, (384, 18), interpolation=cv2.INTER_CUBIC) // 2 + 40 * (seed % 3)
    return [np.roll(wide, -round(each * 20 / rate), axis=1)[:, :32] for each in travelled]


TICKS = np.arange(240)
CADENCES = {
    "pulldown": TICKS * 2 // 5 * 2.5,
    "twos": TICKS // 5 * 5,
    "threes": TICKS * 2 // 15 * 7.5,
    "five a second": TICKS // 12 * 12,
    "two a second": TICKS // 30 * 30,
    "one a second": TICKS // 60 * 60,
    "stutters": np.where(TICKS % 50 < 14, TICKS - TICKS % 50, TICKS),
    "a freeze": np.where((TICKS > 100) & (TICKS < 145), 100, TICKS),
}


@pytest.mark.parametrize("cadence", CADENCES)
@pytest.mark.parametrize("clip_seconds", [1, 1.7, 10])
def test_repeated_frames_make_no_cuts_and_hide_none(cadence, clip_seconds):
    pictures = landscape(0, CADENCES[cadence]) + landscape(2, CADENCES[cadence])
    scenes = scenes_of(frames_of(pictures, [1 / 60] * 480), clip_seconds)
    assert [scene.start for scene in scenes] == [0, 4]


@pytest.mark.parametrize("rate", [1, 2, 5])
def test_a_low_rate_makes_no_cuts_and_hides_none(rate):
    pictures = [each for seed in (0, 2, 3) for each in landscape(seed, range(3 * rate), rate)]
    scenes = scenes_of(frames_of(pictures, [1 / rate] * len(pictures)), 4)
    assert [scene.start for scene in scenes] == [0, 3, 6]


@pytest.mark.parametrize(("rate", "seconds"), [(25, 1), (25, 3), (1, 1), (1, 3)])
def test_still_slides_are_cut(rate, seconds):
    slides = [each for seed in (0, 2, 3, 5) for each in landscape(seed, [0] * rate * seconds)]
    scenes = scenes_of(frames_of(slides, [1 / rate] * len(slides)), 4)
    assert [scene.start for scene in scenes] == [0, seconds, 2 * seconds, 3 * seconds]


def test_a_flash_that_is_repeated_is_no_cut():
    levels = [20] * 55 + [255] * 10 + [20] * 60
    assert len(scenes_of(frames_of(levels, [1 / 60] * len(levels)), 1)) == 1


def test_a_long_shot_is_split_without_a_sliver():
    assert starts([0] * 300) == [(0, True)]
    assert starts([0] * 301) == [(0, True), (25, False)]
    assert starts([0] * 560 + [90] * 10) == [(0, True), (25, False), (50, False), (56, True)]


shots = st.lists(
    st.tuples(
        st.integers(0, 250),
        st.sampled_from([1, 2, 3, 5, 19, 20, 21, 100]),
        st.sampled_from([0.02, 0.1, 0.1, 0.7]),
    ),
    min_size=1,
    max_size=12,
)


@settings(max_examples=40)
@given(shots, st.sampled_from([1, 2, 3.3, 10]))
def test_clip_edges_never_show(shots, clip_seconds):
    levels = [level + n % 3 for level, count, _ in shots for n in range(count)]
    frames = frames_of(levels, [gap for _, count, gap in shots for _ in range(count)])
    scenes = scenes_of(frames, clip_seconds)
    assert scenes == scenes_of(frames)
    assert scenes[0].start == 0
    assert all(one.end == other.start for one, other in pairwise(scenes))
    assert all(0 < scene.end - scene.start <= cuts.MAX_SCENE_SECONDS for scene in scenes)
