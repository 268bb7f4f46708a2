import json
import re
import sys

from longtake.app.cli.shared.terminal import show_table
from tests.support.media.programme import make_programme
from tests.support.processes import free_port


def test_json_has_the_fields_that_programs_rely_on(longtake, programme):
    def body(*arguments):
        status, out, _ = longtake(*arguments, "--json")
        assert status == 0
        return json.loads(out)

    assert body("index", programme) == body("streams")
    (stream,) = body("streams")["streams"]
    assert (stream["name"], stream["state"], stream["seconds"]) == ("programme", "done", 20)
    stages = "recorded searchable captioned heard read skipped failed gaps expired"
    assert stream["coverage"].keys() >= {"stream", *stages.split()}
    scene = body("scenes", "programme", "--from", "-7s")["scenes"][0]
    assert scene.keys() >= {"start", "end", "cut", "caption", "speech", "text"}
    assert scene["entities"] == [{"id": "e1", "name": "fox", "kind": "character"}]
    (hit,) = body("search", "blue", "-k", 1, "--in", "visual", "--stream", "programme")["hits"]
    assert hit.keys() >= {"stream", "start", "end", "time", "score", "matched", "caption", "quote"}
    answer = body("ask", "What is blue?", "--option", "fox", "--option", "whale")
    assert (answer["choice"], answer["answered"]) == ("B", True)
    assert answer.keys() >= {"answer", "evidence", "coverage", "trace", "usage"}


def test_people_get_tables_and_coverage(longtake, programme):
    assert "empty" in longtake("streams")[1]
    longtake("index", programme, "--name", "Évening #2 100%")
    assert "0:08-0:11  cut  A whale rests. [e3 whale]" in longtake("scenes", "Évening #2 100%")[1]
    assert "is complete: searchable 0:00-0:20" in longtake("search", "blue")[1]
    assert longtake("ask", "What is blue?")[1].startswith("A whale.\n  Évening #2 100% 0:08-0:11")
    assert longtake("remove", "Évening #2 100%")[0] == 0
    assert "empty" in longtake("search", "blue")[1]


def test_words_from_footage_do_not_drive_the_terminal(capsys):
    show_table(["caption"], [["[bold]a[/bold] :smile: \x1b[2J"]])
    assert "[bold]a[/bold] :smile:  [2J" in capsys.readouterr().out


def test_columns_line_up_and_the_last_wraps_on_a_narrow_terminal(capsys, monkeypatch):
    def drawn():
        show_table(["name", "words"], [["東京都", "one two three"]])
        return [e.rstrip() for e in re.sub(r"\x1b\[\d+m", "", capsys.readouterr().out).splitlines()]

    whole = ["name    words", "東京都  one two three"]
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "16")
    assert drawn() == whole
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert drawn() == ["name    words", "東京都  one two", "        three"]
    monkeypatch.setenv("COLUMNS", "21")
    assert drawn() == whole


def test_bad_input_gets_one_line_and_changes_nothing(longtake, indexed, programme, home, tmp_path):
    def archive():
        return {path: path.read_bytes() for path in (home / "archive").rglob("*") if path.is_file()}

    (tmp_path / "page.mp4").write_text("<html>403</html>")
    (tmp_path / "bad.toml").write_text("clip_seconds = 'long'")
    before = archive()
    for arguments, message in [
        (["index", programme, "--name", "again", tmp_path], "one source"),
        (["index", programme, tmp_path / "missing.mp4"], "missing.mp4"),
        (["index", tmp_path / "page.mp4"], "page.mp4"),
        (["serve", tmp_path / "page.mp4"], "page.mp4"),
        (["demo", tmp_path / "page.mp4"], "page.mp4"),
        (["scenes", "program"], "did you mean 'programme'"),
        (["remove", "../programme"], "cannot name a stream"),
        (["retry", "other"], "longtake streams"),
        (["search", "red", "--until", "1:75"], "not a time"),
        (["search", "red", "-k", "many"], "-k"),
        (["search", "\udcff"], "bad text"),
        (["search", "--image", "~nobody-at-all"], "nobody-at-all"),
        (["--config", "~nobody-at-all", "streams"], "nobody-at-all"),
        (["ask"], "QUESTION"),
        (["serach"], "search"),
        (["--config", tmp_path / "bad.toml", "streams"], "LONGTAKE_CLIP_SECONDS"),
        (["--home", programme, "streams"], "LONGTAKE_HOME"),
        (["--url", "http://127.0.0.1:1", "streams"], "LONGTAKE_TOKEN"),
    ]:
        status, out, err = longtake(*arguments)
        assert (status, out, err.count("\n")) == (2, "", 1), arguments
        assert message in err
    assert archive() == before


def test_an_endpoint_that_is_down_leaves_a_warning_and_searchable_frames(
    longtake, programme, monkeypatch, impatient
):
    monkeypatch.setenv("LONGTAKE_VLM_URL", f"http://127.0.0.1:{free_port()}/v1")
    monkeypatch.setenv("LONGTAKE_VLM_MODEL", "able")
    status, _, err = longtake("index", programme)
    estimate, for_this_file, *logs, warning = err.splitlines()
    assert "For all 0:20 of this footage" in for_this_file
    assert (status, "for each hour of footage" in estimate) == (0, True)
    assert [json.loads(line)["event"] for line in logs] == ["stage_waiting"]
    assert "run the same command" in warning
    assert longtake("search", "red")[0] == 0
    status, _, err = longtake("ask", "What is red?")
    assert (status, err.count("\n"), "LONGTAKE_VLM_URL" in err) == (1, 1, True)


def test_no_log_level_shows_a_key(longtake, tmp_path, endpoint, monkeypatch):
    programme = make_programme(tmp_path / "short.mp4", [("red", 2)])
    endpoint.key = "sk-right"
    for name, value in {"VLM_URL": endpoint.url, "VLM_MODEL": "able", "LOG_LEVEL": "debug"}.items():
        monkeypatch.setenv(f"LONGTAKE_{name}", value)
    for key, expected in (("sk-wrong", 2), ("sk-right", 0)):
        monkeypatch.setenv("LONGTAKE_VLM_KEY", key)
        status, out, err = longtake("index", programme)
        assert status == expected
        assert err
        assert key not in out + err
