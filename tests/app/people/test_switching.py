"""Switching FACE and VOICE on and off, as a user does."""

import json
import shutil
import threading
from dataclasses import replace

import pytest

from longtake.app import Library
from longtake.core.errors import BadMedia
from tests.support.fakes import FakeVlm
from tests.support.people.footage import Face, make_people_programme
from tests.support.processes import eventually

LIGHT = {"captions": False, "ocr": False, "speech": False}


def prints(home):
    return sorted(home.glob("archive/streams/*/prints/*/*"))


def other_calls(models):
    others = (models.frames, models.speech, models.ocr, models.vlm, models.subjects, models.text)
    return [len(model.calls) for model in others]


def test_off_by_default_no_model_is_used_and_nothing_stored_or_said_mentions_people(
    library, fakes, home, interview, longtake
):
    assert not library.index(interview).people
    assert not library.retry("interview").people
    for model in (fakes.models.faces, fakes.models.voices):
        assert (model.calls, model.loads) == ([], 0)
    assert prints(home) == []
    stored = "".join(path.read_text() for path in home.glob("archive/streams/*/journal/*/*"))
    assert '"hear"' in stored
    assert [word for word in ('"face', '"voice', "people", "erasures") if word in stored] == []
    (coverage,) = library.search("fox").coverage
    assert (coverage.whole, coverage.off, coverage.remarks) == (True, [], [])
    assert "faces" not in coverage.summary + longtake("streams")[1]


def test_a_file_that_has_moved_away_is_recognised_and_no_other_stage_runs(
    fakes, home, interview, tmp_path, longtake
):
    def refuse(call):
        raise BadMedia("no caption")

    fakes.models.vlm.before = refuse
    with Library(home) as library:
        failed = library.index(copy := shutil.copy(interview, tmp_path)).coverage.failed
    assert failed
    (tmp_path / "interview.mp4").rename(f"{copy}.moved")
    # Neither the failed captions nor another vision model may make it caption again.
    fakes.models = replace(fakes.models, vlm=FakeVlm("another"))
    before = other_calls(fakes.models)
    status, out, err = longtake("recognise", "interview", "--json")
    (stream,) = json.loads(out)["streams"]
    assert (status, stream["state"], stream["people"]) == (0, "done", True), err
    assert stream["coverage"]["faces"] == stream["coverage"]["voices"] == [[0, 8]]
    assert stream["coverage"]["failed"] == [list(span) for span in failed]
    assert other_calls(fakes.models) == before
    assert len(prints(home)) == 5


def test_they_stay_on_until_switched_off_and_erased(library, home, interview, longtake):
    library.index(interview, people=True, **LIGHT)
    made = prints(home)
    assert library.index(interview, **LIGHT).already_indexed
    assert library.index(interview, captions=False, ocr=False).people
    assert library.retry("interview").people
    kept = library.index(interview, people=False, **LIGHT)
    assert (kept.people, kept.coverage.faces, prints(home)) == (False, [(0, 8)], made)

    status, out, _ = longtake("recognise", "interview", "--off")
    assert (status, "erased" in out, prints(home)) == (0, True, [])
    library.reindex()
    erased = library.wait("interview")
    assert (erased.state, erased.people, erased.coverage.faces) == ("done", False, [])
    assert library.recognise_all().streams == []

    assert library.recognise("interview").coverage.faces == [(0, 8)]
    assert len(prints(home)) == len(made) == 5
    assert library.index(interview, **LIGHT).already_indexed
    library.remove("interview")
    assert prints(home) == []


def test_a_job_that_outlasts_the_erasure_leaves_no_print(library, fakes, home, interview):
    started, erased = threading.Event(), threading.Event()
    embed = fakes.models.faces.embed
    fakes.models.faces.embed = lambda *given: (embed(*given), started.set(), erased.wait(30))[0]
    library.index(interview, people=True, wait=False, **LIGHT)
    assert started.wait(30)
    library.erase_prints("interview")
    erased.set()
    eventually(lambda: any(home.glob("archive/streams/*/results/face-*/*/*")))
    assert prints(home) == []


def test_the_setting_is_for_streams_with_no_choice_of_their_own(fakes, home, interview, programme):
    with Library(home, people=True) as library:
        assert not library.index(programme, people=False, **LIGHT).people
        assert not library.index(programme, **LIGHT).people
        assert library.index(interview, **LIGHT).people


def test_a_search_is_whole_while_people_are_pending_or_have_failed(indexed, fakes):
    go_on = threading.Event()

    def fail(picture):
        go_on.wait(30)
        raise BadMedia("no face model today")

    def searched():
        (coverage,) = indexed.search("red").coverage
        return coverage.model_dump(exclude={"faces", "voices"})

    before, fakes.models.faces.detect = searched(), fail
    (pending,) = indexed.recognise_all(wait=False).streams
    assert (pending.state, pending.coverage.whole, searched()) == ("indexing", False, before)
    go_on.set()
    failed = indexed.wait("programme")
    assert (failed.problem, failed.coverage.failed) == ("no face model today", [(0, 20)])
    assert searched() == before
    del fakes.models.faces.detect
    assert indexed.recognise("programme").coverage.whole


def test_a_live_stream_is_switched_without_a_gap_and_a_stopped_one_stays_stopped(
    fakes, home, tmp_path
):
    feed = make_people_programme(tmp_path / "feed.mp4", [Face(1, 0, 60)], shots=[("red", 60)])
    with Library(home, clip_seconds=1) as library:
        library.index(feed, realtime=True, wait=False, **LIGHT)
        eventually(lambda: library.stream("feed").coverage.searchable)
        assert library.recognise("feed", wait=False).people
        seconds = library.stream("feed").seconds
        eventually(lambda: library.stream("feed").seconds > seconds)
        stopped = library.stop("feed")
        assert (stopped.coverage.gaps, stopped.coverage.faces) == ([], stopped.coverage.recorded)

        library.erase_prints("feed")
        assert prints(home) == []
        again = library.recognise("feed")
        assert (again.state, again.coverage.faces) == ("stopped", stopped.coverage.recorded)
        assert again.seconds == stopped.seconds
        assert len(prints(home)) == 1
    with Library(home) as library:
        (person,) = library.people().people
        assert person.screen_seconds == pytest.approx(stopped.seconds, abs=0.5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "or else give --all"), (["a", "--all"], "or else give --all"), (["--all"], "no stream")],
)
def test_the_command_says_what_it_needs(longtake, arguments, cause):
    status, _, err = longtake("recognise", *arguments)
    assert (status, cause in err) == (2, True)
