"""Time warm searches of a large synthetic library, and compare their hits with exact search's.

An hour has the broadcast's scenes, lines, texts and entities, and two thirds of its pictures. The
vectors follow SigLIP2's and MiniLM's there: a shared direction, a steep spectrum, likeness within a
scene and a setting, and queries far from every picture. No match is planted, so none stands out.
"""

import argparse
import hashlib
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise, product
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any, cast
from unittest.mock import patch

import numpy as np

from longtake.core.config.settings import Settings
from longtake.core.index import Embedding, Item, Kind, Point
from longtake.core.index.edge import lookup
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.schema.base import time_key
from longtake.core.schema.clips import Clip
from longtake.core.schema.items import NAMED_TAG, entity_tag, name_tags
from longtake.core.schema.journal import Plan, Recipe
from longtake.core.schema.progress import Done, Progress
from longtake.core.schema.streams import Source
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ArchiveClipSource, Recording
from longtake.core.straps.lookup import minute_tags
from longtake.core.vectors import Array
from longtake.indexer.state.points import foundation_points, progress_point
from longtake.query.schemas.search import SearchRequest
from longtake.query.service import QueryService
from tests.support.fakes import fake_models

HOUR = 3600
FRAMES, SCENES, LINES, TEXTS, ENTITIES = 1600, 630, 80, 430, 310
HOURS_PER_STREAM, STREAMS_AT_ONCE = 25, 4
WARM_UPS, TIMED, COMPARED = 20, 200, 50
# As among the broadcast's queries.
QUOTED_EVERY = 6
_BOX = [0.2, 0.1, 0.6, 0.8]
_COMMON = "a with in is the and on of at by or its to an his her from that are it"
_SYLLABLES = ["".join(letters) for letters in product("bdfgklmnprtvz", "aeiou")]


@dataclass(frozen=True)
class Space:
    """Draws vectors like a model's. Each share is a part of a unit vector's squared length."""

    name: str
    size: int
    knee: int
    """Where the spectrum starts to fall as a power."""
    shared: float
    query_shared: float
    query_apart: float
    """In a direction that queries have and stored vectors lack."""
    query_lean: float
    """From 0, for queries that ignore the spectrum, to 1."""

    def stored(self, rng: np.random.Generator, *levels: tuple[float, Array]) -> Array:
        """Draw vectors. Each level is a share, and which vectors have that part in common."""
        vectors = sum(self._draw(rng, group.max() + 1, share)[group] for share, group in levels)
        return self._placed(cast(Array, vectors), self.shared, 0)

    def query(self, text: str) -> Array:
        rng = np.random.default_rng(list(hashlib.sha256(text.encode()).digest()))
        own = self._draw(rng, 1, 1 - self.query_shared - self.query_apart, self.query_lean)
        vector: Array = self._placed(own, self.query_shared, self.query_apart)[0]
        return vector

    def _draw(self, rng: np.random.Generator, count: int, share: float, lean: float = 1) -> Array:
        variances = (np.arange(self.size, dtype="f4") + self.knee) ** (-1.2 * lean)
        spread: Array = np.sqrt(share * variances / variances.sum())
        return rng.standard_normal((count, self.size), "f4") * spread

    def _placed(self, vectors: Array, shared: float, apart: float) -> Array:
        vectors[:, -2:] += np.sqrt([apart, shared])
        placed: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) @ self._axes
        return placed

    @cached_property
    def _axes(self) -> Array:
        square = np.random.default_rng(self.size).standard_normal((self.size, self.size), "f4")
        return np.linalg.qr(square)[0]


PICTURES = Space("pictures", 768, 2, 0.6, query_shared=0.0003, query_apart=0.53, query_lean=0.35)
MEANINGS = Space("meanings", 384, 4, 0.25, query_shared=0.07, query_apart=0.04, query_lean=0.7)
_WORDING = Recipe(key="wording", model=MEANINGS.name)
PLAN = Plan(
    scan=Recipe(key="scan", model=PICTURES.name), caption=_WORDING, hear=_WORDING, read=_WORDING
)


class Encoder:
    """Stands in for a model. It works a vector out once, before that query is timed."""

    even_odds_cosine = 0.11

    def __init__(self, space: Space) -> None:
        self.name = space.name
        self.embed = self.embed_text = cache(space.query)


@cache
def _vocabulary() -> list[str]:
    made_up = ("".join(parts) for parts in product(_SYLLABLES, repeat=3))
    return [*_COMMON.split(), *np.random.default_rng(0).permutation(list(made_up)).tolist()]


def sentences(rng: np.random.Generator, count: int, words: int, vocabulary: int) -> list[list[str]]:
    """Draw words by Zipf's law."""
    known, lengths = _vocabulary(), 1 + rng.poisson(words - 1, count)
    ranks = (0.5 * (2 * vocabulary) ** rng.random(lengths.sum()) - 0.5).astype(int)
    return [
        [known[rank] for rank in ranked.tolist()]
        for ranked in np.split(ranks, lengths.cumsum()[:-1])
    ]


def wording(hour: int) -> dict[Kind, list[list[str]]]:
    rng = np.random.default_rng([1, hour])
    return {
        "caption": sentences(rng, SCENES, 20, 5_000),
        "speech": sentences(rng, LINES, 8, 30_000),
        "text": sentences(rng, TEXTS, 24, 200_000),
    }


class Hour:
    """One hour of a stream, as the indexer would put it in the index."""

    def __init__(self, number: int, stream: str, offset: int) -> None:
        self._rng = np.random.default_rng([0, number])
        self._stream, self._offset = stream, offset
        self._words = wording(number)
        self._scenes = self._spans(SCENES)
        self._first_entity = offset * ENTITIES

    def points(self) -> list[Point]:
        return [
            *self._frames(),
            *self._entities(),
            *self._captions(),
            *self._lines(),
            *self._texts(),
        ]

    def _frames(self) -> Iterator[Point]:
        spans = self._spans(FRAMES)
        scenes = (
            np.searchsorted(
                [scene[0] for scene in self._scenes], [span[0] for span in spans], "right"
            )
            - 1
        )
        levels = (0.135, self._runs(SCENES)[scenes]), (0.15, scenes), (0.115, np.arange(FRAMES))
        for span, vector in zip(spans, PICTURES.stored(self._rng, *levels), strict=True):
            yield Point(self._item("frame", span, {}), Embedding(PICTURES.name, vector))

    def _entities(self) -> Iterator[Point]:
        """Make the hour's entities, of which one in thirty has a name."""
        for number, (start, end) in enumerate(self._spans(ENTITIES), self._first_entity):
            names = [] if number % 30 else self._rng.choice(len(_vocabulary()), 2).tolist()
            name = [_vocabulary()[word] for word in names]
            claim = {"name": " ".join(name).title(), "source": "strap", "time": start}
            body = {
                "id": f"e{number}",
                "kind": "character",
                "names": [[start, "person"]],
                "votes": {"person": 1},
                "description": "",
                "look": {"time": start, "box": _BOX},
                "sightings": 2,
                "last_seen": end,
                "vector": "A" * 1024,
                "claims": [claim | {"known_at": start}] if name else [],
            }
            item = Item("entity", self._stream, f"e{number}", start, end, start, body)
            yield Point(item, tags=[NAMED_TAG, *name_tags(name)] if name else [])

    def _captions(self) -> Iterator[Point]:
        for number, ((start, end), words, meaning) in enumerate(self._worded("caption")):
            scene = {"start": start, "end": end, "cut": True, "novelty": 1}
            yield Point(self._item("scene", (start, end), scene))
            entity = f"e{self._first_entity + number * ENTITIES // SCENES}"
            mention = {"entity": entity, "kind": "character", "called": "person", "in_text": False}
            mentions = [mention | {"look": {"time": start, "box": _BOX}}]
            text = " ".join(words)
            body = {"time": start, "brief": text, "details": "", "mentions": mentions}
            tags = [*words, entity_tag(entity), *minute_tags(start, end)]
            yield Point(self._item("caption", (start, end), body), meaning, text, tags)

    def _lines(self) -> Iterator[Point]:
        before: list[tuple[float, float, str]] = []
        for (start, _), words, meaning in self._worded("speech"):
            times = pairwise(round(start + 0.3 * at, 3) for at in range(len(words) + 1))
            said = [(*span, f" {word}") for span, word in zip(times, words, strict=True)]
            body = {"words": said, "before": before, "source": "model", "language": "en"}
            item = self._item("speech", (start, said[-1][1]), body)
            yield Point(
                item, meaning, " ".join(words), [*(earlier[2][1:] for earlier in before), *words]
            )
            before = said

    def _texts(self) -> Iterator[Point]:
        for span, words, meaning in self._worded("text"):
            text = " ".join(words)
            item = self._item("text", span, {"text": text, "time": span[0], "box": _BOX})
            yield Point(item, meaning, text, [*words, *minute_tags(*span)])

    def _worded(self, kind: Kind) -> Iterator[tuple[tuple[float, float], list[str], Embedding]]:
        count = len(self._words[kind])
        vectors = MEANINGS.stored(self._rng, (0.15, self._runs(count)), (0.6, np.arange(count)))
        spans = self._scenes if kind == "caption" else self._spans(count)
        meanings = (Embedding(MEANINGS.name, vector) for vector in vectors)
        return zip(spans, self._words[kind], meanings, strict=True)

    def _spans(self, count: int) -> list[tuple[float, float]]:
        cuts = np.sort(self._rng.choice(5 * HOUR - 1, count - 1, replace=False) + 1) / 5
        return list(
            pairwise(round(self._offset * HOUR + time, 3) for time in (0, *cuts.tolist(), HOUR))
        )

    def _runs(self, count: int) -> Array:
        """Group consecutive items into settings or topics of about ten."""
        return np.cumsum(self._rng.random(count) < 0.1)

    def _item(self, kind: Kind, span: tuple[float, float], body: dict[str, Any]) -> Item:
        return Item(kind, self._stream, time_key(span[0]), *span, span[1], body)


def build(archive: Archive, index: EmbeddedIndex, hours: int) -> None:
    """Index a few streams at a time, an hour of each in turn, and wait for the optimiser."""
    firsts = range(0, hours, HOURS_PER_STREAM)
    for at in range(0, len(firsts), STREAMS_AT_ONCE):
        lengths = {
            start: min(HOURS_PER_STREAM, hours - start)
            for start in firsts[at : at + STREAMS_AT_ONCE]
        }
        ids = {first: _admit(archive, index, first, length) for first, length in lengths.items()}
        still_showing: dict[int, list[Point]] = {}
        for offset, first in product(range(HOURS_PER_STREAM), lengths):
            if offset < lengths[first]:
                points = Hour(first + offset, ids[first], offset).points()
                stages = ("recorded", "searchable", "in_scenes", "captioned", "heard", "read")
                done = Done(**{stage: [(0, (offset + 1) * HOUR)] for stage in stages})
                progress = Progress(plan=PLAN, done=done, finished=offset + 1 == lengths[first])
                again = still_showing.get(first, [])
                index.put([*again, *points, progress_point(ids[first], progress)])
                still_showing[first] = points[-1:]
    left, deadline = 0, 0.0
    while now_left := index.unoptimised():
        if now_left != left:
            left, deadline = now_left, time.monotonic() + 600
        if time.monotonic() > deadline:
            raise SystemExit("a shard was not optimised: see the log")
        time.sleep(0.5)


def _admit(archive: Archive, index: EmbeddedIndex, first: int, hours: int) -> str:
    """Add a stream with one long clip, since a search reads only the first and last manifests."""
    source = Source(path=f"from-{first}.mp4", fingerprint=str(first), duration=hours * HOUR)
    stream = Catalog(archive).admit(source, None, live=False, clip_seconds=4)
    clip = Clip(number=0, start=0, end=hours * HOUR, width=1280, height=720, copied=True)
    Recording(archive, stream.id).add(clip, b"")
    index.put(foundation_points(stream.id))
    return stream.id


def queries(count: int, hours: int) -> Iterator[str]:
    rng = np.random.default_rng(2)
    for number, words in enumerate(sentences(rng, count, 7, 30_000)):
        if number % QUOTED_EVERY:
            yield " ".join(words)
        else:
            passages = wording(int(rng.integers(hours)))["text" if rng.random() < 0.7 else "speech"]
            yield f'"{" ".join(passages[0][: rng.integers(2, 7)])}"'


def service_on(archive: Archive, index: EmbeddedIndex, asked: Sequence[str]) -> QueryService:
    frames, text = Encoder(PICTURES), Encoder(MEANINGS)
    for query in asked:
        frames.embed_text(query)
        text.embed(query)
        text.embed(query.strip('"'))
    models = replace(fake_models(), frames=cast(Any, frames), text=cast(Any, text))
    unused: Any = None
    return QueryService(
        archive, ArchiveClipSource(archive), index, models, unused, Event(), Settings(), unused
    )


def recall(service: QueryService, asked: Sequence[str], **options: Any) -> float:
    """Return the share of exact search's ten best moments that are among the product's."""

    def moments() -> set[tuple[str, str, float]]:
        found = ((text, service.search(SearchRequest(text=text, **options)).hits) for text in asked)
        return {(query, hit.stream, hit.time) for query, hits in found for hit in hits}

    with patch.object(lookup, "EXACT_VECTORS", sys.maxsize):
        exact = moments()
    return len(exact & moments()) / len(exact)


def searched(archive: Archive, index: EmbeddedIndex, hours: int) -> dict[str, float]:
    asked = list(queries(WARM_UPS + TIMED, hours))
    service, seconds = service_on(archive, index, asked), []
    for query in asked:
        started = time.perf_counter()
        service.search(SearchRequest(text=query))
        seconds.append(time.perf_counter() - started)
    p50, p95 = np.percentile(seconds[WARM_UPS:], [50, 95]) * 1000
    figures = {"p50_ms": float(p50), "p95_ms": float(p95), **_memory()}
    figures["recall_at_10"] = recall(service, asked[:COMPARED])
    figures["visual_recall_at_10"] = recall(service, asked[-COMPARED:], signals=["visual"])
    return figures


def _memory() -> dict[str, float]:
    """Return resident memory, and how much of it is mapped files that the system can take back."""
    if not (status := Path("/proc/self/status")).exists():  # macOS, which counts in bytes.
        return {"resident_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6}
    fields = dict(line.split(":", 1) for line in status.read_text().splitlines())
    names = {"resident_mb": "VmRSS", "of_which_mapped_mb": "RssFile"}
    return {name: int(fields[field].split()[0]) * 1024 / 1e6 for name, field in names.items()}


def measure(hours: int = 1000, home: Path | None = None) -> dict[str, float]:
    """Build the library and search it. One that is built in `home` is kept, and used again."""
    if home is None:
        with TemporaryDirectory() as scratch:
            return measure(hours, Path(scratch))
    folder = home / f"{hours}-hours"
    built = folder / "build-seconds"
    if not built.exists():
        if folder.exists():
            raise SystemExit(f"{folder} was left half built: delete it")
        started = time.monotonic()
        with closing(EmbeddedIndex(folder / "index")) as index:
            build(Archive(folder / "archive"), index, hours)
        built.write_text(str(time.monotonic() - started))
    disk = sum(path.stat().st_blocks * 512 for path in (folder / "index").rglob("*"))
    started = time.monotonic()
    with closing(EmbeddedIndex(folder / "index")) as index:
        figures = {"open_seconds": time.monotonic() - started}
        figures |= searched(Archive(folder / "archive"), index, hours)
    return figures | {"build_seconds": float(built.read_text()), "disk_mb": disk / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=1000)
    parser.add_argument("--home", type=Path, help="keep the library here, and use it again")
    options = parser.parse_args()
    for name, figure in measure(options.hours, options.home).items():
        print(f"{name:22}{figure:10.3f}")


if __name__ == "__main__":
    main()
