"""What every command shares: its settings, its library and its common options."""

import time
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from longtake.app.cli.shared.imports import load
from longtake.app.cli.shared.terminal import notify
from longtake.app.client.library import Library
from longtake.core.config.loading import load_settings, misspelt_variables
from longtake.core.config.saved import LoadedSettings
from longtake.core.telemetry.logs import configure_logs
from longtake.query.schemas.streams import StreamInfo

INTERRUPTED = 130
"""The exit status after Ctrl-C."""
_POLL_SECONDS = 0.2
_TIMES = "90, 1:30, 1:02:03, -10m or an ISO time"

AsJson = Annotated[bool, typer.Option("--json", help="Print the HTTP API's body.")]
Since = Annotated[str | None, typer.Option("--from", metavar="T", help=f"Start here: {_TIMES}.")]
Until = Annotated[str | None, typer.Option(metavar="T", help="End here.")]
AsOf = Annotated[
    str | None,
    typer.Option(metavar="T", help="Use only what was known at this time, as a replay would."),
]
StreamName = Annotated[str, typer.Argument(metavar="STREAM")]
Speaker = Annotated[
    str | None, typer.Option(metavar="PERSON", help="Only what this person says, by id or name.")
]
StreamNames = Annotated[
    list[str] | None, typer.Option("--stream", metavar="NAME", help="Only here. May be repeated.")
]


class ListByDefault(TyperGroup):
    """A group that runs `list` when no command is named."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_named = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if is_named else ["list", *args])


def settings_of(context: typer.Context, *, trail: bool = False) -> LoadedSettings:
    flags = context.obj
    settings = load_settings(**flags)
    configure_logs(settings.log_level, trail=trail)
    for typed, meant in misspelt_variables().items():
        notify(f"{typed} is not a setting, and is ignored; did you mean {meant}?")
    folder_was_named = flags["home"] and not flags["url"]
    return settings.model_copy(update={"url": None}) if folder_was_named else settings


class CommandLibrary(Library):
    """A `Library` that is opened from loaded settings, and lets commands use its connection."""

    def __init__(self, settings: LoadedSettings) -> None:
        load("longtake.app.client.connection")
        self._open(settings)
        self.connection = self._connection
        self.poll = self._poll

    def wait_showing(
        self,
        stream: str,
        show: Callable[[StreamInfo], None],
        until: Callable[[StreamInfo], bool] = lambda _: False,
    ) -> StreamInfo:
        """Poll a stream and `show` its progress, until indexing ends or `until` returns True."""
        while (info := self.poll(stream)).state == "indexing" and not until(info):
            show(info)
            time.sleep(_POLL_SECONDS)
        return info


def open_library(context: typer.Context) -> CommandLibrary:
    return CommandLibrary(settings_of(context))
