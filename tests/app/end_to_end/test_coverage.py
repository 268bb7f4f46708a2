"""What a result says that it rests on."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from longtake.app import Library
from longtake.core.errors import Unavailable
from longtake.core.schema.base import Note
from longtake.core.text.times import clock
from longtake.query.reading.coverage_wording import Situation, describe
from longtake.query.schemas.coverage import Coverage
from longtake.query.schemas.search import SearchResult
from tests.ingest.media import make_playlist
from tests.support.fake_speech import make_talk
from tests.support.processes import eventually
from tests.support.servers.web import served

ALL = ["visual", "caption", "speech", "text"]


def worded(signals=ALL, since=0, **lists):
    stages = dict.fromkeys(("recorded", "searchable", "captioned", "heard", "read"), [(0, 60)])  # noqa: RUF024
    holes = {"skipped": [], "failed": [], "gaps": []}
    coverage = Coverage(stream="tv", complete=True, **(stages | holes | lists))
    situation = Situation(
        since, float("inf"), signals, 60, True, None, None, None, None, None, False
    )
    return describe(coverage, situation)


def test_a_stage_that_is_off_is_named_beside_what_it_could_change(longtake, tmp_path):
    talk = make_talk(tmp_path / "talk.mp4", [(1, "the fox jumps.")], [("red", 4)])
    off = "Speech is not indexed for this stream; add the same source again with speech on."
    assert off in longtake("index", talk, "--no-speech")[1]
    assert off in longtake("streams")[1]
    for command in (
        ["search", "jumps", "--in", "speech"],
        ["ask", "Who jumps?"],
        ["summary", "talk"],
    ):
        out = longtake(*command)[1]
        assert "Coverage of talk is partial" in out
        assert off in out
    pictures = longtake("search", "red", "--in", "visual")[1]
    assert pictures.endswith("Coverage of talk is complete: searchable 0:00-0:04\n")
    (coverage,) = json.loads(longtake("search", "jumps", "--json")[1])["coverage"]
    assert (coverage["off"], coverage["whole"], coverage["remarks"]) == (["speech"], False, [off])

    longtake("index", talk)
    out = longtake("search", "jumps", "--in", "speech")[1]
    assert "the fox jumps." in out
    assert out.endswith("Coverage of talk is complete: heard 0:00-0:04\n")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--from", "5:00"], "is empty: the stream ends at 0:20, before this range"),
        (["--from", "0:10", "--until", "0:15"], "is complete: searchable 0:10-0:15"),
    ],
)
def test_the_words_fit_the_range(longtake, indexed, flags, words):
    out = longtake("search", "red", "--in", "visual", *flags)[1]
    assert out.endswith(f"Coverage of programme {words}\n")


def test_the_words_fit_the_state(fakes, home, programme):
    def remarks(**scope):
        return library.search("red", signals=["visual"], **scope).coverage[0].remarks

    with Library(home, clip_seconds=1) as library:
        library.index(programme, realtime=True, wait=False)
        eventually(lambda: library.stream("programme").coverage.searchable)
        assert remarks() == ["Indexing goes on, so there may be more later."]
        end = clock(library.stop("programme").seconds)
        assert remarks() == [f"It is stopped, and nothing after {end} is recorded."]
        assert remarks(until=0.5) == []


def test_time_off_air_is_a_gap_before_indexing_reaches_it(library, fakes, tmp_path):
    def hold_up(_):
        raise Unavailable("the model is busy")

    def air(numbers):
        aired = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=2 * numbers[0])
        head = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:{numbers[0]}\n"
        segments = "".join(f"#EXTINF:2,\na{number}.ts\n" for number in numbers)
        (folder / "tv.m3u8").write_text(
            f"{head}#EXT-X-PROGRAM-DATE-TIME:{aired.isoformat()}\n{segments}"
        )
        library.index(f"{site.url}/tv.m3u8", live=True, wait=False)
        eventually(lambda: f"/a{numbers[-1]}.ts" in dict(site.requests))
        asked = len(site.requests)
        eventually(lambda: len(site.requests) >= asked + 2)
        return library.stop("tv").coverage

    fakes.models.frames.before = hold_up
    make_playlist(folder := tmp_path / "site", range(10, 210))
    with served(folder) as site:
        air(range(3))
        coverage = air(range(7, 10))
    assert (coverage.searchable, coverage.recorded) == ([], [(0, 6), (14, 20)])
    assert coverage.gaps == [(6, 14)]
    assert "Nothing was recorded in 0:06-0:14." in coverage.remarks


@pytest.mark.parametrize(
    ("lists", "signal", "remark"),
    [
        (
            {"heard": [(0, 10), (15, 60)], "wordless": [(10, 15)]},
            "speech",
            "A voice gave no words in 0:10-0:15.",
        ),
        (
            {"read": [(4, 60)], "unread": [(0, 4)]},
            "text",
            "Text was seen and could not be read in 0:00-0:04.",
        ),
        (
            {"captioned": [(9, 60)], "skipped": [(0, 9)]},
            "caption",
            "Indexing skipped 0:00-0:09; a retry takes it up.",
        ),
        (
            {"notes": [Note(kind="sound_track", text="sound track 2 is left out")]},
            "speech",
            "Sound track 2 is left out.",
        ),
    ],
)
def test_what_is_missing_is_named_only_where_it_matters(lists, signal, remark):
    for signals in (ALL, [signal]):
        coverage = worded(signals, **lists)
        assert (coverage.whole, coverage.remarks) == (False, [remark])
        assert "is partial" in coverage.summary
    others = worded([each for each in ALL if each != signal], **lists)
    assert (others.whole, others.remarks) == (True, [])
    assert worded(since=30, **lists).whole == ("notes" not in lists)


def test_a_day_of_dropping_out_makes_a_short_reply_with_true_totals():
    on_air = [(start, start + 10) for start in range(0, 86400, 20)]
    gaps = [(end, end + 10) for _, end in on_air[:-1]]
    stages = dict.fromkeys(("recorded", "searchable", "captioned", "heard", "read"), on_air)
    result = SearchResult(hits=[], more=False, coverage=[worded(gaps=gaps, **stages)])
    assert len(result.model_dump_json()) < 30_000
    (coverage,) = SearchResult.model_validate_json(result.model_dump_json()).coverage
    assert coverage.searchable == on_air[-200:]
    assert (coverage.seconds("heard"), coverage.seconds("gaps")) == (43200, 43190)
    assert "and 4,316 more" in coverage.remarks[0]
