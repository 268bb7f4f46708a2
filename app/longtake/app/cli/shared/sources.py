"""The sources on a command line."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from longtake.app.cli.shared.pipes import is_pipe
from longtake.app.cli.shared.terminal import tell
from longtake.app.client.library import source_path
from longtake.core.config.settings import Settings
from longtake.core.errors import InputError, Unavailable
from longtake.core.text.stream_names import printable
from longtake.core.text.urls import is_url
from longtake.query.schemas.streams import StreamInfo


def gather(
    named: Sequence[str],
    settings: Settings,
    *,
    check: bool = True,
    speech: bool = True,
    audio_track: int | None = None,
    programme: int | None = None,
) -> dict[str, bool]:
    """Return each source, and whether it was found in a folder, whose place it takes.

    With `check`, refuse a bad file before any is added.
    """
    from longtake.app.resources.home import Home  # `--help` starts sooner without it.

    sources: dict[str, bool] = {}

    def check_file(source: str | Path) -> None:
        from longtake.ingest.sources.probing import probe  # Imports PyAV.

        probe(source, audio_track, programme)

    for given in named:
        if is_pipe(given) or is_url(given.strip()):
            sources[given] = False
            continue
        source = source_path(given)
        if os.path.isdir(source):  # noqa: PTH112  pathlib's raises on a folder that is closed to us.
            from longtake.ingest.sources.folders import media_in

            archive = Home(settings.home).archive
            for file in media_in(Path(source), tell, archive=archive, check=check_file):
                sources.setdefault(str(file), True)
            continue
        if check:
            check_file(source)
        sources[source] = False
    return sources


def unless_refused(add: Callable[[], StreamInfo], source: str) -> StreamInfo | None:
    """Add a file that was found in a folder. If it is at fault itself, only warn."""
    try:
        return add()
    except (InputError, Unavailable) as error:
        # A wrong token, model or setting is not about one file, and would refuse them all.
        if printable(Path(source).name) not in str(error):
            raise
        tell(f"left out: {error}")
        return None
