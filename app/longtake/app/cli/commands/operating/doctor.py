import typer

from longtake.app.cli.shared.reports import show_checkup
from longtake.app.cli.shared.session import AsJson, open_library


def doctor(context: typer.Context, as_json: AsJson = False) -> int:
    """Check each thing that longtake depends on, and say what to fix."""
    with open_library(context) as library:
        checkup = library.doctor()
    return show_checkup(checkup, as_json=as_json)
