"""The protocol that a windowed stage implements. `docs/internals/development.md` shows how."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from pydantic import BaseModel

from longtake.core.index import Index, Point
from longtake.core.models.protocols import Model, Models
from longtake.core.schema.journal import WindowEntry
from longtake.core.storage.recording import RecordingReader
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.state.stream_state import StateView, StreamState

ResultT = TypeVar("ResultT", bound=BaseModel)
EntryT = TypeVar("EntryT", bound=WindowEntry)


@dataclass(frozen=True)
class JoinContext:
    """What a stage may read while it joins a window's result to the rest of the stream."""

    view: StateView
    index: Index
    results: ResultStore
    window: Callable[[int], WindowJob]
    """Returns the job of the window with this number, under which its result is stored."""


class WindowedStage(Protocol[ResultT, EntryT]):
    """A stage whose jobs are windows of a fixed length, counted from the start of the stream.

    A worker calls `run`. The reducer calls `join` and journals the entry. `points` and `remember`
    are then called with that entry, and again whenever the journal is replayed.
    """

    version: int
    """Raise this when the stage's new results should replace the stored ones."""
    result_type: type[ResultT]
    window_seconds: int
    margin_seconds: int = 0
    """How much footage a job reads on each side of its window."""
    uses_keyframes: bool = False
    """The stage reads keyframes, so it waits for any rescan, and can run after video expires."""

    def models(self, models: Models) -> Sequence[Model]:
        """Return the models that `run` uses. Their names are part of the recipe."""

    def run(
        self, job: WindowJob, recording: RecordingReader, results: ResultStore, models: Models
    ) -> ResultT:
        """Compute one window's result from the footage, up to `job.until`."""

    def join(self, job: WindowJob, result: ResultT, context: JoinContext) -> EntryT:
        """Turn a result into a journal entry, without calling a model.

        Windows mostly come in order. After a retry or a change of model, one may come again or
        fill a hole, and its entry then lists the earlier items that it replaces.
        """

    def points(self, stream: str, entry: EntryT) -> Iterable[Point]:
        """Return what the index is to hold for an entry. The items' kind is the stage's signal."""

    def remember(self, state: StreamState, entry: EntryT) -> None:
        """Keep in the state whatever the next `join` will need from this entry."""
        return

    def forget(self, state: StreamState) -> None:
        """Drop from the state what `remember` kept that is of no use under a new recipe."""
        return

    def needs_video(self, job: WindowJob, recording: RecordingReader, results: ResultStore) -> bool:
        """Say whether a window must be skipped, now that its video has expired."""
        return True
