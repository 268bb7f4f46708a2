"""A spoken hit is exported as whole sentences, and no export is an empty file."""

import csv
import json

import av
import opentimelineio as otio
import pytest

from longtake.app import InputError
from tests.support.fake_speech import make_talk
from tests.support.fake_text import Text, make_text_programme

SHOTS = [("red", 4), ("blue", 16), ("green", 5)]
SAID = [
    # From 2.5 to 4.8, and the cut falls in "fox".
    (2.5, "the quick brown fox then jumps."),
    (8, "hello Ada. the whale sings then sings. goodbye Boris."),
    # One sentence, with a pause that makes it two lines.
    (15, "my name is"),
    (18, "the canary."),
]


@pytest.fixture(scope="module")
def talk(module_library, tmp_path_factory):
    path = make_talk(tmp_path_factory.mktemp("media") / "talk.mkv", SAID, SHOTS, codec="flac")
    module_library.index(path, ocr=False)
    module_library.index(path, name="mute", speech=False, captions=False, ocr=False)
    return module_library


def hits(library, phrase, **options):
    return library.search(f'"{phrase}"', streams="talk", signals=["speech"], **options).hits


def rows(library, found, folder):
    lines = library.export_hits(found, folder / "hits.jsonl").read_text().splitlines()
    return [(round(e["start"], 1), round(e["end"], 1), e["quote"]) for e in map(json.loads, lines)]


def seconds_of(path):
    with av.open(str(path)) as container:
        return container.duration / av.time_base


@pytest.mark.parametrize("every", [True, False])
def test_a_quote_is_its_whole_sentence_with_handles(talk, tmp_path, every):
    found = hits(talk, "fox", all=every)
    assert seconds_of(talk.export_hits(found, tmp_path / "a.mp4")) == pytest.approx(3.3, abs=0.1)
    timeline = otio.adapters.read_from_file(str(talk.export_hits(found, tmp_path / "a.otio")))
    span = timeline.find_clips()[0].source_range
    edges = span.start_time.to_seconds(), span.end_time_exclusive().to_seconds()
    assert edges == pytest.approx((2, 5.3), abs=0.11)
    assert rows(talk, found, tmp_path) == [(2, 5.3, "the quick brown fox then jumps.")]


def test_a_title_is_exported_for_as_long_as_it_is_up(library, tmp_path):
    title = Text("Coming soon", 9, 11)
    library.index(make_text_programme(tmp_path / "a.mp4", [title], [("red", 14)]), captions=False)
    found = library.search('"coming soon"', signals=["text"]).hits
    assert rows(library, found, tmp_path) == [(8.5, 11.5, "Coming soon")]


def test_a_handle_cuts_no_word_and_a_sentence_is_played_once(talk, tmp_path):
    found = hits(talk, "sings", all=True)
    # "Ada." is said from 8.4 to 8.7, and "goodbye" from 10.8 to 11.1.
    assert rows(talk, found, tmp_path) == [(8.4, 11.1, "the whale sings then sings.")] * 2
    assert seconds_of(talk.export_hits(found, tmp_path / "a.mp4")) < 4


@pytest.mark.parametrize(
    ("phrase", "quote"),
    [
        ("Ada the whale", "hello Ada. the whale sings then sings."),
        ("name", "my name is the canary."),
        ("canary", "my name is the canary."),
    ],
)
@pytest.mark.parametrize("every", [True, False])
def test_a_quote_of_several_lines_is_whole(talk, tmp_path, phrase, quote, every):
    assert [row[2] for row in rows(talk, hits(talk, phrase, all=every), tmp_path)] == [quote]


@pytest.mark.parametrize(
    ("stream", "options", "message"),
    [
        ("mute", {}, "there is no transcript of 'mute': speech is not indexed"),
        ("mute", {"what": "captions"}, "there are no captions of 'mute': captions are not indexed"),
        ("talk", {"since": 21}, "there is no transcript of 'talk' in 0:21-0:25: no speech"),
    ],
)
@pytest.mark.parametrize("name", ["a.srt", "a.vtt"])
def test_no_words_make_no_file(talk, tmp_path, stream, options, message, name):
    with pytest.raises(InputError, match=message):
        talk.export(stream, tmp_path / name, **options)
    assert not (tmp_path / name).exists()


def test_no_hits_make_no_file(talk, tmp_path):
    with pytest.raises(InputError, match="no hits"):
        talk.export_hits([], tmp_path / "a.jsonl")


def test_a_table_holds_no_control_character(talk, tmp_path):
    (hit,) = talk.search("green", streams="talk", k=1).hits
    hit = hit.model_copy(update={"caption": "a\x1b[2Jb\0c\x07d\x9be\nf"})
    with talk.export_hits([hit], tmp_path / "a.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["caption"] == "a [2Jb c d e\nf"
