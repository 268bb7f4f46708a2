from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from longtake.app.cli.shared.follow import follow_streams
from longtake.app.cli.shared.session import AsJson, open_library
from longtake.app.cli.shared.sources import add_or_skip, expand_sources, is_pipe, relay_pipe
from longtake.app.cli.shared.terminal import user_confirms
from longtake.core.errors import InputError, NeedsConfirmation
from longtake.core.stages import CAPTION, OPTIONAL
from longtake.core.text.stream_names import check_name
from longtake.query.schemas.streams import StreamInfo

_ONE_NAME = "--name names one stream; give it one source"
_ON_UNLESS_DECLINED = [stage for stage in OPTIONAL if not stage.opt_in]


def _with_stage_flags(command: Callable[..., int]) -> Callable[..., int]:
    """Replace `**kwargs` in a command's signature with a `--no-FLAG` option per optional stage."""
    options = []
    for stage in _ON_UNLESS_DECLINED:
        title = f"{stage.title} and entities" if stage is CAPTION else stage.title
        option = typer.Option(f"--no-{stage.flag}", help=f"Leave out {title}.")
        name, kind = f"no_{stage.flag}", Parameter.POSITIONAL_OR_KEYWORD
        options.append(Parameter(name, kind, default=False, annotation=Annotated[bool, option]))
        command.__annotations__[name] = options[-1].annotation
    *own, _ = signature(command).parameters.values()
    place = [parameter.name for parameter in own].index("people")
    own[place:place] = options
    vars(command)["__signature__"] = signature(command).replace(parameters=own)
    return command


@_with_stage_flags
def index(
    context: typer.Context,
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE")],
    name: Annotated[
        str | None, typer.Option(help="Name the stream. Default: the file's stem.")
    ] = None,
    live: Annotated[
        bool | None, typer.Option("--live/--no-live", help="By default it is detected.")
    ] = None,
    realtime: Annotated[bool, typer.Option("--realtime", help="Play it as a live source.")] = False,
    people: Annotated[
        bool | None,
        typer.Option("--people/--no-people", help="Recognise faces and voices, and store prints."),
    ] = None,
    audio_track: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Record this sound track. The first is 1."),
    ] = None,
    programme: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Record this one of a multiplex. The first is 1."),
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(metavar="D", help="Delete its video at this age, such as 12h, 7d or 6mo."),
    ] = None,
    vocabulary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TERMS",
            help="Names that are said in it, with commas between, or a file. May be repeated.",
        ),
    ] = None,
    move: Annotated[
        bool, typer.Option("--move", help="Let the stream called --name go on from this address.")
    ] = False,
    as_json: AsJson = False,
    **stages_off: bool,
) -> int:
    """Index files, folders, URLs or `-`, or resume them. Returns when every stage is done."""
    if name is not None:
        check_name(name)
        if len(sources) > 1:
            raise InputError(_ONE_NAME)
    flags: dict[str, Any] = {
        stage.flag: not stages_off[f"no_{stage.flag}"] for stage in _ON_UNLESS_DECLINED
    }
    with open_library(context) as library, ExitStack() as pipes:
        is_remote = library.connection.is_remote
        found = expand_sources(
            sources,
            library.connection.settings,
            check=not (is_remote or live),
            audio_track=audio_track,
            programme=programme,
        )
        if name is not None and len(found) > 1:
            raise InputError(f"{_ONE_NAME}, not a folder of {len(found)}")
        start: Callable[..., StreamInfo] = partial(
            library.index,
            name=name,
            live=live,
            realtime=realtime,
            people=people,
            audio_track=audio_track,
            programme=programme,
            keep=keep,
            vocabulary=vocabulary or None,
            wait=False,
            **flags,
        )

        def add(source: str) -> StreamInfo | None:
            if found[source]:
                return add_or_skip(partial(start, source), source)
            if is_pipe(source):
                relay = pipes.enter_context(relay_pipe(source, is_remote=is_remote))
                return start(relay, move=move)
            try:
                return start(source, move=move)
            except NeedsConfirmation as error:
                if not user_confirms(error):
                    raise
            return start(source, move=True)

        starts = [partial(add, source) for source in found]
        return follow_streams(library, starts, as_json, captions=flags[CAPTION.flag])
