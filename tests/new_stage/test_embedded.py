"""A windowed stage that is added in one folder and four lines works on every surface."""

import json

import httpx2

from longtake.app import Library
from longtake.core.index import Where
from longtake.core.index.edge.embedded import EmbeddedIndex
from tests.new_stage.source import SHOTS, WORDS, source_with_new_stage
from tests.support.forked import FAKE_COMMAND
from tests.support.media.programme import make_programme
from tests.support.processes import eventually, free_port, running


def test_a_new_stage_runs_and_shows_in_flags_coverage_and_metrics(fakes, home, tmp_path):
    path, port = source_with_new_stage(tmp_path / "source"), free_port()
    film = make_programme(tmp_path / "film.mp4", SHOTS)
    with Library(home) as library:
        library.index(film, captions=False, speech=False, ocr=False)

    def command(*arguments):
        with running(*arguments, module="longtake.app", PYTHONPATH=path) as client:
            out, err = client.communicate()
            assert client.returncode == 0, err
            return out

    with running("serve", "--port", port, module=FAKE_COMMAND, PYTHONPATH=path) as server:
        eventually(lambda: (home / "address").exists() or server.poll() is not None)
        # The stored plan is older than the stage, so a retry adds it and leaves the rest off.
        (info,) = json.loads(command("retry", "film", "--json"))["streams"]
        coverage = info["coverage"]
        assert (info["glow"], coverage["measured"], coverage["off"]) == (
            True,
            [[0, 10]],
            ["speech", "text", "caption"],
        )
        assert "measured 0:00-0:10" in coverage["summary"]
        metrics = httpx2.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
        assert 'longtake_job_seconds_count{stage="glow"} 3.0' in metrics

        off = command("index", make_programme(tmp_path / "short.mp4", SHOTS[:1]), "--no-glow")
        assert "Brightness is not indexed for this stream" in off
        server.terminate()
        server.wait()

    index = EmbeddedIndex(home / "index")
    try:
        items = index.ordered(Where("glow", [info["id"]]), 10)
    finally:
        index.close()
    assert [item.body["word"] for item in items] == WORDS
