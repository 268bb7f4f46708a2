from functools import partial

import typer

from longtake.app.cli.shared.follow import follow_streams
from longtake.app.cli.shared.session import AsJson, StreamName, open_library


def retry(context: typer.Context, stream: StreamName, as_json: AsJson = False) -> int:
    """Finish a stream, and redo what failed, was skipped or used other models."""
    with open_library(context) as library:
        return follow_streams(library, [partial(library.retry, stream, wait=False)], as_json)
