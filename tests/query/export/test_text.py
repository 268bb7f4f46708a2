import csv
import html
import io
import json
import re

import av
import pytest

from longtake.query.export.text import SpokenCue, csv_lines, jsonl_lines, plain, srt, vtt
from longtake.query.schemas.search import Hit

HOSTILE = "<b>a</b> {\\an8}b\\Nc &lt;\n\n2\n00:00:05,000 --> 00:00:06,000\nd"
CUES = [
    SpokenCue(start=1, end=2.5, text=HOSTILE),
    SpokenCue(start=3599.9996, end=3661.25, text="é"),
]
JOINER = "\u2060"


def events(text, form):
    """Return what FFmpeg would hand to its renderer, where braces and backslashes are commands."""
    with av.open(io.BytesIO(text.encode()), format=form) as container:
        return [
            (packet.pts, packet.duration, each.ass.decode().split(",", 8)[-1])
            for packet in container.demux()
            if packet.size
            for each in packet.decode()
        ]


def test_markup_and_arrows_stay_text_in_srt():
    (*times, text), last = events("".join(srt(CUES)), "srt")
    assert (times, last) == ([1000, 1500], (3_600_000, 61_250, "é"))
    read = (
        text.replace("\\N", " ").replace(JOINER, "").replace("\uff5b", "{").replace("\uff5d", "}")
    )
    assert "{" not in text
    assert read == " ".join(HOSTILE.split())


def test_a_speakers_name_stays_text():
    cues = [SpokenCue(1, 2, "Hello.", "<b>A&B\n\nC--")]
    assert "".join(vtt(cues)).splitlines()[3] == "<v &lt;b&gt;A&amp;B C-&#45;>Hello."
    assert events("".join(vtt(cues)), "webvtt") == [(1000, 1000, "Hello.")]
    ((*_, text),) = events("".join(srt(cues)), "srt")
    assert text.replace(JOINER, "") == "<b>A&B C--: Hello."
    assert list(plain(cues, 60)) == ["[1:01] <b>A&B C--: Hello.\n"]


def test_markup_and_arrows_stay_text_in_vtt():
    written = "".join(vtt(CUES))
    header, first, last = written.strip().split("\n\n")
    times, _, text = first.partition("\n")
    assert (header, times) == ("WEBVTT", "00:00:01.000 --> 00:00:02.500")
    assert last == "01:00:00.000 --> 01:01:01.250\né"
    assert not {"<", ">"} & set(text)
    assert html.unescape(text).split() == HOSTILE.split()
    assert len(events(written, "webvtt")) == 2


def hit(words):
    times = {"start": 1, "end": 2, "time": 1.5, "wall_clock": None, "score": -0.5}
    return Hit(
        stream=words, matched=["speech", "text"], caption=words, quote=words, weak=False, **times
    )


@pytest.mark.parametrize(
    "words", ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r\n =1", "\uff1d1", "\u200b=1"]
)
def test_a_formula_stays_text_in_csv(words):
    (row,) = csv.DictReader(io.StringIO("".join(csv_lines(Hit, [hit(words)])), newline=""))
    assert row["stream"] == row["caption"] == row["quote"] == "'" + re.sub("[\t\r]", " ", words)
    assert (row["score"], row["matched"]) == ("-0.5", "speech, text")


def test_other_words_are_kept_as_they_are():
    words = 'a "b", c\n=d\u2028é'
    (row,) = csv.DictReader(io.StringIO("".join(csv_lines(Hit, [hit(words)])), newline=""))
    (line,) = "".join(jsonl_lines([hit(words)])).splitlines()
    assert row["quote"] == json.loads(line)["quote"] == words
