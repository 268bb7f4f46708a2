import typer

from longtake.app.cli.shared.session import StreamName, open_library
from longtake.app.cli.shared.terminal import show


def remove(context: typer.Context, stream: StreamName) -> None:
    """Delete a stream from the library. Its source is left alone."""
    with open_library(context) as library:
        library.remove(stream)
    show(f"Removed {stream}.")
