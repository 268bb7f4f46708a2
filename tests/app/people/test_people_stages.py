"""FACE and VOICE through the product: off by default, and what they store once they are on."""

import numpy as np
import pytest

from longtake.core.schema.journal import FacesFound, VoicesFound
from longtake.core.storage.archive import Archive
from longtake.core.storage.journal import Journal
from longtake.core.storage.prints import PrintStore
from tests.support.people.footage import Face, Speech, make_people_programme
from tests.support.people.models import print_of


@pytest.fixture(scope="module")
def interview(tmp_path_factory):
    faces = [Face(1, 0, 4), Face(2, 4, 8, change=6), Face(3, 5, 8, left=0.1, size=48)]
    speeches = [Speech(1, 1, "the fox jumps."), Speech(2, 5, "hello Ada.", change=2)]
    path = tmp_path_factory.mktemp("media") / "interview.mp4"
    return make_people_programme(path, faces, speeches, shots=[("green", 4), ("red", 4)])


def prints_in(home, stream, kind):
    archive = Archive(home / "archive")
    entries = [entry for entry in Journal(archive, stream.id).since(0) if isinstance(entry, kind)]
    found = (PrintStore(archive, stream.id).of(entry.sightings) for entry in entries)
    return [prints.vectors[0] for window in found for prints in window.values()]


def test_people_are_found_once_asked_for(library, home, interview):
    stream = library.index(interview, people=True)
    assert (stream.state, stream.people, stream.coverage.whole) == ("done", True, True)
    assert stream.coverage.faces == stream.coverage.voices == stream.coverage.recorded
    faces, voices = (prints_in(home, stream, kind) for kind in (FacesFound, VoicesFound))
    assert np.allclose(faces, [print_of(1), print_of(2, 6), print_of(3)], atol=0.02)
    assert np.allclose(voices, [print_of(1), print_of(2, 2)], atol=0.02)
    said = [scene.speech for scene in library.scenes("interview").scenes]
    assert said == ["the fox jumps.", "hello Ada."]
