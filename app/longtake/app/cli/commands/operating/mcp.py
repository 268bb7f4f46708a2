import sys
from pathlib import Path
from typing import Annotated

import typer

from longtake.app.cli.shared.session import CommandLibrary, settings_of
from longtake.app.resources.home import Home
from longtake.core.errors import InputError
from longtake.core.paths import absolute
from longtake.core.text.stream_names import check_name


def mcp(
    context: typer.Context,
    streams: Annotated[
        list[str] | None,
        typer.Option("--stream", metavar="NAME", help="Offer only this one. May be repeated."),
    ] = None,
    export: Annotated[bool, typer.Option(help="Let the assistant save clips.")] = True,
    exports: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where. By default `exports` in the library's folder."),
    ] = None,
    export_gigabytes: Annotated[
        float, typer.Option(metavar="N", help="Save no more once its clips take this much.")
    ] = 2,
) -> None:
    """Give an assistant tools to read, search and clip the footage, by MCP on stdin and stdout."""
    from longtake.app.mcp.exports import ExportsFolder
    from longtake.app.mcp.offered import OfferedStreams
    from longtake.app.mcp.opening import IdleClosingLibrary
    from longtake.app.mcp.server import create_server

    if not export_gigabytes > 0:
        raise InputError("--export-gigabytes must be above 0; to save no clips, use --no-export")
    for name in streams or ():
        check_name(name)
    settings = settings_of(context)
    home = Home(settings.home)
    config = ["--config", str(absolute(path))] if (path := context.obj["config"]) else []
    serve = [sys.executable, "-m", "longtake.app", "--home", str(home.folder), *config, "serve"]
    folder = ExportsFolder(absolute(exports or home.exports), export_gigabytes) if export else None
    library = IdleClosingLibrary(lambda: CommandLibrary(settings), home)
    try:
        create_server(OfferedStreams(library, streams or ()), settings, serve, folder).run("stdio")
    finally:
        library.close_if_unused()
