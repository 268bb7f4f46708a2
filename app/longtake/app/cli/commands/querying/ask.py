from typing import Annotated, cast, get_args

import typer

from longtake.app.cli.shared.progress import ProgressBars
from longtake.app.cli.shared.reports import show_answer
from longtake.app.cli.shared.session import AsJson, AsOf, Since, StreamNames, Until, open_library
from longtake.app.cli.shared.terminal import show_json
from longtake.query.schemas.ask import Part, Strategy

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


def ask(
    context: typer.Context,
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    options: Annotated[
        list[str] | None, typer.Option("--option", metavar="TEXT", help="One choice. Repeat it.")
    ] = None,
    after: Annotated[
        str | None, typer.Option(metavar="ANSWER_ID", help="Follow up that answer.")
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
    with open_library(context) as library, ProgressBars() as bars:
        answer = library.ask(
            question,
            options=options or (),
            after=after,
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
