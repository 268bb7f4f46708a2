"""`search` and `ask`."""

from pathlib import Path
from typing import Annotated, cast, get_args

import typer

from longtake.app.cli.shared.progress import progress_bars
from longtake.app.cli.shared.reports import show_answer, show_hits
from longtake.app.cli.shared.session import AsJson, AsOf, Since, Until, open_library
from longtake.app.cli.shared.terminal import show_json
from longtake.app.client.exports import format_of
from longtake.core.errors import InputError
from longtake.query.schemas.ask import Part, Strategy
from longtake.query.schemas.base import Signal
from longtake.query.schemas.export import HitsFormat

StreamNames = Annotated[
    list[str] | None, typer.Option("--stream", metavar="NAME", help="Only here. May be repeated.")
]
StrategyName = Annotated[
    str, typer.Option("--strategy", metavar="S", help=f"One of {', '.join(get_args(Strategy))}.")
]
Without = Annotated[
    list[str] | None,
    typer.Option(metavar="PART", help=f"Switch off one of {', '.join(get_args(Part))}. Repeat it."),
]
MaxCalls = Annotated[int | None, typer.Option(metavar="N", help="Model calls for a question.")]
MaxFrames = Annotated[int | None, typer.Option(metavar="N", help="Frames for a question.")]
MaxTokens = Annotated[int | None, typer.Option(metavar="N", help="Tokens for a question.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Use no reply that was kept.")]


def search(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(metavar="TEXT")] = None,
    image: Annotated[Path | None, typer.Option(help="Find pictures like this one.")] = None,
    streams: StreamNames = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    signals: Annotated[
        list[str] | None,
        typer.Option("--in", metavar="SIGNAL", help="Only visual, caption, speech or text."),
    ] = None,
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many hits.")] = 10,
    every: Annotated[
        bool, typer.Option("--all", help="List every occurrence of the words, in time order.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Export the hits: .mp4, .otio, .csv or .jsonl."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find what is shown, said or written. A "quoted phrase" must match exactly."""
    if output:
        format_of(output, HitsFormat)  # Refused before a model is loaded.
    with open_library(context) as library, progress_bars():
        result = library.search(
            text,
            image=image,
            streams=streams or (),
            since=since,
            until=until,
            as_of=as_of,
            signals=cast("list[Signal]", signals or []),
            k=k,
            all=every,
        )
        if output:
            if not (good := [hit for hit in result.hits if not hit.weak]):
                found = "only weak hits" if result.hits else "no hits"
                raise InputError(f"there are {found}, so nothing is exported; try other words")
            library.export_hits(good, output)
    (show_json if as_json else show_hits)(result)


def ask(
    context: typer.Context,
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    options: Annotated[
        list[str] | None, typer.Option("--option", metavar="TEXT", help="One choice. Repeat it.")
    ] = None,
    streams: StreamNames = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    strategy: StrategyName = "auto",
    without: Without = None,
    max_calls: MaxCalls = None,
    max_frames: MaxFrames = None,
    max_tokens: MaxTokens = None,
    no_cache: NoCache = False,
    trace: Annotated[bool, typer.Option("--trace", help="Show each step, and the cost.")] = False,
    as_json: AsJson = False,
) -> None:
    """Answer a question from what is indexed so far."""
    with open_library(context) as library, progress_bars() as bars:
        answer = library.ask(
            question,
            options=options or (),
            streams=streams or (),
            since=since,
            until=until,
            as_of=as_of,
            strategy=cast("Strategy", strategy),
            without=cast("list[Part]", without or []),
            max_calls=max_calls,
            max_frames=max_frames,
            max_tokens=max_tokens,
            cache=not no_cache,
            on_progress=bars.question,
        )
    if as_json:
        show_json(answer)
    else:
        show_answer(answer, trace=trace)
