"""Draws accuracy by type of question, with its intervals."""

import os
from pathlib import Path

from longtake.app.evaluation.report import Report, labelled, title
from longtake.core.errors import InputError
from longtake.core.text.stream_names import printable

SUFFIXES = (".png", ".svg", ".pdf")
MAX_TYPES = 60
# These differ for any colour vision, and by their markers in print.
_STYLES = (("#0072b2", "o"), ("#d55e00", "s"), ("#009e73", "^"))
_SERIES_GAP = 0.24


def check_plot(path: Path) -> None:
    """Check a plot's path at the start, so that it does not fail after hours of questions."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"a plot's name ends in one of {', '.join(SUFFIXES)}; rename {path.name}")
    if os.path.isdir(path) or not os.access(path.parent, os.W_OK):  # noqa: PTH112  It never raises.
        raise InputError(f"cannot write {path}; check its folder")


def draw(report: Report, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    rows = labelled(report)[: MAX_TYPES + 1]
    measures = [name for name, score in report.measures().items() if score]
    # A type's name may hold dollar signs, which must not be read as maths.
    with rc_context({"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}):
        height = 1.8 + len(rows) * (0.2 + 0.1 * len(measures))
        figure = Figure(figsize=(9, height), layout="constrained")
        axes = figure.add_subplot()
        for number, (name, (colour, marker)) in enumerate(zip(measures, _STYLES, strict=False)):
            shift = (number - (len(measures) - 1) / 2) * _SERIES_GAP
            scores = {
                y + shift: s for y, (_, row) in enumerate(rows) if (s := row.measures()[name])
            }
            lows, highs = (
                [100 * score.interval[end] for score in scores.values()] for end in (0, 1)
            )
            axes.hlines(list(scores), lows, highs, color=colour, alpha=0.5)
            label = f"open ({printable(report.judge or report.grading)})"
            axes.scatter(
                [100 * score.accuracy for score in scores.values()],
                list(scores),
                color=colour,
                marker=marker,
                label=label if name == "open" else name,
            )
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
