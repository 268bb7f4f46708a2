"""The programme is 20 s, cut here into clips of 2 s. It is live, since a file ages as a whole."""

import threading
from itertools import count
from types import SimpleNamespace

import pytest

from longtake.core.errors import BadMedia, Unavailable
from longtake.core.index import Where
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import from_jpeg
from longtake.core.schema.journal import RangesSkipped
from longtake.core.schema.retention import Limit, Retention
from longtake.indexer.journal import writer
from longtake.indexer.journal.writer import journalled_plan, update_index
from longtake.indexer.retention import expiry
from longtake.indexer.retention.expiry import expire_idle_stream
from longtake.indexer.state import contents
from longtake.indexer.state.snapshots import Snapshots
from longtake.ingest.recording import file_recorder
from tests.indexer.reducer.test_reducer import PICTURES_ONLY, failing, is_scan
from tests.support.fakes import fake_models
from tests.support.media.programme import EDGES, SHOTS, colour_of, make_programme

LAST_VIDEO = Retention(video=Limit("10s"))
LAST_HALF = Retention(everything=Limit("10s"))


def index_with(bench, path, retention, **stages):
    bench.record(path, 2, live=True)
    bench.retention = retention
    bench.drain(reducer := bench.reducer(**stages))
    return reducer


def stored(bench, folder="", suffix=""):
    keys = bench.archive.keys(f"streams/{bench.stream.id}/{folder}".rstrip("/"))
    return sorted(key for key in keys if key.endswith(suffix))


def size_of(bench, keys):
    return sum(len(bench.archive.get(key)) for key in keys)


def items(bench):
    kinds = ("frame", "scene", "caption", "entity")
    return [
        item for kind in kinds for item in bench.index.ordered(Where(kind, [bench.stream.id]), 999)
    ]


def at_rest(bench, retention):
    while expire_idle_stream(bench.archive, bench.clips, bench.index, bench.stream, retention):
        pass


def test_old_video_goes_and_its_keyframes_and_captions_stay(bench, programme):
    index_with(bench, programme, LAST_VIDEO)
    coverage = bench.window().coverage()
    assert (coverage.expired, coverage.complete) == ([(0, 10)], True)
    assert coverage.searchable == coverage.captioned == [(0, 20)]
    assert [key.split("-")[1] for key in stored(bench, "clips", ".mkv")] == [
        f"{start}.000" for start in range(10, 20, 2)
    ]
    pictures = StreamFrames(bench.recording).several([0.5, 5.55, 9.9, 15.5])
    assert [colour_of(from_jpeg(each)) for each in pictures] == ["red", "green", "blue", "yellow"]


@pytest.mark.parametrize("on_disk", [True])
def test_everything_old_goes_and_a_rebuilt_index_does_not_bring_it_back(bench, programme):
    plan = index_with(bench, programme, LAST_HALF).progress.plan
    coverage, left = bench.window().coverage(), items(bench)
    assert (coverage.expired, coverage.gaps, coverage.complete) == ([(0, 10)], [], True)
    assert coverage.recorded == coverage.searchable == coverage.captioned == [(10, 20)]
    assert [(s.start, s.end) for s in bench.scenes() if s.caption] == EDGES[2:]
    assert min(item.end for item in left) > 10
    assert stored(bench, "keyframes")[0].endswith("/010000.jpg")
    assert len(stored(bench, "clips")) == 10
    assert not stored(bench, "journal")[0].endswith("/000.json")
    bench.index.drop(bench.stream.id)
    bench.archive.delete(f"streams/{bench.stream.id}/snapshot.json")
    update_index(bench.archive, bench.index, bench.stream.id)
    assert (bench.window().coverage(), items(bench)) == (coverage, left)
    assert journalled_plan(bench.archive, bench.stream.id) == plan


@pytest.mark.parametrize("on_disk", [True])
def test_a_finished_stream_ages_by_the_clock_until_nothing_is_left(bench, programme, clock):
    index_with(bench, programme, retention := Retention(everything=Limit("1h")))
    assert bench.window().coverage().expired == []
    clock.idle = 3600 + 60
    at_rest(bench, retention)
    coverage = bench.window().coverage()
    assert (coverage.expired, coverage.recorded, coverage.complete) == ([(0, 20)], [], True)
    assert items(bench) == stored(bench, "results") == stored(bench, "keyframes") == []
    assert not any(b"fox" in bench.archive.get(key) for key in stored(bench))
    bench.models = fake_models(frames="newer", vlm="newer")
    assert (reducer := bench.reducer()).advance(0) == []
    assert reducer.progress.finished


def test_a_size_limit_keeps_the_newest_video_that_fits(bench, programme):
    index_with(bench, programme, Retention())
    videos = stored(bench, "clips", ".mkv")
    at_rest(bench, Retention(video=Limit(gigabytes=1.1 * size_of(bench, videos[-3:]) / 1e9)))
    assert stored(bench, "clips", ".mkv") == videos[-3:]
    assert bench.window().progress.kept_video_bytes == size_of(bench, videos[-3:])


def test_the_limit_on_everything_counts_keyframes_and_scans(bench, programme):
    def counted():
        scans = [key for key in stored(bench, "results") if "/scan-" in key]
        return size_of(bench, stored(bench, "clips", ".mkv") + stored(bench, "keyframes") + scans)

    index_with(bench, programme, Retention())
    limit = counted() / 2
    at_rest(bench, Retention(everything=Limit(gigabytes=limit / 1e9)))
    assert 0.7 * limit < counted() <= limit


def test_video_waits_for_scan_however_old_it_is(bench, programme, clock):
    bench.record(programme, 2, live=True)
    bench.retention, clock.idle = LAST_HALF, 4000
    bench.drain(bench.reducer(), lambda job: is_scan(job) and job.clip != 3)
    coverage = bench.window().coverage()
    assert (coverage.expired, coverage.recorded) == ([(0, 6)], [(6, 20)])
    assert len(stored(bench, "clips", ".mkv")) == 7


def test_captions_that_were_overtaken_by_expiry_hold_nothing_up(bench, programme):
    bench.record(programme, 2, live=True)
    bench.drain(bench.reducer(), is_scan)
    at_rest(bench, Retention(everything=Limit("6s")))
    bench.drain(reducer := bench.reducer())
    assert (reducer.progress.finished, reducer.is_idle) == (True, True)
    assert {call[0] for call in bench.models.vlm.calls} == {"yellow"}


def test_keep_all_waits_for_the_later_stages_but_not_past_an_hour(bench, programme, clock):
    bench.record(programme, 2, live=True)
    bench.retention = Retention(everything=Limit("1min"))
    assert bench.drain(reducer := bench.reducer(), is_scan)
    clock.idle = 100
    assert (reducer.advance(0), bench.window().coverage().expired) == ([], [])
    clock.idle = 3700
    assert (reducer.advance(0), reducer.is_idle, reducer.progress.finished) == ([], True, True)


def test_a_new_frame_model_embeds_the_keyframes_of_video_that_has_gone(bench, programme):
    index_with(bench, programme, LAST_VIDEO)
    before = items(bench)
    bench.models = fake_models(frames="newer")
    bench.drain(bench.reducer())
    coverage = bench.window().coverage()
    assert (coverage.searchable, coverage.failed) == ([(0, 20)], [])
    after = items(bench)
    assert [e for e in after if e.kind != "frame"] == [e for e in before if e.kind != "frame"]
    frames = [each for each in after if each.kind == "frame"]
    assert {e.key for e in before if e.kind == "frame"} <= {e.key for e in frames}
    assert len(bench.index.with_vectors(Where("frame", [bench.stream.id]), "newer", 999)) == len(
        frames
    )
    assert "green" in bench.models.frames.calls


def test_retry_takes_up_only_the_failures_that_are_left(bench, programme):
    bench.models.frames.before = failing("red", BadMedia("broken"))
    reducer = index_with(bench, programme, Retention(everything=Limit("14s")))
    # The red scene starts just before its clip, and its caption cannot be checked.
    assert bench.window().coverage().failed == [(11.9, 14)]
    bench.models.frames.before = bool
    reducer.retry()
    bench.drain(reducer)
    coverage = bench.window().coverage()
    assert coverage.searchable == coverage.captioned == [(6, 20)]
    assert (coverage.failed, coverage.complete) == ([], True)


def test_a_retry_holds_old_video_only_until_it_has_scanned_it(bench, programme):
    bench.models.frames.before = failing("green", BadMedia("broken"))
    reducer = index_with(bench, programme, Retention())
    bench.models.frames.before = bool
    reducer.retry()
    at_rest(bench, LAST_VIDEO)
    assert bench.window().coverage().expired == [(0, 2)]
    bench.drain(bench.reducer())
    at_rest(bench, LAST_VIDEO)
    assert bench.window().coverage().expired == [(0, 10)]


def test_expiry_is_journalled_first_and_finished_after_a_crash(bench, programme, monkeypatch):
    index_with(bench, programme, Retention())
    delete_all = bench.archive.delete_all

    def dying(keys):
        delete_all(keys[:1])
        raise Unavailable("killed")

    with monkeypatch.context() as crash, pytest.raises(Unavailable):  # noqa: PT012
        crash.setattr(bench.archive, "delete_all", dying)
        at_rest(bench, LAST_HALF)
    assert bench.window().coverage().expired == [(0, 10)]
    assert len(stored(bench, "clips", ".mkv")) == 9
    bench.drain(bench.reducer())
    assert len(stored(bench, "clips")) == 10


def test_a_reducer_that_slept_while_its_entries_were_deleted_is_fenced(
    bench, programme, monkeypatch
):
    monkeypatch.setattr(writer, "SNAPSHOT_EVERY", 2)
    bench.record(programme, 2, live=True)
    bench.retention = LAST_HALF
    stale = bench.reducer()
    its_results = [bench.perform(job) for job in stale.advance(0)]
    bench.drain(bench.reducer())
    before = bench.window().progress, items(bench)
    bench.archive.clip_counts.clear()
    entry = RangesSkipped(outcome="scan_failed", ranges=[(0, 20)])
    assert not stale._writer.commit(entry)
    for each in its_results:
        stale.observe(each, 0)
    assert stale.advance(0) == []
    assert (bench.window().progress, items(bench)) == before
    assert stale.progress == bench.reducer().progress == before[0]


def test_ingest_goes_on_from_the_right_place_after_all_has_expired(
    bench, programme, clock, monkeypatch
):
    # A minute passes at each look, so that no clip waits for its time on air.
    monkeypatch.setattr(file_recorder, "time", SimpleNamespace(monotonic=count(step=60).__next__))
    bench.record(programme, 2, live=True)
    for key in [*stored(bench, "clips")[12:], *stored(bench, suffix="ending.json")]:
        bench.archive.delete(key)
    bench.retention, clock.idle = LAST_HALF, 4000
    bench.drain(bench.reducer())
    assert bench.window().coverage().expired == [(0, 12)]
    bench.archive.clip_counts.clear()
    added, clock.idle = [], 0
    file_recorder.record_file(
        bench.stream, programme, bench.recording, stop=threading.Event(), admit=added.append
    )
    assert [(clip.number, clip.start) for clip in added] == [(6, 12), (7, 14), (8, 16), (9, 18)]
    bench.drain(bench.reducer())
    coverage = bench.window().coverage()
    assert (coverage.captioned, coverage.complete) == ([(12, 20)], True)


def test_a_long_stream_sheds_its_fragments_and_its_contents(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "FIRST_CHAPTER_ENTRIES", 2)
    monkeypatch.setattr(expiry, "CLIPS_PER_STEP", 7)
    bench.models.vlm.before = failing("green", BadMedia("broken"))
    index_with(
        bench, make_programme(tmp_path / "long.mp4", SHOTS * 4), Retention(), **PICTURES_ONLY
    )
    assert len(bench.window().coverage().failed) == 4
    at_rest(bench, Retention(everything=Limit("20s")))
    state = Snapshots(bench.archive, bench.stream.id).latest()
    assert state.done.caption_failed == [(63, 68)]
    assert state.done.captioned == [(0, 63), (68, 80)]
    assert min(end for _, end in state.contents.spans.values()) >= 54
    assert not [key for key in stored(bench, "results") if key.endswith("/000000.json")]


def test_a_pipes_footage_is_no_older_than_its_arrival(bench, programme, clock):
    index_with(bench, programme, Retention())
    piped = bench.stream.source.model_copy(update={"kind": "pipe"})
    bench.stream = bench.stream.model_copy(update={"source": piped})
    at_rest(bench, LAST_VIDEO)
    assert bench.window().coverage().expired == []
    clock.idle = 10
    at_rest(bench, LAST_VIDEO)
    assert bench.window().coverage().expired == [(0, 20)]


def test_video_waits_to_be_read(bench, programme):
    bench.record(programme, 2, live=True)
    bench.retention = LAST_VIDEO
    held = bench.drain(reducer := bench.reducer(), lambda job: job.stage != "read")
    assert bench.window().coverage().expired == []
    for job in held:
        reducer.observe(bench.perform(job), 0)
    bench.drain(reducer)
    assert bench.window().coverage().expired == [(0, 10)]


def test_a_file_does_not_age_while_its_captions_are_awaited(bench, programme, clock):
    bench.record(programme, 2)
    bench.retention, clock.idle = Retention(everything=Limit("1h")), 2 * 3600
    bench.drain(bench.reducer(), lambda job: job.stage != "caption" or job.scene.start < 8)
    assert bench.window().coverage().expired == []
