"""Watches on a cluster: one alert for an event, whichever worker has its stream."""

import pytest

from tests.query.watches.receiver import is_signed, receiving
from tests.support.fake_speech import make_talk
from tests.support.media.programme import make_programme
from tests.support.processes import eventually
from tests.support.said import times_of

pytestmark = pytest.mark.cluster


def test_a_successor_delivers_what_a_killed_worker_raised_and_raises_it_no_more(cluster, tmp_path):
    film = make_programme(tmp_path / "film.mp4", [("red", 2), ("blue", 2)])
    cluster.variables["LONGTAKE_WEBHOOK_HOSTS"] = '["127.0.0.1"]'
    cluster.start("api", "ingest", "scan", "reduce")
    with receiving() as receiver, cluster.library() as library:
        receiver.answers["/"] = 503
        watch = library.add_watch("description", "blue", webhook=f"{receiver.url}/")
        library.index(film, captions=False, speech=False, ocr=False, wait=False)
        assert cluster.wait_for("film", lambda info: info.coverage.complete).state == "indexing"
        assert "watch workers" in [each.name for each in library.doctor().checks if not each.ok]

        first = cluster.add("watch")
        cluster.wait_done("film")
        eventually(lambda: first.events("webhook_put_off"))
        assert first.metric("longtake_alerts_total", kind="description") == 1
        first.kill()
        del receiver.answers["/"]
        # As if it had died before it saved its cursor.
        cluster.write(f"streams/{cluster.stream_id('film')}/watched/fast.json", b"{}")
        second = cluster.add("watch")
        eventually(lambda: library.alerts().alerts[0].delivery == "delivered")
        cluster.wait_done("film")
        (alert,) = library.alerts().alerts
        assert (alert.start, len(cluster.events("alert_raised"))) == (2, 1)
        assert is_signed(receiver.posts[-1], watch.secret)

        library.index(film, name="again", captions=False, speech=False, ocr=False)
        assert [each.stream for each in library.alerts().alerts] == ["again", "film"]
        library.remove("film")
        library.remove("again")
        assert cluster.keys("alerts") == []
        assert second.terminate() == 0


def test_a_correction_is_found_and_alerts_whether_or_not_a_reducer_runs(cluster, tmp_path):
    talk = make_talk(tmp_path / "talk.mp4", [(1, "the fox jumps. hello Ada.")], [("red", 4)])
    cluster.start("api", "ingest", "scan", "hear", "reduce", "watch")
    with cluster.library() as library:
        for phrase in ("whale", "Boris"):
            library.add_watch("phrase", phrase)
        library.index(talk, ocr=False, wait=False)
        # With no caption worker, the stream stays open.
        cluster.wait_for("talk", lambda info: info.coverage.heard)
        assert not library.correct_line("talk", 1, "the whale jumps.").pending
        assert (times_of(library, "whale"), times_of(library, "fox")) == ([1.4], [])
        cluster.add("caption")
        cluster.wait_done("talk")
        assert not library.correct_line("talk", 2.5, "hello Boris.").pending
        eventually(lambda: len(library.alerts().alerts) == 2)
        library.reindex()
        lines = [line.text for line in library.transcript("talk").lines]
        assert lines == ["the whale jumps.", "hello Boris."]
        assert cluster.events("reducer_superseded") == []
