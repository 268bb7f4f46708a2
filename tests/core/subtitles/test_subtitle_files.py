"""Subtitle files as people save and name them."""

import os
import re

import pytest
from obstore.store import MemoryStore

from longtake.core.errors import InputError
from longtake.core.storage.buckets import StoredFile
from longtake.core.subtitles import sidecars
from longtake.core.subtitles.sidecars import SubtitleFile, find_sidecar
from tests.ingest.subtitled import srt, vtt

CUES = [(1, 2.5, "Déjà vu\nagain"), (2, 4, "1984"), (5, 6, "R&D: 2 < 3"), (3661, 3662, "In\n42")]
SRT = srt(CUES)
UNNUMBERED = re.sub(r"^\d\n(?=0)", "", SRT, flags=re.MULTILINE)
SAVED = {
    "clean": SRT.encode(),
    "bom": SRT.encode("utf-8-sig"),
    "utf-16": SRT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + vtt(CUES)).encode("utf-16-be"),
    "utf-16 unmarked": SRT.encode("utf-16-le"),
    "cr": UNNUMBERED.replace("\n", "\r").encode(),
    "crlf twice": SRT.replace("\n", "\r\r\n").encode(),
    "double-spaced": SRT.replace("\n", "\n\n").encode(),
    "no numbers": UNNUMBERED.encode(),
    "some numbers": SRT.replace("\n2\n", "\n").encode(),
    "no blank lines": SRT.replace("\n\n", "\n").encode(),
    "neither": UNNUMBERED.replace("\n\n", "\n").encode(),
    "padded": ("\n\n" + SRT.replace("\n", " \t\n") + "\0\0").encode(),
    "dots": SRT.replace(",", ".").replace(" --> ", "-->").encode(),
    "short times": SRT.replace("00:00:0", "0:0:").replace(",000", "").replace("500", "5").encode(),
    "unsorted": srt(CUES[::-1]).encode(),
    "empty cue": srt([(0, 1, ""), *CUES]).encode(),
    "joined": srt(CUES[:2]).encode("utf-8-sig") + srt(CUES[2:]).encode("utf-8-sig"),
    "tags": SRT.replace("Déjà vu\n", '{\\an8}<font color="red"><i>Déjà</i> vu</font><br>').encode(),
    "entities": vtt(CUES).replace("&D: 2 < ", "&amp;D:&nbsp;2 &lt; &lrm;").encode(),
    "webvtt": (
        "WEBVTT - A title\n\nSTYLE\n::cue { color: red }\n\nNOTE one\n\nopening\n"
        "00:01.000 --> 00:02.500 align:start\n<v Ann>Déjà <00:01.500><c.loud>vu</c>\nagain\n\n"
        "NOTE\nover two lines\n\nsecond cue\n00:02.000 --> 00:04.000\n1984\n\n3\n"
        "00:05.000 --> 00:06.000\nR&D: 2 < 3\n\n01:01:01.000 --> 01:01:02.000\nIn\n42\n\nNOTE last"
    ).encode(),
}


def read(content):
    return [(cue.start, cue.end, cue.text) for cue in SubtitleFile("", content).cues("a.srt")]


def found(folder, *names, spoken=None):
    for name in names:
        (folder / name).write_text(SRT)
    sidecar = find_sidecar(folder / "film.mp4", lambda: spoken, needed=True)
    return sidecar and (sidecar.name, sidecar.language)


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_like_a_clean_one(form):
    assert read(SAVED[form]) == CUES


@pytest.mark.parametrize(
    "text",
    [
        *("9:00 - 17:00", "A --> B", "NOTE the time", "Q&notice; {x}"),
        *("if a<b and c>d", "List<String>", "Map<K, V> or List<U>", "a <div> or x < i > y"),
    ],
)
def test_text_that_looks_like_syntax_is_text(text):
    assert read(vtt([(1, 2, text)]).encode()) == [(1, 2, text)]


def test_scrolling_captions_give_each_row_once():
    cues = [(0, 2, " \none"), (2, 2.01, "one"), (2.01, 4, "one\ntwo"), (4, 5, "No"), (5, 6, "No")]
    assert [text for *_, text in read(vtt(cues).encode())] == ["one", "two", "No", "No"]


def test_captions_that_grow_or_roll_off_give_each_word_once():
    shown = ["so", "so heat", "so heat\nthe", "so heat\nthe oven", "the oven", "the oven\nnow"]
    cues = [(number, number + 0.95, text) for number, text in enumerate(shown)]
    assert [text for *_, text in read(vtt(cues).encode())] == ["so", "heat", "the", "oven", "now"]


def without(number):
    return [cue for place, cue in enumerate(CUES) if place != number]


@pytest.mark.parametrize(
    ("content", "kept", "said"),
    [
        (b"<html>Not found</html>", [], "holds no SRT or WebVTT cue"),
        (SRT.replace("00:00:04,000", "00:00:O4,000").encode(), without(1), "cannot be read"),
        (SRT.replace("00:00:04,000", "soon").encode(), without(1), "cannot be read"),
        (SRT.replace("02,000 -->", "02,000").encode(), without(1), "cannot be read"),
        (SRT.replace("00:00:04", "00:00:01").encode(), without(1), "ends before it starts"),
        (SRT.replace("1984", "word " * 3000).encode(), without(1), "over 10,000 characters"),
        (SRT.encode().replace(b"1984", b"caf\xe9 1984"), CUES, "not in UTF-8"),
        (SRT.replace("1984", "cafÃ© 1984").encode(), CUES, "not in UTF-8"),
        (f"{SRT}é".encode()[:-1], CUES, "not in UTF-8"),
    ],
    ids=range(9),
)
def test_a_flaw_costs_only_itself_and_is_named(content, kept, said):
    cues, (note,) = SubtitleFile("", content).read("a.srt")
    assert [(cue.start, cue.end, cue.text) for cue in cues] == kept
    assert re.match(rf"a\.srt .*{said}", note.text)
    with pytest.raises(InputError, match=rf"^a\.srt .*{said}"):
        read(content)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Le train pour Londres part à sept heures. Où sont les clés ?"),
        ("cp1251", "Поезд в Лондон уходит в семь утра."),
        ("cp932", "ロンドン行きの電車は七時に出ます。"),
    ],
)
def test_a_code_page_is_read(encoding, text):
    assert read(srt([(1, 2, text)]).encode(encoding)) == [(1, 2, text)]


def test_a_code_page_that_is_in_doubt_gives_no_wrong_letters():
    content = srt([(1, 2, "Le train part à sept heures.")]).encode("cp1252")
    ((cue,), _) = SubtitleFile("", content).read("a.srt")
    assert cue.text.replace("à ", "") == "Le train part sept heures."


def test_a_huge_file_is_read_as_far_as_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(sidecars, "MAX_SUBTITLE_BYTES", SRT.encode().index(b"R&D") + 2)
    (tmp_path / "film.srt").write_text(SRT)
    cues, (note,) = find_sidecar(tmp_path / "film.mp4", str, needed=True).read("film.srt")
    assert [cue.text for cue in cues] == [text for *_, text in CUES[:2]]
    assert "has more than" in note.text


def test_files_that_are_passed_over_are_named(tmp_path):
    os.mkfifo(tmp_path / "film.srt")
    for name in ("film.en.srt", "film.en.vtt", "film.fr.srt", "film.de.ass"):
        (tmp_path / name).write_text(SRT)
    notes = []
    taken = find_sidecar(tmp_path / "film.mp4", lambda: None, needed=True, on_note=notes.append)
    assert taken.name == "film.en.srt"
    assert [note.text for note in notes] == [
        "film.srt is missing, or is not a regular file, so it is left out",
        "the subtitles in film.fr.srt are left out, since only one is read",
        "the subtitles in film.de.ass are left out, since only SRT and WebVTT are read",
    ]


@pytest.mark.parametrize(
    ("names", "spoken", "taken"),
    [
        (["film.mp4.srt"], None, ("film.mp4.srt", None)),
        (["FILM.Pt-BR.VTT"], None, ("FILM.Pt-BR.VTT", "pt")),
        (["film.German.sdh.srt"], None, ("film.German.sdh.srt", "de")),
        (["film.srt", "film.en.srt", "film.fre.srt"], "fr", ("film.fre.srt", "fr")),
        (["film.srt", "film.en.srt"], "de", ("film.srt", None)),
        (["film.de.srt", "film.en.srt"], None, ("film.en.srt", "en")),
        (["film2.srt", "film.part2.srt", "film.en.forced.srt", "film.txt"], None, None),
        (["film.fr.srt", "film.fr.mp4"], None, None),
    ],
)
def test_the_file_that_suits_the_video_is_found(tmp_path, names, spoken, taken):
    assert found(tmp_path, *names, spoken=spoken) == taken


def test_an_empty_file_is_passed_over(tmp_path):
    (tmp_path / "film.srt").touch()
    (tmp_path / "film.vtt").write_text("WEBVTT\n")
    assert found(tmp_path, "film.en.srt") == ("film.en.srt", "en")


@pytest.mark.parametrize("folder", ["", "some/folder/"])
def test_a_file_is_found_beside_an_object(folder):
    store = MemoryStore()
    for key in ("a.srt", "film.d/film.srt", "film.EN.srt", "film.mp4", "films.srt"):
        store.put(folder + key, SRT.encode())
    video = StoredFile(store, f"{folder}film.mp4", f"s3://bucket/{folder}film.mp4")
    assert find_sidecar(video, lambda: None, needed=True).name == "film.EN.srt"
