"""Index a folder's recordings with `people` on, and score who speaks against its speakers.jsonl.

Each file's people are mapped one to one to its speakers, in the best way. Overlaps, and 0.25 s on
each side of a labelled edge, are left out.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.support.labels import Figures, Row, report, rows_of
from longtake.app import Library, LongtakeError
from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.query.schemas.people import MAX_APPEARANCES, MAX_PEOPLE

COLLAR_SECONDS = 0.25


class SpeakerScore(NamedTuple):
    seconds: float
    right: float
    nobody: float
    mapping: dict[str, str]
    """The person who stands for each labelled speaker."""


def score(rows: list[Row], found: Mapping[str, Ranges]) -> SpeakerScore:
    """Score one file's turns, given by person. Time that is given to two people is wrong."""
    turns = defaultdict(list)
    for row in rows:
        turns[row["speaker"]].append((row["start"], row["end"]))
    edges = (row[edge] for row in rows for edge in ("start", "end"))
    collars = ranges.union((at - COLLAR_SECONDS, at + COLLAR_SECONDS) for at in edges)
    said = {name: ranges.minus(own, collars) for name, own in _alone(turns).items()}
    heard = _alone(found)
    shared = np.array(
        [[ranges.length(ranges.within(a, b)) for b in heard.values()] for a in said.values()]
    )
    pairs = list(zip(*linear_sum_assignment(shared, maximize=True), strict=True))
    scored = _together(said.values())
    return SpeakerScore(
        ranges.length(scored),
        sum(shared[pair] for pair in pairs),
        ranges.length(ranges.minus(scored, _together(found.values()))),
        {list(said)[a]: list(heard)[b] for a, b in pairs if shared[a, b]},
    )


def _alone(turns: Mapping[str, Ranges]) -> dict[str, Ranges]:
    return {
        name: ranges.minus(ranges.union(own), _together(t for n, t in turns.items() if n != name))
        for name, own in turns.items()
    }


def _together(sets: Iterable[Ranges]) -> Ranges:
    return ranges.union(span for spans in sets for span in spans)


def figures(scores: list[SpeakerScore]) -> Figures:
    seconds = sum(each.seconds for each in scores)
    right, nobody = sum(each.right for each in scores), sum(each.nobody for each in scores)
    shares = {"right": right, "wrong": max(0, seconds - right - nobody), "nobody": nobody}
    return {f"% {name}, of {seconds:.0f} s": 100 * part / seconds for name, part in shares.items()}


def turns_in(library: Library, stream: str) -> dict[str, Ranges]:
    while (listed := library.people(stream, k=MAX_PEOPLE, appearances=MAX_APPEARANCES)).behind:
        time.sleep(1)
    turns = {
        person.id: [(each.start, each.end) for each in person.appearances if each.by == "voice"]
        for person in listed.people
    }
    return {person: own for person, own in turns.items() if own}


def run(library: Library, folder: Path) -> None:
    if not (rows := rows_of(folder, "speakers")):
        raise LongtakeError(f"{folder} has no speakers.jsonl")
    streams = {
        file: library.index(folder / file, people=True, captions=False, speech=False, ocr=False)
        for file in dict.fromkeys(row["file"] for row in rows)
    }
    scores, kinds = {}, defaultdict(list)
    for file, stream in streams.items():
        own, found = [row for row in rows if row["file"] == file], turns_in(library, stream.name)
        scores[file] = score(own, found)
        kinds[file.partition("_")[0]].append(scores[file])
        title = f"{file}: {len(found)} voices, for {len({row['speaker'] for row in own})} speakers"
        report(title, figures([scores[file]]))
    for kind, of_kind in [*kinds.items(), ("all", list(scores.values()))]:
        report(kind, figures(of_kind))
    mapped = [pair for each in scores.values() for pair in each.mapping.items()]
    speakers, people, both = (Counter(side) for side in (*zip(*mapped, strict=True), mapped))
    joined = _pairs(both)
    across = {"joined": joined, "missed": _pairs(speakers) - joined}
    report("Speakers across files", across | {"wrongly joined": _pairs(people) - joined})


def _pairs(counts: Counter[object]) -> int:
    return sum(count * (count - 1) // 2 for count in counts.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--home", type=Path, help="the library to use, in place of a temporary one")
    arguments = parser.parse_args()
    try:
        with TemporaryDirectory() as scratch, Library(arguments.home or scratch) as library:
            run(library, arguments.folder)
    except LongtakeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
