"""The operations behind the HTTP routes: list streams, choose windows, search and ask."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from longtake.core import ranges
from longtake.core.config.settings import Settings
from longtake.core.errors import InputError, NotFound
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import model_priority
from longtake.core.priority import Priority
from longtake.core.schema.journal import Plan
from longtake.core.schema.streams import Source, Stream
from longtake.core.stages import OPTIONAL, STAGES
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog, DamagedStream
from longtake.core.storage.keys import stream_prefix
from longtake.core.storage.recording import ClipSource
from longtake.core.text import urls
from longtake.query.ask.conversations import read_conversation, with_earlier_scope
from longtake.query.ask.pipeline import answer
from longtake.query.people.finding import with_names_from, with_people
from longtake.query.people.runner import PeopleRunner
from longtake.query.people.service import PeopleService
from longtake.query.reading.cost import cost_of
from longtake.query.reading.coverage import coverage_of
from longtake.query.reading.windows import Window, WindowCache, whole_window, windows_for
from longtake.query.scenes.reader import SceneReader
from longtake.query.schemas.ask import Answer, AskProgress, AskRequest
from longtake.query.schemas.base import Scope
from longtake.query.schemas.search import SearchRequest, SearchResult
from longtake.query.schemas.streams import (
    NOT_RECORDING,
    IndexOptions,
    Scenes,
    State,
    StreamInfo,
    Streams,
)
from longtake.query.schemas.tools import ToolRequest, ToolResult
from longtake.query.search.request import run_search
from longtake.query.search.searcher import collector_paused
from longtake.query.tools.scope import ToolScope
from longtake.query.tools.toolbox import run_tool
from longtake.query.watches.service import WatchService


class Runtime(Protocol):
    """Runs the stages, embedded or on a cluster. Every method may be called from any thread."""

    def add(self, source: Source, request: IndexOptions) -> Stream:
        """Start or resume indexing a source, and return its stream without waiting."""

    def retry(self, stream: Stream) -> None:
        """Resume a stream, and redo what failed, was skipped, or lacks the current models."""

    def switch_people(self, stream: Stream, *, on: bool) -> None:
        """Start FACE and VOICE on a stream, or stop them and erase its prints.

        A running stream goes on. In any other, no other stage runs and the source is not read.
        """

    def plan_of(self, stream: Stream) -> Plan | None:
        """Return the plan that a stream was last given, even if it is not in the index yet."""

    def apply_corrections(self, stream: Stream) -> None:
        """Have a stream's new corrections put in the index, at once or by its running reducer."""

    def stop(self, stream: Stream) -> None: ...

    def remove(self, stream: Stream) -> None: ...

    def reindex(self) -> None: ...

    def activity(self, stream: Stream) -> tuple[State, str | None] | None:
        """Return a stream's state and the reason for it, or None if nothing is working on it."""

    def open_streams(self) -> list[Stream]:
        """Return the streams that are being worked on."""


@dataclass
class QueryService:
    archive: Archive
    clips: ClipSource
    index: Index
    models: Models
    runtime: Runtime
    closing: threading.Event
    settings: Settings
    watches: WatchService
    people_runner: PeopleRunner | None = None
    _window_cache: WindowCache = field(default_factory=WindowCache, init=False)

    def use_models(self, settings: Settings, models: Models) -> None:
        """Give later requests other models. Those under way keep the ones that they began with."""
        self.settings, self.models = settings, models
        self.watches = replace(self.watches, settings=settings, models=models)

    @property
    def people(self) -> PeopleService:
        stores = self.archive, self.clips, self.index, self.models
        return PeopleService(*stores, self.windows, self.runtime.open_streams, self.people_runner)

    def named(self, name: str) -> Stream:
        return Catalog(self.archive).named(name)

    def streams(self) -> Streams:
        streams = Catalog(self.archive).streams()
        return Streams(streams=self.archive.map_reads(self.describe, streams))

    def describe(self, stream: Stream) -> StreamInfo:
        # Ask before reading the progress, so that a run which has just ended is fully counted.
        activity = self.runtime.activity(stream)
        window = whole_window(self.clips, self.index, stream)
        progress = window.progress
        if progress.is_all_done and not activity:
            activity = self.people.activity(window) or self.watches.activity(window)
        state, cause = _state_of(window, activity)
        plan = progress.plan
        is_on_air = stream.live and state in ("indexing", "waiting") and cause != NOT_RECORDING
        flags: dict[str, Any] = {
            stage.flag: bool(plan.recipe(stage.name)) if plan else not stage.opt_in
            for stage in OPTIONAL
        }
        signals = [stage.signal for stage in STAGES if not stage.opt_in or flags[stage.flag]]
        coverage = coverage_of(replace(window, activity=(state, cause)), signals)
        return StreamInfo(
            name=stream.name,
            id=stream.id,
            state=state,
            problem=cause or progress.problem or progress.people_problem,
            seconds=ranges.length(coverage.recorded),
            behind=round(window.unrecorded() + window.unscanned(), 1) if is_on_air else None,
            expected_seconds=stream.source.duration,
            source=stream.shown_source,
            live=stream.live,
            coverage=coverage,
            cost=cost_of(progress),
            **flags,
        )

    def windows(self, scope: Scope, cache: WindowCache | None = None) -> list[Window]:
        """Return a window for each stream in the scope. Unfinished ones have `activity` set."""
        windows = windows_for(self.archive, self.clips, self.index, scope, cache)
        unsettled = [
            window
            for window in windows
            if not window.progress.is_all_done
            or isinstance(window.stream, DamagedStream)
            or stream_prefix(window.stream.id) in self.archive.damage_found
        ]
        stated = self.archive.map_reads(self._with_state, unsettled)
        by_id = {window.stream.id: window for window in stated}
        return [by_id.get(window.stream.id, window) for window in windows]

    def _with_state(self, window: Window) -> Window:
        return replace(window, activity=_state_of(window, self.runtime.activity(window.stream)))

    def whole_window(self, name: str) -> Window:
        return whole_window(self.clips, self.index, self.named(name))

    def scenes(self, scope: Scope, limit: int) -> Scenes:
        (window,) = windows_for(self.archive, self.clips, self.index, scope)
        scenes = SceneReader(self.index, window).scenes(limit + 1)
        return Scenes(scenes=scenes[:limit], next=scenes[limit].start if scenes[limit:] else None)

    @collector_paused()
    def search(self, request: SearchRequest) -> SearchResult:
        windows = self._named_by(self.windows(request, self._window_cache), request.names_from)
        with model_priority(Priority.SEARCH, self.closing):
            return run_search(self.index, self.models, windows, request)

    def _named_by(self, windows: list[Window], streams: Sequence[str]) -> list[Window]:
        """Let only these streams, and the windows' own, name people. With none, all may."""
        if not (streams and with_people(windows)):
            return windows
        ids = {window.stream.name: window.stream.id for window in windows}
        for name in set(streams) - set(ids):
            with suppress(NotFound):
                ids[name] = self.named(name).id
        return with_names_from(windows, ids.values())

    def use_tool(self, request: ToolRequest, stop: threading.Event) -> ToolResult:
        naming = request.streams if request.names_from is None else request.names_from
        windows = self._named_by(self.windows(request, self._window_cache), naming)
        scope = ToolScope(self.index, self.models, windows)
        with model_priority(Priority.ASK, stop):
            return run_tool(scope, request.tool, request.arguments)

    def ask(
        self, request: AskRequest, stop: threading.Event, report: Callable[[AskProgress], None]
    ) -> Answer:
        if len(request.options) == 1:
            raise InputError("one option is no choice; give two or more, or none")
        earlier = read_conversation(self.archive, request.after) if request.after else []
        request = with_earlier_scope(request, earlier[-1]) if earlier else request
        windows = self._named_by(self.windows(request), request.streams)
        with model_priority(Priority.ASK, stop):
            return answer(request, windows, earlier, self.index, self.models, self.settings, report)


def _state_of(
    window: Window, activity: tuple[State, str | None] | None
) -> tuple[State, str | None]:
    if isinstance(window.stream, DamagedStream):
        return "failed", window.stream.problem
    if window.damage:
        return "failed", window.damage
    state, cause = activity or ("done" if window.progress.is_all_done else "stopped", None)
    address = window.stream.source.address
    # A cause that a cluster stored may quote the whole address.
    return state, urls.redacted_in(cause, address.url) if cause and address else cause
