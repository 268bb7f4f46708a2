import typer

from longtake.app.cli.shared.reports import show_streams
from longtake.app.cli.shared.session import AsJson, open_library
from longtake.app.cli.shared.terminal import show_json


def reindex(context: typer.Context, as_json: AsJson = False) -> None:
    """Rebuild the index from the archive, without any model."""
    with open_library(context) as library:
        (show_json if as_json else show_streams)(library.reindex())
