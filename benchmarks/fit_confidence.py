"""Fit the weights of `ask`'s confidence, and write them into the source.

Each FILE has a JSON row for each answer: its `kind`, its `features`, and whether it was `right`.
Kinds that have no rows keep their weights.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.support.labels import Row
from longtake.query.ask.local import confidence
from longtake.query.ask.local.confidence import INTERCEPT, MIN_CONFIDENCE, SURE_CONFIDENCE, chance

WEIGHTS = Path(confidence.__file__).with_name("weights.json")
# A unit Gaussian prior on each standardised weight, since there are only a few hundred rows.
_PENALTY = 1.0
_NEWTON_STEPS = 30
_FOLDS = 10


def fit(rows: list[Row]) -> dict[str, float]:
    """Return the weights of a logistic regression, by feature."""
    names = sorted(rows[0]["features"])
    raw = np.array([[row["features"][name] for name in names] for row in rows], float)
    right = np.array([row["right"] for row in rows], float)
    mean, spread = raw.mean(0), np.where(raw.std(0) > 0, raw.std(0), 1)
    inputs = np.column_stack([(raw - mean) / spread, np.ones(len(rows))])
    weights = np.zeros(len(names) + 1)
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(inputs @ weights / 2)) / 2
        slope = inputs.T @ (chances - right) + _PENALTY * weights
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + _PENALTY * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, slope)
    scaled = weights[:-1] / spread
    fitted = dict(zip(names, scaled, strict=True)) | {INTERCEPT: weights[-1] - scaled @ mean}
    return {name: round(float(weight), 4) for name, weight in fitted.items()}


def held_out_chances(rows: list[Row]) -> list[float]:
    """Return each row's chance under weights that were fitted without it."""
    folds = [
        fit([row for at, row in enumerate(rows) if at % _FOLDS != fold]) for fold in range(_FOLDS)
    ]
    return [chance(folds[at % _FOLDS], row["features"]) for at, row in enumerate(rows)]


def print_calibration(rows: list[Row]) -> None:
    chances, right = np.array(held_out_chances(rows)), np.array([row["right"] for row in rows])
    bands = np.digitize(chances, [MIN_CONFIDENCE, SURE_CONFIDENCE])
    for band, name in enumerate(("declined", "unsure", "sure")):
        if (inside := bands == band).any():
            print(
                f"  {name:<10}{inside.sum():>4} answers, mean confidence "
                f"{chances[inside].mean():.2f}, right {right[inside].mean():.2f}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+")
    by_kind = defaultdict(list)
    for file in parser.parse_args().files:
        for row in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
            by_kind[row["kind"]].append(row)
    weights = json.loads(WEIGHTS.read_bytes())
    for kind, rows in by_kind.items():
        weights[kind] = fit(rows)
        print(f"{kind}, cross-validated: {weights[kind]}")
        print_calibration(rows)
    WEIGHTS.write_text(json.dumps(weights, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
