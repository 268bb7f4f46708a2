"""Cuts the API's results down to a size that suits a model's context, and says what was cut."""

from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import TypeVar

from pydantic import Field

from longtake.core.ranges import Ranges
from longtake.core.text.times import clock
from longtake.query.schemas.ask import Answer, Step
from longtake.query.schemas.base import ApiModel
from longtake.query.schemas.coverage import Coverage
from longtake.query.schemas.search import SearchResult
from longtake.query.schemas.streams import StreamInfo, Streams
from longtake.query.schemas.summaries import Chapter, Summary

M = TypeVar("M", bound=ApiModel)

MAX_LISTED = 20
"""The most streams, pieces of evidence or steps in a reply."""
_MAX_RANGES, _RANGES_IN_A_LIST, _RANGES_AMONG_SEVERAL = 100, 10, 3
_MAX_DETAIL_CHARACTERS = 200
# An hour of news fits in the larger. Chapters that do not are given in pages of the smaller.
_PAGE_CHARACTERS, _MAX_CHAPTER_CHARACTERS = 16_000, 56_000


class Shortened(ApiModel):
    left_out: list[str] = Field(description="What was cut to keep this reply small")


class ShortStreams(Shortened, Streams):
    total: int


class ShortSearchResult(Shortened, SearchResult):
    pass


class ShortAnswer(Shortened, Answer):
    pass


class ShortSummary(Shortened, Summary):
    pass


def short_streams(streams: Sequence[StreamInfo], offset: int) -> ShortStreams:
    page = streams[offset : offset + MAX_LISTED]
    coverages, left_out = _with_fewer_ranges([stream.coverage for stream in page], "coverage")
    if (rest := len(streams) - (end := offset + len(page))) > 0:
        left_out.insert(0, f"{rest:,} more streams: call again with offset={end}.")
    return ShortStreams(
        streams=[
            s.model_copy(update={"coverage": c}) for s, c in zip(page, coverages, strict=True)
        ],
        total=len(streams),
        left_out=left_out,
    )


def short_search_result(result: SearchResult) -> ShortSearchResult:
    coverage, left_out = _short_coverage(result.coverage, {hit.stream for hit in result.hits})
    return ShortSearchResult(**dict(result) | {"coverage": coverage}, left_out=left_out)


def short_answer(answer: Answer) -> ShortAnswer:
    evidence = answer.evidence[:MAX_LISTED]
    cited = {each.stream for each in evidence}
    coverage, left_out = _short_coverage(answer.coverage, cited)
    ranked = sorted(answer.examined, key=lambda e: (e.stream not in cited, not e.looked_at))
    listed = {each.stream for each in ranked[:MAX_LISTED]}
    examined, older = _with_fewer_ranges(
        [e for e in answer.examined if e.stream in listed], "examined"
    )
    left_out += older
    trace = _short_trace(answer.trace)
    if rest := len(answer.evidence) - len(evidence):
        left_out.append(f"{rest:,} more pieces of evidence.")
    if rest := len(answer.examined) - len(examined):
        left_out.append(f"What was examined of {rest:,} more streams.")
    if rest := len(answer.trace) - len(trace):
        left_out.append(f"{rest:,} steps of the trace.")
    short = {"evidence": evidence, "coverage": coverage, "examined": examined, "trace": trace}
    return ShortAnswer(**dict(answer) | short, left_out=left_out)


def short_summary(summary: Summary) -> ShortSummary:
    chapters, programmes, left_out = summary.chapters, summary.programmes, []
    if _fitting(chapters, _PAGE_CHARACTERS) < len(chapters):
        chapters = [c.model_copy(update={"excerpts": [], "title_from": None}) for c in chapters]
        left_out.append("Where each quote is from: ask for a shorter range.")
    if _fitting(chapters, _MAX_CHAPTER_CHARACTERS) < len(chapters):
        listed = _fitting(chapters, _PAGE_CHARACTERS)
        chapters, rest = chapters[:listed], chapters[listed:]
        programmes = [each for each in programmes if each.start < rest[0].start]
        left_out.append(
            f"{len(rest):,} more chapters, which the digest covers: "
            f"call again with since={clock(rest[0].start)}, or use `outline`."
        )
    (coverage,), older = _with_fewer_ranges([summary.coverage], "coverage")
    short = {"chapters": chapters, "programmes": programmes, "coverage": coverage}
    return ShortSummary(**dict(summary) | short, left_out=left_out + older)


def _fitting(chapters: Sequence[Chapter], characters: int) -> int:
    sizes = accumulate(len(chapter.model_dump_json()) for chapter in chapters)
    return max(1, sum(size <= characters for size in sizes))


def _short_coverage(
    coverages: Sequence[Coverage], cited: Collection[str]
) -> tuple[list[Coverage], list[str]]:
    """Keep the coverage of the streams that are cited, and then of those that lack something."""
    if len(coverages) <= MAX_LISTED:
        return _with_fewer_ranges(coverages, "coverage")
    ranked = sorted(coverages, key=lambda each: (each.stream not in cited, each.whole))
    wanted = [each for each in ranked[:MAX_LISTED] if each.stream in cited or not each.whole]
    kept, left_out = _with_fewer_ranges(wanted, "coverage")
    rest = ranked[len(kept) :]
    lacking = sum(not each.whole for each in rest)
    state = f"of which {lacking:,} lack something" if lacking else "in which nothing is missing"
    return kept, [f"The coverage of {len(rest):,} more streams, {state}.", *left_out]


def _with_fewer_ranges(records: Sequence[M], title: str) -> tuple[list[M], list[str]]:
    """Keep only the newest ranges of the longest lists. Short lists, such as `recorded`, stay."""
    names = [
        n for r in records[:1] for n, f in type(r).model_fields.items() if f.annotation == Ranges
    ]
    lengths = [len(getattr(record, name)) for record in records for name in names]
    if sum(lengths) <= _MAX_RANGES:
        return list(records), []
    most = _RANGES_IN_A_LIST if len(records) == 1 else _RANGES_AMONG_SEVERAL
    cut = [name for name in names if any(len(getattr(r, name)) > most for r in records)]
    kept = [r.model_copy(update={name: getattr(r, name)[-most:] for name in cut}) for r in records]
    listed = ", ".join(f"`{name}`" for name in cut)
    return kept, [f"All but the newest {most} ranges of {listed} in `{title}`."] if cut else []


def _short_trace(trace: Sequence[Step]) -> list[Step]:
    """Keep failed steps before others, and then the first and the last, in their order."""
    ranked = sorted(range(len(trace)), key=lambda n: (not trace[n].failed, min(n, len(trace) - n)))
    return [
        step.model_copy(update={"detail": f"{step.detail[:_MAX_DETAIL_CHARACTERS]}\u2026"})
        if len(step.detail) > _MAX_DETAIL_CHARACTERS
        else step
        for step in (trace[number] for number in sorted(ranked[:MAX_LISTED]))
    ]
