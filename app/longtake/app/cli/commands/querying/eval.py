"""`longtake eval` scores a benchmark. The work is in `eval_run`, to keep `--help` quick."""

from pathlib import Path
from typing import Annotated

import typer

from longtake.app.cli.commands.querying.ask import (
    MaxCalls,
    MaxFrames,
    MaxTokens,
    NoCache,
    StrategyName,
    Without,
)
from longtake.core.paths import absolute


def eval(  # noqa: A001
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The benchmark's questions.")],
    videos: Annotated[
        Path, typer.Option(metavar="DIR", help="Holds its videos or frame folders, at any depth.")
    ],
    strategy: StrategyName = "auto",
    without: Without = None,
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
    max_calls: MaxCalls = None,
    max_frames: MaxFrames = None,
    max_tokens: MaxTokens = None,
    no_cache: NoCache = False,
    output: Annotated[
        Path | None, typer.Option("-o", metavar="FILE", help="Keep results here, and resume them.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the scores as PNG, SVG or PDF.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> int:
    """Score the answers to a benchmark's questions, indexing its videos as needed."""
    from longtake.app.cli.commands.querying.eval_run import EvalOptions, run_eval

    flags = EvalOptions(
        file=absolute(file),
        videos=absolute(videos),
        ask_options={
            "strategy": strategy,
            "without": sorted(set(without or [])),
            "cache": not no_cache,
            "max_calls": max_calls,
            "max_frames": max_frames,
            "max_tokens": max_tokens,
        },
        judge=judge,
        ask_open=not no_open,
        only=only or [],
        fps=fps,
        output=output and absolute(output),
        plot=plot and absolute(plot),
        as_json=as_json,
    )
    return run_eval(context, flags)
