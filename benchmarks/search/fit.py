"""Fit the weights that rank speech against the other signals, and write them into the source.

Each HOME is a library of one stream, and the LABELS after it are that stream's search queries.
`dialogue.txt` is indexed into the first library for the time being, and competes with its pictures.
The scores that it prints afterwards are on the same queries.
"""

import argparse
import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.search import dialogue
from benchmarks.support.labels import HIT_TOLERANCE, Row, report, rows_of, within
from longtake.app import InputError, Library, LongtakeError
from longtake.app.resources.stores import open_archive, open_clip_source, open_index
from longtake.core.config.settings import Settings
from longtake.core.index import Index
from longtake.core.models import factory
from longtake.core.models.protocols import Models, TextEncoder
from longtake.core.storage.catalog import Catalog
from longtake.core.vectors import Array
from longtake.query.reading.windows import Window, whole_window
from longtake.query.search import speech
from longtake.query.search.parsing import parse_query
from longtake.query.search.searcher import Searcher
from longtake.query.search.signals import SignalScorer
from longtake.query.search.speech import (
    CandidateLine,
    SpeechScorer,
    SpeechWeights,
    fitted_weights,
    may_be_said,
    said_odds,
)

WEIGHTS = Path(speech.__file__).with_name("weights.json")
SAID, SHOWN = (Path(__file__).with_name(name) for name in ("said.txt", "shown.txt"))
_DIALOGUE = "dialogue"
_MULTILINGUAL = ("intercept", "cosine", "cosine_nearby", "log_length")
_ENGLISH = (*_MULTILINGUAL, "english_cosine")
_CHECKED = ("intercept", "points", "support")
_COLUMNS = (
    *(f"english.{name}" for name in _ENGLISH),
    *(f"multilingual.{name}" for name in _MULTILINGUAL),
    *(f"checked.{name}" for name in _CHECKED),
    "line_bonus",
    "line_penalty",
    "picture_penalty",
)
# The wording's regression has more weights than examples, so they are held near zero.
_WORDING_PENALTY = 0.05
# Few labelled queries for pictures are misjudged as speech, so the fit underrates the harm to them.
_MAX_PENALTY = 2.0
_FOLDS, _HITS, _LINES = 10, 10, 30


@dataclass(frozen=True)
class QuerySet:
    index: Index
    windows: list[Window]
    """The stream that the labels are about, then any others that are searched with it."""
    rows: list[Row]
    has_pictures: bool = True


@dataclass(frozen=True)
class Choice:
    """The results that compete for one query. The last is "none of them", which has 0 points."""

    features: Array
    fixed_points: Array
    right: Array


@dataclass(frozen=True)
class Wording:
    """A logistic regression from a query's vector to the odds that it is for something said."""

    direction: Array
    intercept: float
    held_out: dict[str, float]
    """Each example's odds under weights that were fitted without it."""


def _examples(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line[0] != "#"]


def fit_wording(encoder: TextEncoder) -> Wording:
    said = [row["query"] for row in dialogue.read_script()[1]] + _examples(SAID)
    shown = _examples(SHOWN)
    inputs = np.array([[*encoder.embed(text), 1] for text in (*said, *shown)])
    is_said, folds = np.arange(len(inputs)) < len(said), np.arange(len(inputs)) % _FOLDS

    def regression(rows: Array) -> Array:
        def loss(weights: Array) -> tuple[float, Array]:
            odds, held = inputs[rows] @ weights, _WORDING_PENALTY * np.append(weights[:-1], 0)
            value = (np.logaddexp(0, odds) - is_said[rows] * odds).sum() + held @ weights / 2
            return value, inputs[rows].T @ (expit(odds) - is_said[rows]) + held

        return np.asarray(minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x)

    without = [regression(folds != fold) for fold in range(_FOLDS)]
    held_out = [float(row @ without[fold]) for row, fold in zip(inputs, folds, strict=True)]
    weights = regression(folds >= 0)
    return Wording(weights[:-1], weights[-1], dict(zip(said + shown, held_out, strict=True)))


def choices(
    queries: QuerySet, models: Models, row: Row, wording: Wording, *, checked: bool
) -> list[Choice]:
    """Return a query's choice with the English model and without, or else the one with the reader.

    In the `checked` one, only the reader's weights are left to fit.
    """
    index, windows = queries.index, queries.windows
    text, stream = row["query"], windows[0].stream
    parsed, searcher = parse_query(text), Searcher(index, models, windows)
    fresh = float(models.text.embed(text) @ wording.direction) + wording.intercept
    odds = said_odds(parsed, wording.held_out.get(text, fresh))
    signals = SignalScorer(index, index, models, windows)
    scorer = SpeechScorer(signals, models)
    frames = signals.visual(text, None, 1) if queries.has_pictures else []
    lines = [line for line in scorer.nearest(parsed, _LINES) if line.features]
    is_read = may_be_said(odds, frames[0].points if frames else 0)
    reread = scorer.reread(parsed, lines) if is_read else lines
    pictures = (
        searcher.run(text, None, ["visual", "caption"], _HITS) if queries.has_pictures else []
    )
    written = searcher.run(text, None, ["text"], _HITS)

    def is_right(is_labelled: bool, time: float) -> bool:
        return is_labelled and within(time, row["spans"], HIT_TOLERANCE)

    rivals = [
        (values, hit.score, is_right(hit.stream == stream.name, hit.time))
        for hits, values in ((pictures, {"picture_penalty": -max(0.0, odds)}), (written, {}))
        for hit in hits
    ]

    def choice(lines: list[CandidateLine]) -> Choice:
        results = list(rivals)
        for line in lines:
            values, passage = _values(line, odds), line.passage
            results.append((values, 0, is_right(passage.item.stream == stream.id, passage.time)))
        results.append(({}, 0, not any(right for _, _, right in results)))
        return Choice(
            np.array([[values.get(column, 0) for column in _COLUMNS] for values, _, _ in results]),
            np.array([points for _, points, _ in results]),
            np.array([right for _, _, right in results]),
        )

    if not checked:
        return [choice(reread), choice(lines)]
    return [_with_fitted_points(choice(scorer.checked(parsed, reread)))]


def _values(line: CandidateLine, odds: float) -> dict[str, float]:
    group = "english" if "english_cosine" in line.features else "multilingual"
    features = line.features
    if line.support is not None:
        group, points = "checked", replace(line, support=None).points
        features = {"intercept": 1, "points": points, "support": line.support}
    values = {f"{group}.{name}": value for name, value in features.items()}
    return {**values, "line_bonus": max(0, odds), "line_penalty": min(0, odds)}


def _with_fitted_points(choice: Choice) -> Choice:
    """Move every feature but the reader's into the fixed points, at today's weights."""
    weights = fitted_weights().model_dump()
    known = np.array(
        [
            0 if group == "checked" else weights[group][name] if name else weights[group]
            for group, _, name in (column.partition(".") for column in _COLUMNS)
        ]
    )
    is_open = np.array([column.startswith("checked") for column in _COLUMNS])
    points = choice.fixed_points + choice.features @ known
    return Choice(choice.features * is_open, points, choice.right)


def fit_ranking(all_choices: Sequence[Choice]) -> Array:
    """Return the weights under which a softmax of the points best picks the right results."""

    def loss(weights: Array) -> tuple[float, Array]:
        value, slope = 0.0, np.zeros(len(weights))
        for choice in all_choices:
            points = choice.features @ weights + choice.fixed_points
            for sign, among in ((1, points), (-1, np.where(choice.right, points, -np.inf))):
                total = np.logaddexp.reduce(among)
                value += sign * total
                slope += sign * np.exp(among - total) @ choice.features
        return value, slope

    bounds = [(0, _MAX_PENALTY) if "penalty" in column else (None, None) for column in _COLUMNS]
    start = np.zeros(len(_COLUMNS))
    return np.asarray(minimize(loss, start, jac=True, bounds=bounds, tol=1e-12).x)


def fit(models: Models, sets: Sequence[QuerySet]) -> None:
    wording = fit_wording(models.text)

    def fitted_columns(*, checked: bool) -> dict[str, float]:
        all_choices = [
            choice
            for queries in sets
            if queries.has_pictures or not checked
            for row in queries.rows
            if not parse_query(row["query"]).phrases
            for choice in choices(queries, models, row, wording, checked=checked)
        ]
        return dict(zip(_COLUMNS, fit_ranking(all_choices).round(3).tolist(), strict=True))

    fitted = fitted_columns(checked=False)
    weights = SpeechWeights(
        english={name: fitted[f"english.{name}"] for name in _ENGLISH},
        multilingual={name: fitted[f"multilingual.{name}"] for name in _MULTILINGUAL},
        checked=fitted_weights().checked,
        line_bonus=fitted["line_bonus"],
        line_penalty=fitted["line_penalty"],
        picture_penalty=fitted["picture_penalty"],
        text_model=models.text.name,
        said_direction=wording.direction.round(2).tolist(),
        said_intercept=round(wording.intercept, 3),
    )
    # Those weights choose the lines that the reader checks, so its own are fitted after them.
    # They leave out queries for absent pictures, since its verdict is only about words.
    _write(weights)
    fitted = fitted_columns(checked=True)
    weights.checked = {name: fitted[f"checked.{name}"] for name in _CHECKED}
    _write(weights)
    print(weights.model_dump(exclude={"said_direction"}))


def _write(weights: SpeechWeights) -> None:
    fields = (f'  "{name}": {json.dumps(value)}' for name, value in weights.model_dump().items())
    WEIGHTS.write_text("{\n" + ",\n".join(fields) + "\n}\n")
    fitted_weights.cache_clear()


def score(models: Models, queries: QuerySet) -> None:
    searcher = Searcher(queries.index, models, queries.windows)
    names = [window.stream.name for window in queries.windows]
    outcomes = defaultdict(list)
    for row in queries.rows:
        hits = searcher.run(row["query"], None, [], 5)
        own = [
            hit.stream == names[0] and within(hit.time, row["spans"], HIT_TOLERANCE) for hit in hits
        ]
        if not row["spans"]:
            outcomes[f"{row['kind']}, with a weak best hit"].append(all(hit.weak for hit in hits))
        else:
            outcomes[f"R@1, {row['kind']}"].append(any(own[:1]))
            outcomes[f"R@5, {row['kind']}"].append(any(own))
            if any(own[:1]):
                outcomes["right first hits marked weak"].append(hits[0].weak)
    shares = {f"{name} ({len(each)})": statistics.mean(each) for name, each in outcomes.items()}
    report(" beside ".join(names), shares)


@contextmanager
def _with_dialogue(home: Path) -> Iterator[None]:
    with TemporaryDirectory() as scratch, Library(home) as library:
        video = dialogue.make_video(Path(scratch, f"{_DIALOGUE}.mp4"), dialogue.read_script()[0])
        library.index(video, live=False, captions=False, ocr=False)
    try:
        yield
    finally:
        with Library(home) as library:
            library.remove(_DIALOGUE)


@contextmanager
def _query_sets(home: Path, labels: Path) -> Iterator[list[QuerySet]]:
    settings, rows = Settings(home=home), rows_of(labels.parent, labels.stem)
    archive = open_archive(settings)
    with closing(open_index(settings)) as index:
        clips, streams = open_clip_source(archive), Catalog(archive).streams()
        windows = {stream.name: whole_window(clips, index, stream) for stream in streams}
        made_up = windows.pop(_DIALOGUE, None)
        if len(windows) != 1 or not rows:
            raise InputError(f"{home} must have one stream, and {labels} its queries")
        (footage,) = windows.values()
        invented = dialogue.read_script()[1]
        absent = [{**row, "kind": "unsaid"} for row in invented if row["kind"] == "absent"]
        sets = [QuerySet(index, [footage], rows + absent)]
        if made_up:
            unspoken = [row for row in rows if row["kind"] != "speech"]
            sets.append(QuerySet(index, [footage, made_up], unspoken))
            sets.append(QuerySet(index, [made_up, footage], invented))
            # Talk about a thing is not a picture of it.
            shown = [{"query": text, "kind": "unshown", "spans": []} for text in _examples(SHOWN)]
            sets.append(QuerySet(index, [made_up], shown, has_pictures=False))
        yield sets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", metavar="HOME LABELS", type=Path, nargs="+")
    if len(paths := parser.parse_args().paths) % 2:
        parser.error("give a file of labels after each library")
    try:
        with _with_dialogue(paths[0]), ExitStack() as stack:
            pairs = zip(paths[::2], paths[1::2], strict=True)
            sets = [each for pair in pairs for each in stack.enter_context(_query_sets(*pair))]
            models = factory.choose_models(Settings())
            models.reader.load()
            fit(models, sets)
            for queries in (each for each in sets if each.has_pictures):
                score(models, queries)
    except LongtakeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
