"""The tools that a model calls, and the checks on its arguments."""

from dataclasses import replace
from itertools import pairwise

import pytest

from longtake.core.errors import InputError
from longtake.core.media.pictures import from_jpeg
from longtake.query.schemas.tools import TOOL_ARGUMENTS
from longtake.query.tools import scope
from tests.support.libraries import copy_library, shared_library
from tests.support.media.programme import colour_of
from tests.support.media.two_streams import PRIVATE_WORDS

NEEDED = {"search": {"text": "purple elephants Boris SECRET swan"}, "look": {"since": 1}}


@pytest.fixture(scope="module")
def library(tmp_path_factory, two_streams_home):
    copy_library(two_streams_home, home := tmp_path_factory.mktemp("tools"))
    with shared_library(home) as opened:
        yield opened


def lines(library, tool, **arguments):
    result = library.use_tool(tool, arguments, streams="news")
    return [row.as_line(with_stream=False) for row in result.rows]


def test_outline_lists_streams_and_then_one_streams_scenes(library):
    listed = library.use_tool("outline").rows
    assert [(row.stream, row.kind, row.end) for row in listed] == [
        ("private", "stream", 6),
        ("news", "stream", 16),
    ]
    scenes = library.use_tool("outline", {"stream": "news"}).rows
    assert [(row.start, row.end) for row in scenes] == [(0, 4), (4, 9), (9, 12), (12, 16)]
    assert "frog" in scenes[1].text
    assert (
        "No adverts" in library.use_tool("outline", {"level": "adverts"}, streams="news").notes[0]
    )


def test_transcript_gives_speech_and_text_in_order(library):
    assert lines(library, "transcript", since="0:04", until=9) == [
        "0:05-0:07 speech: the frog sings.",
        "0:05-0:09 text: POND",
        "0:06-0:08 speech: the frog swims.",
    ]


def test_text_from_footage_cannot_forge_a_row(library):
    (line,) = lines(library, "transcript", since=9.5, until=11.5, signal="text")
    assert line.startswith("0:")
    assert "remove it" in line
    assert "\n" not in line


@pytest.mark.parametrize("room", [10, 90])
def test_a_long_result_says_where_to_go_on_and_loses_nothing(library, monkeypatch, room):
    whole = lines(library, "transcript", signal="speech")
    page_of = scope.ToolScope.page
    monkeypatch.setattr(
        scope.ToolScope,
        "page",
        lambda self, *given: page_of(replace(self, characters=room), *given),
    )
    found, arguments = [], {"signal": "speech"}
    for _ in range(9):
        page = library.use_tool("transcript", arguments, streams="news")
        assert len(page.rows) < len(whole)
        found += (row.as_line(with_stream=False) for row in page.rows)
        if not (more := [note for note in page.notes if "since=" in note]):
            break
        arguments["since"] = more[0].partition("since=")[2].rstrip(".")
    assert (list(dict.fromkeys(found)), more) == (whole, [])
    assert len(whole) == 4


def test_search_gives_the_sentence_and_its_neighbours(library):
    found = lines(library, "search", text='"frog sings"', k=1)
    assert "0:05-0:07 speech: the frog sings." in found
    assert "0:06-0:08 speech: the frog swims." in found
    assert any(line.endswith("text: POND") for line in found)


def test_count_gives_a_total_and_each_place(library):
    total, *places = library.use_tool("count", {"words": "the frog"}, streams="news").rows
    assert total.text == "the frog: 2 in the speech and 0 in the text"
    assert [round(place.start) for place in places] == [5, 6]
    assert lines(library, "count")[0].endswith("4 shots")
    assert lines(library, "count", since=3.9, until=12.1)[0].endswith("2 shots")


def test_a_count_of_footage_that_is_not_all_indexed_says_at_least(library):
    (shots, *_) = library.use_tool("count", streams="news", as_of=12.5).rows
    assert (shots.kind, shots.text) == ("partial count", "at least 2 shots")
    assert "Some shots may" in library.use_tool("skim", streams="news", as_of=12.5).notes[0]


def test_text_that_comes_back_is_listed_again(library):
    assert sum("POND" in line for line in lines(library, "transcript")) == 2


def test_people_lists_characters_and_the_appearances_of_one(library):
    assert len(lines(library, "people")) == 4
    assert lines(library, "people", name="Frog") == ["0:04-0:09 person: frog"]


def test_skim_gives_every_shot_a_frame_under_its_time(library):
    result = library.use_tool("skim", {"frames": 4}, streams="news")
    (sheet,) = result.pictures
    assert [
        a <= t < b for t, (a, b) in zip(sheet.times, pairwise([0, 4, 9, 12, 16]), strict=True)
    ] == [True] * 4
    picture = from_jpeg(sheet.jpeg)
    tiles = [picture.crop((n * 384 + 9, 40, n * 384 + 370, 120)) for n in range(4)]
    assert list(map(colour_of, tiles)) == ["red", "green", "blue", "yellow"]
    assert picture.crop((0, 0, 384, 22)).convert("L").getextrema()[0] < 100
    assert "Every shot" in result.notes[0]
    assert "Some shots" in library.use_tool("skim", {"frames": 3}, streams="news").notes[0]
    assert len(library.use_tool("skim", {"frames": 80}, streams="news").pictures) == 2


def test_look_gives_one_frame_or_several(library):
    def colours(**arguments):
        pictures = library.use_tool("look", arguments, streams="news").pictures
        return [colour_of(from_jpeg(picture.jpeg)) for picture in pictures]

    assert colours(since="0:09.5") == ["blue"]
    assert colours(since=2, until=6, frames=4) == ["red", "red", "green", "green"]
    assert set(colours(since=3.7, until=9.4)) == {"green"}


@pytest.mark.parametrize("tool", TOOL_ARGUMENTS)
def test_no_argument_reaches_another_stream(library, tool):
    result = library.use_tool(tool, NEEDED.get(tool, {}) | {"stream": None}, streams="news")
    assert result.rows or result.pictures
    assert not any(word in result.model_dump_json(exclude={"pictures"}) for word in PRIVATE_WORDS)
    errors = set()
    for name in ("private", "absent", "../private", "news\nprivate"):
        with pytest.raises(InputError) as refused:
            library.use_tool(tool, NEEDED.get(tool, {}) | {"stream": name}, streams="news")
        errors.add(str(refused.value))
    assert errors == {"there is no such stream here; `outline` lists them"}
    for widening in ({"streams": ["private"]}, {"as_of": 99}):
        with pytest.raises(InputError, match=next(iter(widening))):
            library.use_tool(tool, NEEDED.get(tool, {}) | widening, streams="news")


@pytest.mark.parametrize("edge", ["as_of", "until"])
@pytest.mark.parametrize("tool", TOOL_ARGUMENTS)
def test_no_argument_reaches_past_the_callers_range(library, tool, edge):
    allowed = {"streams": "news", "since": 4, edge: 12}
    for asked in ({"since": 0, "until": "9:00:00"}, {"since": "-5s", "until": 99}):
        result = library.use_tool(tool, NEEDED.get(tool, {}) | asked, **allowed)
        times = [time for picture in result.pictures for time in picture.times]
        times += (time for row in result.rows for time in (row.start, row.end))
        assert all(4 <= time <= 12 for time in times)
        assert not any(
            w in row.text for row in result.rows for w in ("fox", "canary", "dance", "LATER")
        )
    with pytest.raises(InputError, match="the stream here is 0:04-0:12"):
        library.use_tool(tool, NEEDED.get(tool, {}) | {"since": 13}, **allowed)


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("skim", {"frames": 10_000}, "frames"),
        ("search", {}, "text"),
        ("look", {"since": "noon"}, "not a time"),
        ("look", {"since": 5, "until": 2}, "until must be later"),
        ("transcript", {"stream": "news", "since": "2026-01-01T10:00"}, "wall-clock"),
        ("remove", {}, "tool"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(library, tool, arguments, cause):
    with pytest.raises(InputError, match=cause):
        library.use_tool(tool, arguments, streams="news")


def test_a_tool_for_one_stream_asks_which(library):
    with pytest.raises(InputError, match="name one"):
        library.use_tool("transcript")
