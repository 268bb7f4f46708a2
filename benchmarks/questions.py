"""Ask a labelled broadcast's questions by each strategy, and print how each does.

FOLDER holds broadcast.mp4 and its label files, and HOME is a library in which it is indexed.
"""

import argparse
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from benchmarks.support.labels import Row, rows_of
from longtake.app import Library, LongtakeError
from longtake.app.evaluation.report import wilson
from longtake.app.evaluation.run import is_located
from longtake.core.config.settings import Settings
from longtake.core.media.frames import StreamFrames
from longtake.core.models import factory
from longtake.core.models.protocols import ChatRequest
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import Recording
from longtake.query.schemas.ask import Strategy

_WARMING = "What is shown?"
_SHORT_REPLY_TOKENS = 16


def report_share(name: str, outcomes: Sequence[bool]) -> None:
    if outcomes:
        low, high = wilson(sum(outcomes), len(outcomes))
        share = f"{statistics.mean(outcomes):.2f} ({low:.2f} to {high:.2f})"
        print(f"  {name:<40}{sum(outcomes):>3} of {len(outcomes):<4}{share}", flush=True)


def baseline_timer(library: Library, home: Path, stream: str) -> Callable[[str], float]:
    """Return a timer of one search and one look at a frame, sharing no cache with `ask`."""
    archive, vlm = Archive(home / "archive"), factory.choose_models(Settings()).vlm
    frames = StreamFrames(Recording(archive, Catalog(archive).named(stream).id))

    def seconds_for(question: str) -> float:
        started = time.monotonic()
        (hit,) = library.search(question, k=1).hits
        vlm.generate(
            ChatRequest("Answer in one word.", question, [frames.at(hit.time)], _SHORT_REPLY_TOKENS)
        )
        return time.monotonic() - started

    seconds_for(_WARMING)
    library.ask(_WARMING, cache=False)
    return seconds_for


def with_options(
    library: Library, rows: list[Row], strategy: Strategy, unit: Callable[[str], float] | None
) -> None:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    seconds, units = [], []
    for row in rows:
        started = time.monotonic()
        answer = library.ask(
            row["question"], options=row["options"], strategy=strategy, cache=unit is None
        )
        seconds.append(time.monotonic() - started)
        units += [unit(row["question"])] if unit else []
        outcomes["located"].append(is_located(answer.evidence, row["meta"]["spans"]))
        for group in ("right", f"right, {row['qa_type'].lower()}"):
            outcomes[group].append(answer.choice == row["answer"])
    for name, rights in outcomes.items():
        report_share(name, rights)
    if units:
        question, one = statistics.median(seconds), statistics.median(units)
        print(f"  median {question:.1f} s: {question / one:.1f} times a search and a look")


def run(library: Library, folder: Path, home: Path, strategies: Sequence[Strategy]) -> None:
    questions = rows_of(folder, "questions")
    # Only the first is timed: later ones find their frames' features ready.
    for number, strategy in enumerate(strategies):
        print(f"Questions with options, by {strategy}")
        with_options(
            library,
            questions,
            strategy,
            None if number else baseline_timer(library, home, "broadcast"),
        )
    print(f"Open questions, by {strategies[0]}")
    for name, rows, wanted in (
        ("unanswerable, and declined", rows_of(folder, "unanswerable"), False),
        ("answerable, and answered", questions, True),
    ):
        answers = (library.ask(row["question"], strategy=strategies[0]) for row in rows)
        report_share(name, [answer.answered == wanted for answer in answers])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--strategy", action="append", choices=get_args(Strategy))
    arguments = parser.parse_args()
    try:
        with Library(arguments.home) as library:
            run(library, arguments.folder, arguments.home, arguments.strategy or get_args(Strategy))
    except LongtakeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
