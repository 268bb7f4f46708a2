import threading
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from longtake.app.cli.shared.follow import alert_line
from longtake.app.cli.shared.progress import ProgressBars
from longtake.app.cli.shared.session import CommandLibrary, settings_of
from longtake.app.cli.shared.sources import add_or_skip, expand_sources, is_pipe
from longtake.app.cli.shared.terminal import show
from longtake.app.resources.home import DEFAULT_HOST, DEFAULT_PORT
from longtake.core.config.settings import ListedStream
from longtake.core.errors import InputError
from longtake.core.stages import flags_of
from longtake.core.telemetry.logs import log
from longtake.query.schemas.watches import Alert


def serve(
    context: typer.Context,
    sources: Annotated[list[str] | None, typer.Argument(metavar="SOURCE")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = DEFAULT_HOST,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
) -> None:
    """Serve the page and the API, and index these sources, and listed or unfinished streams."""
    settings = settings_of(context).model_copy(update={"url": None})
    found = expand_sources(sources or [], settings)
    if any(map(is_pipe, found)):
        raise InputError("`serve` does not read a pipe; give it to `longtake index` meanwhile")
    with CommandLibrary(settings) as library, ProgressBars():
        try:
            connection = library.connection
            owner = connection.own((host, port))
            if owner.watcher:
                owner.watcher.listeners.append(_show_alert)
            if estimate := library.estimate():
                log.info("caption_estimate", **estimate.model_dump(exclude={"summary"}))
            # A model that was set in the page must not caption these sources again at each start.
            is_given = settings.overriding("vlm") or not settings.saved_file.exists()
            add = partial(library.index, wait=False, recaption=bool(is_given))
            for source in (source for source, in_folder in found.items() if not in_folder):
                add(source)
            for listed in settings.streams:
                _start_listed(library, listed)
            owner.runtime.resume_unfinished()
            address = f"[{host}]" if ":" in host else host
            url = f"http://{address}:{owner.port}"
            token = {} if connection.is_remote else {"token_file": str(connection.home.token_file)}
            log.info("serving", url=url, **token)
            if not connection.is_remote:
                here = f"http://localhost:{owner.port}" if host in ("0.0.0.0", "::") else url
                connection.home.write_page(here)
                show(f"Open {here}/#code={owner.access.new_code()}")
            # Folders come last: each new file is hashed, which must not delay the link.
            for source in (source for source, in_folder in found.items() if in_folder):
                add_or_skip(partial(add, source), source)
            threading.Event().wait()
        except KeyboardInterrupt:
            log.info("stopping")


def _show_alert(alert: Alert) -> None:
    with suppress(OSError):  # A closed pipe must not stop the watches. The alert is logged too.
        show(alert_line(alert))


def _start_listed(library: CommandLibrary, listed: ListedStream) -> None:
    """Start a stream that the settings list. Only log an `InputError`, so that the others start."""
    # As one text, so that no term, such as "package.json", is taken for a file.
    terms = listed.vocabulary and "".join(f"{term}," for term in listed.vocabulary)
    try:
        library.index(
            listed.address,
            name=listed.name,
            live=True,
            headers=listed.plain_headers,
            audio_track=listed.audio_track,
            programme=listed.programme,
            keep=listed.keep,
            vocabulary=terms,
            move=True,  # The settings pair this address with this name, which confirms a move.
            wait=False,
            **flags_of(listed),
        )
    except InputError as error:
        log.error("stream_failed", stream=listed.name, stage="ingest", cause=str(error))
