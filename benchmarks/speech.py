"""Hear files with the configured speech model, and print its word error rate and its cost.

Each FILE may be followed by an SRT or WebVTT file of what is said in it, which the model never
sees. A FILE without one is taken to hold no speech, so that every word heard in it is an error.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from rapidfuzz.distance import Levenshtein

from longtake.core.config.loading import load_settings
from longtake.core.errors import LongtakeError
from longtake.core.models.factory import choose_models
from longtake.core.models.protocols import Models
from longtake.core.subtitles.sidecars import SubtitleFile
from longtake.core.text.folding import folded_words
from longtake.indexer.stages.speech.hear import MARGIN_SECONDS
from longtake.indexer.stages.speech.phrases import phrases
from tests.indexer.stages.speech.hearing import heard
from tests.ingest.harness import RecordedFile


def written(subtitles: Path, seconds: float) -> list[str]:
    cues = SubtitleFile(subtitles.name, subtitles.read_bytes()).cues(subtitles)
    said = (
        phrase for cue in cues if cue.start < seconds for phrase in phrases(cue, MARGIN_SECONDS)
    )
    return folded_words("".join(word.text for phrase in said for word in phrase.words))


def measure(file: Path, subtitles: Path | None, models: Models) -> None:
    with TemporaryDirectory() as scratch:
        (link := Path(scratch, file.name)).symlink_to(file.absolute())
        take = RecordedFile(link).run()
        seconds, started = take.clips[-1].end, time.process_time()
        lines = heard(take.recording, seconds, models=models)
        cost = (time.process_time() - started) / seconds
    words = folded_words(" ".join(line.text for line in lines))
    right = written(subtitles, seconds) if subtitles else []
    errors = Levenshtein.distance(right, words)
    rate = f" ({errors / len(right):.0%})" if right else ""
    print(
        f"{file.name}: {seconds:.0f} s, {len(right)} words, {errors} errors{rate}, "
        f"{cost:.3f} s of CPU a second\n  {' '.join(words)}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+")
    files: list[Path] = parser.parse_args().files

    def is_subtitles(path: Path) -> bool:
        return path.suffix.lower() in (".srt", ".vtt")

    try:
        models = choose_models(load_settings())
        models.speech.load()
        models.text.load()
        for file, following in zip(files, [*files[1:], Path()], strict=True):
            if not is_subtitles(file):
                measure(file, following if is_subtitles(following) else None, models)
    except (LongtakeError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
