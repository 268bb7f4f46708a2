"""Which stream a file makes, resumes or replaces when it is edited, copied or finished."""

import json
import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest

from longtake.app import Library
from longtake.core.storage.recording import Recording
from longtake.ingest.live import connector
from tests.ingest.media import frame_of, make_playlist, make_video, offset_of
from tests.ingest.subtitled import srt
from tests.support.media.programme import make_programme

LIGHT = {"captions": False, "ocr": False, "speech": False}
WORDS = {"captions": False, "ocr": False}
CUES = [(1, 2, "The ferry leaves"), (9, 10, "The lighthouse is dark")]


def noise(number, width, height):
    """Draw grain, which makes a file large and gives SCAN little to do."""
    return frame_of(np.random.default_rng(number).integers(96, 160, (height, width), np.uint8))


SLOW = {"rate": 2, "gop": 4}
GRAINY = SLOW | {"draw": noise, "options": {"qp": "1"}, "size": (160, 108)}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    make_video(folder / "film.avi", range(24), codec="rawvideo", size=(360, 240), **SLOW)
    make_video(folder / "film.mkv", range(24), x264="bframes=0", **GRAINY)
    return folder


@pytest.fixture
def raw(originals, tmp_path):
    """Three megabytes, of which samples cover a third."""
    return shutil.copy(originals / "film.avi", tmp_path / "film.avi")


@pytest.fixture
def film(originals, tmp_path):
    return shutil.copy(originals / "film.mkv", tmp_path / "film.mkv")


def edit(path):
    """Change a few bytes between two samples, and set the file's date back."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(before.st_size // 2)
        file.write(b"edit")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def listed(library):
    return [(each.name, each.state, each.seconds) for each in library.streams().streams]


def notes(library, name):
    return [note["text"] for note in library.stream(name).coverage.model_dump().get("notes", [])]


def said(library, words):
    return [(hit.stream, round(hit.time)) for hit in library.search(words, all=True).hits]


def forget_hashes(home):
    """Leave in the catalog only what version 0.1 stored."""
    for path in home.glob("archive/catalog/*"):
        entry = json.loads(path.read_text())
        source = {k: v for k, v in entry["source"].items() if k not in ("content", "versions")}
        source["fingerprint"] = source["fingerprint"].partition(".")[0]
        path.write_text(json.dumps(entry | {"source": source}))


@pytest.fixture(params=["path", "upload"])
def client(request, fakes, home):
    with Library(home, token="shared") as service:
        service.streams()
        url = (home / "address").read_text().strip()
        with Library(url, token="shared") as remote:
            yield remote if request.param == "upload" else service


@contextmanager
def after_the_first_clip(monkeypatch, act):
    add = Recording.add

    def add_and_act(self, clip, video):
        added = add(self, clip, video)
        if not clip.number:
            act()
        return added

    with monkeypatch.context() as patch:
        patch.setattr(Recording, "add", add_and_act)
        yield


def test_a_file_that_is_overwritten_while_it_is_read_stops(library, raw, monkeypatch):
    original = raw.read_bytes()
    with after_the_first_clip(monkeypatch, lambda: edit(raw)):
        info = library.index(raw, **LIGHT)
    assert (info.state, info.seconds) == ("failed", 4)
    assert "film.avi has changed" in info.problem
    assert library.retry("film").state == "failed"

    raw.write_bytes(original)
    library.index(raw, **LIGHT)
    assert listed(library) == [("film", "done", 12)]


def test_a_file_that_is_only_touched_while_it_is_read_goes_on(library, raw, monkeypatch):
    with after_the_first_clip(monkeypatch, raw.touch):
        library.index(raw, **LIGHT)
    assert listed(library) == [("film", "done", 12)]


def test_a_small_edit_makes_another_stream(client, raw):
    client.index(raw, **LIGHT)
    edit(raw)
    for _ in range(2):
        assert client.index(raw, **LIGHT).name == "film-2"
    assert listed(client) == [("film", "done", 12), ("film-2", "done", 12)]


def test_a_stream_says_that_its_file_has_changed_until_it_is_back(library, raw):
    original = raw.read_bytes()
    library.index(raw, **LIGHT)
    edit(raw)
    library.index(raw, **LIGHT)
    changed = ["its file has changed since it was indexed"]
    assert (notes(library, "film"), notes(library, "film-2")) == (changed, [])
    raw.write_bytes(original)
    assert library.index(raw, **LIGHT).name == "film"
    assert (notes(library, "film"), notes(library, "film-2")) == ([], changed)


def test_an_edit_in_any_segment_of_a_playlist_is_seen(library, tmp_path):
    path = make_playlist(tmp_path / "show", range(2, 82), **GRAINY)
    library.index(path, **LIGHT)
    edit(path.with_name("a7.ts"))
    assert library.index(path, **LIGHT).name == "a-2"


def test_an_unchanged_file_is_not_read_through_again(client, raw, monkeypatch):
    copy = shutil.copy(raw, raw.with_name("copy.avi"))
    for path in (raw, copy):
        client.index(path, **LIGHT)
    for module in ("sources.identity", "client.uploads"):
        monkeypatch.setattr(f"longtake.app.{module}.content_of", None)
    assert [client.index(path, **LIGHT).already_indexed for path in (raw, copy)] == [True, True]
    assert listed(client) == [("film", "done", 12)]


def test_a_stream_that_has_only_samples_is_recognised_and_then_checked(client, home, raw):
    client.index(raw, **LIGHT)
    forget_hashes(home)
    assert client.index(raw, **LIGHT).name == "film"
    assert notes(client, "film") == []
    edit(raw)
    assert client.index(raw, **LIGHT).name == "film-2"


def test_a_stream_that_has_only_samples_says_what_it_cannot_check(library, home, raw):
    library.index(raw, **LIGHT)
    forget_hashes(home)
    edit(other := shutil.copy(raw, raw.with_name("other.avi")))
    assert library.index(other, **LIGHT).name == "other"
    raw.touch()
    assert library.index(raw, **LIGHT).name == "film"
    assert "may have been edited" in notes(library, "film")[0]


@pytest.mark.parametrize("kind", ["file", "playlist"])
def test_a_stream_that_has_only_samples_is_resumed(library, home, raw, monkeypatch, kind):
    path = raw if kind == "file" else make_playlist(raw.with_name("show"), range(2, 26), **SLOW)
    with after_the_first_clip(monkeypatch, lambda: 1 / 0):
        assert library.index(path, **LIGHT).state == "failed"
    forget_hashes(home)
    assert library.index(path, **LIGHT).seconds == 12
    assert len(listed(library)) == 1


@pytest.mark.parametrize("client", ["upload"], indirect=True)
def test_an_upload_that_has_only_samples_is_resumed(client, home, raw, monkeypatch):
    with after_the_first_clip(monkeypatch, lambda: 1 / 0):
        assert client.index(raw, **LIGHT).state == "failed"
    forget_hashes(home)
    client.index(raw, **LIGHT)
    assert listed(client) == [("film", "done", 12)]


def unfinished(path, form):
    whole, half = path.read_bytes(), offset_of(path, 6)
    forms = {
        "short": whole[:half],
        "zeros": whole[:half].ljust(len(whole), b"\0"),
        "hole": whole[: half // 2].ljust(half, b"\0") + whole[half:],
    }
    path.write_bytes(forms[form])
    return whole


@pytest.mark.parametrize("form", ["short", "zeros", "hole"])
def test_a_finished_copy_replaces_its_half(client, home, film, form):
    film.with_suffix(".srt").write_text(srt(CUES))
    whole = unfinished(film, form)
    client.index(film, **WORDS)
    film.write_bytes(whole)
    info = client.index(film, **WORDS)

    assert (listed(client), info.problem) == ([("film", "done", 12)], None)
    assert len(said(client, "ferry") + said(client, "lighthouse")) == 2
    assert len(list(home.glob("archive/streams/*"))) == 1


@pytest.mark.parametrize("form", ["short", "zeros"])
def test_a_finished_copy_replaces_a_half_that_has_only_samples(library, home, raw, form):
    whole = unfinished(raw, form)
    library.index(raw, name="cut", **LIGHT)
    forget_hashes(home)
    raw.write_bytes(whole)
    library.index(raw, name="cut", **LIGHT)
    assert listed(library) == [("cut", "done", 12)]


@pytest.mark.parametrize("stalls", [True, False], ids=["stalled", "steady"])
def test_a_file_that_was_followed_while_it_was_copied_gets_its_subtitles(
    library, film, monkeypatch, stalls
):
    monkeypatch.setattr(connector, "GROWTH_STALLS", 0.01)
    film.with_suffix(".srt").write_text(srt(CUES))
    whole = unfinished(film, "short") if stalls else film.read_bytes()
    library.index(film, live=True, **WORDS)
    film.write_bytes(whole)
    assert not library.index(film, **WORDS).live
    assert listed(library) == [("film", "done", 12)]
    assert len(said(library, "ferry") + said(library, "lighthouse")) == 2


def test_a_stalled_copy_says_that_it_is_cut_short(library, film, monkeypatch):
    monkeypatch.setattr(connector, "GROWTH_STALLS", 0.01)
    unfinished(film, "short")
    assert "nothing after 6.0 s" in (library.index(film, live=True, **LIGHT).problem or "")


def test_an_edit_to_a_recording_that_was_followed_is_seen(library, film, monkeypatch):
    monkeypatch.setattr(connector, "GROWTH_STALLS", 0.01)
    library.index(film, live=True, **LIGHT)
    assert library.index(film, **LIGHT).name == "film"
    edit(film)
    assert library.index(film, **LIGHT).name == "film-2"


def test_another_video_in_place_of_a_half_costs_no_stream(library, film):
    whole = bytearray(unfinished(film, "short"))
    library.index(film, **LIGHT)
    whole[offset_of(film, 3) + 100] ^= 1
    film.write_bytes(whole)
    library.index(film, **LIGHT)
    assert [(name, round(seconds)) for name, _, seconds in listed(library)] == [
        ("film", 6),
        ("film-2", 12),
    ]


def test_names_and_alerts_outlast_a_completion(library, tmp_path):
    path = make_programme(tmp_path / "film.mkv")
    path.with_suffix(".srt").write_text(srt([(1, 2, "ferry"), (17, 18, "ferry")]))
    whole = path.read_bytes()
    path.write_bytes(whole[: offset_of(path, 10)])
    library.add_watch("phrase", "ferry")
    library.index(path)
    library.rename_entity("film", "frog", "Kermit")
    (first,) = library.alerts().alerts
    path.write_bytes(whole)
    library.index(path)

    assert listed(library) == [("film", "done", 20)]
    assert [e.appearances for e in library.entities().entities if e.name == "Kermit"] == [[(3, 8)]]
    later, kept = library.alerts().alerts
    assert (kept, int(later.start)) == (first, 17)


def test_subtitles_that_are_added_or_corrected_are_taken_up(client, film):
    client.index(film, **WORDS)
    for word in ("fairy", "ferry"):
        film.with_suffix(".srt").write_text(srt([(1, 2, f"The {word} leaves")]))
        client.index(film, **WORDS)
        assert client.scenes("film").scenes[0].speech == f"The {word} leaves"
    assert listed(client) == [("film", "done", 12)]


def test_two_copies_with_other_subtitles_do_not_replace_each_other(library, film):
    other = shutil.copy(film, film.with_name("other.mkv"))
    film.with_suffix(".srt").write_text(srt(CUES))
    other.with_suffix(".srt").write_text(srt(CUES[:1]))
    first = library.index(film, **WORDS)
    assert library.index(other, **WORDS).id == first.id


def test_a_finished_file_is_followed_when_it_moves(library, film):
    library.index(film, **LIGHT)
    copy = shutil.copy(film, film.with_name("copy.mkv"))
    assert library.index(copy, **LIGHT).source == str(film)
    film.unlink()
    assert library.index(copy, **LIGHT).source == str(copy)
