import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from longtake.app.cli.commands.querying import ask
from longtake.app.cli.shared.progress import ProgressBars
from longtake.app.cli.shared.session import INTERRUPTED, CommandLibrary, open_library
from longtake.app.cli.shared.terminal import notify, show, show_json, show_table
from longtake.app.client.base import build_request, parse_reply
from longtake.core.errors import InputError
from longtake.core.paths import absolute
from longtake.query.schemas.ask import AskRequest
from longtake.query.schemas.service import ServiceInfo

_FRAME_RATES = (0.1, 120)
# The settings that change an answer, apart from the models.
_ANSWER_SETTINGS = {"ask_max_calls", "ask_max_frames", "ask_max_tokens", "frames_per_call"}


def eval(  # noqa: A001
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The benchmark's questions.")],
    videos: Annotated[
        Path, typer.Option(metavar="DIR", help="Holds its videos or frame folders, at any depth.")
    ],
    strategy: ask.StrategyName = "auto",
    without: ask.Without = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Grades open answers, at the LLM's endpoint."),
    ] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Ask only with options.")] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=VALUE", help="Only these questions. May be repeated."),
    ] = None,
    fps: Annotated[float, typer.Option(metavar="N", help="The rate of frame folders.")] = 1,
    max_calls: ask.MaxCalls = None,
    max_frames: ask.MaxFrames = None,
    max_tokens: ask.MaxTokens = None,
    no_cache: ask.NoCache = False,
    output: Annotated[
        Path | None, typer.Option("-o", metavar="FILE", help="Keep results here, and resume them.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the scores as PNG, SVG or PDF.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> int:
    """Score the answers to a benchmark's questions, indexing its videos as needed."""
    from longtake.app.evaluation import report  # Imported late, to keep `--help` quick.
    from longtake.app.evaluation.formats import choose_questions
    from longtake.app.evaluation.grading import judge_model
    from longtake.app.evaluation.results import EvalSetup, open_results
    from longtake.app.evaluation.run import ASK_OPTIONS, EvalRun
    from longtake.app.evaluation.videos import VideoFolder, VideoIndexer

    # Refuse what `ask` would, and any bad flag, before anything is indexed.
    how = {"strategy": strategy, "without": sorted(set(without or [])), "cache": not no_cache}
    limits = {"max_calls": max_calls, "max_frames": max_frames, "max_tokens": max_tokens}
    request = build_request(AskRequest, question="?", **how, **limits)
    file, videos, output = absolute(file), absolute(videos), output and absolute(output)
    if not os.path.isdir(videos):  # noqa: PTH112  pathlib's raises on a folder that is closed to us.
        raise InputError(f"{videos} is not a folder; give --videos the one that holds the videos")
    if not _FRAME_RATES[0] <= fps <= _FRAME_RATES[1]:
        raise InputError("--fps must be from {} to {}".format(*_FRAME_RATES))
    if plot := plot and absolute(plot):
        report.check_plot(plot, output)

    benchmark, questions, left_out = choose_questions(file, only or [], not no_open, notify)
    ask_open = not no_open and any(question.answer_text for question in questions)
    if judge and not ask_open:
        notify("no question is asked open, so --judge has nothing to grade")
    try:
        with open_library(context) as library:
            settings = library.connection.settings
            chat = judge_model(judge, settings) if ask_open and judge is not None else None
            info = _service_info(library)
            # Another process does not report its settings, and this command's would not apply.
            known = _ANSWER_SETTINGS if library.connection.owner else set()
            own = settings.model_dump(include=known, exclude_none=True)
            asking = request.model_dump(include=ASK_OPTIONS)
            setup = EvalSetup(benchmark=benchmark, settings=own, fps=fps, **info, **asking)
            subtitles = file.parent / "subtitles"
            beside = VideoFolder(subtitles, notify) if subtitles.is_dir() else None
            with open_results(output, setup) as results:
                folder = VideoFolder(videos, notify)
                indexer = VideoIndexer(library, library.wait_showing, folder, beside, fps, notify)
                recheck = partial(_service_info, library)
                run = EvalRun(
                    indexer, results, setup, chat, ask_open, recheck, ProgressBars, notify
                )
                outcomes = run.run(questions)
    except KeyboardInterrupt:
        notify(f"stopped; {_resume_hint(output)}")
        return INTERRUPTED

    found = report.build_report(run, questions, outcomes, left_out)
    if as_json:
        show_json(found)
    else:
        show(report.title(found.setup))
        for table in (report.score_table, report.cost_table):
            show()
            show_table(*table(found))
        for line in ("", *report.notes(found)):
            show(line)
    if plot:
        report.draw_plot(found, plot)
    if found.failed:
        stopped = "stopped at an outage: " if run.gave_up else ""
        notify(f"{stopped}{found.failed:,} of {found.questions:,} failed; {_resume_hint(output)}")
    if sum(failure.kind == "missing_video" for failure in found.failures) == found.questions:
        return 2
    answered = any(not attempt.failure for result in outcomes for attempt in result.attempts())
    return 0 if answered and not run.gave_up else 1


def _service_info(library: CommandLibrary) -> dict[str, Any]:
    info = parse_reply(ServiceInfo, library.connection.call("GET", "/info"))
    return {"version": info.version, "models": info.models}


def _resume_hint(output: Path | None) -> str:
    if output:
        return "the same command does only what is still to do"
    return "with -o FILE, a run keeps its results and can be resumed"
