"""Write the rows from which `fit_confidence` fits the weights of answers from words.

It asks the newscast's dev half, and the questions on the talk in support/subtitled.yaml. Every
passage that is read gives a row, whether or not its answer is the one given.
"""

import argparse
import json
import random
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import yaml

from benchmarks.newscast.judge import judge
from benchmarks.newscast.score import known_words
from benchmarks.support.labels import Row, rows_of, within
from longtake.app import Library
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.local import confidence, small_models
from longtake.query.ask.local.words import reading
from tests.support.media.programme import make_programme

_LINE_SECONDS, _BREAK_SECONDS = 3, 2
_NEAR_SECONDS = 30
_WITH_OPTIONS = 5


def index_talk(library: Library, folder: Path) -> list[Row]:
    """Index the talk as the subtitles of a silent film, and return its questions' labels."""
    items = yaml.safe_load((Path(__file__).parent / "support/subtitled.yaml").read_bytes())
    cues, labels, now = [], [], 0
    for item in items:
        start = now
        for line in item["said"].splitlines():
            first, last = (timedelta(seconds=at) for at in (now, now + _LINE_SECONDS - 1))
            cues.append(f"0{first},000 --> 0{last},800\n{line}\n")
            now += _LINE_SECONDS
        for question, answers in item["questions"].items():
            kind = "moment" if answers == "moment" else "other"
            label = {"question": question, "kind": kind, "spans": [[start, now]]}
            labels.append(label | {"answers": [kind] if kind == "moment" else answers})
        now += _BREAK_SECONDS
    (folder / "talk.srt").write_text("\n".join(cues), encoding="utf-8")
    if not library.streams().streams:
        film = make_programme(folder / "talk.mp4", [("blue", now)])
        library.index(film, captions=False, ocr=False)
    return labels


def with_options(labels: list[Row]) -> list[Row]:
    """Give some questions options, from the answers to others of their kind.

    Every third lacks its right option, as when the words are on the subject and do not answer.
    """
    draw, made = random.Random(0), []
    for kind in ("who", "amount", "date", "where"):
        alike = [label for label in labels if label["kind"] == kind and label["language"] == "en"]
        for number, label in enumerate(alike[-_WITH_OPTIONS:]):
            others = [each["answers"][0] for each in alike if each is not label]
            right = label["answers"][:1] if number % 3 else []
            options = draw.sample([*draw.sample(others, 4 - len(right)), *right], 4)
            made.append(label | {"options": options, "answers": right})
    return made


def readings(library: Library, label: Row) -> list[Conclusion]:
    """Ask a question of the words alone, and return each passage's reading."""
    with (
        patch.object(confidence, "rated", wraps=confidence.rated) as rated,
        patch.object(small_models, "answer_from_pictures", return_value=Conclusion()),
    ):
        given = {name: label[name] for name in ("since", "until", "options") if name in label}
        library.ask(label["question"], **given)
    return [call.args[0] for call in rated.call_args_list if call.args[0].answer]


def rows(library: Library, labels: list[Row], known: set[str]) -> Iterator[Row]:
    for label in labels:
        found = readings(library, label)
        # The same question, as if the reader did not know its script.
        with patch.object(reading, "is_latin", return_value=False):
            found += [each for each in readings(library, label) if each not in found]
        for each in found:
            spans = [finding.segment.range for finding in each.support]
            # A "no" from an unrelated passage is right only by luck.
            is_near = any(within(start, label["spans"], _NEAR_SECONDS) for start, _ in spans)
            right = is_near and judge(label, each.answer, spans, known) == "right"
            row = {"kind": each.kind, "features": each.features, "right": right}
            yield row | {"question": label["question"], "answer": each.answer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what benchmarks.newscast.build wrote")
    parser.add_argument("home", type=Path, help="a library in which the newscast is indexed")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    with Library(arguments.home) as library:
        labels = rows_of(arguments.folder, "questions.dev")
        labels += with_options(labels)
        found = list(rows(library, labels, known_words(arguments.folder)))
    with TemporaryDirectory() as scratch, Library(Path(scratch, "home")) as library:
        found += rows(library, index_talk(library, Path(scratch)), set())
    arguments.out.write_text("".join(f"{json.dumps(row)}\n" for row in found))


if __name__ == "__main__":
    main()
