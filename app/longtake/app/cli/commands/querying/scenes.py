import typer

from longtake.app.cli.shared.reports import show_scenes
from longtake.app.cli.shared.session import AsJson, AsOf, Since, StreamName, Until, open_library
from longtake.app.cli.shared.terminal import show_json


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
