"""What `eval` does with its flags: checks them, holds the sitting, and shows the report."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import typer

from longtake.app.cli.shared.progress import ProgressBars, progress_bars
from longtake.app.cli.shared.session import INTERRUPTED, CommandLibrary, open_library
from longtake.app.cli.shared.terminal import notify, show, show_json, show_table
from longtake.app.client.base import build_request, parse_reply
from longtake.app.evaluation import report as tables
from longtake.app.evaluation.formats import EGOSCHEMA_ANSWERS, read_questions
from longtake.app.evaluation.grading import judge_model
from longtake.app.evaluation.plot import check_plot, draw
from longtake.app.evaluation.questions import Question, filter_questions, select_gradable
from longtake.app.evaluation.report import Report, report
from longtake.app.evaluation.results import EvalSetup
from longtake.app.evaluation.results_file import open_results
from longtake.app.evaluation.run import EvalRun
from longtake.app.evaluation.video_folder import VideoFolder
from longtake.app.evaluation.videos import VideoIndexer
from longtake.core.errors import InputError
from longtake.query.schemas.ask import AskRequest
from longtake.query.schemas.service import ServiceInfo
from longtake.query.schemas.streams import StreamInfo

_POLL_SECONDS = 0.1
_FRAME_RATES = (0.1, 120)
# Those that change an answer, apart from the models.
_RECORDED = {"ask_max_calls", "ask_max_frames", "ask_max_tokens", "frames_per_call"}


@dataclass(frozen=True)
class EvalOptions:
    file: Path
    videos: Path
    asking: dict[str, Any]
    """Those that `ask` has too."""
    judge: str | None
    ask_open: bool
    only: list[str]
    fps: float
    output: Path | None
    plot: Path | None
    as_json: bool


def run_eval(context: typer.Context, flags: EvalOptions) -> int:
    """Return the exit status."""
    asking = _checked_asking(flags.asking)
    _check_flags(flags)
    file, videos, fps, output = flags.file, flags.videos, flags.fps, flags.output
    benchmark, questions = read_questions(file)
    wanted = filter_questions(questions, flags.only)
    questions = select_gradable(wanted, ask_open=flags.ask_open)
    ask_open = flags.ask_open and any(each.answer_text for each in questions)
    _tell_of_grading(benchmark, questions, len(wanted), unjudged=bool(flags.judge) and not ask_open)
    try:
        with open_library(context) as library:
            settings = library.connection.settings
            judge = flags.judge if ask_open else None
            chat = None if judge is None else judge_model(judge, settings)
            info = _service_info(library)
            # A service does not report these, and this command's own would be beside the point.
            own = settings.model_dump(include=_RECORDED) if library.connection.owner else {}
            setup = EvalSetup(benchmark=benchmark, settings=own, fps=fps, **info, **asking)
            subtitles = file.parent / "subtitles"
            beside = VideoFolder(subtitles, notify) if subtitles.is_dir() else None
            with open_results(output, setup) as results:
                sitting = EvalRun(
                    VideoIndexer(library, VideoFolder(videos, notify), beside, fps, notify),
                    results,
                    setup,
                    chat,
                    ask_open,
                    current_setup=lambda: setup.model_copy(update=_service_info(library)),
                    watch=partial(_watching, library),
                    tell=notify,
                )
                outcomes = sitting.run(questions)
    except KeyboardInterrupt:
        notify(f"stopped; {_how_to_go_on(output)}")
        return INTERRUPTED
    found = report(
        questions,
        outcomes,
        judge=sitting.judge_name,
        left_out=len(wanted) - len(questions),
        resumed=sitting.resumed,
        index_seconds=sitting.index_seconds,
    )
    (show_json if flags.as_json else _show_report)(found)
    if flags.plot:
        draw(found, flags.plot)
    if found.failed:
        stopped = "stopped at an outage: " if sitting.gave_up else ""
        notify(f"{stopped}{found.failed:,} of {found.questions:,} failed; {_how_to_go_on(output)}")
    if sum(each.kind == "missing_video" for each in found.failures) == found.questions:
        return 2
    answered = any(a and not a.failure for each in outcomes for a in (each.mcq, each.textqa))
    return 0 if answered and not sitting.gave_up else 1


class _VideoBars:
    def __init__(self, library: CommandLibrary, bars: ProgressBars) -> None:
        self._library = library
        self._bars = bars
        self.question = bars.question

    def wait(self, info: StreamInfo) -> StreamInfo:
        while (info := self._library.watch(info.name)).state == "indexing":
            self._bars.stream(info)
            time.sleep(_POLL_SECONDS)
        return info


@contextmanager
def _watching(library: CommandLibrary) -> Iterator[_VideoBars]:
    """Each video has bars of its own, since hundreds would not fit on a screen."""
    with progress_bars() as bars:
        yield _VideoBars(library, bars)


def _checked_asking(given: dict[str, Any]) -> dict[str, Any]:
    """Refuse what `ask` would, before anything is indexed."""
    return build_request(AskRequest, question="?", **given).model_dump(include=set(given))


def _check_flags(flags: EvalOptions) -> None:
    # pathlib's raises on a folder that is closed to us.
    if not os.path.isdir(flags.videos):  # noqa: PTH112
        raise InputError(
            f"{flags.videos} is not a folder; give --videos the one that holds the videos"
        )
    if not _FRAME_RATES[0] <= flags.fps <= _FRAME_RATES[1]:
        raise InputError("--fps must be from {} to {}".format(*_FRAME_RATES))
    if flags.plot:
        check_plot(flags.plot)
        if flags.plot == flags.output:
            raise InputError("the plot would replace the results; give them different names")


def _tell_of_grading(
    benchmark: str, questions: list[Question], wanted: int, *, unjudged: bool
) -> None:
    if left_out := wanted - len(questions):
        notify(f"{left_out:,} of {wanted:,} questions have no answer to grade by, and are left out")
    if not any(each.answer or each.answer_text for each in questions):
        beside = f"; put {EGOSCHEMA_ANSWERS} beside the file" if benchmark == "EgoSchema" else ""
        notify(f"no question has an answer, so there will be choices and no score{beside}")
    if unjudged:
        notify("no question is asked open, so --judge has nothing to grade")


def _service_info(library: CommandLibrary) -> dict[str, Any]:
    info = parse_reply(ServiceInfo, library.connection.call("GET", "/info"))
    return {"version": info.version, "models": info.models}


def _how_to_go_on(output: Path | None) -> str:
    if output:
        return "the same command does only what is still to do"
    return "with -o FILE, a run keeps its results and can be resumed"


def _show_report(found: Report) -> None:
    show(tables.title(found.setup))
    for table in (tables.score_table, tables.cost_table):
        show()
        show_table(*table(found))
    show()
    for line in tables.notes(found):
        show(line)
