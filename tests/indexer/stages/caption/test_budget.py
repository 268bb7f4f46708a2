"""The limit on caption calls. Most of these shorten a minute to 5 s, and an hour to three."""

import random
from collections import Counter

import pytest

from longtake.app import InputError, Library
from longtake.core.errors import BadReply
from longtake.core.index import Where
from longtake.core.schema.journal import ClipReduced, Planned, RangesSkipped, SceneCaptioned
from longtake.core.schema.scans import Scene
from longtake.core.storage.recording import Recording
from longtake.indexer.journal import writer
from longtake.indexer.journal.fold import apply_entry
from longtake.indexer.stages.caption import budget
from longtake.indexer.stages.registry import plan_for
from longtake.indexer.state import spending
from longtake.indexer.state.stream_state import StreamState
from tests.support.fakes import fake_models
from tests.support.media.programme import make_programme

SHOTS = [("red", 1), ("green", 2), ("blue", 1), ("white", 1)] * 6


@pytest.fixture(scope="module")
def two_hours(tmp_path_factory):
    return make_programme(tmp_path_factory.mktemp("media") / "long.mp4", SHOTS)


@pytest.fixture
def short_hours(monkeypatch):
    for module in (budget, spending):
        monkeypatch.setattr(module, "MINUTE_SECONDS", 5)
        monkeypatch.setattr(module, "HOUR_MINUTES", 3)
    monkeypatch.setattr(budget, "MAX_SCENE_SECONDS", 2)


def caption(bench, limit, workers=1):
    """Run as either runtime does on starting, and return the calls that it took."""
    before = len(bench.models.vlm.calls)
    reducer = bench.reducer(workers, limit, speech=False, ocr=False)
    reducer.retry()
    bench.drain(reducer)
    return len(bench.models.vlm.calls) - before


def captioned(bench):
    return [scene.start for scene in bench.scenes() if scene.caption]


def by_minute(bench):
    return list(Counter(start // 5 for start in captioned(bench)).values())


def test_each_minute_gets_its_share_and_a_higher_limit_adds_to_each(bench, two_hours, short_hours):
    bench.record(two_hours, 10)
    assert caption(bench, 6) == 12
    items = bench.index.ordered(Where("scene", [bench.stream.id]), 100)
    minutes = [[each for each in items if each.start // 5 == number] for number in range(6)]
    most_novel = [max(each, key=lambda item: item.body["novelty"]).start for each in minutes]
    assert captioned(bench) == most_novel != [each[0].start for each in minutes]
    progress = bench.window().progress
    assert progress.finished
    assert progress.done.of("captioned", "caption_skipped") == [(0, 30)]

    assert caption(bench, 6) == 0
    assert bench.window().progress == progress, "the same limit leaves nothing to take up"
    assert (caption(bench, 12), by_minute(bench)) == (12, [2] * 6)
    assert (caption(bench, None), by_minute(bench)) == (24, [4] * 6)
    assert (bench.window().coverage().skipped, bench.window().progress.problem) == ([], None)


def test_restarts_workers_and_airing_change_neither_the_choice_nor_the_cost(
    bench, two_hours, short_hours, monkeypatch
):
    monkeypatch.setattr(writer, "SNAPSHOT_EVERY", 4)
    detect = bench.models.subjects.detect
    # With nobody in it, a scene takes one call.
    bench.models.subjects.detect = lambda p: [] if p.getpixel((40, 40))[1] > 150 else detect(p)
    bench.record(two_hours, 10)
    calls, expected = caption(bench, 10), captioned(bench)
    assert len(expected) > 10, "the calls that were not needed went to other scenes"
    assert calls <= 20

    bench.record(two_hours, 2, live=True)
    chance, aired, results = random.Random(1), 0, []
    clip, count, ending = Recording.clip, Recording.count, Recording.ending
    monkeypatch.setattr(Recording, "count", lambda s: min(count(s), aired))
    monkeypatch.setattr(Recording, "clip", lambda s, n: clip(s, n) if n < aired else None)
    monkeypatch.setattr(Recording, "ending", lambda s: ending(s) if aired > 15 else None)
    reducer = bench.reducer(4, 10, speech=False, ocr=False)
    while not reducer.progress.finished:
        aired += chance.random() < 0.4
        if chance.random() < 0.15:
            reducer = bench.reducer(chance.randint(1, 6), 10, speech=False, ocr=False)
            reducer.retry()
        results += map(bench.perform, reducer.advance(0))
        if results:
            reducer.observe(results.pop(chance.randrange(len(results))), 0)
    assert (len(bench.models.vlm.calls), captioned(bench)) == (2 * calls, expected)


def test_an_ample_limit_skips_nothing_and_keeps_the_workers_busy(bench, two_hours, short_hours):
    bench.record(two_hours, 10)
    reducer = bench.reducer(12, 1000, speech=False, ocr=False)
    assert len(bench.drain(reducer, lambda job: job.stage == "scan")) == 12
    assert bench.window().coverage().skipped == []


def test_a_failed_caption_has_spent_its_calls_and_its_cause_still_shows(bench, programme):
    def refuse(_):
        raise BadReply("refused")

    bench.record(programme)
    bench.models.vlm.before = refuse
    caption(bench, 120)
    assert bench.window().progress.problem.startswith("refused; captions are held to")
    bench.models.vlm.before = bool
    assert (caption(bench, 120), caption(bench, 240)) == (0, 2)


@pytest.mark.parametrize(("limit", "verdicts"), [(5, 0), (6, 1)])
def test_close_calls_are_paid_for_too(
    fakes, home, endpoint, tmp_path, monkeypatch, limit, verdicts
):
    for module in (budget, spending):
        monkeypatch.setattr(module, "HOUR_MINUTES", 1)
    # No crop is like another, so each later scene of a creature is a close call.
    crops = iter(fakes.models.text.embed(f"crop {number}") for number in range(20))
    fakes.models.subjects.embed = lambda _: next(crops)
    shots = [("red", 1), ("green", 1)] * 2 + [("blue", 1)]
    settings = {"vlm_url": endpoint.url, "vlm_model": "able", "caption_calls_per_hour": limit}
    with Library(home, **settings) as library:
        info = library.index(make_programme(tmp_path / "a.mp4", shots), speech=False, ocr=False)
    assert (info.state, info.coverage.skipped) == ("done", [])
    assert (endpoint.forms().count("Comparison"), len(endpoint.calls)) == (verdicts, limit)


def test_streams_says_why_and_retry_with_no_limit_takes_them_up(fakes, home, programme):
    with Library(home, caption_calls_per_hour=240) as library:
        info = library.index(programme)
        assert (info.state, len(fakes.models.vlm.calls)) == ("done", 4)
        assert info.coverage.skipped
        assert info.problem == "captions are held to caption_calls_per_hour, 240"
    with Library(home) as library:
        info = library.retry("programme")
    assert (info.coverage.captioned, info.coverage.skipped, info.problem) == ([(0, 20)], [], None)
    with pytest.raises(InputError, match="caption_calls_per_hour"):
        Library(home, caption_calls_per_hour=1)


def test_only_hours_with_something_left_to_caption_are_remembered():
    state = StreamState()
    apply_entry(state, Planned(plan=plan_for(fake_models())))
    for number in range(100):
        scene = Scene(start=number * 1800, end=(number + 1) * 1800, cut=True, novelty=1)
        clip = {"number": number, "start": scene.start, "end": scene.end, "recipe": "scan"}
        apply_entry(state, ClipReduced(**clip, problem=None, scenes=[scene], open_scene=None))
        apply_entry(
            state,
            RangesSkipped(outcome="caption_skipped", ranges=[(scene.start, scene.end)])
            if number == 7
            else SceneCaptioned(scene=scene, recipe="caption", brief="", entities=[], doubts=[]),
        )
    assert list(state.spending.hours) == [3, 49]
