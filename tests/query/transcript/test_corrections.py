"""A corrected line is followed everywhere, and outlasts whatever indexes its stream again."""

import shutil
import threading
import time
from dataclasses import replace

import pytest

from longtake.app import InputError, Library
from longtake.app.runtime.embedded import runtime
from longtake.core.schema.speech import Word
from longtake.query.transcript import editing
from tests.query.transcript.test_lines import LINES
from tests.support.fake_speech import FakeListener
from tests.support.fakes import FakeText
from tests.support.libraries import copy_library
from tests.support.processes import eventually
from tests.support.said import times_of

LIGHT = {"captions": False, "ocr": False}
FIXED = ["the whale jumps.", *LINES[1:]]


def texts(library):
    return [line.text for line in library.transcript("talk").lines]


def found(library, words):
    """Return the quotes that a search finds by meaning or by single words."""
    hits = library.search(words, signals=["speech"]).hits
    return [hit.quote for hit in hits if not hit.weak]


def assert_corrected(library):
    assert texts(library) == FIXED
    assert (times_of(library, "whale jumps"), times_of(library, "fox")) == ([1.4], [])
    assert times_of(library, "whale jumps the lazy") == [1.4]
    assert times_of(library, "fox jumps the lazy") == []
    assert (found(library, "fox"), len(found(library, "whale"))) == ([], 1)


def test_everything_follows_a_correction_and_its_undoing(heard, tmp_path):
    def everything():
        counted = heard.use_tool("count", {"words": "the"})
        scenes = " ".join(scene.speech or "" for scene in heard.scenes("talk").scenes)
        subtitles = heard.export("talk", tmp_path / "talk.srt").read_text()
        hits = heard.search("fox", signals=["speech"]).hits
        return counted.rows, scenes, subtitles, hits

    before = everything()
    made = heard.correct_line("talk", 1.5, " the  whale jumps. ")
    assert (made.number, made.was, made.text, made.pending) == (1, LINES[0], FIXED[0], False)
    assert_corrected(heard)
    assert heard.stream("talk").state == "done"
    assert heard.ask("Who jumps?").answer == "whale"
    for was, now in zip(before[:3], everything(), strict=False):
        assert ("fox" in str(was), "fox" in str(now), "whale" in str(now)) == (True, False, True)
    assert heard.undo_correction("talk").undone
    assert everything() == before


def test_the_stored_outline_is_made_again(heard):
    before = heard.summary("talk").chapters
    heard.correct_line("talk", 19, "purple giraffes dance over the moon.")
    after = str(heard.summary("talk").chapters)
    assert ("elephants" in str(before), "elephants" in after, "giraffes" in after) == (
        True,
        False,
        True,
    )
    heard.undo_correction("talk")
    assert heard.summary("talk").chapters == before


def test_corrections_are_undone_one_by_one_in_any_order(heard, longtake):
    assert longtake("transcript", "correct", "talk", "0:01.0", "the whale jumps.")[0] == 0
    heard.correct_line("talk", 1, "the frog jumps high.")
    heard.correct_line("talk", 30.5, "")
    assert texts(heard) == ["the frog jumps high.", *LINES[1:3]]
    assert times_of(heard, "goodbye") == []
    heard.undo_correction("talk", 2)
    assert [each.number for each in heard.corrections("talk").corrections] == [3, 1]
    assert longtake("transcript", "corrections", "talk")[1].startswith('3  0:30.0  "goodbye Ada."')
    assert longtake("transcript", "undo", "talk")[1].startswith("Undid correction 3")
    assert_corrected(heard)
    for number, fault in {2: "already undone", 4: "does not exist", 9: "does not exist"}.items():
        with pytest.raises(InputError, match=fault):
            heard.undo_correction("talk", number)


def test_a_bad_correction_is_refused_with_its_cause(heard):
    for arguments, was, fault in [
        ((10, "hello"), None, "no line of 'talk' is said at 0:10.0"),
        ((1, LINES[0]), None, "already says that"),
        ((1, "hello"), "the frog jumps.", "now says 'the fox jumps.'"),
        ((1, "a\x1b[2J"), None, "control characters"),
        ((1, "..."), None, "no word"),
        ((1, "a" * 1001), None, "1000"),
        (("2026-01-01T10:00", "hello"), None, "wall-clock"),
    ]:
        with pytest.raises(InputError, match=fault):
            heard.correct_line("talk", *arguments, was=was)
    with pytest.raises(InputError, match="no correction to undo"):
        heard.undo_correction("talk")


def test_a_read_only_token_reads_and_cannot_correct(fakes, home, talk_home):
    copy_library(talk_home, home)
    with Library(home, read_token="reader") as owner:
        owner.correct_line("talk", 1, FIXED[0])
        with Library((home / "address").read_text().strip(), token="reader") as viewer:
            with pytest.raises(InputError, match="read"):
                viewer.correct_line("talk", 1, "hello")
            with pytest.raises(InputError, match="read"):
                viewer.undo_correction("talk")
            assert texts(viewer) == FIXED


class OtherListener(FakeListener):
    """Times every word 0.2 s earlier, and hears no full stop after "jumps"."""

    def transcribe(self, samples, vocabulary=()):
        speech = super().transcribe(samples, vocabulary)
        words = [
            Word(a - 0.2, b - 0.2, text.replace("jumps.", "jumps")) for a, b, text in speech.words
        ]
        return replace(speech, words=words)


def test_it_outlasts_reindex_and_new_models(heard, fakes, home):
    heard.correct_line("talk", 1, FIXED[0])
    heard.reindex()
    assert_corrected(heard)
    heard.close()
    fakes.models = replace(fakes.models, speech=OtherListener("other"), text=FakeText("newer"))
    with Library(home) as library:
        library.retry("talk")
        assert FIXED[0] in fakes.models.text.calls
        assert texts(library) == FIXED
        assert (times_of(library, "fox"), times_of(library, "whale")) == ([], [1.4])
        assert FIXED[0] in found(library, "whale")[0]
        library.reindex()
        assert texts(library) == FIXED
        library.undo_correction("talk")
        assert texts(library) == ["the fox jumps the lazy dog sleeps.", *LINES[2:]]


def test_it_outlasts_a_replaced_file(library, talk, tmp_path):
    old = library.index(film := shutil.copy(talk, tmp_path), **LIGHT)
    library.correct_line("talk", 1, FIXED[0])
    (tmp_path / "talk.srt").write_text("1\n00:00:30,000 --> 00:00:30,800\ngoodbye Ada.\n")
    library.add_watch("phrase", "fox")
    assert library.index(film, **LIGHT).id != old.id
    assert_corrected(library)
    assert library.alerts().alerts == []
    library.undo_correction("talk", 1)
    assert texts(library) == LINES


def test_a_running_reducer_applies_it_and_the_sentence_goes_on(library, fakes, talk, caplog):
    go_on, calls = threading.Event(), []
    fakes.models.speech.before = lambda call: calls.append(call) or len(calls) < 2 or go_on.wait(30)
    try:
        library.index(talk, wait=False, **LIGHT)
        eventually(lambda: "purple elephants dance" in texts(library))
        assert not library.correct_line("talk", 19, "pink elephants dance").pending
        assert library.stream("talk").state == "indexing"
    finally:
        go_on.set()
    library.wait("talk")
    assert texts(library)[2:] == ["pink elephants dance", "over the moon.", LINES[3]]
    assert (times_of(library, "purple"), times_of(library, "dance over")) == ([], [19.7])
    assert "reducer_superseded" not in caplog.text
    library.undo_correction("talk")
    assert texts(library) == LINES


def test_one_that_was_stored_just_before_a_crash_is_applied_on_opening(heard, home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(runtime.EmbeddedRuntime, "apply_corrections", lambda *_: None)
        patch.setattr(editing, "PATIENCE_SECONDS", 0)
        assert heard.correct_line("talk", 1, FIXED[0]).pending
    heard.close()
    with Library(home) as library:
        assert_corrected(library)


def test_a_watch_alerts_once_for_what_a_line_now_says(library, talk):
    whale, fox, jumps = (library.add_watch("phrase", e).id for e in ("whale", "fox", "jumps the"))
    library.index(talk, **LIGHT)

    def alerts():
        library.wait("talk")
        return [len(library.alerts(watch).alerts) for watch in (whale, fox, jumps)]

    assert alerts() == [0, 1, 1]
    library.correct_line("talk", 1, FIXED[0])
    assert alerts() == [1, 1, 1]
    assert library.alerts(whale).alerts[0].evidence == f'said: "{FIXED[0]}"'
    tested = [len(library.test_watch(watch=watch).alerts) for watch in (whale, fox, jumps)]
    assert tested == [1, 0, 1]
    library.correct_line("talk", 1, "a whale really jumps.")
    library.undo_correction("talk")
    library.undo_correction("talk")
    library.reindex()
    assert alerts() == [1, 1, 1]


def test_it_expires_with_its_footage(fakes, home, talk, monkeypatch):
    def stored():
        return [path for path in home.glob("archive/**/*.json") if "whale" in path.read_text()]

    monkeypatch.setattr(runtime, "RETENTION_ROUND_SECONDS", 0.05)
    with Library(home, keep_all="30min") as library:
        library.index(talk, **LIGHT)
        library.correct_line("talk", 1, FIXED[0])
        assert stored()
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + 3600)
        eventually(lambda: not list(home.glob("archive/streams/*/corrected/*/*")))
        assert (texts(library), library.corrections("talk").corrections) == ([], [])
        with pytest.raises(InputError, match="expired"):
            library.undo_correction("talk")
        library.reindex()
        assert texts(library) == []
    assert stored() == []
