"""Time each view of the page on a day-long stream of 20,000 scenes, against one of an hour.

The models are the tests' fakes, and the footage is one clip repeated. It needs Chromium.
"""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from longtake.app import Library
from longtake.core.index import Embedding, Item, Point, Where
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.models import factory
from longtake.core.schema.items import CaptionItem, entity_tag
from longtake.core.schema.scans import Scene
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.progress import read_progress
from longtake.core.storage.recording import Recording
from longtake.indexer.state.points import progress_point
from tests.support.browser import chromium, sign_in
from tests.support.fakes import fake_models
from tests.support.media.programme import make_programme

SCENE_SECONDS = 4.32
CLIP_SECONDS = 20
REPEATS = 3
PLAYING = "document.querySelector('video')?.readyState >= 2"


def make_library(home: Path, hours: int) -> None:
    """Index one clip, and copy it and its items along the timeline."""
    with Library(home, clip_seconds=CLIP_SECONDS) as library:
        library.index(make_programme(home.with_suffix(".mp4")), name="day")
    archive, index = Archive(home / "archive"), EmbeddedIndex(home / "index")
    (stream,) = Catalog(archive).streams()
    recording, end = Recording(archive, stream.id), hours * 3600
    (clip,) = recording.between(0, CLIP_SECONDS)
    video = recording.video(clip)
    for number in range(1, end // CLIP_SECONDS):
        times = {"start": number * CLIP_SECONDS, "end": (number + 1) * CLIP_SECONDS}
        recording.add(clip.model_copy(update={"number": number, **times}), video)
    index.put(list(scene_points(index, stream.id, end)))
    progress = read_progress(index, stream.id)
    stages = ("recorded", "searchable", "in_scenes", "captioned", "heard", "read")
    done = progress.done.model_copy(update={stage: [(0, end)] for stage in stages})
    index.put([progress_point(stream.id, progress.model_copy(update={"done": done}))])
    index.close()


def scene_points(index: EmbeddedIndex, stream: str, end: int) -> Iterator[Point]:
    models = fake_models()
    captions = [CaptionItem(**item.body) for item in index.ordered(Where("caption", [stream]), 5)]
    for number in range(round(end / SCENE_SECONDS) - len(captions)):
        start, stop = (round(CLIP_SECONDS + n * SCENE_SECONDS, 3) for n in (number, number + 1))
        scene = Scene(start=start, end=min(stop, end), cut=True, novelty=1)
        caption = captions[number % len(captions)].model_copy(update={"time": start})
        place = (stream, scene.id, scene.start, scene.end, scene.end)
        meaning = Embedding(models.text.name, models.text.embed(caption.brief))
        tags = [entity_tag(mention.entity) for mention in caption.mentions]
        yield Point(Item("scene", *place, scene.model_dump(mode="json")))
        body = caption.model_dump(mode="json")
        yield Point(Item("caption", *place, body), meaning, caption.brief, tags)


def seconds_for_views(browser: Any, home: Path, hours: int) -> dict[str, float]:
    def shown(selector: str) -> str:
        return f"document.querySelector('{selector}')"

    late = hours * 3600 - 600
    views = {
        "streams": ("streams", shown(".bar .searchable")),
        "first frame, near the end": (f"streams/day?t={late}", PLAYING),
        "transcript": (f"streams/day?t={late}", shown(".lines [aria-current]")),
        "chapters": (f"streams/day?t={late}", shown(".chapters button")),
        "search": ("search?q=whale", shown(".moment")),
        "entities": ("entities", shown(".gallery li")),
        "an entity": ("entities?stream=day&entity=e1", shown(".moment")),
    }
    with Library(home, token="benchmark") as library, browser.new_context() as context:
        library.streams()
        address, page = (home / "address").read_text().strip(), context.new_page()
        sign_in(page, address, "benchmark")

        def seconds_for(view: str, condition: str) -> float:
            page.goto("about:blank")
            started = time.monotonic()
            page.goto(f"{address}/#/{view}")
            while not page.evaluate(f"Boolean({condition})"):
                page.wait_for_timeout(10)
            return time.monotonic() - started

        return {
            name: statistics.median(seconds_for(*view) for _ in range(REPEATS))
            for name, view in views.items()
        }


def main() -> None:
    measured = []
    with (
        TemporaryDirectory() as folder,
        patch.object(factory, "choose_models", lambda _: fake_models()),
        chromium() as browser,
    ):
        for hours in (1, 24):
            make_library(home := Path(folder, f"hours-{hours}"), hours)
            measured.append(seconds_for_views(browser, home, hours))
    print(f"{'view':<28}{'1 hour':>8}{'24 hours':>10}{'ratio':>7}")
    for name, short in measured[0].items():
        day = measured[1][name]
        print(f"{name:<28}{short:>7.2f}s{day:>9.2f}s{day / short:>7.1f}")


if __name__ == "__main__":
    main()
