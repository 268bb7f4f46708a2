"""FACE and VOICE on Kafka: switched on later, with no worker at first, and then erased."""

import pytest
from PIL import Image

from tests.support.people.footage import Face, Speech, make_people_programme, portrait

pytestmark = pytest.mark.cluster

LIGHT = {"captions": False, "ocr": False, "speech": False}


def test_people_wait_for_their_workers_and_no_print_is_in_a_message(cluster, tmp_path):
    def faults():
        return [check.name for check in library.doctor().checks if not check.ok]

    def prints():
        return cluster.keys(f"streams/{cluster.stream_id('clip')}/prints")

    people = [Face(1, 0, 4)], [Speech(1, 1, "the fox jumps over the dog.")]
    clip = make_people_programme(tmp_path / "clip.mp4", *people, shots=[("red", 4)])
    cluster.shorten_timers({"app.runtime.cluster.roles.reduce.NO_WORKER_SECONDS": 1})
    with cluster.start("api", "ingest", "scan", "reduce").library() as library:
        assert library.index(clip, **LIGHT).state == "done"
        assert "face workers" not in faults()

        waiting = library.recognise("clip")
        assert (waiting.state, waiting.people) == ("waiting", True)
        assert "`longtake worker face`" in waiting.problem
        assert {"face workers", "voice workers"} <= set(faults())
        assert library.search("red", signals=["visual"]).coverage[0].whole

        cluster.start("face", "voice").wait_for("clip", lambda i: "watch worker" in str(i.problem))
        assert library.people().behind == ["clip"]
        coverage = cluster.start("watch").wait_done("clip").coverage
        longest = library.people().people[0]
        assert longest.screen_seconds == pytest.approx(4, abs=0.5)
        library.name_person(longest.id, "Ada Okafor")
        assert library.person("Okafor").appearances == longest.appearances
        assert coverage.faces == coverage.voices == coverage.recorded
        assert len(cluster.events("ingest_started")) == 1
        assert len(prints()) == 2
        sent = [m.value for t in ("face", "voice", "observations") for m in cluster.messages(t)]
        assert any(b'"face-' in message for message in sent)
        assert not any(b"prints" in message or b"sightings" in message for message in sent)

        library.erase_prints("clip")
        assert prints() == library.people().people == []
        erased = library.wait("clip")
        assert (erased.state, erased.people, erased.coverage.faces) == ("done", False, [])


def test_a_person_from_a_photo_is_watched_for_and_found(cluster, tmp_path):
    faces = [Face(2, 0, 2), Face(1, 2, 4)]
    clip = make_people_programme(tmp_path / "clip.mp4", faces, shots=[("red", 2), ("blue", 2)])
    Image.fromarray(portrait(1)).save(photo := tmp_path / "ada.png")
    roles = "api", "ingest", "scan", "reduce", "face", "voice", "watch"
    with cluster.start(*roles).library() as library:
        library.name_from_photo(photo, "Ada Okafor")
        library.add_watch("person", "Okafor")
        library.index(clip, people=True, wait=False, **LIGHT)
        cluster.wait_done("clip")
        (alert,), (hit,) = library.alerts().alerts, library.search(face=photo).hits
        assert alert.evidence.startswith("Ada Okafor")
        assert alert.start == hit.start == pytest.approx(2, abs=0.3)
