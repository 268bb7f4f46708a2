"""The `longtake` command."""

import io
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NoReturn

from longtake.app.cli.shared.imports import importing

with importing("typer"):
    import typer

    from longtake.app.cli.commands import LazyGroup
    from longtake.app.cli.shared.terminal import notify, show
    from longtake.core.errors import InputError, LongtakeError

app = typer.Typer(
    cls=LazyGroup,
    help="Index video as it arrives, and search and question it meanwhile.",
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def choose_settings(
    context: typer.Context,
    home: Annotated[Path | None, typer.Option(help="The library's folder.")] = None,
    url: Annotated[str | None, typer.Option(help="A running service to use instead.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from importlib import metadata  # Slow: it imports the email package.

        show(metadata.version("longtake"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
    context.obj = {"config": config, "home": home, "url": url}


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        return app(arguments, prog_name="longtake", standalone_mode=False) or 0
    except typer.TyperException as error:
        notify(f"{error.format_message().rstrip('.')}; see `longtake --help`")
        return 2
    except LongtakeError as error:
        notify(str(error))
        return 2 if isinstance(error, InputError) else 1


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Footage has letters that a locale may lack.
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    with suppress(BrokenPipeError):  # The reader, such as `head`, has closed the pipe.
        sys.stdout.flush()
    # The library is closed. A thread left in a download or a model would hold up a normal exit.
    os._exit(status)
