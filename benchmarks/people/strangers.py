"""Measure how often the rules for faces take a stranger for someone, as a library grows.

FOLDER holds one portrait each of many people. Each is matched against libraries of the others.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from benchmarks.support.labels import report
from longtake.core.config.settings import Settings
from longtake.core.media.pictures import from_upload
from longtake.core.models.factory import choose_models
from longtake.core.models.protocols import FaceModel
from longtake.core.schema.sightings import FaceSighting
from longtake.core.vectors import Vector
from longtake.query.people.linking.evidence import KnownPerson, Seen
from longtake.query.people.linking.faces import FaceRules
from longtake.query.people.linking.known import NEAREST

_SIGHTING = FaceSighting(
    id="0", recipe="", start=0, end=1, time=0, box=(0, 0, 1, 1), size=100, quality=1
)


def prints_in(folder: Path, model: FaceModel) -> Vector:
    pictures = (from_upload(file.read_bytes()) for file in sorted(folder.glob("*.jpg")))
    found = ((picture, model.detect(picture)) for picture in pictures)
    prints = [model.embed(picture, faces[0]) for picture, faces in found if len(faces) == 1]
    if len(prints) < 2:
        sys.exit(f"{folder} needs at least two .jpg files with one face each")
    return np.stack(prints)


def run(prints: Vector, model: FaceModel) -> None:
    people = [
        KnownPerson(n + 1, [Seen(_SIGHTING, each[None], 1)], 1) for n, each in enumerate(prints)
    ]
    scores = prints @ prints.T
    np.fill_diagonal(scores, -1)
    shuffled = np.random.default_rng(0).permutation(len(prints))
    for size in sorted({min(size, len(prints)) for size in (40, 300, len(prints))}):
        known = shuffled[:size]
        nearest = known[np.argsort(-scores[:, known])[:, : min(NEAREST, size - 1)]]
        joined = [
            FaceRules().recognise(face, [people[n] for n in near], model) is not None
            for face, near in zip(prints, nearest, strict=True)
        ]
        plain = scores[:, known].max(axis=1) >= model.same_person
        figures = {"by the rules": np.mean(joined), "by `same_person` alone": plain.mean()}
        percentages = {name: 100 * float(share) for name, share in figures.items()}
        report(f"% of {len(prints)} strangers who are joined to one of {size} people", percentages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    model = choose_models(Settings()).faces
    run(prints_in(parser.parse_args().folder, model), model)


if __name__ == "__main__":
    main()
