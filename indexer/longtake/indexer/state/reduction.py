"""The base class for the reducer's handling of one stage of one stream, called a reduction."""

from dataclasses import dataclass

from longtake.core.schema.streams import Stream
from longtake.core.storage.recording import RecordingReader
from longtake.indexer.jobs.leases import Leases
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.state.stream_state import StateView


@dataclass
class Reduction:
    stream: Stream
    recording: RecordingReader
    view: StateView
    leases: Leases
    recipe: str
    """The key of the stage's recipe, under which its results are stored."""

    def __post_init__(self) -> None:
        self._state = self.view.state
        self._results = ResultStore(self.recording.archive, self.stream.id)

    def _is_on_air(self) -> bool:
        return self.stream.live and not self._state.ending
