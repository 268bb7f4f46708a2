"""Workers whose settings differ from the API's, as in a rollout or by mistake."""

import pytest

from longtake.app.runtime.common.recording import FILES_READ_AT_ONCE
from tests.cluster.services import BUCKET
from tests.support.media.programme import SHOTS, make_programme

pytestmark = pytest.mark.cluster

SCAN_ONLY = {"captions": False, "speech": False, "ocr": False}


def test_a_mismatch_is_named_and_blocks_nothing_else(cluster, tmp_path):
    video = make_programme(tmp_path / "long.mp4", SHOTS * 2)
    stray = cluster.add("scan", LONGTAKE_ARCHIVE_URL=f"s3://{BUCKET}/{cluster.name}-mistyped")
    new_api = cluster.add("api", FRAME_MODEL="new")
    old_api = cluster.add("api")
    cluster.start("ingest", "reduce")
    names = [f"old {number}" for number in range(FILES_READ_AT_ONCE)]
    with cluster.library(old_api.wait_ready()) as library:
        for name in names:
            library.index(video, name=name, wait=False, **SCAN_ONLY)
        assert "LONGTAKE_ARCHIVE_URL" in library.wait(names[0]).problem

    stray.terminate()
    scan = cluster.add("scan", FRAME_MODEL="new")
    with cluster.library(new_api.wait_ready()) as library:
        assert library.index(video, name="new", **SCAN_ONLY).state == "done"
    cluster.wait_for(names[0], lambda info: "other models" in info.problem)

    scan.terminate()
    cluster.add("scan")
    for name in names:
        assert cluster.wait_done(name).coverage.searchable == [(0, 40)]

    cluster.pod("reduce").kill()
    cluster.wipe_index()
    with cluster.library(old_api) as library:
        library.retry(names[0], wait=False)
        cluster.pod("reduce").start()
        info = cluster.wait_done(names[0])
        assert (info.captions, info.speech, info.ocr) == (False, False, False)
