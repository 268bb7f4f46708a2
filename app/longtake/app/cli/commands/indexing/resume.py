from functools import partial

import typer

from longtake.app.cli.shared.follow import follow_streams
from longtake.app.cli.shared.reports import show_streams
from longtake.app.cli.shared.session import AsJson, StreamName, open_library
from longtake.app.cli.shared.terminal import show_json
from longtake.query.schemas.streams import Streams


def resume(context: typer.Context, stream: StreamName, as_json: AsJson = False) -> int:
    """Go on with a stopped stream. Returns at once if another process does the work."""
    with open_library(context) as library:
        library.connection.connect()
        if library.connection.owner and not library.connection.is_remote:
            return follow_streams(library, [partial(library.retry, stream, wait=False)], as_json)
        resumed = Streams(streams=[library.retry(stream, wait=False)])
    (show_json if as_json else show_streams)(resumed)
    return 0
