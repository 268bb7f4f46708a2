"""Sources with several sound tracks or programmes, as files and through a pipe."""

import os

import pytest

from longtake.core.errors import InputError
from tests.ingest.mixed import combine, multiplex, picture_track
from tests.support.fake_speech import make_talk


def spoken(folder, at, words, **tags):
    path = make_talk(folder / f"{at}.nut", [(at, words)], [("red", 12)], codec="mp2", rate=48_000)
    return path, "audio", tags


@pytest.fixture(params=["file", "pipe"])
def index(request, library):
    """Return what indexes a file, and gives its words with their times, and its coverage."""

    def run(path, **options):
        if request.param == "pipe":
            os.mkfifo(pipe := path.with_name("pipe"))
            library.index(pipe, name="take", captions=False, wait=False, **options)
            pipe.write_bytes(path.read_bytes())
        else:
            library.index(path, name="take", captions=False, **options)
        coverage = library.wait("take").coverage
        hits = (library.search(word, signals=["speech"]).hits for word in ("fox", "whale", "swan"))
        return {hit.quote: int(hit.time) for found in hits for hit in found}, coverage

    return run


def test_both_sides_of_a_call_are_found_and_its_dub_is_named(index, tmp_path):
    guest, host = spoken(tmp_path, 1, "fox jumps."), spoken(tmp_path, 7, "whale sings.")
    dub = spoken(tmp_path, 4, "swan swims.", language="fra")
    said, coverage = index(combine(tmp_path / "a.mkv", picture_track(tmp_path), guest, host, dub))

    assert said == {"fox jumps.": 1, "whale sings.": 7}
    assert "sound track 3 (fr, another language) is left out" in coverage.notes[0].text


@pytest.fixture
def channels(tmp_path):
    programmes = {
        "Radio": [spoken(tmp_path, 7, "whale sings.")],
        "One": [picture_track(tmp_path), spoken(tmp_path, 1, "fox jumps.")],
        "Two": [picture_track(tmp_path, 500)],
    }
    return multiplex(tmp_path / "a.ts", programmes)


def test_a_multiplex_gives_one_programmes_words(index, channels):
    said, coverage = index(channels)

    assert said == {"fox jumps.": 1}
    assert "programmes 1 (Radio) and 3 (Two) are left out" in coverage.notes[0].text


def test_another_programme_can_be_taken(index, channels):
    said, coverage = index(channels, programme=1)

    assert said == {"whale sings.": 7}
    assert coverage.sound_only == [(0, pytest.approx(12, abs=0.1))]


def test_a_programme_that_the_source_lacks_is_refused(library, channels):
    with pytest.raises(InputError, match="has no programme 4, since it has 3; choose one from 1"):
        library.index(channels, programme=4)


def test_sound_that_is_stamped_an_hour_late_is_found_beside_its_pictures(index, tmp_path):
    tracks = picture_track(tmp_path), spoken(tmp_path, 7, "whale sings.", late=4000)
    said, coverage = index(combine(tmp_path / "a.mkv", *tracks, stored_late={1: 0}))

    assert said == {"whale sings.": 7}
    assert coverage.heard == [(0, pytest.approx(12, abs=0.3))]
    assert [note.kind for note in coverage.notes] == ["clock"]
