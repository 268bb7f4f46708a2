"""Search by person, by speaker, by a photo and by a name in the text."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from longtake.core.errors import InputError, NotFound
from longtake.query.search import searcher
from tests.support.people.footage import portrait

ADA = "Ada Okafor"
HER_SHOTS = [("debate", 0, 6), ("debate", 12, 15), ("report", 0, 5)]


def places(result):
    return [(hit.stream, round(hit.start), round(hit.end)) for hit in result.hits if not hit.weak]


def quotes(result):
    return [hit.quote for hit in result.hits if not hit.weak]


def photo(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_with_no_text_every_appearance_is_listed_in_pages(known, longtake, tmp_path):
    found = known.search(person=ADA)
    assert (places(found), found.more, found.people[0].name) == (HER_SHOTS, False, ADA)
    first = known.search(person=found.people[0].id, k=2)
    second = known.search(person="okafor", k=2, after=first.next)
    assert (first.more, first.hits + second.hits, second.next) == (True, found.hits, None)
    assert places(known.search(person=ADA, streams="debate", since=3, until=13)) == [
        ("debate", 3, 6),
        ("debate", 12, 13),
    ]
    assert quotes(known.search(speaker="Boris")) == [
        "purple elephants dance. the fox sleeps under the hill.",
        "the whale sings tonight.",
    ]
    assert quotes(known.search(speaker="Boris", person=ADA)) == ["the whale sings tonight."]

    status, out, _ = longtake("search", "--person", ADA, "-k", 2, "-o", tmp_path / "her.jsonl")
    assert (status, f"--after {first.next}" in out) == (0, True)
    exported = map(json.loads, (tmp_path / "her.jsonl").read_text().splitlines())
    assert [(row["start"], row["end"]) for row in exported] == [
        (h.start, h.end) for h in first.hits
    ]


def test_text_is_found_only_in_a_speakers_own_words(known, tmp_path):
    assert quotes(known.search("fox", speaker=ADA)) == ["the fox jumps over the river."]
    assert quotes(known.search("fox", speaker="Boris", all=True)) == [
        "the fox sleeps under the hill."
    ]
    assert quotes(known.search('"then purple"')) != []
    for speaker, text in ((ADA, "elephants"), ("Boris", "swan"), ("Boris", '"then purple"')):
        found = known.search(text, speaker=speaker, all=True)
        assert found.hits == []
    assert quotes(known.search("purple elephants", speaker=ADA)) == []

    (hit,) = [h for h in known.search("elephants", speaker="Boris").hits if not h.weak]
    row = json.loads(known.export_hits([hit], tmp_path / "his.jsonl").read_text())
    assert (row["quote"], row["matched"]) == ("purple elephants dance.", ["speech", "voice"])
    assert 5.6 < row["start"] <= 6.2


def test_a_person_is_found_however_low_they_rank(known, monkeypatch):
    for name in ("_MIN_DEPTH", "_FRAMES_PER_HIT", "_PASSAGES_PER_HIT"):
        monkeypatch.setattr(searcher, name, 1)
    assert known.search("red", signals=["visual"], k=1).hits[0].start == 6
    (hit,) = known.search("red", signals=["visual"], person=ADA, streams="debate", k=1).hits
    assert (round(hit.start), round(hit.end), hit.weak) in [(0, 6, True), (12, 15, True)]
    (hit,) = known.search("the fox sleeps under the hill", speaker=ADA, k=1).hits
    assert hit.quote == "the fox jumps over the river."
    assert quotes(known.search("whale", person=ADA)) == ["the whale sings tonight."]
    assert quotes(known.search("whale", person="Boris")) == []


def test_a_photo_finds_its_person_and_leaves_nothing_behind(known, home):
    def stored():
        return {path for path in (home / "archive").rglob("*") if path.is_file()}

    assert places(known.search(person=ADA)) == HER_SHOTS
    before = stored()
    found = known.search(face=photo(portrait(1, change=2)))
    assert (places(found), found.people[0].name) == (HER_SHOTS, ADA)
    stranger = known.search(face=photo(portrait(9)))
    assert (stranger.hits, "not surely" in stranger.notes[0]) == ([], True)
    assert before
    assert stored() == before
    with pytest.raises(InputError, match="no face"):
        known.search(face=photo(np.zeros((360, 640, 3), np.uint8)))
    with pytest.raises(InputError, match="several faces"):
        known.search(face=photo(np.hstack([portrait(1), portrait(2)])))


def test_a_name_in_the_text_finds_appearances(known):
    assert set(places(known.search("Boris Vance"))) == {("debate", 6, 12), ("debate", 12, 15)}
    assert known.search("Vance's fox").hits[0].quote == "the fox sleeps under the hill."
    assert known.search("Okafor fox").hits[0].quote == "the fox jumps over the river."
    assert known.search("Boris Johnson").people == []


def test_what_cannot_be_searched_is_said(known, programme):
    with pytest.raises(InputError, match=r"may be p\d+ \(Ada \w+\), p\d+"):
        known.search(person="Ada")
    assert places(known.search(person="Ada", streams="debate")) == HER_SHOTS[:2]
    with pytest.raises(NotFound, match="nobody has the name 'Eve'"):
        known.search("fox", speaker="Eve")
    with pytest.raises(InputError, match="`next`"):
        known.search(person=ADA, after="soon")
    assert "no voice is known" in known.search(speaker="Lovelace").notes[0]

    known.index(programme, captions=False, ocr=False, speech=False)
    lacking = [each for each in known.search(person=ADA).coverage if not each.whole]
    assert [each.stream for each in lacking] == ["programme"]
    assert "Faces are not indexed" in lacking[0].remarks[0]
    with pytest.raises(InputError, match="faces and voices are not indexed here"):
        known.search(person=ADA, streams="programme")
