"""Replies stop growing with the library, and say what they leave out."""

import pytest

from longtake.app.mcp.shortening import (
    short_answer,
    short_search_result,
    short_streams,
    short_summary,
)
from longtake.query.schemas.ask import Examined, Step
from tests.support.libraries import copy_library, shared_library


@pytest.fixture(scope="module")
def results(tmp_path_factory, indexed_home):
    copy_library(indexed_home, home := tmp_path_factory.mktemp("shortened"))
    with shared_library(home) as library:
        found, answer = library.search("blue"), library.ask("What is green?")
        return library.stream("programme"), found, answer, library.summary("programme")


def changed(record, **fields):
    return record.model_copy(update=fields)


def broken_up(coverage, count):
    """Return the coverages of so many streams, each with that many gaps in what was read."""
    read = [(n, n + 0.5) for n in range(1000 - count, 1000)]
    return [
        changed(coverage, stream=f"s{n:04d}", read=read, whole=n % 2 == 0) for n in range(count)
    ]


def shortened(results, count):
    stream, found, answer, summary = results
    coverages = broken_up(stream.coverage, count)
    examined = [Examined(stream=c.stream, read=c.read, looked_at=c.read) for c in coverages]
    trace = [Step(step="look", detail="word " * count, failed=n == 50) for n in range(count)]
    parts = {"coverage": coverages, "examined": examined, "trace": trace}
    hours = [
        {"start": 3600 * n, "end": 3600 * (n + 1), "title": "word " * 150} for n in range(count)
    ]
    outline = {
        name: [changed(getattr(summary, name)[0], **hour) for hour in hours]
        for name in ("chapters", "programmes")
    }
    return (
        short_streams([changed(stream, name=c.stream, coverage=c) for c in coverages], 0),
        short_search_result(changed(found, coverage=[*coverages, stream.coverage])),
        short_answer(changed(answer, evidence=answer.evidence * count, **parts)),
        short_summary(changed(summary, coverage=coverages[0], **outline)),
    )


def test_a_small_reply_is_the_apis_own(results):
    stream, found, answer, summary = results
    shorts = short_search_result(found), short_answer(answer), short_summary(summary)
    for whole, short in zip((found, answer, summary), shorts, strict=True):
        assert short.model_dump() == whole.model_dump() | {"left_out": []}
    assert short_streams([stream], 0).streams == [stream]


def test_ten_times_the_library_gives_replies_of_the_same_size(results):
    for small, large in zip(shortened(results, 100), shortened(results, 1000), strict=True):
        assert len(large.model_dump_json()) < 1.02 * len(small.model_dump_json()) < 35_000


def test_what_matters_is_kept_and_the_rest_is_named(results):
    streams, found, answer, summary = shortened(results, 100)
    assert (streams.total, streams.left_out[0]) == (
        100,
        "80 more streams: call again with offset=20.",
    )
    assert streams.streams[0].coverage.recorded == [(0, 20)]
    assert [each.stream for each in found.coverage[:3]] == ["programme", "s0001", "s0003"]
    assert found.left_out == [
        "The coverage of 81 more streams, of which 31 lack something.",
        "All but the newest 3 ranges of `read` in `coverage`.",
    ]
    assert sum(step.failed for step in answer.trace) == 1
    assert "80 steps of the trace." in answer.left_out
    listed = len(summary.chapters)
    assert len(summary.programmes) == listed < 100
    assert f"{100 - listed} more chapters" in summary.left_out[1]
    assert f"since={listed}:00:00" in summary.left_out[1]
    last_page = short_streams([results[0]] * 25, 20)
    assert (len(last_page.streams), last_page.left_out) == (5, [])
