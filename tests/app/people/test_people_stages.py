"""FACE and VOICE through the product: off by default, and what they store once they are on."""

import numpy as np
import pytest

from longtake.core.models import factory
from longtake.core.models.local.adapters import LazyModel, LocalSpeechRecognizer
from longtake.core.schema.journal import FacesFound, VoicesFound
from longtake.core.storage.archive import Archive
from longtake.core.storage.journal import Journal
from longtake.core.storage.prints import PrintStore
from tests.support.people.models import print_of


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


@pytest.mark.parametrize("flags", [[], ["--people"]])
def test_their_models_are_pulled_only_when_asked_for(longtake, monkeypatch, flags):
    loaded = []
    monkeypatch.setenv("LONGTAKE_FACE_EMBEDDER", "sface:someone/faces/sface.onnx")
    monkeypatch.setattr(factory, "model_folder", str)
    monkeypatch.setattr(LocalSpeechRecognizer, "load", lambda _: None)
    monkeypatch.setattr(LazyModel, "load", lambda model: loaded.append(model.name))
    status, out, err = longtake("models", "pull", *flags)
    assert status == 0, err
    for name in ("resemblyzer", "someone/faces/sface.onnx"):
        assert (name in loaded, name in out) == (bool(flags), bool(flags))
