"""How the reducer releases and joins a stage's windows, with HEAR as the example."""

import pytest

from longtake.core.errors import BadMedia
from longtake.core.index import Embedding
from longtake.core.schema.retention import Limit, Retention
from longtake.core.storage.recording import Recording
from longtake.indexer.stages.windowed import reduction
from tests.support.fake_speech import make_talk

SHOTS = [("red", 20), ("green", 25), ("blue", 25)]
SAID = [(2, "hello Ada."), (38.5, "the lazy dog rests near the river."), (62, "goodbye Boris.")]
SPEECH = [text for _, text in SAID]
SPEECH_ONLY = {"captions": False, "ocr": False}


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return make_talk(tmp_path_factory.mktemp("talk") / "talk.mp4", SAID, SHOTS)


def speech(bench):
    return [scene.speech for scene in bench.scenes()]


def lines(bench):
    return bench.index.ordered(bench.window().where("speech"), 100)


def is_not_hearing(job):
    return job.stage != "hear"


def test_windows_come_back_in_any_order_and_across_a_restart(bench, talk):
    bench.record(talk)
    reducer = bench.reducer(**SPEECH_ONLY)
    jobs = bench.drain(reducer, is_not_hearing)
    assert [(job.start, job.end, job.until) for job in jobs] == [
        (0, 20, 25),
        (20, 40, 45),
        (40, 60, 65),
        (60, 70, 70),
    ]
    for job in (jobs[3], jobs[1], jobs[0]):
        reducer.observe(bench.perform(job), 0)
    reducer.advance(0)
    assert (bench.window().coverage().heard, reducer.progress.finished) == ([(0, 40)], False)
    assert speech(bench) == ["hello Ada.", "the lazy dog rests", None]
    bench.drain(reducer := bench.reducer(**SPEECH_ONLY))
    assert speech(bench) == SPEECH
    assert (len(lines(bench)), len(bench.models.speech.calls)) == (3, 4)
    assert reducer.progress.finished


def test_a_failed_window_is_passed_and_a_retry_fills_it(bench, talk):
    def fail_once(_):
        bench.models.speech.before = lambda _: None
        raise BadMedia("no sound")

    bench.record(talk)
    bench.models.speech.before = fail_once
    bench.drain(reducer := bench.reducer(**SPEECH_ONLY))
    coverage = bench.window().coverage()
    assert (coverage.failed, coverage.heard, coverage.complete) == ([(0, 20)], [(20, 70)], True)
    reducer.retry()
    bench.drain(reducer)
    assert (speech(bench), bench.window().coverage().failed) == (SPEECH, [])


@pytest.mark.parametrize("rebuilt", [False, True])
def test_another_model_replaces_what_the_last_one_heard(bench, talk, rebuilt):
    bench.record(talk)
    bench.drain(bench.reducer(**SPEECH_ONLY))
    hear = bench.models.speech.transcribe
    bench.models.speech.name = "later"
    bench.models.speech.transcribe = lambda samples, vocabulary: hear(samples[1600:], vocabulary)
    bench.drain(bench.reducer(**SPEECH_ONLY))
    if rebuilt:
        bench.index.drop(bench.stream.id)
        bench.reducer(**SPEECH_ONLY)
    assert [round(line.start, 1) for line in lines(bench)] == [1.9, 38.4, 61.9]


def test_a_live_backlog_is_bounded_and_what_was_skipped_is_taken_up(bench, talk, monkeypatch):
    monkeypatch.setattr(reduction, "LIVE_BACKLOG_SECONDS", 45)
    monkeypatch.setattr(reduction, "WINDOWS_AHEAD", 1)
    bench.record(talk, live=True)
    reducer = bench.reducer(**SPEECH_ONLY)
    (held,) = bench.drain(reducer, is_not_hearing)
    assert bench.window().coverage().skipped == [(20, 40)]
    reducer.observe(bench.perform(held), 0)
    bench.drain(reducer)
    assert speech(bench) == [SPEECH[0], "near the river.", SPEECH[2]]
    reducer.retry()
    bench.drain(reducer)
    assert (speech(bench), bench.window().coverage().skipped) == (SPEECH, [])


def test_video_does_not_expire_before_it_is_heard(bench, talk):
    bench.retention = Retention(video=Limit("1s", None))
    bench.record(talk, live=True)
    reducer = bench.reducer(**SPEECH_ONLY)
    held = bench.drain(reducer, is_not_hearing)
    assert bench.window().coverage().expired == []
    for job in held:
        reducer.observe(bench.perform(job), 0)
    bench.drain(reducer)
    assert speech(bench) == SPEECH
    assert bench.window().coverage().expired[0][1] >= 68


def test_sound_that_expired_unheard_is_not_called_heard(bench, talk):
    bench.retention = Retention(video=Limit("29s", None))
    bench.record(talk, live=True)
    bench.drain(bench.reducer(speech=False, **SPEECH_ONLY))
    bench.drain(reducer := bench.reducer(**SPEECH_ONLY))
    coverage = bench.window().coverage()
    assert coverage.skipped == [(0, 40)]
    assert (coverage.heard, coverage.complete) == ([(40, 70)], True)
    position = reducer.progress.position
    reducer.retry()
    assert reducer.progress.position == position


def test_another_model_keeps_the_speech_of_video_that_has_expired(bench, talk):
    bench.retention = Retention(video=Limit("29s", None))
    bench.record(talk, live=True)
    bench.drain(bench.reducer())
    assert bench.window().coverage().expired == [(0, 40)]
    bench.models.speech.name = bench.models.text.name = "later"
    bench.models.speech.calls.clear()
    bench.drain(bench.reducer())
    assert (speech(bench), bench.window().coverage().heard) == (SPEECH, [(0, 70)])
    assert len(bench.models.speech.calls) == 2
    meaning = Embedding("later", bench.models.text.embed(SPEECH[0]))
    assert bench.index.nearest(bench.window().where("speech"), meaning, 1)[0].item.start == 2


def test_a_live_stream_does_not_keep_unheard_video_for_ever(bench, talk, clock, monkeypatch):
    bench.retention = Retention(video=Limit("1s", None))
    bench.record(talk, live=True)
    monkeypatch.setattr(Recording, "ending", lambda _: None)
    reducer = bench.reducer(**SPEECH_ONLY)
    bench.drain(reducer, is_not_hearing)
    assert bench.window().coverage().expired == []
    clock.idle = 2 * 3600
    bench.drain(reducer, is_not_hearing)
    coverage = bench.window().coverage()
    assert (coverage.expired, coverage.skipped) == ([(0, 70)], [(0, 60)])
