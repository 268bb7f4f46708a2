"""Ask 50 labelled questions of an able model by one strategy, and print its score and its cost.

BROADCAST and NEWS are the folders of labels, and each is followed by a library in which that
footage is indexed. The model is the one that the LONGTAKE_ variables name.
"""

import argparse
import json
import random
import statistics
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args
from unittest.mock import patch

from benchmarks.newscast.judge import judge
from benchmarks.newscast.score import known_words
from benchmarks.questions import report_share
from benchmarks.support.labels import Row, rows_of
from longtake.app import Library, LongtakeError
from longtake.app.evaluation.run import is_located
from longtake.core.models.protocols import ChatModel, ChatRequest
from longtake.query.ask.context.context import AskContext
from longtake.query.schemas.ask import Answer, Strategy

WITH_OPTIONS, OPEN = 30, 20


def broadcast_questions(folder: Path, *, spare: bool) -> list[Row]:
    """Return every holistic question and a draw of the others, or with `spare` those not drawn."""
    rows = rows_of(folder, "questions")
    random.Random(0).shuffle(rows)
    rows.sort(key=lambda row: not row["qa_type"].startswith("Holistic"))
    return rows[WITH_OPTIONS:] if spare else rows[:WITH_OPTIONS]


def newscast_questions(folder: Path, *, spare: bool) -> list[Row]:
    rows = rows_of(folder, "questions.dev" if spare else "questions.unseen")
    return random.Random(0).sample(rows, OPEN)


@contextmanager
def counting_sent() -> Iterator[dict[str, Counter[str]]]:
    """Count what each question's calls send, cached or not. A reply's schema is left out."""
    sent, call = {"characters": Counter[str](), "pictures": Counter[str]()}, AskContext.call
    lock = threading.Lock()

    def counted(
        context: AskContext, chat: ChatModel, request: ChatRequest, *more: Any, **named: Any
    ) -> Any:
        reply = call(context, chat, request, *more, **named)
        parts = (request.instructions, request.data, *request.labels, named.get("also_sent", ""))
        with lock:
            sent["characters"][context.question] += sum(map(len, parts))
            sent["pictures"][context.question] += len(request.pictures)
        return reply

    with patch.object(AskContext, "call", counted):
        yield sent


def result_of(label: Row, answer: Answer, known: set[str]) -> Row:
    row = label | {"given": answer.model_dump(mode="json", exclude={"coverage"})}
    if "options" in label:
        is_right = answer.choice == label["answer"]
        row["located"] = is_located(answer.evidence, label["meta"]["spans"])
    else:
        spans = [[piece.start, piece.end] for piece in answer.evidence]
        verdict = judge(label, answer.answer if answer.answered else None, spans, known)
        is_right = verdict == ("right" if label["answers"] else "declined")
    return row | {"right": is_right}


def report(title: str, results: Sequence[Row]) -> None:
    print(title)
    report_share("right", [row["right"] for row in results])
    holistic = (row for row in results if row.get("qa_type", "").startswith("Holistic"))
    report_share("right, holistic", [row["right"] for row in holistic])
    report_share("right, of sure", [row["right"] for row in results if row["given"]["sure"]])
    report_share("located", [row["located"] for row in results if "located" in row])
    usages = [row["given"]["usage"] for row in results]
    costs = {
        "characters": [row["characters"] for row in results],
        "calls": [usage["calls"] + usage["cached"] for usage in usages],
        "pictures": [row["pictures"] for row in results],
    }
    for name, values in costs.items():
        print(f"  {name:<40}median {statistics.median(values):,.0f}, most {max(values):,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("broadcast", "broadcast_home", "news", "news_home"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--strategy", choices=get_args(Strategy), default="auto")
    parser.add_argument("--only", choices=("broadcast", "news"))
    parser.add_argument("--spare", action="store_true", help="other questions, for tuning")
    parser.add_argument("--at-once", type=int, default=4, help="questions to ask at a time")
    parser.add_argument("--out", type=Path, help="a file for each answer and its verdict")
    given = parser.parse_args()
    known = known_words(given.news)

    def run(home: Path, labels: list[Row]) -> list[Row]:
        with Library(home) as library, ThreadPoolExecutor(given.at_once) as pool:

            def ask(label: Row) -> Row:
                asked = {
                    name: label[name] for name in ("options", "since", "until") if name in label
                }
                answer = library.ask(label["question"], strategy=given.strategy, **asked)
                return result_of(label, answer, known) | {
                    name: counts.pop(label["question"], 0) for name, counts in sent.items()
                }

            return list(pool.map(ask, labels))

    sets = {
        "broadcast": (
            given.broadcast_home,
            broadcast_questions(given.broadcast, spare=given.spare),
        ),
        "news": (given.news_home, newscast_questions(given.news, spare=given.spare)),
    }
    sets = {name: each for name, each in sets.items() if given.only in (None, name)}
    try:
        with counting_sent() as sent, ThreadPoolExecutor() as both:
            results = dict(zip(sets, both.map(lambda each: run(*each), sets.values()), strict=True))
    except LongtakeError as error:
        sys.exit(str(error))
    everything = [row for rows in results.values() for row in rows]
    if given.out:
        given.out.write_text("".join(f"{json.dumps(row)}\n" for row in everything))
    for title, rows in (results | {"all": everything}).items():
        report(f"{title}, by {given.strategy}", rows)


if __name__ == "__main__":
    main()
