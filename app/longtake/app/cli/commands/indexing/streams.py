"""`streams`, `scenes`, `stop`, `remove`, `reindex`, `doctor` and `models pull`."""

import typer

from longtake.app.cli.shared.progress import progress_bars
from longtake.app.cli.shared.reports import show_checkup, show_scenes, show_streams
from longtake.app.cli.shared.session import (
    AsJson,
    AsOf,
    Since,
    StreamName,
    Until,
    open_library,
    settings_of,
)
from longtake.app.cli.shared.terminal import show, show_json
from longtake.query.schemas.streams import Streams

models = typer.Typer(help="Manage the local models.", rich_markup_mode=None)


def streams(context: typer.Context, as_json: AsJson = False) -> None:
    """List the streams, with their state and coverage."""
    with open_library(context) as library:
        (show_json if as_json else show_streams)(library.streams())


def scenes(
    context: typer.Context,
    stream: StreamName,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    as_json: AsJson = False,
) -> None:
    """List a stream's scenes, with their captions and entities."""
    with open_library(context) as library:
        found = library.scenes(stream, since=since, until=until, as_of=as_of)
    (show_json if as_json else show_scenes)(found)


def stop(context: typer.Context, stream: StreamName, as_json: AsJson = False) -> None:
    """Stop working on a stream, keeping what is done."""
    with open_library(context) as library:
        (show_json if as_json else show_streams)(Streams(streams=[library.stop(stream)]))


def remove(context: typer.Context, stream: StreamName) -> None:
    """Delete a stream from the library. Its source is left alone."""
    with open_library(context) as library:
        library.remove(stream)
    show(f"Removed {stream}.")


def reindex(context: typer.Context, as_json: AsJson = False) -> None:
    """Rebuild the index from the archive, without any model."""
    with open_library(context) as library:
        (show_json if as_json else show_streams)(library.reindex())


def doctor(context: typer.Context, as_json: AsJson = False) -> int:
    """Check each thing that longtake depends on, and say what to fix."""
    with open_library(context) as library:
        checkup = library.doctor()
    (show_json if as_json else show_checkup)(checkup)
    return 0 if all(check.ok for check in checkup.checks) else 1


@models.command()
def pull(context: typer.Context) -> None:
    """Download the local models now, so that longtake then works offline."""
    from longtake.core.models.choice import pull_models  # Imports numpy and the hub's client.

    settings = settings_of(context)
    with progress_bars():
        names = pull_models(settings)
    for name in names:
        show(f"{name} is ready.")
