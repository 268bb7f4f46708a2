import os
import shutil
import threading

import pytest

from longtake.app import InputError, Library, Unavailable
from longtake.app.runtime.embedded import runner
from longtake.app.runtime.embedded.runtime import FILES_READ_AT_ONCE
from longtake.core.models.endpoint import client as endpoint_client
from longtake.core.models.scheduler import interruptible_sleep, preemption_point
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.indexer.stages.scan.reduction import SCANS_AHEAD
from tests.support.fakes import fake_models
from tests.support.media.programme import EDGES, make_programme
from tests.support.processes import eventually, free_port
from tests.support.servers.endpoint import HANG, fails, scripted_endpoint, sensibly
from tests.support.servers.qdrant_standin import qdrant_standin

QUERIES = ("red", "whale", "a green frog rests")
LIGHT = {"captions": False, "ocr": False, "speech": False}


def held(release, only=lambda call: True):
    """Keep a fake model busy, giving way as a real one does."""

    def before(call):
        while only(call) and not release.is_set():
            interruptible_sleep(0.005)
            preemption_point()

    return before


def test_indexing_again_does_nothing(indexed, fakes, programme):
    calls = len(fakes.models.frames.calls), len(fakes.models.vlm.calls)
    assert indexed.index(programme).state == "done"
    assert (len(fakes.models.frames.calls), len(fakes.models.vlm.calls)) == calls
    assert len(indexed.streams().streams) == 1


def test_a_slow_caption_holds_up_neither_frames_nor_a_search(library, fakes, programme):
    release = threading.Event()
    fakes.models.vlm.before = held(release)
    library.index(programme, wait=False)
    eventually(lambda: library.stream("programme").coverage.searchable == [(0, 20)])
    result = library.search("yellow", k=1)
    assert (result.hits[0].start, result.hits[0].caption) == (14, None)
    assert (result.coverage[0].complete, result.coverage[0].captioned) == (False, [])
    release.set()
    assert library.wait("programme").coverage.captioned == [(0, 20)]


def test_a_file_is_read_a_bounded_distance_ahead(fakes, home, programme):
    fakes.models.frames.before = held(release := threading.Event())
    with Library(home, clip_seconds=1) as library:
        library.index(programme, wait=False, **LIGHT)
        eventually(lambda: library.stream("programme").seconds >= SCANS_AHEAD)
        assert library.stop("programme").seconds == SCANS_AHEAD < 20
        release.set()
        assert library.retry("programme").seconds == 20


def test_a_live_source_is_recorded_whatever_the_models_do(fakes, home, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "SCANS_AHEAD", 1)
    fakes.models.frames.before = held(release := threading.Event())
    with Library(home, clip_seconds=1) as library:
        library.index(
            make_programme(tmp_path / "live.mp4", [("red", 2)]), realtime=True, wait=False
        )
        eventually(lambda: library.stream("live").coverage.recorded == [(0, 2)])
        assert library.stream("live").coverage.searchable == []
        release.set()


def test_many_files_are_opened_a_few_at_a_time(fakes, home, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "SCANS_AHEAD", 1)
    fakes.models.frames.before = held(release := threading.Event())
    names = [str(number) for number in range(FILES_READ_AT_ONCE + 2)]
    with Library(home, clip_seconds=1) as library:

        def begun():
            return sum(each.seconds > 0 for each in library.streams().streams)

        path = make_programme(tmp_path / "a.mp4", [("red", 2)])
        for name in names:
            library.index(path, name=name, wait=False, **LIGHT)
        eventually(lambda: begun() >= FILES_READ_AT_ONCE)
        assert begun() == FILES_READ_AT_ONCE
        release.set()
        assert {library.wait(name).state for name in names} == {"done"}


@pytest.mark.parametrize("harm", ["deleted", "garbled", "intact"])
def test_reindex_restores_the_same_results_with_no_model(indexed, fakes, home, harm):
    before = [indexed.search(query) for query in QUERIES], indexed.scenes("programme")
    indexed.close()
    if harm == "deleted":
        shutil.rmtree(home / "index")
    for path in (home / "index").rglob("*.json") if harm == "garbled" else ():
        path.write_text("garbled")
    fakes.models = fake_models()
    with Library(home) as library:
        assert library.reindex().streams[0].state == "done"
        models = fakes.models
        assert not any(
            each.calls for each in (models.frames, models.text, models.subjects, models.vlm)
        )
        assert ([library.search(query) for query in QUERIES], library.scenes("programme")) == before


def test_a_missing_index_is_refilled_on_opening(indexed, home):
    before = indexed.search("red")
    indexed.close()
    shutil.rmtree(home / "index")
    assert indexed.search("red") == before


def test_reindex_while_indexing_loses_nothing(library, fakes, programme):
    fakes.models.vlm.before = held(release := threading.Event(), lambda call: "blue" in call)
    library.index(programme, wait=False)
    eventually(lambda: library.stream("programme").coverage.captioned == [(0, 8)])
    assert library.reindex().streams[0].state == "indexing"
    release.set()
    assert library.wait("programme").state == "done"
    assert all(scene.caption for scene in library.scenes("programme").scenes)


def test_results_lost_from_the_archive_show_as_failed_and_are_made_again(indexed, home, programme):
    for stage in ("scan", "caption"):
        min(home.glob(f"archive/streams/*/results/{stage}-*/*/*.json")).write_text("")
    assert indexed.reindex().streams[0].coverage.failed == [(0, 4)]
    coverage = indexed.index(programme).coverage
    assert (coverage.failed, coverage.searchable, coverage.captioned) == ([], [(0, 20)], [(0, 20)])
    assert [(scene.start, scene.end) for scene in indexed.scenes("programme").scenes] == EDGES
    assert indexed.reindex().streams[0].coverage.failed == []


def test_remove_deletes_one_stream_and_frees_its_name(indexed, home, programme, tmp_path):
    indexed.index(make_programme(tmp_path / "other.mp4", [("white", 2)]))
    indexed.remove("programme")
    assert {hit.stream for hit in indexed.search("red").hits} == {"other"}
    assert len(list(home.glob("archive/streams/*"))) == 1
    assert indexed.index(programme).name == "programme"


def test_remove_stops_a_stream_that_is_at_work(library, fakes, home, programme):
    fakes.models.vlm.before = held(threading.Event())
    library.index(programme, wait=False)
    eventually(lambda: library.stream("programme").coverage.searchable)
    library.remove("programme")
    assert library.streams().streams == []
    assert list(home.glob("archive/streams/*")) == []


def test_a_removal_cut_short_is_finished_on_opening(indexed, home):
    indexed.close()
    catalog = Catalog(Archive(home / "archive"))
    catalog.mark_removed(catalog.named("programme"))
    assert indexed.streams().streams == []
    assert list(home.glob("archive/streams/*")) == []


def test_captions_catch_up_once_an_endpoint_is_back(fakes, home, programme, impatient):
    port = free_port()
    with Library(home, vlm_url=f"http://127.0.0.1:{port}/v1", vlm_model="able") as library:
        info = library.index(programme)
        assert (info.state, info.coverage.searchable, info.coverage.failed) == (
            "waiting",
            [(0, 20)],
            [],
        )
        assert "cannot reach the endpoint" in info.problem
        with scripted_endpoint(port):
            eventually(lambda: library.stream("programme").state == "done")
        assert library.stream("programme").coverage.captioned == [(0, 20)]


def test_a_refused_key_adds_no_stream(remote_models, endpoint, programme):
    endpoint.key = "another"
    with pytest.raises(InputError, match="LONGTAKE_VLM_KEY"):
        remote_models.index(programme)
    assert remote_models.streams().streams == []


def test_work_waits_out_a_full_disk(library, fakes, programme, monkeypatch, impatient):
    monkeypatch.setattr(runner, "_STORAGE_PAUSE_SECONDS", 0.05)
    full, sync = threading.Event(), os.fsync

    def fsync(descriptor):
        if full.is_set():
            raise OSError(28, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)
    fakes.models.frames.before = lambda colour: colour == "blue" and full.set()
    info = library.index(programme)
    assert (info.state, "No space left" in info.problem) == ("waiting", True)
    fakes.models.frames.before = bool
    full.clear()
    eventually(lambda: library.stream("programme").state == "done")
    assert [(s.start, s.end) for s in library.scenes("programme").scenes if s.caption] == EDGES


def test_a_source_that_has_gone_is_named_and_what_was_recorded_is_indexed(fakes, home, tmp_path):
    fakes.models.frames.before = held(release := threading.Event())
    path = make_programme(tmp_path / "long.mp4")
    with Library(home, clip_seconds=1) as library:
        library.index(path, ocr=False, speech=False, wait=False)
        eventually(lambda: library.stream("long").seconds == SCANS_AHEAD)
        assert library.stop("long").state == "stopped"
        path.unlink()
        release.set()
        info = library.retry("long")
    assert (info.state, "long.mp4" in info.problem) == ("failed", True)
    assert (info.coverage.searchable, info.coverage.captioned) == ([(0, 16)], [(0, 14)])


def test_a_mistyped_model_leaves_a_captioned_stream_as_it_was(indexed, home, endpoint, programme):
    before = indexed.streams()
    indexed.close()
    endpoint.rule = lambda _: fails(404, "No such model")
    with Library(home, vlm_url=endpoint.url, vlm_model="mistyped") as library:
        with pytest.raises(Unavailable, match="LONGTAKE_VLM_MODEL"):
            library.index(programme)
        assert library.streams() == before


def test_a_rate_limit_is_waited_out(remote_models, endpoint, programme, monkeypatch):
    monkeypatch.setattr(endpoint_client, "MAX_DELAY_SECONDS", 0)
    monkeypatch.setattr(runner, "PATIENCE_SECONDS", 0)
    endpoint.queue = [fails(429, "Slow down", {"retry-after": "0.2"})] * 4
    assert remote_models.index(programme).state == "done"


def test_a_damaged_stream_fails_alone_and_can_be_removed(indexed, home, tmp_path):
    (journal,) = home.glob("archive/streams/*/journal")
    indexed.index(make_programme(tmp_path / "other.mp4", [("white", 2)]))
    indexed.close()
    min(journal.rglob("*.json")).write_text("")
    assert [each.state for each in indexed.reindex().streams] == ["failed", "done"]
    indexed.close()
    assert "is damaged" in indexed.stream("programme").problem
    indexed.remove("programme")
    assert indexed.search("white").hits[0].stream == "other"


def test_a_missing_manifest_fails_the_stream(indexed, fakes, home):
    indexed.close()
    min(home.glob("archive/streams/*/clips/*/*.json")).unlink()
    fakes.models = fake_models(frames="newer")
    info = indexed.retry("programme")
    assert (info.state, "clip 0 is missing" in info.problem) == ("failed", True)


def test_a_client_with_other_models_does_not_redo_the_owners_work(
    remote_models, endpoint, home, programme
):
    endpoint.rule = lambda call: HANG if "blue" in call.colours else sensibly(call)
    remote_models.streams()
    with Library(home) as client:
        client.index(programme, wait=False)
        eventually(lambda: client.stream("programme").coverage.captioned == [(0, 8)])
        remote_models.close()
        info = client.wait("programme")
    assert (info.state, info.coverage.captioned) == ("stopped", [(0, 8)])


def test_a_client_takes_over_its_work_when_the_owner_leaves(library, fakes, home, programme):
    fakes.models.vlm.before = held(release := threading.Event(), lambda call: "blue" in call)
    library.streams()
    with Library(home) as client:
        client.index(programme, wait=False)
        eventually(lambda: client.stream("programme").coverage.captioned == [(0, 8)])
        library.close()
        release.set()
        assert client.wait("programme").state == "done"
    assert len(fakes.models.vlm.calls) == 2 * len(EDGES)


def test_a_qdrant_server_gives_the_same_results(indexed, programme, tmp_path):
    with (
        qdrant_standin(api_key="key") as url,
        Library(tmp_path / "other", qdrant_url=url, qdrant_key="key") as served,
    ):
        served.index(programme)
        served.reindex()
        assert served.scenes("programme") == indexed.scenes("programme")
        assert served.search("green whale") == indexed.search("green whale")


def test_a_service_that_is_down_is_named():
    with (
        Library(f"http://127.0.0.1:{free_port()}", token="t") as remote,
        pytest.raises(Unavailable, match="LONGTAKE_URL"),
    ):
        remote.streams()
