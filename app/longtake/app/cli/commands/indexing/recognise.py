from functools import partial
from typing import Annotated

import typer

from longtake.app.cli.shared.follow import follow_streams
from longtake.app.cli.shared.session import AsJson, open_library
from longtake.app.cli.shared.terminal import show, show_json
from longtake.core.errors import InputError
from longtake.query.schemas.streams import Streams


def recognise(
    context: typer.Context,
    streams: Annotated[list[str] | None, typer.Argument(metavar="STREAM")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every stream, except those where you switched it off.")
    ] = False,
    off: Annotated[
        bool, typer.Option("--off", help="Switch it off, and erase the streams' prints.")
    ] = False,
    as_json: AsJson = False,
) -> int:
    """Recognise faces and voices in streams that are already indexed, or switch that off."""
    if bool(streams) == everything:
        raise InputError("name the streams, or else give --all")
    with open_library(context) as library:
        named = [library.stream(name) for name in streams or ()]
        if off:
            erased = [library.erase_prints(s.name) for s in named or library.streams().streams]
            if as_json:
                show_json(Streams(streams=erased))
            for stream in () if as_json else erased:
                show(f"The prints of {stream.name} are erased, and no more will be made.")
            return 0
        started = [library.recognise(stream.name, wait=False) for stream in named]
        if not (started := started or library.recognise_all(wait=False).streams):
            raise InputError("there is no stream for --all to take; name one, or index a source")
        starts = [partial(library.stream, stream.name) for stream in started]
        return follow_streams(library, starts, as_json, captions=False)
