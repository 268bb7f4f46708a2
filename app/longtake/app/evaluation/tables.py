"""A report, for people."""

from collections import Counter

from longtake.app.evaluation.report import Report, Score, Scores
from longtake.app.evaluation.results import Setup
from longtake.core.text.times import clock

Table = tuple[list[str], list[list[str]]]

_LABEL_LENGTH = 48


def title(setup: Setup) -> str:
    without = f", without {', '.join(setup.without)}" if setup.without else ""
    return f"{setup.benchmark}, strategy {setup.strategy}{without}"


def labelled(report: Report) -> list[tuple[str, Scores]]:
    types = [(f"{each.field}: {each.type}"[:_LABEL_LENGTH], each) for each in report.types]
    return [("all", report), *types]


def score_table(report: Report) -> Table:
    measures = [name for name, score in report.measures().items() if score]
    rows = [
        [label, f"{scores.questions:,}", *(_shown(scores.measures()[name]) for name in measures)]
        for label, scores in labelled(report)
    ]
    return ["type", "questions", *measures], rows


def cost_table(report: Report) -> Table:
    rows = [
        [
            name.replace("_", " "),
            *(f"{n:,}" for n in (c.calls, c.cached, c.frames, c.input_tokens, c.output_tokens)),
            clock(c.seconds),
            f"{c.median_seconds:.1f} s",
        ]
        for name, c in report.cost.items()
    ]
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
    kinds = Counter(each.kind.replace("_", " ") for each in report.failures)
    counts = {
        f"Failed, and counted as wrong ({', '.join(f'{k}: {n:,}' for k, n in kinds.items())})": (
            report.failed
        ),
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
