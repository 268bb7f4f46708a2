from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from longtake.app.cli.shared.progress import ProgressBars
from longtake.app.cli.shared.reports import show_answer, show_hits, show_scenes
from longtake.app.cli.shared.session import CommandLibrary, settings_of
from longtake.app.cli.shared.terminal import show
from longtake.app.client.library import Library, source_path
from longtake.core import ranges
from longtake.core.errors import LongtakeError
from longtake.core.scratch import scratch_folder
from longtake.core.text.times import clock
from longtake.query.schemas.streams import StreamInfo

_SEARCH_AFTER_SECONDS = 16
_ASK_AFTER_SECONDS = 24
# A long video is not played to its end.
_PLAY_AT_MOST_SECONDS = 60


def demo(
    context: typer.Context,
    video: Annotated[str | None, typer.Argument(metavar="VIDEO", help="Your own file.")] = None,
) -> None:
    """Index a short programme as if live, and search and ask meanwhile. Nothing is kept."""
    from longtake.app.demo import programme  # These import PyAV and numpy.
    from longtake.core.models.factory import pull_models
    from longtake.ingest.sources.probing import probe

    settings = settings_of(context)
    if video:
        probe(source_path(video))
    with scratch_folder() as scratch:
        show("Loading the models. The first time, that means a download of about 9 GB.")
        with ProgressBars():
            pull_models(settings)
        source = video or programme.compose(scratch / "programme.mp4")
        queries = ("a face", "a landscape") if video else programme.QUERIES
        question = "What is shown?" if video else programme.QUESTION
        isolated: dict[str, object] = dict.fromkeys(("url", "qdrant_url", "archive_url"))
        isolated |= {"kafka_brokers": [], "home": scratch / "library"}
        library = CommandLibrary(settings.model_copy(update=isolated))
        with library, ProgressBars() as bars:
            library.connection.connect()
            if owner := library.connection.owner:
                for model in (owner.models.frames, owner.models.text, owner.models.vlm):
                    model.load()
            show(f"Playing {Path(source).name} as a live source.")
            name = library.index(source, realtime=True, wait=False).name
            wait_until = partial(_wait, library, name, bars)
            wait_until(
                lambda info: ranges.length(info.coverage.searchable) >= _SEARCH_AFTER_SECONDS
            )
            _search(library, name, queries[0])
            wait_until(lambda info: ranges.length(info.coverage.searchable) >= _ASK_AFTER_SECONDS)
            _announce(library, name, f'ask "{question}"')
            show_answer(library.ask(question))
            wait_until(lambda info: bool(video) and info.seconds >= _PLAY_AT_MOST_SECONDS)
            _search(library, name, queries[1])
            _announce(library, name, f"scenes {name}")
            show_scenes(library.scenes(name))
    show()
    show("Now index your own footage: longtake index FILE")


def _search(library: Library, name: str, query: str) -> None:
    _announce(library, name, f'search "{query}" -k 2')
    show_hits(library.search(query, k=2))


def _announce(library: Library, name: str, command: str) -> None:
    show()
    show(f"[{clock(library.stream(name).seconds)} has arrived] $ longtake {command}")


def _wait(
    library: CommandLibrary, name: str, bars: ProgressBars, ready: Callable[[StreamInfo], bool]
) -> None:
    if (info := library.wait_showing(name, bars.stream, ready)).state not in ("indexing", "done"):
        raise LongtakeError(f"the demo cannot go on: {info.problem}")
