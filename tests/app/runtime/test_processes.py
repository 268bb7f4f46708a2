"""What only separate processes can show: kills, signals, and sharing a library."""

import json
import signal
from itertools import cycle

from longtake.app import Library
from tests.support.media.programme import EDGES, make_programme
from tests.support.processes import eventually, free_port, running
from tests.support.servers.endpoint import HANG, sensibly


def has_footage(library):
    return any(each.coverage.searchable for each in library.streams().streams)


def test_kill_9_again_and_again_ends_as_an_undisturbed_run(library, fakes, programme, tmp_path):
    library.index(programme)
    log, home, kills = tmp_path / "calls", tmp_path / "killed", 0
    timers = json.dumps({"app.runtime.embedded.deaths._SETTLE_SECONDS": 0.5})
    for edge in cycle([4, 15, 22, 9, 29, 18, 25]):
        with running(
            "--home", home, "index", programme, KILL_AT=edge, CALL_LOG=log, TIMERS=timers
        ) as process:
            _, err = process.communicate()
        if process.returncode != -signal.SIGKILL:
            break
        kills += 1
        assert kills < 60
    assert (process.returncode, err) == (0, "")
    assert kills >= 6
    assert sorted(log.read_text().splitlines()) == sorted(map(str, fakes.models.vlm.calls))
    with Library(home) as survivor:
        assert survivor.scenes("programme") == library.scenes("programme")
        assert survivor.search("red fox") == library.search("red fox")


def test_kill_9_repeats_only_the_call_that_an_endpoint_was_still_answering(
    fakes, endpoint, programme, home
):
    settings = {"VLM_URL": endpoint.url, "VLM_MODEL": "able", "ENDPOINT_CONCURRENCY": 1}
    variables = {f"LONGTAKE_{name}": value for name, value in settings.items()}
    fatal = (1, 3, 6, 8)
    endpoint.rule = lambda call: HANG if len(endpoint.calls) in fatal else sensibly(call)
    for count in fatal:
        with running("index", programme, **variables):
            eventually(lambda count=count: len(endpoint.calls) == count)
    with running("index", programme, **variables) as last:
        assert last.wait() == 0
    assert len(endpoint.calls) == len(EDGES) + len(fatal)
    with Library(home) as library:
        assert [(s.start, s.end) for s in library.scenes("programme").scenes if s.caption] == EDGES


def test_a_second_terminal_searches_during_index_and_ctrl_c_says_how_to_resume(
    fakes, home, tmp_path
):
    path = make_programme(tmp_path / "live.mp4", [("red", 2), ("blue", 600)])
    with (
        running("index", "--realtime", path, LONGTAKE_CLIP_SECONDS=1) as first,
        Library(home) as watcher,
    ):
        eventually((home / "address").exists)
        eventually(lambda: has_footage(watcher))
        with running("search", "red", "--json", LONGTAKE_TEXT_MODEL="another") as second:
            out, err = second.communicate()
        result = json.loads(out)
        assert result["hits"][0]["time"] < 2
        assert not result["coverage"][0]["complete"]
        assert json.loads(err)["event"] == "model_settings_differ"
        first.send_signal(signal.SIGINT)
        assert "run the same command" in first.communicate(timeout=60)[1]
        assert first.returncode == 130
        assert watcher.stream("live").state == "stopped"
        assert has_footage(watcher)


def test_ctrl_c_on_a_client_stops_its_stream_in_the_owner(library, tmp_path):
    library.streams()
    path = make_programme(tmp_path / "live.mp4", [("red", 600)])
    with running("index", "--realtime", path) as client:
        eventually(lambda: has_footage(library))
        client.send_signal(signal.SIGINT)
        assert client.wait(60) == 130
    assert library.stream("live").state == "stopped"


def test_serve_finishes_what_was_left_and_answers_on_its_port(library, programme, home):
    with running("index", programme, KILL_AT=30) as killed:
        assert killed.wait() == -signal.SIGKILL
    port = free_port()
    with running("serve", "--port", port, LONGTAKE_TOKEN="shared") as server:
        assert json.loads(server.stderr.readline())["url"] == f"http://127.0.0.1:{port}"
        with Library(f"http://127.0.0.1:{port}", token="shared") as remote:
            assert remote.wait("programme").state == "done"
        with running("--home", home / "other", "serve", "--port", port) as rival:
            assert "--port" in rival.communicate()[1]
            assert rival.returncode == 2
        server.terminate()
        assert server.wait(60) == 0
