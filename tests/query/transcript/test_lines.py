"""The transcript in Python, over HTTP, in the terminal and in files, with people off."""

import json

import pytest

from longtake.app import InputError
from longtake.core.schema.speech import Word
from longtake.query.transcript.retiming import retimed
from longtake.query.transcript.speakers import speakers_of
from tests.query.client import owner_client

LINES = [
    "the fox jumps.",
    "the lazy dog sleeps.",
    "purple elephants dance over the moon.",
    "goodbye Ada.",
]


def timed(text):
    """Give each word 0.4 s."""
    return [Word(0.4 * at, 0.4 * at + 0.4, f" {word}") for at, word in enumerate(text.split())]


def test_lines_have_their_own_times_and_no_speaker(heard, longtake):
    found = heard.transcript("talk", words=True)
    assert [line.text for line in found.lines] == LINES
    assert [round(line.start, 1) for line in found.lines] == [1, 2.2, 18.9, 30]
    assert {line.speaker for line in found.lines} == {None}
    assert [round(word.start, 1) for word in found.lines[0].words] == [1, 1.4, 1.8]
    assert found.coverage.whole

    def texts(**times):
        return [line.text for line in heard.transcript("talk", **times).lines]

    assert texts(since=3, until=19) == LINES[1:3]
    assert texts(as_of=26) == LINES[:2]
    status, out, _ = longtake("transcript", "talk", "--from", 25)
    assert (status, out.splitlines()[1].split(None, 1)) == (0, ["0:30.0", "goodbye Ada."])
    rows = longtake("transcript", "talk", "--from", 25, "--words")[1].splitlines()[1:3]
    assert [row.split() for row in rows] == [["0:30.0", "goodbye"], ["0:30.4", "Ada."]]
    lines = json.loads(longtake("transcript", "talk", "--json")[1])["lines"]
    assert [(line["text"], line["speaker"]) for line in lines] == [(e, None) for e in LINES]


def test_pages_give_each_line_once(heard, home):
    heard.streams()
    texts, page = [], 0
    with owner_client(home) as client:
        while page is not None:
            found = client.get("/v1/streams/talk/transcript", params={"limit": 1, "page": page})
            texts.append([line["text"] for line in found.json()["lines"]])
            page = found.json()["next"]
    assert texts == [[line] for line in LINES]


def test_plain_text_has_a_row_for_each_line_at_its_time_in_the_stream(heard, tmp_path):
    written = heard.export("talk", tmp_path / "part.txt", since=19.25).read_text()
    assert written == "[0:19] elephants dance over the moon.\n[0:30] goodbye Ada.\n"
    with pytest.raises(InputError, match="only speech"):
        heard.export("talk", tmp_path / "part.csv", speaker="Ada")
    with pytest.raises(InputError, match="'talk' has no speakers"):
        heard.transcript("talk", speaker="Ada")


@pytest.mark.parametrize(
    ("text", "turns", "wanted"),
    [
        ("a b c d e f", {"x": [(0, 1.2)], "y": [(1.2, 3)]}, "xxxyyy"),
        # One word's error at either end, or in the middle, divides nothing.
        ("a b c d e f", {"x": [(0.4, 2)], "y": [(0, 0.4), (2, 3)]}, "xxxxxx"),
        ("a b c d e f", {"x": [(0, 0.8), (1.6, 3)], "y": [(0.8, 1.6)]}, "xxxxxx"),
        ("a, b c d e f", {"x": [(0.4, 3)], "y": [(0, 0.4)]}, "yxxxxx"),
        ("a b c, d e f", {"x": [(0, 1.5)], "y": [(1.5, 3)]}, "xxxyyy"),
        # A change within a phrase goes to a break nearby, and by preference to the sentence's edge.
        ("a b c d, e f", {"x": [(0, 1.8)], "y": [(1.8, 9)]}, "xxxxxx"),
        ("a b c d, e f", {"x": [(0, 1.6)], "y": [(1.6, 9)]}, "xxxxyy"),
        ("a b, c d e f", {"x": [(0, 0.6)], "y": [(0.6, 9)]}, "yyyyyy"),
        ("a b c d, e f g h i j k", {"x": [(0, 2.4)], "y": [(2.4, 9)]}, "xxxxyyyyyyy"),
        ("a b c d e f", {"x": [(0.5, 1.9)]}, "xxxxxx"),
        ("a b c d e f g h", {"x": [(0, 1.2)]}, "xxx-----"),
        ("a b c d e f", {"x": [(0, 0.3)]}, "------"),
        ("a b c", {"x": [(0, 3)], "y": [(0, 3)]}, "---"),
        ("a", {"y": [(0, 1)]}, "y"),
    ],
)
def test_a_sentence_is_divided_only_on_good_evidence(text, turns, wanted):
    assert "".join(each or "-" for each in speakers_of(timed(text), turns)) == wanted


@pytest.mark.parametrize(
    ("text", "starts"),
    [
        (" One, two three!", [0, 0.4, 0.8]),
        (" one to go three", [0, 0.4, 0.6, 0.8]),
        (" and one two three", [0, 0.2, 0.4, 0.8]),
        (" one two and three", [0, 0.4, 0.6, 0.8]),
        (" « one » three", [0, 0.8]),
        ("東京。大阪", [0, 0.24, 0.72, 0.96]),
        ("", []),
    ],
)
def test_words_that_stay_keep_their_times(text, starts):
    words = retimed(timed("one two three"), text)
    assert "".join(word.text for word in words) == text
    assert [word.start for word in words] == pytest.approx(starts)
