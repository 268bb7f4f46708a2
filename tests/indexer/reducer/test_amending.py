"""Windows that are done out of turn: a live stream's tail, a retry, and another model's."""

import pytest

from longtake.core.storage.recording import Recording
from longtake.indexer.jobs.messages import JobFinished
from longtake.indexer.stages.windowed import reduction
from tests.support.fake_text import Text
from tests.support.media.newscast import make_newscast

SHOTS = [("red", 20), ("green", 25), ("blue", 25)]
SAID = [
    (2, "hello Ada."),
    (18.7, "the fox rests near Boris."),
    (38.5, "the lazy dog rests near the river."),
    (62, "goodbye Boris."),
]
TEXTS = [Text("Storm warning", 15, 44), Text("Ferries cancelled", 48, 57)]
LINES = [text for _, text in SAID]
SHOWN = [("Storm warning", 15, 44), ("Ferries cancelled", 48, 57)]


@pytest.fixture(scope="module")
def news(tmp_path_factory):
    return make_newscast(tmp_path_factory.mktemp("news") / "news.mkv", SHOTS, SAID, TEXTS)


class Broadcast:
    """A live stream that gets the clips of a file when the test says so."""

    def __init__(self, bench, path):
        bench.record(path)
        self._bench, self._whole = bench, bench.recording
        source = bench.stream.source
        bench.stream = bench.catalog.admit(source, "on air", live=True, clip_seconds=4)
        self._recording = Recording(bench.archive, bench.stream.id)

    def air(self, until):
        while (clip := self._whole.clip(self._recording.count())) and clip.end <= until:
            self._recording.add(clip, self._whole.video(clip))
        if not clip:
            self._recording.finish(self._whole.ending())
        return self._recording.last().end

    def fall_silent(self, reducer):
        self._bench.drain(reducer)
        for job in reducer.advance(1000):
            reducer.observe(self._bench.perform(job), 0)
        self._bench.drain(reducer)


def items(bench, kind):
    return bench.index.ordered(bench.window().where(kind), 100)


def lines(bench):
    return ["".join(w[2] for w in e.body["words"]).strip() for e in items(bench, "speech")]


def shown(bench):
    return [(e.body["text"], round(e.start), round(e.end)) for e in items(bench, "text")]


def assert_whole(bench):
    assert (lines(bench), shown(bench)) == (LINES, SHOWN)
    bench.index.drop(bench.stream.id)
    assert bench.reducer(captions=False).progress.finished
    assert (lines(bench), shown(bench)) == (LINES, SHOWN)


def test_a_lost_source_has_its_tail_done_and_going_on_loses_and_doubles_nothing(bench, news):
    broadcast = Broadcast(bench, news)
    for until, words, texts in [(20, 5, 1), (41, 11, 1), (53, 14, 2), (66, 16, 2)]:
        newest = broadcast.air(until)
        broadcast.fall_silent(bench.reducer(captions=False))
        coverage = bench.window().coverage()
        assert coverage.heard == coverage.read == [(0, newest)]
        said = " ".join(lines(bench)).split()
        assert said[: words - 1] == " ".join(LINES).split()[: words - 1]
        assert [text for text, *_ in shown(bench)] == [text for text, *_ in SHOWN[:texts]]
    broadcast.air(70)
    bench.drain(bench.reducer(captions=False))
    assert_whole(bench)


@pytest.mark.parametrize("holes", [{0}, {20}, {40}, {10, 20, 30, 40}])
def test_a_window_that_a_retry_fills_is_joined_to_its_neighbours(bench, news, holes):
    bench.record(news)
    reducer = bench.reducer(captions=False)
    while jobs := reducer.advance(0):
        for job in jobs:
            fails = job.stage != "scan" and job.start in holes
            reducer.observe(JobFinished(job=job, problem="no") if fails else bench.perform(job), 0)
    assert bench.window().coverage().failed
    reducer.retry()
    bench.drain(reducer)
    assert_whole(bench)


def test_a_live_streams_past_words_stand_until_another_model_replaces_them(
    bench, news, monkeypatch
):
    monkeypatch.setattr(reduction, "LIVE_BACKLOG_SECONDS", 45)
    monkeypatch.setattr(reduction, "WINDOWS_AHEAD", 1)
    broadcast, models = Broadcast(bench, news), bench.models
    for until in (30, 50, 69):
        broadcast.air(until)
        bench.drain(bench.reducer(captions=False))
    before = " ".join(lines(bench))
    assert before == " ".join(LINES[:3])
    hear = models.speech.transcribe
    models.speech.name = models.ocr.name = models.text.name = "later"
    models.speech.transcribe = lambda samples, vocabulary: hear(samples[1600:], vocabulary)
    reducer = bench.reducer(captions=False)
    while jobs := reducer.advance(0):
        assert " ".join(lines(bench)) == before
        assert bench.window().coverage().heard == [(0, 60)]
        assert {text for text, *_ in shown(bench)} == {text for text, *_ in SHOWN}
        for job in jobs:
            reducer.observe(bench.perform(job), 0)
    assert [round(each.start, 1) for each in items(bench, "speech")] == [1.9, 18.6, 38.4]
    broadcast.air(70)
    bench.drain(reducer)
    assert_whole(bench)


def test_words_stand_where_the_new_model_fails(bench, news):
    bench.record(news)
    bench.drain(bench.reducer(captions=False))
    bench.models.speech.name = "later"
    reducer = bench.reducer(captions=False)
    while jobs := reducer.advance(0):
        for job in jobs:
            failed = JobFinished(job=job, problem="it cannot be heard")
            reducer.observe(failed if job.start == 20 else bench.perform(job), 0)
    assert " ".join(lines(bench)) == " ".join(LINES)
    assert bench.window().coverage().failed == [(20, 40)]
    reducer.retry()
    bench.drain(reducer)
    assert_whole(bench)


def test_new_footage_does_not_wait_for_the_past_to_be_done_again(bench, news):
    def is_new(job):
        return job.clip >= clips if job.stage == "scan" else job.end > 20

    broadcast, models = Broadcast(bench, news), bench.models
    newest = broadcast.air(30)
    bench.drain(bench.reducer(captions=False))
    clips = bench.window().recording.count()
    models.frames.name = models.speech.name = "later"
    latest = broadcast.air(69)
    bench.drain(bench.reducer(captions=False), is_new)
    coverage = bench.window().coverage()
    assert (coverage.searchable, coverage.heard) == ([(newest, latest)], [(0, 60)])
    broadcast.air(70)
    bench.drain(bench.reducer(captions=False))
    assert bench.window().coverage().searchable == [(0, 70)]
    assert_whole(bench)
