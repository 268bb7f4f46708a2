import threading

from longtake.app import Library
from longtake.app.cli.shared.reports import show_streams
from longtake.core import ranges
from longtake.indexer.stages.caption import reduction
from tests.app.client.test_library import held
from tests.support.media.programme import COLOURS, make_programme
from tests.support.processes import eventually


def test_a_live_stream_whose_captions_stall_is_recorded_and_says_what_it_skipped(
    fakes, home, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(reduction, "LIVE_BACKLOG_SCENES", 2)
    monkeypatch.setattr(reduction, "_CAPTIONS_AHEAD", 1)
    fakes.models.vlm.before = held(release := threading.Event())
    feed = make_programme(tmp_path / "feed.mp4", [(colour, 1) for colour in COLOURS])
    with Library(home, clip_seconds=1) as library:
        library.index(feed, realtime=True, wait=False)
        eventually(lambda: library.stream("feed").coverage.searchable == [(0, 5)])
        assert (skipped := ranges.length(library.stream("feed").coverage.skipped))
        show_streams(library.streams())
        assert "skipped 0:0" in capsys.readouterr().out
        release.set()
        assert ranges.length(library.wait("feed").coverage.captioned) <= 5 - skipped
        coverage = library.retry("feed").coverage
        assert (coverage.captioned, coverage.skipped) == ([(0, 5)], [])
