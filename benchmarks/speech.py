"""Run HEAR on files with the configured model and vocabulary, and print its errors and its cost.

A FILE that ends in `.jsonl` lists recordings beside it, as rows with `file` and `text`. Any other
FILE may be followed by an SRT or WebVTT file of what is said in it, which the model never sees. A
FILE without one is taken to hold no speech, so that every word heard in it is an error.

An error is a word changed, added or lost. Case is ignored, apostrophes are dropped, and other
punctuation is a space.
"""

import argparse
import json
import math
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from longtake.core.config.loading import load_settings
from longtake.core.errors import LongtakeError
from longtake.core.models.factory import choose_models
from longtake.core.models.protocols import Models
from longtake.core.subtitles.sidecars import SubtitleFile
from longtake.core.text.folding import APOSTROPHE
from longtake.indexer.stages.speech.hear import MARGIN_SECONDS
from longtake.indexer.stages.speech.phrases import phrases
from tests.indexer.stages.speech.hearing import heard
from tests.ingest.harness import RecordedFile

Labels = list[tuple[float, str]]
"""What is said in a file: each part's text, after the time at which it starts."""


class Score(NamedTuple):
    seconds: float
    cpu_seconds: float
    words: int
    errors: int

    def __str__(self) -> str:
        rate = f" ({self.errors / self.words:.1%})" if self.words else ""
        return (
            f"{self.seconds:.0f} s, {self.words} words, {self.errors} errors{rate}, "
            f"{self.cpu_seconds / self.seconds:.2f} s of CPU a second"
        )


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", APOSTROPHE.sub("", text.lower()))


def labelled(files: list[Path]) -> Iterator[tuple[Path, Labels]]:
    def is_subtitles(path: Path) -> bool:
        return path.suffix.lower() in (".srt", ".vtt")

    for file, following in zip(files, [*files[1:], Path()], strict=True):
        if file.suffix == ".jsonl":
            for row in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
                yield file.parent / row["file"], [(-math.inf, row["text"])]
        elif not is_subtitles(file):
            yield file, subtitled(following) if is_subtitles(following) else []


def subtitled(file: Path) -> Labels:
    return [
        (cue.start, "".join(word.text for word in phrase.words))
        for cue in SubtitleFile(file.name, file.read_bytes()).cues(file)
        for phrase in phrases(cue, MARGIN_SECONDS)
    ]


def measure(file: Path, labels: Labels, models: Models, vocabulary: list[str]) -> Score:
    with TemporaryDirectory() as scratch:
        (link := Path(scratch, file.name)).symlink_to(file.absolute())
        take = RecordedFile(link).run()
        seconds, started = take.clips[-1].end, time.process_time()
        lines = heard(take.recording, seconds, models=models, vocabulary=vocabulary)
        cost = time.process_time() - started
    words = words_of(" ".join(line.text for line in lines))
    right = words_of(" ".join(text for start, text in labels if start < seconds))
    score = Score(seconds, cost, len(right), Levenshtein.distance(right, words))
    print(f"{file.name}: {score}", *(line.text for line in lines), sep="\n  ", flush=True)
    return score


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+")
    files: list[Path] = parser.parse_args().files
    try:
        models = choose_models(settings := load_settings())
        models.speech.load()
        models.text.load()
        scores = [measure(*pair, models, settings.vocabulary) for pair in labelled(files)]
    except (LongtakeError, OSError) as error:
        sys.exit(str(error))
    if len(scores) > 1:
        print(f"in all: {Score(*map(sum, zip(*scores, strict=True)))}")


if __name__ == "__main__":
    main()
