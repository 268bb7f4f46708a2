"""Compare what matching a face costs among some people and among ten times as many."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from longtake.core.config.loading import load_settings
from longtake.core.models.factory import choose_models
from longtake.core.models.protocols import FaceModel
from longtake.core.schema.journal import FacesFound
from longtake.core.schema.sightings import FaceSighting
from longtake.core.storage.archive import Archive
from longtake.core.storage.prints import Prints
from longtake.core.vectors import Vector
from longtake.query.people.linking.known import NEAREST, KnownPeople
from longtake.query.people.linking.linker import Linker
from longtake.query.people.reader import PeopleReader
from longtake.query.people.store.database import close_people_database
from longtake.query.people.store.prints import keep_prints
from longtake.query.people.store.tables import ClusterRow, CounterRow, PersonRow

MOST_GROWTH, LEAST_RECALL = 2.0, 0.99
SIZE = 128
SAME_PERSON = 0.7
"""The cosine of two made-up prints of one person, less what all prints have in common."""
_FACE = FaceSighting(
    id="0", recipe="", start=0, end=1, time=0, box=(0, 0, 1, 1), size=200, quality=1
)


def made_up_prints(random: np.random.Generator, count: int) -> Vector:
    """Return unit vectors that vary more in some directions than in others, as real prints do."""
    return _unit(random.standard_normal((count, SIZE), np.float32) * 0.98 ** np.arange(SIZE))


def _unit(vectors: Vector) -> Vector:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)


@dataclass
class CrowdedLibrary:
    """A library of people who were each seen once, and other prints of some of them."""

    reader: PeopleReader
    model: FaceModel
    prints: Vector
    queries: Vector

    @classmethod
    def make(
        cls, archive: Archive, model: FaceModel, people: int, queries: int
    ) -> "CrowdedLibrary":
        random, reader = np.random.default_rng(people), PeopleReader(archive)
        own, db = made_up_prints(random, people), reader.db
        noise = np.sqrt(1 - SAME_PERSON**2) * made_up_prints(random, queries)
        # So much in common that a person's two prints are a little above the model's threshold.
        common = max(0, 1 - 0.8 * (1 - model.same_person) / (1 - SAME_PERSON))
        prints, others = (
            _unit(np.sqrt(1 - common) * each + np.sqrt(common) * np.eye(SIZE)[-1])
            for each in (own, _unit(SAME_PERSON * own[:queries] + noise))
        )
        row = Linker(db, "face", model).row_for(1, _FACE, 1, has_prints=True)

        def fill() -> None:
            for number, vector in enumerate(prints, 1):
                db.put(example := row._replace(id=number, cluster=number, is_example=True))
                db.put(ClusterRow(number, "face", number, 1))
                db.put(PersonRow(number, True, 1, 1))
                keep_prints(db, example, vector[None])
            for counter in ("last of sightings", "last of clusters", "sightings", "listed"):
                db.put(CounterRow(counter, people))

        db.write(fill)
        return cls(reader, model, prints, others)

    def recall(self) -> float:
        """Return how often the lookup finds the person that an exact search puts first."""
        known = KnownPeople(self.reader.db, "face", self.model.name)
        found = self.reader.db.write(lambda: [known.nearest(query) for query in self.queries])
        exact = (int(np.argmax(self.prints @ query)) + 1 for query in self.queries)
        return float(
            np.mean([near[0].person == best for near, best in zip(found, exact, strict=True)])
        )

    def steps(self, number: int) -> dict[str, Callable[[], object]]:
        db, query = self.reader.db, self.queries[number]
        span = {"start": 100 * number, "end": 100 * number + 1}
        entry = FacesFound(
            **span, known_at=0, model=self.model.name, sightings=[_FACE.model_copy(update=span)]
        )
        prints = {_FACE.id: Prints(self.model.name, query[None])}
        return {
            "lookup": partial(db.nearest, f"face {self.model.name}", query, 4 * NEAREST),
            "match": partial(self.reader.nearest, query, self.model),
            "link": partial(
                db.write,
                lambda: Linker(db, "face", self.model).add_window(2 + number, entry, prints),
            ),
        }


def compare(people: int, queries: int, model: FaceModel) -> tuple[float, float]:
    """Print the costs, and return the ratio for a match, and the larger library's recall."""
    with ExitStack() as opened:
        libraries = {}
        for size in (people // 10, people):
            archive = Archive(Path(opened.enter_context(TemporaryDirectory())))
            opened.callback(close_people_database, archive)
            libraries[size] = CrowdedLibrary.make(archive, model, size, queries)
        recalls = [library.recall() for library in libraries.values()]
        costs: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        # They take turns, so that whatever else the machine does weighs on both.
        for number in range(queries):
            for size, library in libraries.items():
                for name, step in library.steps(number).items():
                    started = time.process_time()
                    step()
                    costs[name][size].append(1000 * (time.process_time() - started))
    print(f"{'people':<16}{people // 10:>10,}{people:>10,}{'ratio':>10}")
    ratios = {}
    for name, by_size in costs.items():
        small, large = map(median, by_size.values())
        ratios[name] = large / small
        print(f"{name + ', CPU ms':<16}{small:>10.2f}{large:>10.2f}{large / small:>10.2f}")
    print(f"{'recall':<16}{recalls[0]:>10.3f}{recalls[1]:>10.3f}")
    return ratios["match"], recalls[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100_000, help="in the larger library")
    parser.add_argument("--queries", type=int, default=500)
    given = parser.parse_args()
    # Only the model's name and thresholds are used, so it is not loaded.
    ratio, recall = compare(given.people, given.queries, choose_models(load_settings()).faces)
    if ratio > MOST_GROWTH or recall < LEAST_RECALL:
        raise SystemExit("the cost of a match grew too much, or too many were missed")


if __name__ == "__main__":
    main()
