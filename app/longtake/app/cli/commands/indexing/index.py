"""`index`, `retry` and `resume`."""

import sys
from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer

from longtake.app.cli.shared.follow import follow_streams
from longtake.app.cli.shared.session import AsJson, open_library
from longtake.app.cli.shared.sources import add_or_skip, expand_sources, is_pipe, relay_pipe
from longtake.app.cli.shared.terminal import sanitize
from longtake.core.errors import InputError, NeedsConfirmation
from longtake.core.text.stream_names import check_name
from longtake.query.schemas.streams import StreamInfo

_ONE_NAME = "--name names one stream; give it one source"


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
    no_captions: Annotated[
        bool, typer.Option("--no-captions", help="Leave out captions and entities.")
    ] = False,
    no_speech: Annotated[bool, typer.Option("--no-speech", help="Leave out speech.")] = False,
    no_ocr: Annotated[bool, typer.Option("--no-ocr", help="Leave out text on screen.")] = False,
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
    move: Annotated[
        bool, typer.Option("--move", help="Let the stream called --name go on from this address.")
    ] = False,
    as_json: AsJson = False,
) -> int:
    """Index files, folders, URLs or `-`, or resume them. Returns when every stage is done."""
    if name is not None:
        check_name(name)
        if len(sources) > 1:
            raise InputError(_ONE_NAME)
    with open_library(context) as library, ExitStack() as pipes:
        is_remote = library.connection.is_remote
        found = expand_sources(
            sources,
            library.connection.settings,
            check=not (is_remote or live),
            speech=not (no_speech or live),
            audio_track=audio_track,
            programme=programme,
        )
        if name is not None and len(found) > 1:
            raise InputError(f"{_ONE_NAME}, not a folder of {len(found)}")
        start = partial(
            library.index,
            name=name,
            live=live,
            realtime=realtime,
            captions=not no_captions,
            speech=not no_speech,
            ocr=not no_ocr,
            audio_track=audio_track,
            programme=programme,
            keep=keep,
            wait=False,
        )

        def add(source: str) -> StreamInfo | None:
            if found[source]:
                return add_or_skip(partial(start, source), source)
            if is_pipe(source):
                return start(
                    pipes.enter_context(relay_pipe(source, is_remote=is_remote)), move=move
                )
            try:
                return start(source, move=move)
            except NeedsConfirmation as error:
                if not _confirms(error):
                    raise
            return start(source, move=True)

        return follow_streams(library, [partial(add, source) for source in found], as_json)


def _confirms(error: NeedsConfirmation) -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    cause = sanitize(str(error).rpartition(";")[0])
    print(f"longtake: {cause}. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
