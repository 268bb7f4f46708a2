"""A windowed stage that is added in one folder and four lines gets its own topic and role."""

import httpx2
import pytest

from tests.cluster.harness import TOKEN
from tests.new_stage.source import SHOTS, WORDS, source_with_new_stage
from tests.support.forked import FAKE_COMMAND
from tests.support.media.programme import make_programme
from tests.support.processes import eventually

pytestmark = pytest.mark.cluster


def test_a_new_stage_runs_on_kafka_and_shows_in_coverage_and_metrics(cluster, tmp_path):
    cluster.module = FAKE_COMMAND
    cluster.variables["PYTHONPATH"] = source_with_new_stage(tmp_path / "source")
    api = cluster.start("api", "ingest", "scan", "reduce").pod("api")
    with cluster.library() as library:
        film = make_programme(tmp_path / "film.mp4", SHOTS)
        library.index(film, captions=False, speech=False, ocr=False, wait=False)
    eventually(lambda: api.metric("longtake_backlog_seconds", stage="glow") == 10, pause=0.5)

    worker = cluster.start("glow").pod("glow")
    cluster.wait_done("film")
    headers = {"Authorization": f"Bearer {TOKEN}"}
    info = httpx2.get(f"{api.url}/v1/streams/film", headers=headers, trust_env=False).json()
    assert (info["glow"], info["coverage"]["measured"]) == (True, [[0, 10]])
    windows = [entry for entry in cluster.journal("film") if entry["kind"] == "window"]
    assert [word for entry in windows for word in entry["items"]] == WORDS
    assert worker.metric("longtake_job_seconds_count", stage="glow") >= len(WORDS)
    assert len(cluster.messages("glow")) >= len(WORDS)
