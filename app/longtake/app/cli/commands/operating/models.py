import typer

from longtake.app.cli.shared.progress import ProgressBars
from longtake.app.cli.shared.session import settings_of
from longtake.app.cli.shared.terminal import show

models = typer.Typer(help="Manage the local models.", rich_markup_mode=None)


@models.command()
def pull(context: typer.Context) -> None:
    """Download the local models now, so that longtake then works offline."""
    from longtake.core.models.factory import pull_models  # Imports numpy and the hub's client.

    settings = settings_of(context)
    with ProgressBars():
        names = pull_models(settings)
    for name in names:
        show(f"{name} is ready.")
