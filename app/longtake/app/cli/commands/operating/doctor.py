"""`longtake doctor` checks the installation."""

import typer

from longtake.app.cli.shared.reports import show_checkup
from longtake.app.cli.shared.session import AsJson, open_library
from longtake.app.cli.shared.terminal import show_json


def doctor(context: typer.Context, as_json: AsJson = False) -> int:
    """Check each thing that longtake depends on, and say what to fix."""
    with open_library(context) as library:
        checkup = library.doctor()
    (show_json if as_json else show_checkup)(checkup)
    return 0 if all(check.ok for check in checkup.checks) else 1
