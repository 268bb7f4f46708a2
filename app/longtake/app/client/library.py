"""`Library`, the Python interface. It calls the HTTP API, for a folder as for a service."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from longtake.app.client.base import (
    PathName,
    Time,
    build_request,
    image_bytes,
    names_of,
    parse_reply,
    scope_of,
    stream_route,
    time_fields,
    with_zone,
)
from longtake.app.client.exports import ExportMethods
from longtake.app.client.models import ModelMethods
from longtake.app.client.people import PeopleMethods
from longtake.app.client.transcripts import TranscriptMethods
from longtake.app.client.watches import WatchMethods
from longtake.core.config.loading import load_settings
from longtake.core.config.saved import LoadedSettings
from longtake.core.errors import InputError, Unavailable
from longtake.core.paths import absolute
from longtake.core.schema.captions import HourEstimate
from longtake.core.text.vocabulary import read_terms
from longtake.query.schemas.ask import Answer, AskProgress, AskRequest, Part, Strategy
from longtake.query.schemas.base import Signal
from longtake.query.schemas.entities import (
    DEFAULT_ENTITIES,
    Entities,
    EntitiesRequest,
    EntityEdit,
    MergeRequest,
    RenameRequest,
    UndoRequest,
)
from longtake.query.schemas.search import SearchRequest, SearchResult
from longtake.query.schemas.service import Checkup, ServiceInfo
from longtake.query.schemas.streams import IndexRequest, Scenes, StreamInfo, Streams
from longtake.query.schemas.summaries import Summary
from longtake.query.schemas.tools import ToolName, ToolRequest, ToolResult

_POLL_SECONDS = 0.25
_OUTAGE_POLL_SECONDS = 2
_OUTAGE_LIMIT_SECONDS = 300


class Library(ExportMethods, ModelMethods, PeopleMethods, TranscriptMethods, WatchMethods):
    """The Python client of a library: a folder, a service's URL, or what the settings name.

    Any setting may be given by name, such as `token` or `vlm_url`. Use it in a `with` block, or
    call `close`: work on an embedded library stops then, and can be resumed.
    """

    def __init__(
        self, location: PathName | None = None, *, config: PathName | None = None, **settings: Any
    ) -> None:
        is_url = isinstance(location, str) and "://" in location
        if location is not None:
            settings["url" if is_url else "home"] = location
        loaded = load_settings(Path(config) if config else None, **settings)
        if location is not None and not is_url:
            loaded = loaded.model_copy(update={"url": None})
        self._open(loaded)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def index(
        self,
        source: PathName,
        *,
        name: str | None = None,
        live: bool | None = None,
        headers: Mapping[str, str] | None = None,
        realtime: bool = False,
        captions: bool = True,
        speech: bool = True,
        ocr: bool = True,
        people: bool | None = None,
        audio_track: int | None = None,
        programme: int | None = None,
        keep: str | None = None,
        vocabulary: PathName | Sequence[PathName] | None = None,
        move: bool = False,
        recaption: bool = True,
        wait: bool = True,
    ) -> StreamInfo:
        """Index a file, an s3:// object or a URL, or resume it.

        With `wait=False`, return once indexing starts: a live source may never end. By default
        `live` is detected. If the service is remote, a finished local file is uploaded. `keep` is
        how long to keep the video, such as "7d". `audio_track` and `programme` count from 1. `move`
        lets the live stream called `name` go on from another address. `vocabulary` is the names and
        terms that are said in it, or a file of them. With `recaption=False`, a finished stream that
        another model captioned is left as it is. `people` recognises faces and voices: by default a
        stream keeps its last choice, or else follows the `people` setting.
        """
        options = {key: arg for key, arg in locals().items() if key in IndexRequest.model_fields}
        path = source_path(source)
        options |= {"source": path, "headers": headers or {}}
        if vocabulary is not None:
            try:
                options["vocabulary"] = read_terms(vocabulary)
            except ValueError as error:
                raise InputError(f"bad vocabulary: {error}") from None
        request = build_request(IndexRequest, **options)
        if self._connection.is_remote and "://" not in path and not live:
            from longtake.app.client.uploads import send_file  # Imports the client for S3.

            return self._start(lambda: send_file(self._connection, request), wait)
        return self._start(lambda: self._connection.call("POST", "/streams", request), wait)

    def retry(self, stream: str, *, wait: bool = True) -> StreamInfo:
        """Resume a stream, and redo what failed, was skipped or was indexed with other models."""
        route = f"{stream_route(stream)}/retry"
        return self._start(lambda: self._connection.call("POST", route), wait)

    def recognise(self, stream: str, *, wait: bool = True) -> StreamInfo:
        """Switch `people` on for a stream, from its start. No other stage or source is run."""
        route = f"{stream_route(stream)}/recognise"
        return self._start(lambda: self._connection.call("POST", route), wait)

    def recognise_all(self, *, wait: bool = True) -> Streams:
        """Switch `people` on for every stream, except those for which it was switched off."""
        started = self._call(Streams, "POST", "/recognise")
        return Streams(streams=[self.wait(s.name) if wait else s for s in started.streams])

    def erase_prints(self, stream: str) -> StreamInfo:
        """Switch `people` off for a stream, and erase its sightings and prints."""
        self._started.pop(stream, None)
        return self._call(StreamInfo, "DELETE", f"{stream_route(stream)}/prints")

    def wait(self, stream: str) -> StreamInfo:
        """Wait until a stream is no longer indexing, and return it. Its `state` says why."""
        while (info := self._poll(stream)).state == "indexing":
            time.sleep(_POLL_SECONDS)
        return info

    def stop(self, stream: str) -> StreamInfo:
        """Stop working on a stream, keeping what is done."""
        self._started.pop(stream, None)
        return self._call(StreamInfo, "POST", f"{stream_route(stream)}/stop")

    def remove(self, stream: str) -> None:
        """Delete a stream from the library. Its source is left alone."""
        self._started.pop(stream, None)
        try:
            self._connection.connect()
        except Unavailable:  # The disk may be too full for the library to open.
            from longtake.app.server.library_server import remove_unopened  # Slow to import.

            if not remove_unopened(self._connection.settings, stream):
                raise
        else:
            self._connection.call("DELETE", stream_route(stream))

    def reindex(self) -> Streams:
        """Rebuild the index from the archive. No model is called."""
        self._connection.connect(fresh_index=True)
        return self._call(Streams, "POST", "/reindex")

    def doctor(self) -> Checkup:
        """Check each thing that the library depends on, and say what to fix.

        An endpoint is tested with a few calls.
        """
        if self._connection.settings.url:
            return self._call(Checkup, "POST", "/doctor")
        from longtake.app.server.doctor import run_checks

        return run_checks(self._connection.settings.refreshed(), call_models=True)

    def estimate(self) -> HourEstimate | None:
        """Return what an hour's captions will take of the endpoint, or None for a local model."""
        return self._call(ServiceInfo, "GET", "/info").estimate

    def streams(self) -> Streams:
        return self._call(Streams, "GET", "/streams")

    def stream(self, name: str) -> StreamInfo:
        info = self._call(StreamInfo, "GET", stream_route(name))
        if info.state == "stopped" and name in self._started:
            # If the owner was exiting, this second request reaches the process that took over.
            info = self._call(StreamInfo, "GET", stream_route(name))
            generation, start = self._started[name]
            if generation != self._connection.generation:
                return self._start(start, wait=False)
        return info

    def scenes(
        self, stream: str, *, since: Time = None, until: Time = None, as_of: Time = None
    ) -> Scenes:
        """Return every scene of a stream, or those that overlap a range."""
        route = f"{stream_route(stream)}/scenes"
        times = time_fields(since, until, as_of)
        page = self._call(Scenes, "GET", route, **times)
        scenes = page.scenes
        while page.next is not None:
            page = self._call(Scenes, "GET", route, None, **times | {"since": page.next})
            scenes += page.scenes
        return Scenes(scenes=scenes, next=None)

    def frame(self, stream: str, time: Time, *, width: int | None = None) -> bytes:
        """Return the picture that was on screen at a time, as JPEG."""
        route = f"{stream_route(stream)}/frame"
        return self._connection.call("GET", route, time=with_zone(time), width=width)

    def summary(
        self, stream: str, *, since: Time = None, until: Time = None, as_of: Time = None
    ) -> Summary:
        """Return the programmes, chapters and digest of a stream, or of a range."""
        route = f"{stream_route(stream)}/summary"
        return self._call(Summary, "GET", route, **time_fields(since, until, as_of))

    def entities(
        self,
        streams: str | Sequence[str] = (),
        *,
        since: Time = None,
        until: Time = None,
        as_of: Time = None,
        k: int = DEFAULT_ENTITIES,
    ) -> Entities:
        """Return the `k` characters and objects that are in the most scenes."""
        request = build_request(EntitiesRequest, k=k, **scope_of(streams, since, until, as_of))
        return self._call(Entities, "GET", "/entities", **request.model_dump())

    def entity_picture(self, stream: str, entity_id: str) -> bytes:
        """Return a picture of an entity, cropped from a frame, as JPEG."""
        if not all(part.isalnum() for part in entity_id.split(".")):
            raise InputError(f"{entity_id[:40]!r} is not an entity's id, such as e12")
        return self._connection.call("GET", f"{stream_route(stream)}/entities/{entity_id}/picture")

    def rename_entity(self, stream: str, entity: str, name: str) -> EntityEdit:
        """Name an entity, given by its id or its present name."""
        request = build_request(RenameRequest, entity=entity, name=name)
        return self._call(EntityEdit, "POST", f"{stream_route(stream)}/entities/rename", request)

    def merge_entities(self, stream: str, entity: str, into: str) -> EntityEdit:
        """Merge `entity` with the entity `into`, whose id is kept."""
        request = build_request(MergeRequest, entity=entity, into=into)
        return self._call(EntityEdit, "POST", f"{stream_route(stream)}/entities/merge", request)

    def undo_entity_edit(self, stream: str, edit: int | None = None) -> EntityEdit:
        """Undo the rename or merge numbered `edit`, or by default the latest not yet undone."""
        request = build_request(UndoRequest, edit=edit)
        return self._call(EntityEdit, "POST", f"{stream_route(stream)}/entities/undo", request)

    def search(
        self,
        text: str | None = None,
        *,
        image: PathName | bytes | None = None,
        streams: str | Sequence[str] = (),
        since: Time = None,
        until: Time = None,
        as_of: Time = None,
        signals: Sequence[Signal] = (),
        person: str | None = None,
        speaker: str | None = None,
        face: PathName | bytes | None = None,
        names_from: str | Sequence[str] = (),
        k: int | None = None,
        all: bool = False,  # noqa: A002
        after: str | None = None,
    ) -> SearchResult:
        """Find the `k` moments, by default 10, that best match some text, an image, or both.

        With `all`, list every occurrence of the words instead, in time order. `person`, or `face`
        in a photo, keeps only where they are on screen, and `speaker` only what they say. With no
        text or image, list their appearances, 1,000 to a page: pass its `next` as `after`.
        """
        request = build_request(
            SearchRequest,
            text=text,
            image=image_bytes(image),
            signals=signals,
            person=person,
            speaker=speaker,
            face=image_bytes(face),
            names_from=names_of(names_from),
            k=k,
            all=all,
            after=after,
            **scope_of(streams, since, until, as_of),
        )
        return self._call(SearchResult, "POST", "/search", request)

    def use_tool(
        self,
        tool: ToolName,
        arguments: Mapping[str, Any] | None = None,
        *,
        streams: str | Sequence[str] = (),
        since: Time = None,
        until: Time = None,
        as_of: Time = None,
        names_from: Sequence[str] | None = None,
    ) -> ToolResult:
        """Run one of the agent's tools, for a model of your own.

        The `arguments` are the model's. They cannot reach past the streams and times that you give.
        People are named only by users and by those streams, or else by the streams `names_from`.
        """
        scope = scope_of(streams, since, until, as_of)
        request = build_request(
            ToolRequest, tool=tool, arguments=arguments or {}, names_from=names_from, **scope
        )
        return self._call(ToolResult, "POST", "/tools", request)

    def ask(
        self,
        question: str,
        *,
        options: Sequence[str] = (),
        after: str | None = None,
        streams: str | Sequence[str] = (),
        since: Time = None,
        until: Time = None,
        as_of: Time = None,
        strategy: Strategy = "auto",
        without: Sequence[Part] = (),
        max_calls: int | None = None,
        max_frames: int | None = None,
        max_tokens: int | None = None,
        cache: bool = True,
        on_progress: Callable[[AskProgress], object] = lambda _: None,
    ) -> Answer:
        """Answer a question from what is indexed so far.

        `after` is the id of an answer to follow up. An exception from `on_progress`, or Ctrl-C,
        cancels the question.
        """
        request = build_request(
            AskRequest,
            question=question,
            options=options,
            after=after,
            strategy=strategy,
            without=without,
            max_calls=max_calls,
            max_frames=max_frames,
            max_tokens=max_tokens,
            cache=cache,
            **scope_of(streams, since, until, as_of),
        )
        answer = self._connection.follow(
            "/ask/events", request, lambda event: on_progress(parse_reply(AskProgress, event))
        )
        return parse_reply(Answer, answer)

    def _open(self, settings: LoadedSettings) -> None:
        from longtake.app.client.connection import LibraryConnection

        self._connection = LibraryConnection(settings)
        # For each stream begun here: the connection's generation then, and how to begin it again.
        self._started: dict[str, tuple[int, Callable[[], bytes]]] = {}

    def _poll(self, stream: str) -> StreamInfo:
        """Fetch a stream's state, retrying through an outage or a restart of a remote service."""
        deadline = time.monotonic() + (_OUTAGE_LIMIT_SECONDS if self._connection.is_remote else 0)
        while True:
            try:
                return self.stream(stream)
            except Unavailable:
                if stream not in self._started or time.monotonic() >= deadline:
                    raise
            time.sleep(_OUTAGE_POLL_SECONDS)

    def _start(self, start: Callable[[], bytes], wait: bool) -> StreamInfo:
        """Send a request that starts a stream, and keep it to resend if the server changes."""
        info = parse_reply(StreamInfo, start())
        if info.already_indexed:
            return info
        # Resuming with other models would redo the whole stream, so that is left to the user.
        if not self._connection.models_differ:
            self._started[info.name] = (self._connection.generation, start)
        return self.wait(info.name) if wait else info


def source_path(source: PathName) -> str:
    """Return a URL as it is, and a path made absolute, since another process may open it."""
    path = os.fspath(source)
    return path.strip() if "://" in path else str(absolute(path))
