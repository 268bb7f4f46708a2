"""Score a library's open answers and search on one half of the newscast's labels.

FOLDER is what benchmarks.newscast.build wrote, and HOME is a library in which it is indexed.
"""

import argparse
import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.newscast.judge import is_short, judge, tokens_of
from benchmarks.newscast.labelling import HALVES
from benchmarks.questions import baseline_timer, report_share
from benchmarks.support.labels import Row, rightness, rows_of
from longtake.app import Library, LongtakeError

_UNIT_EVERY = 10


def known_words(folder: Path) -> set[str]:
    """Return the tokens of all that is truly said, or written on a card or a strap."""
    said = [row["text"] for row in rows_of(folder, "script")]
    written = [line for row in rows_of(folder, "pictures") for line in row["text"]]
    return {token for text in said + written for token in tokens_of(text)}


def ask_all(library: Library, labels: Sequence[Row], unit: Callable[[str], float]) -> Iterator[Row]:
    for number, label in enumerate(labels):
        started = time.monotonic()
        answer = library.ask(
            label["question"], since=label.get("since"), until=label.get("until"), cache=False
        )
        yield label | {
            "seconds": time.monotonic() - started,
            "answer": answer.answer if answer.answered else None,
            "sure": answer.answered and answer.sure,
            "evidence": [[each.start, each.end] for each in answer.evidence],
            "unit_seconds": None if number % _UNIT_EVERY else unit(label["question"]),
        }


def shares(results: Sequence[Row]) -> dict[str, list[bool]]:
    """Return each figure's outcomes, for results that have their verdicts."""
    outcomes: dict[str, list[bool]] = defaultdict(list)
    groups: dict[str, list[bool]] = defaultdict(list)
    for row in results:
        right = row["verdict"] == "right"
        handled = right if row["answers"] else row["verdict"] == "declined"
        outcomes["right or rightly declined, of all"].append(handled)
        outcomes["wrong, of all"].append(row["verdict"] == "wrong")
        outcomes["right, of answerable" if row["answers"] else "declined, of unanswerable"].append(
            handled
        )
        if row["answers"]:
            outcomes["declined, of answerable"].append(row["verdict"] == "declined")
            groups[f"source {row['source']}, right"].append(right)
            if row["language"] != "en":
                groups["not asked in English, right"].append(right)
        if row["sure"]:
            outcomes["right, of sure answers"].append(right)
        if right:
            outcomes["short, of right answers"].append(is_short(row["answer"]))
        groups[f"kind {row['kind']}, {'right' if row['answers'] else 'declined'}"].append(handled)
    return dict(sorted(outcomes.items(), reverse=True)) | dict(sorted(groups.items()))


def score_questions(
    library: Library, folder: Path, home: Path, half: str, out: Path | None
) -> None:
    known, results = known_words(folder), list[Row]()
    unit = baseline_timer(library, home, "newscast")
    for row in ask_all(library, rows_of(folder, f"questions.{half}"), unit):
        results.append(row | {"verdict": judge(row, row["answer"], row["evidence"], known)})
        if out:
            with out.open("a" if len(results) > 1 else "w", encoding="utf-8") as file:
                print(json.dumps(results[-1], ensure_ascii=False), file=file)
    print(f"Open questions, {half}")
    for name, outcomes in shares(results).items():
        report_share(name, outcomes)
    question = statistics.median(row["seconds"] for row in results)
    one = statistics.median(row["unit_seconds"] for row in results[::_UNIT_EVERY])
    print(f"  median {question:.1f} s: {question / one:.1f} times a search and a look")


def score_search(library: Library, folder: Path, half: str) -> None:
    found = defaultdict(list)
    for row in rows_of(folder, f"search.{half}"):
        found[row["kind"]].append(rightness(library, row, 5))
    print(f"Search, {half}")
    for kind, queries in found.items():
        for k in (1, 5):
            report_share(f"R@{k}, {kind}", [any(hits[:k]) for hits in queries])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--half", choices=HALVES, default="dev")
    parser.add_argument("--only", choices=("search", "questions"))
    parser.add_argument("--out", type=Path, help="a file for each answer and its verdict")
    arguments = parser.parse_args()
    folder, home, half = arguments.folder, arguments.home, arguments.half
    if not rows_of(folder, f"questions.{half}"):
        sys.exit(f"{folder} has no questions.{half}.jsonl: run benchmarks.newscast.build")
    try:
        with Library(home) as library:
            if arguments.only != "questions":
                score_search(library, folder, half)
            if arguments.only != "search":
                score_questions(library, folder, home, half, arguments.out)
    except LongtakeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
