"""What is known of a recording that the reducer has yet to reach, or that has lost a manifest."""

from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from longtake.core.schema.clips import Clip, Ending
from longtake.core.schema.streams import Source
from longtake.core.storage.archive import UnreadableRecord
from longtake.core.storage.recording import Recording
from tests.support.media.programme import make_programme


def on_air(bench, starts):
    source = Source(kind="pipe", path="-", fingerprint="pipe", duration=None)
    bench.stream = bench.catalog.admit(source, "feed", live=True, clip_seconds=4)
    recording = Recording(bench.archive, bench.stream.id)
    for number, start in enumerate(starts):
        clip = Clip(number=number, start=start, end=start + 4, width=16, height=9, copied=True)
        recording.add(clip, b"video")
    return recording


def test_a_gap_shows_before_it_is_reduced_at_a_cost_that_the_backlog_does_not_raise(
    bench, monkeypatch
):
    on_air(bench, [*range(0, 80, 4), *range(300, 380, 4), 500])
    reads, get = [], bench.archive.get
    monkeypatch.setattr(bench.archive, "get", lambda key: reads.append(key) or get(key))
    coverage = bench.window().coverage()
    assert coverage.recorded == [(0, 80), (300, 380), (500, 504)]
    assert coverage.gaps == [(80, 300), (380, 500)]
    assert len([key for key in reads if "/clips/" in key]) <= 6


def test_a_live_stream_that_scan_falls_behind_is_logged_once(bench):
    on_air(bench, range(0, 80, 4))
    reducer = bench.reducer()
    with capture_logs() as logs:
        reducer.advance(0)
        reducer.advance(1)
    assert [each["event"] for each in logs] == ["scan_behind"]


@pytest.mark.parametrize("hole", [0, 3, 7, 8])
def test_a_missing_manifest_is_not_taken_for_the_end(bench, hole):
    recording = on_air(bench, range(0, 48, 4))
    bench.archive.delete(f"streams/{bench.stream.id}/clips/000000/{hole:03d}.json")
    assert recording.last().end == 48
    assert [clip.number for clip in recording.between(37, 45)] == [9, 10, 11]
    with pytest.raises(UnreadableRecord, match=f"clip {hole} is missing"):
        list(recording.between(0, 48))


def test_a_flapping_sources_state_stays_small_and_a_new_model_still_finishes(
    bench, tmp_path, monkeypatch
):
    monkeypatch.setattr("longtake.indexer.state.bridging.GAPS_LISTED", 2)
    bench.record(make_programme(tmp_path / "red.mp4", [("red", 1)]))
    clip = bench.recording.clip(0)
    video, recording = bench.recording.video(clip), on_air(bench, [])
    spans, reducer = (
        [(3.0 * n, 3.0 * n + 1) for n in range(12)],
        bench.reducer(speech=False, ocr=False),
    )
    for number, (start, end) in enumerate(spans):
        recording.add(clip.model_copy(update={"number": number, "start": start, "end": end}), video)
        bench.drain(reducer)
        assert max(len(each) for _, each in reducer.progress.done) <= 5
    progress = reducer.progress
    assert progress.done.recorded[-2:] == spans[-2:]
    assert "too many to list" in progress.notes[0].text
    assert recording.recorded_after(3.5, 20, most=3) == spans[4:7]
    earlier = replace(bench.window(), until=20).coverage()
    assert earlier.recorded == earlier.searchable == spans[:7]

    recording.finish(Ending(clips=len(spans)))
    bench.models.frames.name = bench.models.vlm.name = "later"
    bench.drain(reducer := bench.reducer())
    assert reducer.progress.finished
    assert reducer.progress.done.searchable == reducer.progress.done.captioned == spans
