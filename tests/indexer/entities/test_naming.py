"""Names from straps, with the test deciding what reaches the reducer when."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from longtake.core.errors import Unavailable
from longtake.core.media.pictures import from_jpeg
from longtake.core.models.protocols import Detection
from longtake.core.schema.retention import Limit, Retention
from longtake.core.storage.journal import Journal
from longtake.indexer.jobs.messages import JobFinished
from longtake.indexer.journal.writer import update_index
from longtake.indexer.retention.expiry import expire_idle_stream
from longtake.indexer.state import memory
from longtake.query.entities.editing import EntityEditor, entities_in, picture_of
from longtake.query.entities.name_matching import find_names
from tests.support.fake_speech import make_talk
from tests.support.fake_text import Text, make_text_programme
from tests.support.fakes import fake_models
from tests.support.media.programme import colour_of

SHOTS = [("green", 2), ("red", 10), ("blue", 4), ("red", 2)]
# It crosses the edge of a window.
STRAP = Text("Ada Okafor\nMarine biologist", 7, 11)


@pytest.fixture(scope="module")
def interview(tmp_path_factory):
    return make_text_programme(tmp_path_factory.mktemp("media") / "interview.mp4", [STRAP], SHOTS)


def given_names(bench, until=None):
    window = replace(bench.window(), until=until, as_of=until) if until else bench.window()
    found = entities_in(bench.index, window)
    return [(e.name, e.named_by, e.appearances) for e in found if e.named_by != "model"]


ADA = [("Ada Okafor", "strap", [(2, 12), (16, 18)])]


@pytest.mark.parametrize("last", ["read", "caption"])
def test_a_strap_names_its_person_in_any_order_across_a_restart(bench, interview, last):
    bench.record(interview)
    bench.drain(bench.reducer(), lambda job: job.stage != last)
    assert given_names(bench) == []
    bench.drain(reducer := bench.reducer())
    assert reducer.progress.finished
    assert given_names(bench) == ADA

    bench.index.drop(bench.stream.id)
    update_index(bench.archive, bench.index, bench.stream.id)
    assert given_names(bench) == ADA
    (ada,) = find_names(bench.index, bench.window(), "where is okafor's boat")
    assert [scene.start for scene in ada.scenes(10)] == [2, 16]
    assert bench.scenes()[3].caption == "A fox (Ada Okafor) rests."
    assert given_names(bench, until=11) == []
    assert given_names(bench, until=12) == [("Ada Okafor", "strap", [(2, 12)])]


def test_a_name_outlasts_a_crash_after_each_entry_of_the_journal(bench, interview, monkeypatch):
    append, kinds = Journal.append, []

    def append_and_die(journal, position, entry):
        append(journal, position, entry)
        kinds.append(entry.kind)
        raise Unavailable("killed")

    bench.record(interview)
    monkeypatch.setattr(Journal, "append", append_and_die)
    for _ in range(40):
        with suppress(Unavailable):
            bench.drain(bench.reducer())
            break
    assert "judged" in kinds
    assert bench.window().progress.finished
    assert given_names(bench) == ADA


def test_a_name_outlasts_the_footage_that_gave_it(bench, interview):
    bench.record(interview, live=True)
    bench.drain(bench.reducer())
    while expire_idle_stream(
        bench.archive, bench.clips, bench.index, bench.stream, Retention(everything=Limit("5s"))
    ):
        pass
    for _ in range(2):
        assert [scene.text for scene in bench.scenes()] == [None, None]
        assert given_names(bench) == [("Ada Okafor", "strap", [(16, 18)])]
        assert colour_of(from_jpeg(picture_of(bench.index, bench.window(), "Ada Okafor"))) == "red"
        bench.index.drop(bench.stream.id)
        update_index(bench.archive, bench.index, bench.stream.id)


def test_a_name_comes_with_a_retry_and_again_with_another_model(bench, interview):
    bench.record(interview)
    reducer = bench.reducer()
    while jobs := reducer.advance(0):
        for job in jobs:
            refused = job.stage == "caption" and job.scene.start == 2
            reducer.observe(
                JobFinished(job=job, problem="no") if refused else bench.perform(job), 0
            )
    assert reducer.progress.finished
    assert given_names(bench) == []
    reducer.retry()
    bench.drain(reducer)
    assert given_names(bench) == ADA

    bench.models = fake_models(vlm="newer")
    bench.drain(reducer := bench.reducer())
    assert reducer.progress.finished
    assert given_names(bench) == ADA


def test_someone_forgotten_before_the_strap_is_read_is_still_named(bench, interview, monkeypatch):
    monkeypatch.setattr(memory, "MAX_ENTITIES", 1)
    monkeypatch.setattr(memory, "_RESERVED", 0)
    bench.record(interview)
    bench.drain(bench.reducer(), lambda job: job.stage != "read")
    bench.drain(bench.reducer())
    assert given_names(bench) == [("Ada Okafor", "strap", [(2, 12)])]


def test_a_voice_over_names_nobody(bench, tmp_path):
    said = [(3.5, "hello my name is Boris."), (8.5, "hello Ada.")]
    bench.record(make_talk(tmp_path / "talk.mp4", said))
    bench.drain(bench.reducer(), lambda job: job.stage != "hear")
    bench.drain(bench.reducer())
    assert bench.scenes()[1].speech == "hello my name is Boris."
    assert given_names(bench) == []


def test_someone_whom_a_user_has_named_is_not_forgotten(bench, interview, monkeypatch):
    monkeypatch.setattr(memory, "MAX_ENTITIES", 1)
    monkeypatch.setattr(memory, "_RESERVED", 0)
    bench.record(interview)
    bench.drain(bench.reducer(ocr=False), lambda job: job.stage != "caption" or job.scene.end < 18)
    EntityEditor(bench.index, bench.window()).rename("fox", "Reynard")
    bench.drain(bench.reducer(ocr=False))
    assert given_names(bench) == [("Reynard", "user", [(2, 12), (16, 18)])]


def test_unclear_evidence_names_nobody(bench, tmp_path):
    shots = [(colour, 4) for colour in ("red", "green", "blue", "yellow", "white", "red")]
    texts = [
        Text("Ada Okafor", 0, 3),  # The same entity is given another name later.
        Text("Boris Lind", 20, 23),
        Text("Carla Diaz", 6, 10),  # Across a cut.
        Text("Dmitri Roux", 12, 15),  # Over two people.
        Text("Elif Kaya", 16, 19),  # Beside another name.
        Text("Femi Cole", 16, 19, left=0.6),
    ]
    subjects, detect = bench.models.subjects, bench.models.subjects.detect

    def two_in_yellow(picture):
        found = detect(picture)
        second = Detection("character", "person", (0.7, 0.2, 1, 0.9))
        return [*found, second] if subjects.calls[-1] == "yellow" else found

    subjects.detect = two_in_yellow
    bench.record(make_text_programme(tmp_path / "muddle.mp4", texts, shots))
    bench.drain(reducer := bench.reducer())
    assert reducer.progress.finished
    read = {line for scene in bench.scenes() for line in scene.text.split("\n")}
    assert read == {each.text for each in texts}
    assert given_names(bench) == []
    assert given_names(bench, until=19) == [("Ada Okafor", "strap", [(0, 4)])]


def test_a_name_does_not_reach_a_lookalike(bench, interview):
    subjects = bench.models.subjects
    subjects.detect = lambda _: [Detection("character", "person", (0.3, 0.1, 0.7, 0.5))]
    subjects.embed = lambda _: np.ones(1, np.float32)
    bench.record(interview)
    bench.drain(bench.reducer())
    assert given_names(bench) == ADA
