"""Prints stay in the library, and `forget` leaves no byte of a person's prints, photo or name."""

import base64
import io
import json
import logging
import re
from dataclasses import replace

import httpx2
import numpy as np
import pytest
from PIL import Image

from longtake.app import Library
from longtake.core.vectors import pack
from tests.query.client import owner_client
from tests.support.people.footage import portrait
from tests.support.people.models import FakeFaces, FakeVoices

LIGHT = {"captions": False, "ocr": False, "speech": False}
SIZE = 32


class Scrambled:
    """Turns a fake model's prints, so that their bytes are like nothing else, and keeps them."""

    def __init__(self, name):
        super().__init__(name)
        self.made = []
        random = np.random.default_rng(list(name.encode()))
        self._turn = np.linalg.qr(random.standard_normal((SIZE, SIZE)))[0].astype(np.float32)

    def embed(self, *arguments):
        plain = np.array(super().embed(*arguments), np.float32)
        for vector in plain.reshape(-1, SIZE):
            self.made.append((int(vector[: SIZE // 2].argmax()), vector @ self._turn))
        turned = plain.reshape(-1, SIZE) @ self._turn
        return turned[0] if isinstance(self, FakeFaces) else list(turned)


class ScrambledFaces(Scrambled, FakeFaces):
    pass


class ScrambledVoices(Scrambled, FakeVoices):
    pass


def use_new_models(fakes, version):
    made = ScrambledFaces(f"faces-{version}"), ScrambledVoices(f"voices-{version}")
    fakes.models = replace(fakes.models, faces=made[0], voices=made[1])
    return list(made)


def traces(models, person=None):
    """Return how a print would look as bytes, as base64 and as a list of numbers."""
    prints = [v for model in models for who, v in model.made if person in (None, who)]
    halves = {pack(vector) for vector in prints}
    raw = halves | {vector.tobytes() for vector in prints}
    raw |= {np.frombuffer(each, "<f2").astype("<f4").tobytes() for each in halves}
    encoded = {base64.b64encode(each[shift : shift + 24]) for each in raw for shift in range(3)}
    return {each[:24] for each in raw} | encoded


def files_with(home, needles):
    files = (path for path in home.rglob("*") if path.is_file())
    pattern = re.compile(b"|".join(map(re.escape, needles)))
    found = (path for path in files if pattern.search(path.read_bytes().replace(bytes(4096), b"")))
    return {re.sub(r"streams/\w+/|/[0-9a-f]{6,}.*", "", str(p.relative_to(home))) for p in found}


def photo_of(person):
    Image.fromarray(portrait(person)).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def test_forget_leaves_no_byte_and_nothing_brings_them_back(fakes, home, interview):
    def everyone(library):
        found = library.people().people
        return {p.id: (p.name, [(a.by, round(a.start)) for a in p.appearances]) for p in found}

    models = use_new_models(fakes, 1)
    with Library(home) as library:
        library.index(interview, people=True, **LIGHT)
        library.name_from_photo(photo_of(1), "Zenobia Quill")
        for person, (name, seen) in everyone(library).items():
            if seen == [("voice", 1)]:
                library.merge_people(person, "Zenobia Quill")
            elif not name:
                library.name_person(person, f"Guest {person}")
        library.undo_people_edit(library.name_person("Zenobia", "Zenobia Mistyped").edit)
        kept = {key: found for key, found in everyone(library).items() if "Guest" in found[0]}
        assert len(kept) >= 2
        stored = files_with(home, traces(models, 1))
        assert stored == {"archive/prints", "archive/people/photos", "people.sqlite"}
        assert files_with(home, [b"enobia"]) == {"archive/people/log", "people.sqlite"}

        library.forget_person("Zenobia Quill", confirm=True)
        assert files_with(home, [*traces(models, 1), b"enobia"]) == set()
        assert list(home.glob("archive/people/photos/*/*")) == []
        library.reindex()
        library.retry("interview")
        assert everyone(library) == kept

    models += use_new_models(fakes, 2)
    with Library(home) as library:
        assert library.retry("interview").state == "done"
        assert everyone(library) == kept
    assert files_with(home, traces(models[2:], 2)) == {"archive/prints", "people.sqlite"}
    assert files_with(home, [*traces(models, 1), *traces(models[:2]), b"enobia"]) == set()


def test_no_print_reaches_an_endpoint_a_log_or_a_reply(fakes, home, interview, endpoint, caplog):
    models = use_new_models(fakes, 1)
    settings = {"vlm_url": endpoint.url, "vlm_model": "able", "read_token": "reader"}
    # A command in an earlier test may have left longtake's own logger at a higher level.
    for logger in (None, "longtake"):
        caplog.set_level(logging.DEBUG, logger)
    with Library(home, **settings) as library:
        library.index(interview, people=True)
        replies = [library.name_from_photo(photo_of(1), "Ada Okafor").model_dump_json()]
        replies.append(library.ask("What did Ada Okafor say?").model_dump_json())
        replies.append(library.search("Ada Okafor").model_dump_json())
        (ada,) = library.people(name="Ada").people
        with owner_client(home) as http:
            http.headers["Authorization"] = "Bearer reader"
            routes = http.get("/openapi.json").json()["paths"]
            for route, methods in routes.items():
                path = re.sub("{.*?}", "1", route.replace("{name}", "interview"))
                if "get" in methods and ("/people" not in route or "{" not in route):
                    asked = {"person": ada.id} if route.endswith("/appearances") else {}
                    reply = http.get(path, params=asked)
                    assert reply.is_success or "/people" not in route
                    replies.append(reply.text)
                elif "post" in methods and "/people" in route:
                    assert http.post(path, json={}).status_code == httpx2.codes.FORBIDDEN
            assert http.get(ada.picture).headers["content-type"] == "image/jpeg"
    assert endpoint.calls
    assert "stream_done" in caplog.text
    numbers = [v[:4] for model in models for _, v in model.made]
    for text in (*replies, json.dumps(endpoint.calls), caplog.text):
        assert not any(trace in text.encode() for trace in traces(models))
        written = np.array(re.findall(r"-?0\.\d{3,}", text) + ["0"] * 4, float)
        runs = np.lib.stride_tricks.sliding_window_view(written, 4)
        assert not any(np.isclose(runs, first, atol=1e-3).all(axis=1).any() for first in numbers)


def test_a_library_without_people_keeps_and_runs_nothing_for_them(indexed, home, monkeypatch):
    monkeypatch.setattr("sqlite3.connect", lambda *_, **__: pytest.fail("it opened a database"))
    indexed.retry("programme")
    assert indexed.people().people == []
    indexed.reindex()
    indexed.remove("programme")
    assert list(home.glob("people*")) == list(home.glob("archive/people")) == []
