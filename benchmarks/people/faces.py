"""Index a folder's videos with `people` on, and score who is on screen against its faces.jsonl.

Precision and recall are over all pairs of labelled moments, within and across files.
"""

import argparse
import sys
import time
from collections import Counter
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.support.labels import Figures, Row, report, rows_of
from longtake.app import Library, LongtakeError
from longtake.query.schemas.people import MAX_APPEARANCES, MAX_PEOPLE

Moment = tuple[Row, set[str]]
"""A label, and the ids of the people who were found on screen at its time."""


def moments(library: Library, folder: Path, rows: list[Row]) -> list[Moment]:
    names = {
        file: library.index(
            folder / file, people=True, captions=False, speech=False, ocr=False
        ).name
        for file in dict.fromkeys(row["file"] for row in rows)
    }
    while (listed := library.people(k=MAX_PEOPLE, appearances=MAX_APPEARANCES)).behind:
        time.sleep(1)

    def on_screen(row: Row) -> set[str]:
        return {
            person.id
            for person in listed.people
            for seen in person.appearances
            if (seen.stream, seen.by) == (names[row["file"]], "face")
            if seen.start <= row["time"] < seen.end
        }

    return [(row, on_screen(row)) for row in rows]


def score(pairs: list[tuple[Moment, Moment]]) -> Figures:
    counts = Counter((a["person"] == b["person"], bool(x & y)) for (a, x), (b, y) in pairs)
    right, wrong, missed = counts[True, True], counts[False, True], counts[True, False]
    return {
        f"precision, of {right + wrong} pairs": right / max(1, right + wrong),
        f"recall, of {right + missed} pairs": right / max(1, right + missed),
    }


def run(library: Library, folder: Path) -> None:
    if not (rows := rows_of(folder, "faces")):
        raise LongtakeError(f"{folder} has no faces.jsonl")
    found = moments(library, folder, rows)
    pairs = list(combinations(found, 2))
    nobody = sum(not people for _, people in found)
    report("All moments", score(pairs) | {f"with nobody, of {len(found)}": nobody})
    report("Across files", score([(a, b) for a, b in pairs if a[0]["file"] != b[0]["file"]]))
    for (one, ours), (other, theirs) in pairs:
        if (one["person"] == other["person"]) != bool(ours & theirs):
            places = (
                f"{row['person']} at {row['time']} s of {row['file']}" for row in (one, other)
            )
            print("joined:" if ours & theirs else "missed:", " and ".join(places))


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
