import typer

from longtake.app.cli.shared.reports import show_streams
from longtake.app.cli.shared.session import AsJson, StreamName, open_library
from longtake.app.cli.shared.terminal import show_json
from longtake.query.schemas.streams import Streams


def stop(context: typer.Context, stream: StreamName, as_json: AsJson = False) -> None:
    """Stop working on a stream, keeping what is done."""
    with open_library(context) as library:
        (show_json if as_json else show_streams)(Streams(streams=[library.stop(stream)]))
