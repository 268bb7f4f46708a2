"""Ask a labelled broadcast's questions by each strategy, and print how each does.

FOLDER holds broadcast.mp4 and its label files, and HOME is a library in which it is indexed.
"""

import argparse
import json
import random
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import get_args
from unittest.mock import patch

from benchmarks.newscast.judge import gives_moment, tokens_of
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
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.local import small_models
from longtake.query.ask.local.pictures import answer_from_pictures
from longtake.query.schemas.ask import Strategy

_WARMING = "What is shown?"
_SHORT_REPLY_TOKENS = 16
_OWN_LABELS = Path(__file__).with_name("support")
_ORDER_QUESTIONS, _NEARBY = 48, 8
_PLACES = [("first", 0), ("second", 1), ("last", -1)]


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


def is_right(row: Row, answer: str) -> bool:
    """Judge an open answer: by its time, or by having at least half of a label's words."""
    if "spans" in row:
        return gives_moment(answer, row["spans"])
    said = set(tokens_of(answer))
    labels = [row["answer_text"]] if "answer_text" in row else row.get("answers", [])
    wanted = (set(tokens_of(label)) for label in labels)
    return any(2 * sum(_is_in(word, said) for word in words) >= len(words) for words in wanted)


def _is_in(word: str, said: set[str]) -> bool:
    """Say whether a word is among these, as it is or with an ending."""
    return word in said or any(each.startswith(word) for each in said if len(word) > 3)


def order_questions(folder: Path) -> list[Row]:
    """Make questions of order from the search labels of things that are shown just once."""
    rows = rows_of(folder, "search")
    shown = [row for row in rows if row["kind"] == "visual" and len(row["spans"]) == 1]
    draw, questions = random.Random(0), []
    for number in range(_ORDER_QUESTIONS) if len(shown) > _NEARBY else ():
        place, position = _PLACES[number % len(_PLACES)]
        # Every other question is about nearby scenes, which look alike.
        pool = sorted(shown, key=lambda row: row["spans"])
        first = draw.randrange(len(pool) - _NEARBY)
        events = draw.sample(pool[first : first + _NEARBY] if number % 2 else pool, 4)
        right = sorted(events, key=lambda row: row["spans"])[position]
        questions.append(
            {
                "question": f"Which of these is shown {place}?",
                "options": [event["query"] for event in events],
                "answer": "ABCD"[events.index(right)],
                "qa_type": "Order",
                "meta": {"spans": right["spans"]},
            }
        )
    return questions


@contextmanager
def writing_rows(path: Path | None) -> Iterator[Callable[[Row], None]]:
    """Yield a function that takes the last question's label, and writes its row for fitting."""
    found: dict[str, Conclusion] = {}
    rows: list[Row] = []

    def recording(context: AskContext, strategy: Strategy) -> Conclusion:
        found[context.question] = answer_from_pictures(context, strategy)
        return found[context.question]

    def add(label: Row) -> None:
        if (seen := found.pop(label["question"], None)) and seen.answer:
            right = seen.choice == label["answer"] if seen.choice else is_right(label, seen.answer)
            rows.append({"kind": seen.kind, "features": seen.features, "right": right})

    # An answer does not carry its features, so they are taken on their way to the router.
    with patch.object(small_models, "answer_from_pictures", recording):
        yield add
    if path:
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def with_options(
    library: Library,
    rows: list[Row],
    strategy: Strategy,
    unit: Callable[[str], float] | None,
    add_row: Callable[[Row], None],
) -> None:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    seconds, units = [], []
    for row in rows:
        started = time.monotonic()
        answer = library.ask(
            row["question"], options=row["options"], strategy=strategy, cache=unit is None
        )
        seconds.append(time.monotonic() - started)
        add_row(row)
        units += [unit(row["question"])] if unit else []
        outcomes["located"].append(is_located(answer.evidence, row["meta"]["spans"]))
        given = ["right, of those answered"] if answer.answered else []
        for group in ("right", *given, f"right, {row['qa_type'].lower()}"):
            outcomes[group].append(answer.choice == row["answer"])
    for name, rights in outcomes.items():
        report_share(name, rights)
    if units:
        question, one = statistics.median(seconds), statistics.median(units)
        print(f"  median {question:.1f} s: {question / one:.1f} times a search and a look")


def without_options(
    library: Library, rows: list[Row], strategy: Strategy, add_row: Callable[[Row], None]
) -> None:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for row in rows:
        answer = library.ask(row["question"], strategy=strategy)
        add_row(row)
        right = answer.answered and is_right(row, answer.answer)
        outcomes["wrong, of all"].append(answer.answered and not right)
        if row.keys() & {"answer_text", "answers", "spans"}:
            outcomes["right, of answerable"].append(right)
        else:
            outcomes["declined, of unanswerable"].append(not answer.answered)
        if answer.sure:
            outcomes["right, of sure answers"].append(right)
    for name, shares in outcomes.items():
        report_share(name, shares)


def run(
    library: Library,
    folder: Path,
    home: Path,
    strategies: Sequence[Strategy],
    add_row: Callable[[Row], None],
) -> None:
    questions, (first, *others) = rows_of(folder, "questions"), strategies
    # Only the first is timed: later ones find their frames' features ready.
    print(f"Questions with options, by {first}")
    with_options(library, questions, first, baseline_timer(library, home, "broadcast"), add_row)
    print(f"Questions of order, by {first}")
    with_options(library, order_questions(folder), first, None, add_row)
    print(f"The same questions without options, and unanswerable ones, by {first}")
    without_options(library, questions + rows_of(folder, "unanswerable"), first, add_row)
    print(f"Plain questions about what is seen, by {first}")
    without_options(library, rows_of(_OWN_LABELS, "seen_questions"), first, add_row)
    for strategy in others:
        print(f"Questions with options, by {strategy}")
        with_options(library, questions, strategy, None, lambda _: None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--strategy", action="append", choices=get_args(Strategy))
    parser.add_argument("--rows", type=Path, help="a file to write, for benchmarks.fit_confidence")
    arguments = parser.parse_args()
    strategies = arguments.strategy or get_args(Strategy)
    try:
        with Library(arguments.home) as library, writing_rows(arguments.rows) as add_row:
            run(library, arguments.folder, arguments.home, strategies, add_row)
    except LongtakeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
