"""Prints through a stream's life: a late start, a new model, erasure and expiry."""

from contextlib import closing
from dataclasses import replace

import pytest

from longtake.core.index import Where
from longtake.core.schema.retention import Limit, Retention
from longtake.core.schema.sightings import FaceSighting, VoiceSighting
from longtake.core.storage.prints import PrintStore
from longtake.indexer.stages.windowed import reduction
from longtake.query.people.follower import PeopleFollower
from longtake.query.people.store.database import PeopleDatabase
from longtake.query.reading.coverage import coverage_of
from tests.support.people.footage import Face, Speech, make_people_programme
from tests.support.people.models import FakeFaces, FakeVoices, print_of

LIGHT = {"captions": False, "ocr": False, "speech": False}


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    faces = [Face(1, 2, 4), Face(2, 2, 4, left=0.1), Face(3, 62, 64)]
    speeches = [Speech(1, 1, "the fox jumps over the dog."), Speech(2, 62, "hello Ada and Boris.")]
    path = tmp_path_factory.mktemp("media") / "talk.mp4"
    return make_people_programme(path, faces, speeches, shots=[("green", 70)])


def index(bench, **stages):
    bench.drain(reducer := bench.reducer(**LIGHT, **stages))
    return reducer


def sightings(bench, kind):
    items = bench.index.ordered(Where(kind.stage, [bench.stream.id]), 99)
    return [kind.model_validate(item.body) for item in items]


def people_with_prints(bench, kind):
    found = PrintStore(bench.archive, bench.stream.id).of(sightings(bench, kind))
    return sorted(int(prints.vectors[0].argmax()) for prints in found.values())


def files(bench):
    return list(bench.archive.keys(f"streams/{bench.stream.id}/prints"))


def test_an_erased_print_is_not_made_again_by_another_model(bench, talk):
    bench.record(talk)
    index(bench, people=True)
    store = PrintStore(bench.archive, bench.stream.id)
    (face,) = [each for each in sightings(bench, FaceSighting) if each.box[0] < 0.2]
    store.erase([face, sightings(bench, VoiceSighting)[0]])
    store.put("faces", [(face, [print_of(2)])])
    bench.models = replace(bench.models, faces=FakeFaces("newer"), voices=FakeVoices("newer"))
    index(bench, people=True)
    assert len(sightings(bench, FaceSighting)) == 3
    assert people_with_prints(bench, FaceSighting) == [1, 3]
    assert people_with_prints(bench, VoiceSighting) == [2]
    assert len(files(bench)) == 3  # The older model's are gone.

    bench.models = replace(bench.models, faces=FakeFaces("faces"))
    index(bench, people=True)
    assert people_with_prints(bench, FaceSighting) == [1, 3]


def test_prints_expire_with_their_sightings_even_if_they_come_late(bench, talk):
    bench.record(talk, live=True)
    index(bench, people=True)
    old = sightings(bench, FaceSighting)[0]
    bench.retention = Retention(everything=Limit("30s"))
    index(bench, people=True)
    PrintStore(bench.archive, bench.stream.id).put("faces", [(old, [print_of(1)])])
    assert people_with_prints(bench, FaceSighting) == [3]
    assert len(files(bench)) == 2


def test_what_has_lost_its_video_is_skipped_and_said(bench, talk):
    bench.record(talk, live=True)
    bench.retention = Retention(video=Limit("35s"))
    index(bench)
    assert index(bench, people=True).progress.is_all_done
    assert people_with_prints(bench, VoiceSighting) == [2]
    coverage = coverage_of(bench.window(), ["voice"])
    assert coverage.expired[0][1] <= coverage.voices[0][0] < coverage.voices[0][1] == 70
    assert "as video has expired" in coverage.remarks[0]
    assert not any("retry" in remark for remark in coverage.remarks)
    assert coverage_of(bench.window(), ["visual"]).skipped == []


def test_a_live_streams_past_is_done_behind_its_new_footage_and_is_never_skipped(
    bench, talk, monkeypatch
):
    monkeypatch.setattr(reduction, "LIVE_BACKLOG_SECONDS", 5)
    monkeypatch.setattr(reduction, "WINDOWS_AHEAD", 1)
    bench.record(talk, live=True)
    bench.archive.delete(f"streams/{bench.stream.id}/ending.json")
    index(bench)
    reducer = bench.reducer(**LIGHT, people=True)
    jobs = reducer.advance(0)
    assert [(job.stage, job.start, reducer.is_urgent(job)) for job in jobs] == [
        ("face", 0, False),
        ("voice", 0, False),
    ]
    for job in jobs:
        reducer.observe(bench.perform(job), 0)
    bench.drain(reducer)
    done = reducer.progress.done
    assert (done.skipped(), done.faces[0][0], done.faces[0][1] >= 60) == ([], 0, True)


@pytest.mark.parametrize("followed_before", [True, False])
def test_people_go_with_their_expired_footage(bench, talk, followed_before):
    def follow():
        follower = PeopleFollower(db, bench.index, bench.models)
        while follower.advance(bench.stream):
            pass
        with db.reading():
            return db.counter("listed"), db.value("SELECT count(*) FROM prints")

    bench.record(talk, live=True)
    index(bench, people=True)
    with closing(PeopleDatabase(bench.archive)) as db:
        if followed_before:
            assert follow() == (5, 5)
        bench.retention = Retention(everything=Limit("30s"))
        index(bench, people=True)
        assert follow() == (2, 2)
