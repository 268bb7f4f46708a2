"""Reports a benchmark run's scores and costs as tables and a plot. A failure counts as wrong."""

import math
import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from longtake.app.evaluation.questions import Question
from longtake.app.evaluation.results import (
    AskAttempt,
    EvalFailure,
    EvalSetup,
    Grading,
    Result,
    sum_usage,
)
from longtake.app.evaluation.run import EvalRun
from longtake.core.errors import InputError
from longtake.core.text.stream_names import printable
from longtake.core.text.times import clock
from longtake.query.schemas.ask import Usage

Table = tuple[list[str], list[list[str]]]
_LABEL_LENGTH = 48
_Z = statistics.NormalDist().inv_cdf(0.975)
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_MAX_PLOTTED_TYPES = 60
# The colours are safe for colour-blind readers, and the markers tell the series apart in print.
_STYLES = (("#0072b2", "o"), ("#d55e00", "s"), ("#009e73", "^"))
_SERIES_GAP = 0.24


class Score(BaseModel):
    questions: int
    correct: int
    accuracy: float
    interval: tuple[float, float]


class Scores(BaseModel):
    questions: int
    with_options: Score | None
    open: Score | None
    located: Score | None

    def measures(self) -> dict[str, Score | None]:
        return {"with options": self.with_options, "open": self.open, "located": self.located}


class TypeScores(Scores):
    field: str
    type: str


class StepCost(Usage):
    questions: int
    seconds: float
    median_seconds: float


class FailedQuestion(EvalFailure):
    id: str
    video: str


class Report(Scores):
    accuracy: float | None
    interval: tuple[float, float] | None
    grading: Literal["judge", "normalised matching"] | None
    judge: str | None
    types: list[TypeScores]
    failed: int
    failures: list[FailedQuestion]
    declined: int
    limited: int
    subtitled: int
    indexed_in_part: int
    left_out: int
    resumed: int
    cost: dict[str, StepCost]
    index_seconds: float
    setup: EvalSetup


def wilson(correct: int, questions: int) -> tuple[float, float]:
    """Return an accuracy's 95% Wilson interval. It is valid for few questions, or near 0 or 1."""
    middle = correct + _Z**2 / 2
    reach = _Z * math.sqrt(correct * (questions - correct) / questions + _Z**2 / 4)
    low, high = ((middle + way * reach) / (questions + _Z**2) for way in (-1, 1))
    return round(max(0.0, low), 6), round(min(1.0, high), 6)


def build_report(
    run: EvalRun, questions: Sequence[Question], results: Sequence[Result], left_out: int
) -> Report:
    whole = _scores(results)
    failures = [
        FailedQuestion(id=question.id, video=question.video, kind=kind, cause=cause)
        for question, result in zip(questions, results, strict=True)
        for kind, cause in dict.fromkeys((f.kind, f.cause) for f in result.failures())
    ]
    costs = {
        "with_options": _cost(result.mcq for result in results),
        "open": _cost(result.textqa for result in results),
        "judge": _cost(result.verdict for result in results),
    }
    return Report(
        **dict(whole),
        accuracy=whole.with_options.accuracy if whole.with_options else None,
        interval=whole.with_options.interval if whole.with_options else None,
        grading=("judge" if run.judge else "normalised matching") if whole.open else None,
        judge=run.judge_name if whole.open else None,
        types=_by_type(questions, results),
        failed=len({failure.id for failure in failures}),
        failures=failures,
        declined=sum(bool(r.verdict and r.verdict.grade == "not_attempted") for r in results),
        limited=sum(any(attempt.limited for attempt in r.attempts()) for r in results),
        subtitled=sum(result.subtitled for result in results),
        indexed_in_part=sum(result.indexed_in_part for result in results),
        left_out=left_out,
        resumed=run.resumed,
        cost={name: cost for name, cost in costs.items() if cost},
        index_seconds=round(run.index_seconds, 3),
        setup=results[0].setup,
    )


def _by_type(questions: Sequence[Question], results: Sequence[Result]) -> list[TypeScores]:
    groups: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    spellings: dict[str, str] = {}
    for question, result in zip(questions, results, strict=True):
        for field, names in question.types.items():
            for name in {spellings.setdefault(spelling.casefold(), spelling) for spelling in names}:
                groups[field][name].append(result)
    return [
        TypeScores(field=field, type=name, **dict(_scores(types[name])))
        for field, types in groups.items()
        for name in sorted(types, key=lambda n: n.zfill(20) if n.isdecimal() else n.casefold())
    ]


def _scores(results: Sequence[Result]) -> Scores:
    return Scores(
        questions=len(results),
        with_options=_score(result.mcq_judge for result in results),
        open=_score(result.textqa_judge for result in results),
        located=_score(result.located for result in results),
    )


def _score(marks: Iterable[bool | None]) -> Score | None:
    if not (graded := [mark for mark in marks if mark is not None]):
        return None
    correct, count = sum(graded), len(graded)
    interval = wilson(correct, count)
    return Score(questions=count, correct=correct, accuracy=correct / count, interval=interval)


def _cost(steps: Iterable[AskAttempt | Grading | None]) -> StepCost | None:
    taken = [(step.usage, step.seconds) for step in steps if step and step.seconds is not None]
    if not taken:
        return None
    seconds = [duration for _, duration in taken]
    return StepCost(
        **dict(sum_usage(usage for usage, _ in taken)),
        questions=len(taken),
        seconds=round(sum(seconds), 3),
        median_seconds=round(statistics.median(seconds), 3),
    )


def title(setup: EvalSetup) -> str:
    without = f", without {', '.join(setup.without)}" if setup.without else ""
    return f"{setup.benchmark}, strategy {setup.strategy}{without}"


def _labelled(report: Report) -> list[tuple[str, Scores]]:
    types = [(f"{row.field}: {row.type}"[:_LABEL_LENGTH], row) for row in report.types]
    return [("all", report), *types]


def score_table(report: Report) -> Table:
    measures = [name for name, score in report.measures().items() if score]
    rows = [
        [label, f"{scores.questions:,}", *(_shown(scores.measures()[name]) for name in measures)]
        for label, scores in _labelled(report)
    ]
    return ["type", "questions", *measures], rows


def cost_table(report: Report) -> Table:
    rows = []
    for name, cost in report.cost.items():
        counts = [f"{count:,}" for count in (cost.calls, cost.cached, cost.frames)]
        tokens = [f"{count:,}" for count in (cost.input_tokens, cost.output_tokens)]
        if cost.calls_without_tokens:
            tokens = [f"over {count}" if cost.input_tokens else "not counted" for count in tokens]
        times = (clock(cost.seconds), f"{cost.median_seconds:.1f} s")
        rows.append([name.replace("_", " "), *counts, *tokens, *times])
    rows.append(["indexing", *[""] * 5, clock(report.index_seconds), ""])
    return ["cost", "calls", "cached", "frames", "tokens in", "tokens out", "time", "median"], rows


def notes(report: Report) -> list[str]:
    setup, lines = report.setup, []
    if any(report.measures().values()):
        lines.append("In brackets are 95% Wilson intervals.")
    else:
        lines.append("The file has no answers, so there is no score. -o keeps the choices.")
    if report.judge:
        lines.append(f"Open answers were judged by {report.judge}.")
    elif report.grading:
        lines.append("Open answers were graded by normalised matching, since there is no --judge.")
    kinds = Counter(failure.kind.replace("_", " ") for failure in report.failures)
    causes = ", ".join(f"{kind}: {count:,}" for kind, count in kinds.items())
    counts = {
        f"Failed, and counted as wrong ({causes})": report.failed,
        "Not attempted when asked open": report.declined,
        "Held back by a limit on cost": report.limited,
        "Asked with the benchmark's subtitle file": report.subtitled,
        "Asked of a video that was indexed in part": report.indexed_in_part,
        "Kept from an earlier run": report.resumed,
    }
    lines += [f"{what}: {n:,} of {report.questions:,}." for what, n in counts.items() if n]
    if report.left_out:
        lines.append(f"Left out, with no answer to grade by: {report.left_out:,}.")
    limits = setup.model_dump(include={"max_calls", "max_frames", "max_tokens"}, exclude_none=True)
    settings = {"version": setup.version, **setup.settings, **limits}
    for name, values in (("Models", setup.models), ("Settings", settings)):
        lines.append(f"{name}: {'; '.join(f'{key} {value}' for key, value in values.items())}")
    return lines


def _shown(score: Score | None) -> str:
    if not score:
        return ""
    low, high = score.interval
    return f"{score.accuracy:6.1%} ({low * 100:.1f}-{high * 100:.1f})"


def check_plot(path: Path, results: Path | None) -> None:
    """Refuse a bad path for the plot before the run, rather than after hours of questions."""
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(
            f"a plot's name ends in one of {', '.join(_PLOT_SUFFIXES)}; rename {path.name}"
        )
    if os.path.isdir(path) or not os.access(path.parent, os.W_OK):  # noqa: PTH112  It never raises.
        raise InputError(f"cannot write {path}; check its folder")
    if path == results:
        raise InputError("the plot would replace the results; give them different names")


def draw_plot(report: Report, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    rows = _labelled(report)[: _MAX_PLOTTED_TYPES + 1]
    measures = [name for name, score in report.measures().items() if score]
    grader = printable(report.judge or report.grading)
    # A type's name may hold dollar signs, which must not be read as maths.
    with rc_context({"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}):
        height = 1.8 + len(rows) * (0.2 + 0.1 * len(measures))
        figure = Figure(figsize=(9, height), layout="constrained")
        axes = figure.add_subplot()
        for number, (name, (colour, marker)) in enumerate(zip(measures, _STYLES, strict=False)):
            shift = (number - (len(measures) - 1) / 2) * _SERIES_GAP
            measured = (row.measures()[name] for _, row in rows)
            scores = {y + shift: score for y, score in enumerate(measured) if score}
            lows = [100 * score.interval[0] for score in scores.values()]
            highs = [100 * score.interval[1] for score in scores.values()]
            axes.hlines(list(scores), lows, highs, color=colour, alpha=0.5)
            label = f"open ({grader})" if name == "open" else name
            shares = [100 * score.accuracy for score in scores.values()]
            axes.scatter(shares, list(scores), color=colour, marker=marker, label=label)
        labels = [f"{printable(name)} ({scores.questions:,})" for name, scores in rows]
        axes.set_yticks(range(len(rows)), labels)
        failed = f"; {report.failed:,} failed, and count as wrong" if report.failed else ""
        axes.set(xlim=(-2, 102), ylim=(len(rows) - 0.5, -0.5))
        axes.set_xlabel(f"% right, with 95% Wilson intervals{failed}")
        axes.grid(axis="x", alpha=0.3)
        figure.suptitle(title(report.setup))
        if measures:
            figure.legend(loc="outside lower center", ncols=len(measures), frameon=False)
        try:
            figure.savefig(path, dpi=150)
        except OSError as error:
            raise InputError(f"cannot write {path} ({error.strerror}); check its folder") from error
