"""Retention by a stream's reducer while it is open, and by the audit once it is not."""

import pytest

from tests.support.processes import eventually

pytestmark = pytest.mark.cluster


def test_footage_expires_while_a_stream_is_live_and_after_it_is_stopped(cluster, feed):
    cluster.variables["LONGTAKE_KEEP_ALL"] = "12s"
    with cluster.start("api", "ingest", "scan", "caption", "reduce").library() as library:
        # Video and captions wait for HEAR and READ, whose windows are too long for these limits.
        library.index(feed, realtime=True, keep="4s", speech=False, ocr=False, wait=False)
        folder = f"streams/{cluster.stream_id('feed')}"

        def has_lost_its_start(info):
            return info.coverage.captioned and info.coverage.captioned[0][0] >= 2

        coverage = cluster.wait_for("feed", has_lost_its_start).coverage
        assert coverage.expired[0][1] > coverage.searchable[0][0]
        assert (coverage.gaps, coverage.failed) == ([], [])
        assert f"{folder}/clips/000000/000.json" not in cluster.keys(f"{folder}/clips")
        assert cluster.pod("api").metric("longtake_kept_bytes", kind="other") > 0

        cluster.wipe_index()
        coverage = cluster.wait_for("feed", has_lost_its_start).coverage
        hits = library.search("red").hits
        assert min(hit.start for hit in hits) >= coverage.searchable[0][0]

        library.stop("feed")
        cluster.wait_for(
            "feed", lambda info: info.coverage.expired and not info.coverage.searchable
        )
        # What was scanned, and not yet reduced, when it stopped is left.
        eventually(lambda: len(cluster.keys(f"{folder}/keyframes")) <= 6, pause=1)
        assert cluster.pod("reduce").metric("longtake_expired_bytes_total", kind="video") > 0

        library.retry("feed", wait=False)
        resumed = cluster.wait_for("feed", lambda info: info.coverage.captioned).coverage
        assert resumed.failed == []
        assert cluster.events("job_refused") == []
