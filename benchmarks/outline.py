"""Score a stream's outline against labelled boundaries, and list its titles for judging.

The labels are the newscast's `outline.jsonl`, or the broadcast's `offsets.json`, in which each
source is a programme.
"""

import argparse
import json
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from benchmarks.support.labels import Figures, Row, report, rows_of, within
from longtake.app import Library
from longtake.core import ranges
from longtake.core.text.times import clock_range
from longtake.query.schemas.summaries import Summary

TOLERANCE = 5.0


def labels_in(folder: Path, end: float) -> list[Row]:
    if rows := rows_of(folder, "outline"):
        return rows
    offsets = json.loads((folder / "offsets.json").read_text())
    spans = zip(offsets, pairwise([*offsets.values(), end]), strict=True)
    return [{"kind": "programme", "topic": name, "start": a, "end": b} for name, (a, b) in spans]


def score_starts(name: str, found: Sequence[float], labelled: Sequence[float]) -> Figures:
    """Match starts one to one. The stream's own start is no decision, and does not count."""
    found, labelled = ([start for start in starts if start] for starts in (found, labelled))
    unmatched = list(found)
    for start in labelled:
        if near := [each for each in unmatched if abs(each - start) <= TOLERANCE]:
            unmatched.remove(min(near, key=lambda each: abs(each - start)))
    matched = len(found) - len(unmatched)
    return {
        f"{name} starts, precision ({len(found)})": matched / max(1, len(found)),
        f"{name} starts, recall ({len(labelled)})": matched / max(1, len(labelled)),
    }


def score(summary: Summary, labels: list[Row], scored: ranges.Ranges) -> Figures:
    def starts(times: Sequence[float]) -> list[float]:
        return [start for start in times if within(start, scored, TOLERANCE)]

    parts = [row["start"] for row in labels if row["kind"] in ("programme", "adverts")]
    figures = score_starts(
        "programme", starts([p.start for p in summary.programmes]), starts(parts)
    )
    if stories := [row["start"] for row in labels if row["kind"] in ("story", "advert")]:
        # A programme's title card may be a chapter, or open the first story.
        found = starts([chapter.start for chapter in summary.chapters])
        found = [start for start, after in pairwise([*found, 1e9]) if after - start > TOLERANCE]
        figures |= score_starts("chapter", found, starts(stories))
    called, real = (
        ranges.within(ranges.union(spans), scored)
        for spans in (
            [(each.start, each.end) for each in summary.programmes if each.kind == "advert"],
            [(row["start"], row["end"]) for row in labels if row["kind"] == "advert"],
        )
    )
    return figures | {
        "seconds of adverts": ranges.length(real),
        "seconds of them found": ranges.length(ranges.within(called, real)),
        "other seconds called adverts": ranges.length(ranges.minus(called, real)),
    }


def list_titles(summary: Summary, labels: list[Row], scored: ranges.Ranges) -> None:
    for chapter in summary.chapters:
        if within(middle := (chapter.start + chapter.end) / 2, scored):
            there = (row for row in labels if row["start"] <= middle < row["end"])
            topic = next((row["topic"] for row in there if "topic" in row), "")
            source = chapter.title_from.source if chapter.title_from else "-"
            print(f"{clock_range(chapter.start, chapter.end)}\t{source}\t{chapter.title}\t{topic}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the footage's labels")
    parser.add_argument("home", type=Path, help="a library in which it is the only stream")
    parser.add_argument("--half", choices=["dev", "unseen"], help="only these stories")
    arguments = parser.parse_args()
    with Library(arguments.home) as library:
        (stream,) = library.streams().streams
        costs: Figures = {}
        for name in ("CPU s", "CPU s, asked again"):
            began = time.process_time()
            summary = library.summary(stream.name)
            costs[name] = time.process_time() - began
    labels = labels_in(arguments.folder, stream.seconds)
    chosen = (row for row in labels if arguments.half in (None, row.get("half")))
    scored = ranges.union((row["start"], row["end"]) for row in chosen)
    list_titles(summary, labels, scored)
    report("Outline", score(summary, labels, scored) | costs)


if __name__ == "__main__":
    main()
