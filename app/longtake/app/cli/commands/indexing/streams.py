import typer

from longtake.app.cli.shared.reports import show_streams
from longtake.app.cli.shared.session import AsJson, open_library
from longtake.app.cli.shared.terminal import show_json


def streams(context: typer.Context, as_json: AsJson = False) -> None:
    """List the streams, with their state and coverage."""
    with open_library(context) as library:
        (show_json if as_json else show_streams)(library.streams())
