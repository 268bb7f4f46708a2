from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longtake.core.errors import BadMedia, BadReply, Unavailable
from longtake.core.index import Where
from longtake.core.schema.journal import SceneCaptioned
from longtake.core.storage.journal import Journal
from longtake.core.storage.recording import Recording
from longtake.indexer.jobs.leases import LEASE_SECONDS
from longtake.indexer.jobs.messages import CaptionJob, ScanJob
from longtake.indexer.journal import writer
from longtake.indexer.stages.caption import reduction
from longtake.indexer.state import contents
from tests.support.fakes import fake_models
from tests.support.media.programme import COLOURS, EDGES, SHOTS, make_programme

NAMES = [["fox"], ["frog"], ["whale"], ["fox"], ["canary"]]
PICTURES_ONLY = {"speech": False, "ocr": False}


def comes_before_captions(job):
    return job.stage != "caption"


def is_scan(job):
    return isinstance(job, ScanJob)


def failing(colour, error):
    def before(call):
        if colour in call:
            raise error

    return before


def assert_whole(bench):
    scenes = bench.scenes()
    assert bench.edges() == EDGES
    assert [scene.id for scene in scenes] == [f"{round(start * 1000):012d}" for start, _ in EDGES]
    assert [[entity.name for entity in scene.entities] for scene in scenes] == NAMES
    assert [scene.entities[0].id for scene in scenes] == ["e1", "e2", "e3", "e1", "e4"]
    entries = Journal(bench.archive, bench.stream.id).since(0)
    assert sum(isinstance(entry, SceneCaptioned) for entry in entries) == len(EDGES)
    assert bench.window().progress.finished


@settings(max_examples=15)
@given(st.randoms(use_true_random=False), st.sampled_from([2, 10]))
def test_results_may_come_late_twice_and_across_restarts(bench, programme, random, clip_seconds):
    bench.record(programme, clip_seconds)
    reducer = bench.reducer(workers=3)
    jobs, results, repeats, restarts = reducer.advance(0), [], 10, 2
    while not reducer.progress.finished:
        results += map(bench.perform, jobs)
        result = results.pop(random.randrange(len(results)))
        if repeats and random.random() > 0.6:
            repeats -= 1
            results.append(result)
        if restarts and random.random() > 0.9:
            restarts -= 1
            reducer = bench.reducer(workers=3)
        reducer.observe(result, 0)
        jobs = reducer.advance(0)
    assert_whole(bench)


@pytest.mark.parametrize("clip_seconds", [1, 2, 10])
def test_a_flash_on_a_clips_edge_is_no_cut(bench, tmp_path, clip_seconds):
    bench.record(make_programme(tmp_path / "a.mp4", flashes={19, 60, 99, 100}), clip_seconds)
    bench.drain(bench.reducer(captions=False, **PICTURES_ONLY))
    assert bench.edges() == EDGES


def test_a_short_shot_gets_a_keyframe_and_a_still_picture_few(bench, tmp_path):
    bench.record(make_programme(tmp_path / "a.mp4", [("red", 1.1), ("white", 0.6), ("blue", 2)]))
    bench.drain(bench.reducer(captions=False))
    assert set(bench.models.frames.calls) == {"red", "white", "blue"}
    assert len(bench.models.frames.calls) <= 6


def test_a_stale_reducer_is_fenced_and_carries_on_from_the_winners_state(bench, programme):
    bench.record(programme)
    stale = bench.reducer()
    its_jobs = stale.advance(0)
    bench.drain(bench.reducer(), is_scan)
    for job in its_jobs:
        stale.observe(bench.perform(job), 0)
    bench.drain(stale)
    assert_whole(bench)


def test_an_index_that_is_wiped_under_the_reducer_is_refilled(bench, programme):
    bench.record(programme)
    reducer = bench.reducer()
    captions = bench.drain(reducer, is_scan)
    everything = Where("frame", [bench.stream.id])
    frames = bench.index.ordered(everything, 1000)
    bench.index.drop(bench.stream.id)
    for job in captions:
        reducer.observe(bench.perform(job), 0)
    bench.drain(reducer)
    assert_whole(bench)
    assert bench.index.ordered(everything, 1000) == frames != []


@pytest.mark.parametrize("puts_before", [1, 2, 8, 12, 16])
def test_a_wipe_just_before_a_write_is_noticed(bench, programme, monkeypatch, puts_before):
    bench.record(programme)
    puts, put = count(), bench.index.put

    def put_after_a_wipe(batch):
        if next(puts) == puts_before:
            bench.index.drop(bench.stream.id)
        put(batch)

    monkeypatch.setattr(bench.index, "put", put_after_a_wipe)
    bench.drain(bench.reducer())
    assert next(puts) > puts_before
    writer.update_index(bench.archive, bench.index, bench.stream.id)
    assert_whole(bench)


def test_a_job_that_never_comes_back_is_reissued(bench, programme):
    bench.record(programme)
    reducer = bench.reducer()
    lost = reducer.advance(0)
    assert reducer.advance(LEASE_SECONDS - 1) == []
    assert reducer.advance(LEASE_SECONDS) == lost


def test_captions_are_released_in_order_and_carry_only_the_past(bench, programme):
    bench.record(programme)
    reducer = bench.reducer(workers=2)
    first, second = bench.drain(reducer, comes_before_captions)
    assert [first.scene.start, second.scene.start] == [0, 3]
    assert (first.known, first.previous) == ([], "")
    reducer.observe(bench.perform(first), 0)
    (third,) = reducer.advance(0)
    assert ([each.name for each in third.known], third.previous) == (["fox"], "A fox rests.")


def test_a_worker_with_other_models_stores_nothing(bench, programme):
    bench.record(programme)
    job, *_ = bench.reducer().advance(0)
    bench.models = fake_models(frames="other")
    with pytest.raises(Unavailable, match="other models"):
        bench.perform(job)
    assert bench.models.frames.calls == []


def test_a_small_models_name_counts_only_if_its_caption_agrees(bench, programme):
    bench.record(programme)
    say = bench.models.vlm.generate
    bench.models.vlm.generate = lambda asked: (
        say(asked) if "Describe" in asked.instructions else "A fox."
    )
    bench.drain(bench.reducer())
    assert [scene.entities[0].name for scene in bench.scenes()[:2]] == ["fox", "figure"]


def test_a_repeated_job_calls_no_model(bench, programme):
    bench.record(programme)
    (job,) = bench.drain(bench.reducer(), comes_before_captions)
    bench.perform(job)
    calls = [len(bench.models.vlm.calls), len(bench.models.subjects.calls)]
    assert bench.perform(job).problem is None
    assert [len(bench.models.vlm.calls), len(bench.models.subjects.calls)] == calls


def test_a_job_cut_short_keeps_the_replies_that_it_had(bench, programme):
    bench.record(programme)
    (job,) = bench.drain(bench.reducer(), comes_before_captions)
    bench.models.text.before = failing("fox", Unavailable("down"))
    with pytest.raises(Unavailable):
        bench.perform(job)
    bench.models.text.before = bool
    assert bench.perform(job).problem is None
    assert len(bench.models.vlm.calls) == 2


@pytest.mark.parametrize(("error", "attempts"), [(BadReply("refused"), 1), (KeyError("bug"), 3)])
def test_a_failed_caption_is_passed_and_retry_takes_it_up(bench, programme, error, attempts):
    bench.record(programme)
    tried = []
    bench.models.vlm.before = lambda call: (tried.append(call[0]), failing("green", error)(call))
    bench.drain(reducer := bench.reducer())
    assert tried.count("green") == attempts
    assert bench.window().coverage().failed == [(3, 8)]
    assert reducer.progress.finished
    assert str(error) in reducer.progress.problem
    bench.models.vlm.before = bool
    reducer.retry()
    bench.drain(reducer)
    coverage = bench.window().coverage()
    assert (coverage.failed, coverage.captioned) == ([], [(0, 20)])
    assert reducer.progress.problem is None


def test_a_failed_clip_is_passed_like_a_gap_and_retry_fills_it_in(bench, programme):
    bench.record(programme)
    bench.models.frames.before = failing("blue", BadMedia("broken"))
    bench.drain(reducer := bench.reducer())
    assert bench.window().coverage().failed == [(8, 12)]
    before = bench.edges()
    assert before == [(0, 3), (3, 8), (12, 14), (14, 20)]
    bench.models.frames.before = bool
    reducer.retry()
    bench.drain(reducer)
    coverage = bench.window().coverage()
    assert coverage.searchable == coverage.captioned == [(0, 20)]
    assert set(before) < set(bench.edges())
    assert reducer.progress.finished


def test_a_gap_ends_a_scene_and_shows_in_coverage(bench, programme, monkeypatch):
    add = Recording.add

    def late_after_first(recording, clip, video):
        shift = 5 if clip.number else 0
        moved = clip.model_copy(update={"start": clip.start + shift, "end": clip.end + shift})
        return add(recording, moved, video)

    monkeypatch.setattr(Recording, "add", late_after_first)
    bench.record(programme)
    bench.drain(bench.reducer())
    assert bench.edges()[:3] == [(0, 3), (3, 4), (9, 13)]
    assert bench.window().coverage().gaps == [(4, 9)]
    assert bench.window().progress.finished


def test_a_live_backlog_sheds_its_dullest_scenes_and_a_files_does_not(
    bench, programme, monkeypatch
):
    monkeypatch.setattr(reduction, "LIVE_BACKLOG_SCENES", 3)
    monkeypatch.setattr(reduction, "_CAPTIONS_AHEAD", 1)
    for live, skipped in ((False, []), (True, [(11.9, 14)])):
        bench.record(programme, live=live)
        with monkeypatch.context() as still_on_air:
            still_on_air.setattr(Recording, "ending", lambda _: None)
            bench.drain(bench.reducer(), is_scan)
        assert bench.window().coverage().skipped == skipped
    reducer = bench.reducer()
    position = reducer.progress.position
    reducer.retry()
    assert reducer.progress.position == position, "with the backlog still full, nothing is taken up"
    bench.drain(reducer)
    reducer.retry()
    bench.drain(reducer)
    assert_whole(bench)


def test_captions_are_filled_in_later_without_scanning_again(bench, programme):
    bench.record(programme)
    bench.drain(bench.reducer(captions=False))
    assert bench.window().progress.finished
    bench.models = fake_models()
    bench.drain(bench.reducer())
    assert not set(bench.models.frames.calls) & set(COLOURS)
    assert_whole(bench)


def test_a_new_frame_model_keeps_scenes_and_captions(bench, programme):
    bench.record(programme)
    bench.drain(bench.reducer())
    bench.models = fake_models(frames="newer")
    reducer = bench.reducer()
    assert bench.window().coverage().searchable == []
    bench.drain(reducer)
    assert bench.models.frames.calls
    assert bench.models.vlm.calls == []
    assert_whole(bench)


def test_a_new_vision_model_captions_again(bench, programme):
    bench.record(programme)
    bench.drain(bench.reducer())
    bench.models = fake_models(vlm="newer")
    assert all(isinstance(job, CaptionJob) for job in bench.drain(bench.reducer(), is_scan))
    bench.drain(bench.reducer())
    assert len(bench.models.vlm.calls) == 2 * len(EDGES)
    assert len({scene.entities[0].id for scene in bench.scenes()}) == 4


def test_a_restart_reads_no_more_of_a_long_journal_than_of_a_short_one(
    bench, tmp_path, monkeypatch
):
    monkeypatch.setattr(writer, "SNAPSHOT_EVERY", 4)
    bench.record(make_programme(tmp_path / "long.mp4", SHOTS * 4), 2)
    bench.drain(bench.reducer())
    read, at = set(), Journal.at
    monkeypatch.setattr(Journal, "at", lambda self, n: (read.add(n), at(self, n))[1])
    reducer = bench.reducer()
    assert reducer.advance(0) == []
    assert reducer.progress.position > 50
    assert len(read) < 12


@pytest.mark.parametrize("model", ["frames", "vlm"])
def test_a_retry_reads_little_of_what_went_well(bench, tmp_path, monkeypatch, model):
    monkeypatch.setattr(contents, "FIRST_CHAPTER_ENTRIES", 2)
    monkeypatch.setattr(contents, "MOST_CHAPTERS", 32)
    shots = [("white", 2), *SHOTS * 6, ("white", 2), ("red", 2)]
    bench.record(make_programme(tmp_path / "long.mp4", shots), 1)
    getattr(bench.models, model).before = failing("white", BadMedia("broken"))
    bench.drain(reducer := bench.reducer(**PICTURES_ONLY))
    assert bench.window().coverage().failed == [(0, 2), (122, 124)]
    getattr(bench.models, model).before = bool
    read, get = set(), bench.archive.get
    monkeypatch.setattr(bench.archive, "get", lambda key: (read.add(key), get(key))[1])
    reducer.retry()
    bench.drain(reducer)
    for kind in ("/clips/", "/journal/"):
        assert len([key for key in read if kind in key and key.endswith(".json")]) < 50
    assert bench.window().coverage().captioned == [(0, 126)]


@pytest.mark.parametrize("on_disk", [True])
def test_a_damaged_result_is_made_again(bench, programme, tmp_path):
    bench.record(programme)
    reducer = bench.reducer()
    finished = [bench.perform(job) for job in reducer.advance(0)]
    min(tmp_path.glob("archive/streams/*/results/scan-*/*/*.json")).write_bytes(b"{")
    for each in finished:
        reducer.observe(each, 0)
    bench.drain(reducer)
    assert_whole(bench)


def test_a_job_that_outlives_its_stream_leaves_nothing(bench, programme):
    bench.record(programme)
    (job,) = bench.drain(bench.reducer(), comes_before_captions)
    bench.models.text.before = lambda _: (
        bench.catalog.mark_removed(bench.stream),
        bench.catalog.purge(bench.index),
    )
    bench.perform(job)
    assert list(bench.archive.keys("streams")) == []
