"""Draw a stream's captions at random, each under the frame that it describes, for judging.

It writes the sheets as PNG files, and prints how many scenes kept a caption, and their length.
"""

import argparse
import random
import statistics
import sys
import textwrap
from pathlib import Path

from PIL import Image, ImageDraw

from longtake.core.errors import LongtakeError
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import from_jpeg
from longtake.core.schema.captions import Caption
from longtake.core.schema.journal import SceneCaptioned
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.journal import Journal
from longtake.core.storage.recording import Recording
from longtake.indexer.jobs.results import ResultStore

_COLUMNS, _ROWS = 4, 5
_WIDTH, _PICTURE_HEIGHT, _HEIGHT = 400, 225, 290
_FONT_SIZE, _LINE_LENGTH = 16, 48


def latest_captions(archive: Archive, stream: str) -> list[Caption]:
    """Return each scene's newest caption, including those that are empty."""
    entries = Journal(archive, stream).since(0)
    latest = {entry.scene.id: entry for entry in entries if isinstance(entry, SceneCaptioned)}
    results = ResultStore(archive, stream)
    found = (results.caption(entry.recipe, entry.scene) for entry in latest.values())
    return [caption for caption in found if caption]


def draw_sheet(captions: list[Caption], first: int, frames: StreamFrames) -> Image.Image:
    rows = -(-len(captions) // _COLUMNS)
    sheet = Image.new("RGB", (_COLUMNS * _WIDTH, rows * _HEIGHT), "white")
    for place, caption in enumerate(captions):
        left, top = place % _COLUMNS * _WIDTH, place // _COLUMNS * _HEIGHT
        picture = from_jpeg(frames.at(caption.time))
        picture.thumbnail((_WIDTH - 4, _PICTURE_HEIGHT))
        sheet.paste(picture, (left, top))
        text = textwrap.fill(f"{first + place}. {caption.brief}", _LINE_LENGTH)
        ImageDraw.Draw(sheet).text(
            (left, top + _PICTURE_HEIGHT), text, "black", font_size=_FONT_SIZE
        )
    return sheet


def run(archive: Archive, name: str, folder: Path, count: int, seed: int) -> None:
    stream = Catalog(archive).named(name).id
    captions = latest_captions(archive, stream)
    if not (kept := [caption for caption in captions if caption.brief]):
        raise LongtakeError(f"{name} has no captions")
    words = statistics.mean(len(caption.brief.split()) for caption in kept)
    print(f"{len(kept)} of {len(captions)} scenes have a caption, of {words:.1f} words on average")
    picked = random.Random(seed).sample(kept, min(count, len(kept)))
    for number, caption in enumerate(picked, 1):
        print(f"{number:>3} {caption.time:>8.1f} s  {caption.brief}")
    folder.mkdir(parents=True, exist_ok=True)
    frames, size = StreamFrames(Recording(archive, stream)), _COLUMNS * _ROWS
    for start in range(0, len(picked), size):
        sheet = draw_sheet(picked[start : start + size], start + 1, frames)
        sheet.save(folder / f"captions-{start // size + 1}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="the library")
    parser.add_argument("stream")
    parser.add_argument("folder", type=Path, help="where the sheets go")
    parser.add_argument("-n", type=int, default=40, help="how many captions")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if given.n < 1:
        parser.error("-n must be at least 1")
    if not (given.home / "archive").is_dir():
        parser.error(f"{given.home} is not a library")
    try:
        run(Archive(given.home / "archive"), given.stream, given.folder, given.n, given.seed)
    except LongtakeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
