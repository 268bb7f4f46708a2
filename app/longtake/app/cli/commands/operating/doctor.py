import typer

from longtake.app.cli.shared.session import AsJson, open_library
from longtake.app.cli.shared.terminal import show_json, show_table


def doctor(context: typer.Context, as_json: AsJson = False) -> int:
    """Check each thing that longtake depends on, and say what to fix."""
    with open_library(context) as library:
        checkup = library.doctor()
    if as_json:
        show_json(checkup)
    else:
        rows = [(check.name, "ok" if check.ok else "FIX", check.detail) for check in checkup.checks]
        show_table(("check", "", "found"), rows)
    return 0 if all(check.ok for check in checkup.checks) else 1
