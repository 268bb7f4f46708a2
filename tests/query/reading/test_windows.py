from contextlib import closing

from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.schema.clips import Ending
from longtake.core.schema.progress import Progress
from longtake.core.schema.streams import Source
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ArchiveClipSource, Recording
from longtake.indexer.state.points import foundation_points, progress_point
from longtake.query.reading.windows import WindowCache, windows_for
from longtake.query.schemas.base import Scope


def test_a_finished_window_is_kept_until_its_entry_or_its_progress_changes(tmp_path):
    archive, kept = Archive(tmp_path / "archive"), WindowCache()
    source = Source(path="a.mp4", fingerprint="a", duration=9)
    stream = Catalog(archive).admit(source, "a", live=False, clip_seconds=4)
    with closing(EmbeddedIndex(tmp_path / "index")) as index:

        def window(**scope):
            (found,) = windows_for(archive, ArchiveClipSource(archive), index, Scope(**scope), kept)
            return found

        index.put(foundation_points(stream.id))
        assert window() is not window()
        index.put([progress_point(stream.id, Progress(finished=True))])
        first = window()
        assert window(streams=["a"], since="2").recording is first.recording
        assert window() is first
        index.put([progress_point(stream.id, Progress(finished=True, position=3))])
        assert window().progress.position == 3
        del (older := progress_point(stream.id, Progress(finished=True))).item.body["to_redo"]
        index.put([older])
        assert window() is window(), "an older version wrote fewer fields"
        Catalog(archive).set_keep(stream, "1d")
        assert window().stream.keep == "1d"
        index.drop(stream.id)
        index.put([progress_point(stream.id, Progress(finished=True, position=3))])
        assert window().progress == Progress(), "it has no foundation"


def test_a_source_that_ends_during_a_request_does_not_make_its_coverage_whole(tmp_path):
    archive = Archive(tmp_path / "archive")
    source = Source(path="a.mp4", fingerprint="a", duration=9)
    stream = Catalog(archive).admit(source, "a", live=False, clip_seconds=4)
    with closing(EmbeddedIndex(tmp_path / "index")) as index:
        (window,) = windows_for(archive, ArchiveClipSource(archive), index, Scope())
    Recording(archive, stream.id).finish(Ending(clips=3))
    coverage = window.coverage()
    assert (coverage.whole, coverage.remarks) == (False, ["Indexing is not finished."])
    assert window.unrecorded() == 9
