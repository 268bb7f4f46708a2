"""Scores a library against a broadcast folder's labels. A label file that is absent is skipped."""

import json
import statistics
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from longtake.app import Library
from longtake.query.schemas.streams import SceneInfo

Row = dict[str, Any]
Figures = dict[str, float]
Spans = Sequence[Sequence[float]]

HIT_TOLERANCE = 1.0
CUT_TOLERANCE = 0.3


def rows_of(folder: Path, name: str) -> list[Row]:
    path = folder / f"{name}.jsonl"
    lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    return [json.loads(line) for line in lines if line.strip()]


def within(moment: float, spans: Spans, tolerance: float = 0) -> bool:
    return any(start - tolerance <= moment <= end + tolerance for start, end in spans)


def rightness(library: Library, row: Row, k: int, **options: Any) -> list[bool]:
    """Say for each of a query's first `k` hits whether it lies in a labelled span."""
    hits = library.search(row["query"], k=k, **options).hits
    return [within(hit.time, row["spans"], HIT_TOLERANCE) for hit in hits]


def recall(library: Library, rows: list[Row], k: int) -> float:
    return statistics.mean(any(rightness(library, row, k)) for row in rows)


def score_search(library: Library, rows: list[Row], **options: Any) -> Figures:
    right: dict[str, list[list[bool]]] = defaultdict(list)
    for row in rows:
        if row["kind"] != "absent":
            found = rightness(library, row, 5, **options)
            right["all"].append(found)
            right[row["kind"]].append(found)
    return {
        f"R@{k}, {kind} ({len(queries)})": statistics.mean(any(found[:k]) for found in queries)
        for kind, queries in right.items()
        for k in (1, 5)
    }


def score_weakness(library: Library, rows: list[Row]) -> Figures:
    absent: list[bool] = []
    right: list[bool] = []
    for row in rows:
        best = library.search(row["query"], k=1).hits
        if row["kind"] == "absent":
            absent.append(all(hit.weak for hit in best))
        else:
            right += (hit.weak for hit in best if within(hit.time, row["spans"], HIT_TOLERANCE))
    groups = {"absent, with a weak best hit": absent, "right first hits marked weak": right}
    return {f"{name} ({len(weak)})": statistics.mean(weak) for name, weak in groups.items() if weak}


def score_cuts(scenes: Sequence[SceneInfo], rows: list[Row]) -> Figures:
    def spans(kind: str) -> Spans:
        return [span for row in rows if row["kind"] == kind for span in row["spans"]]

    def counts(moment: float) -> bool:
        # A checked span starts and ends where two programmes were joined, which no label marks.
        checked = within(moment, spans("checked"), -CUT_TOLERANCE)
        return checked and not within(moment, spans("dissolve"), CUT_TOLERANCE)

    labelled = [row["time"] for row in rows if row["kind"] == "cut" and counts(row["time"])]
    found = [scene.start for scene in scenes if scene.cut and counts(scene.start)]
    unmatched = list(found)
    for moment in labelled:
        near = [cut for cut in unmatched if abs(cut - moment) <= CUT_TOLERANCE]
        if near:
            unmatched.remove(near[0])
    matched = len(found) - len(unmatched)
    return {"cuts, F1": 2 * matched / (len(found) + len(labelled))} if labelled else {}


def score_characters(scenes: Sequence[SceneInfo], rows: list[Row]) -> Figures:
    def characters(moment: float) -> set[str]:
        scene = scenes[bisect_right(scenes, moment, key=lambda scene: scene.start) - 1]
        return {entity.id for entity in scene.entities if entity.kind == "character"}

    if not rows:
        return {}
    seen = [(row["character"], characters(row["time"])) for row in rows]
    pairs = Counter(
        (one[0] == other[0], bool(one[1] & other[1])) for one, other in combinations(seen, 2)
    )
    right = pairs[True, True]
    lead, moments = Counter(label for label, _ in seen).most_common(1)[0]
    shared = Counter(entity for label, entities in seen if label == lead for entity in entities)
    entity, count = shared.most_common(1)[0] if shared else ("", 0)
    return {
        "characters, precision": right / max(1, right + pairs[False, True]),
        "characters, recall": right / max(1, right + pairs[True, False]),
        f"{lead}: moments that share one entity, of {moments}": count,
        f"{lead}: other characters' moments with that entity": sum(
            entity in entities for label, entities in seen if label != lead
        ),
    }


def report(title: str, figures: Figures) -> None:
    print(title)
    for name, value in figures.items():
        print(f"  {name:<56}{round(value, 2):>8g}", flush=True)
