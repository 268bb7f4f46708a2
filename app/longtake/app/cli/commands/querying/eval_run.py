"""The work of `longtake eval`: checks the flags, runs the benchmark, and shows the report."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from longtake.app.cli.shared.progress import progress_bars
from longtake.app.cli.shared.session import INTERRUPTED, CommandLibrary, open_library
from longtake.app.cli.shared.terminal import notify, show, show_json, show_table
from longtake.app.client.base import build_request, parse_reply
from longtake.app.evaluation import report
from longtake.app.evaluation.formats import EGOSCHEMA_ANSWERS, read_questions
from longtake.app.evaluation.grading import judge_model
from longtake.app.evaluation.questions import Question, filter_questions, select_gradable
from longtake.app.evaluation.results import EvalSetup, open_results
from longtake.app.evaluation.run import EvalRun
from longtake.app.evaluation.video_folder import VideoFolder
from longtake.app.evaluation.videos import VideoIndexer
from longtake.core.errors import InputError
from longtake.query.schemas.ask import AskRequest
from longtake.query.schemas.service import ServiceInfo

_FRAME_RATES = (0.1, 120)
# The settings that change an answer, apart from the models.
_ANSWER_SETTINGS = {"ask_max_calls", "ask_max_frames", "ask_max_tokens", "frames_per_call"}


@dataclass(frozen=True)
class EvalOptions:
    file: Path
    videos: Path
    ask_options: dict[str, Any]
    judge: str | None
    ask_open: bool
    only: list[str]
    fps: float
    output: Path | None
    plot: Path | None
    as_json: bool


def run_eval(context: typer.Context, flags: EvalOptions) -> int:
    """Run the benchmark, and return the exit status."""
    # Refuse what `ask` would, before anything is indexed.
    request = build_request(AskRequest, question="?", **flags.ask_options)
    asking = request.model_dump(include=set(flags.ask_options))
    _check_flags(flags)
    file, videos, fps, output = flags.file, flags.videos, flags.fps, flags.output
    benchmark, questions = read_questions(file)
    wanted = filter_questions(questions, flags.only)
    questions = select_gradable(wanted, ask_open=flags.ask_open)
    ask_open = flags.ask_open and any(question.answer_text for question in questions)
    _warn_about_grading(
        benchmark, questions, len(wanted), unjudged=bool(flags.judge) and not ask_open
    )
    try:
        with open_library(context) as library:
            settings = library.connection.settings
            judge = flags.judge if ask_open else None
            chat = None if judge is None else judge_model(judge, settings)
            info = _service_info(library)
            # Another process does not report its settings, and this command's would not apply.
            own = settings.model_dump(include=_ANSWER_SETTINGS) if library.connection.owner else {}
            setup = EvalSetup(benchmark=benchmark, settings=own, fps=fps, **info, **asking)
            subtitles = file.parent / "subtitles"
            beside = VideoFolder(subtitles, notify) if subtitles.is_dir() else None
            with open_results(output, setup) as results:
                folder = VideoFolder(videos, notify)
                run = EvalRun(
                    VideoIndexer(library, library.wait_showing, folder, beside, fps, notify),
                    results,
                    setup,
                    chat,
                    ask_open,
                    current_setup=lambda: setup.model_copy(update=_service_info(library)),
                    new_display=progress_bars,
                    notify=notify,
                )
                outcomes = run.run(questions)
    except KeyboardInterrupt:
        notify(f"stopped; {_resume_hint(output)}")
        return INTERRUPTED
    found = report.build_report(
        questions,
        outcomes,
        judge=run.judge_name,
        left_out=len(wanted) - len(questions),
        resumed=run.resumed,
        index_seconds=run.index_seconds,
    )
    (show_json if flags.as_json else _show_report)(found)
    if flags.plot:
        report.draw_plot(found, flags.plot)
    if found.failed:
        stopped = "stopped at an outage: " if run.gave_up else ""
        notify(f"{stopped}{found.failed:,} of {found.questions:,} failed; {_resume_hint(output)}")
    if sum(failure.kind == "missing_video" for failure in found.failures) == found.questions:
        return 2
    answered = any(not attempt.failure for result in outcomes for attempt in result.attempts())
    return 0 if answered and not run.gave_up else 1


def _check_flags(flags: EvalOptions) -> None:
    # pathlib's raises on a folder that is closed to us.
    if not os.path.isdir(flags.videos):  # noqa: PTH112
        raise InputError(
            f"{flags.videos} is not a folder; give --videos the one that holds the videos"
        )
    if not _FRAME_RATES[0] <= flags.fps <= _FRAME_RATES[1]:
        raise InputError("--fps must be from {} to {}".format(*_FRAME_RATES))
    if flags.plot:
        report.check_plot(flags.plot)
        if flags.plot == flags.output:
            raise InputError("the plot would replace the results; give them different names")


def _warn_about_grading(
    benchmark: str, questions: list[Question], wanted: int, *, unjudged: bool
) -> None:
    if left_out := wanted - len(questions):
        notify(f"{left_out:,} of {wanted:,} questions have no answer to grade by, and are left out")
    if not any(question.answer or question.answer_text for question in questions):
        beside = f"; put {EGOSCHEMA_ANSWERS} beside the file" if benchmark == "EgoSchema" else ""
        notify(f"no question has an answer, so there will be choices and no score{beside}")
    if unjudged:
        notify("no question is asked open, so --judge has nothing to grade")


def _service_info(library: CommandLibrary) -> dict[str, Any]:
    info = parse_reply(ServiceInfo, library.connection.call("GET", "/info"))
    return {"version": info.version, "models": info.models}


def _resume_hint(output: Path | None) -> str:
    if output:
        return "the same command does only what is still to do"
    return "with -o FILE, a run keeps its results and can be resumed"


def _show_report(found: report.Report) -> None:
    show(report.title(found.setup))
    for table in (report.score_table, report.cost_table):
        show()
        show_table(*table(found))
    show()
    for line in report.notes(found):
        show(line)
