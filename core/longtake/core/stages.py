"""The table of stages, from which topics, roles, flags, gauges and coverage are all derived.

A stage turns footage into stored results, one job at a time. Its code is in `indexer/stages/`.
"""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal

from longtake.core.priority import Priority


@dataclass(frozen=True)
class Stage:
    """The names and settings of one stage."""

    name: str
    """Names its jobs, its Kafka topic, its worker role and its label in metrics."""
    _: KW_ONLY
    signal: str
    """What a search calls its results. For an optional stage, also their kind in the index."""
    coverage: str
    """The list in coverage that holds the ranges it has done."""
    title: str
    """What messages call its results."""
    title_is_plural: bool = False
    flag: str = ""
    """The option that switches it on: `FLAG=False` in Python, and `--no-FLAG`, turn it off."""
    missed: str = ""
    """The list in coverage, if it has one, of ranges where it met something it could not index."""
    needs_picture: bool = True
    live_priority: Priority = Priority.LIVE_READ
    file_priority: Priority = Priority.FILE_READ

    @property
    def failed(self) -> str:
        """The name of the stored list of ranges whose jobs failed."""
        return f"{self.name}_failed"

    @property
    def skipped(self) -> str:
        """The name of the stored list of ranges that it left out, to keep up or to save cost."""
        return f"{self.name}_skipped"


SCAN = Stage(
    "scan",
    signal="visual",
    coverage="searchable",
    title="pictures",
    title_is_plural=True,
    live_priority=Priority.LIVE_SCAN,
    file_priority=Priority.FILE_SCAN,
)
HEAR = Stage(
    "hear",
    signal="speech",
    coverage="heard",
    title="speech",
    flag="speech",
    missed="wordless",
    needs_picture=False,
    live_priority=Priority.LIVE_HEAR,
    file_priority=Priority.FILE_HEAR,
)
READ = Stage(
    "read", signal="text", coverage="read", title="text on screen", flag="ocr", missed="unread"
)
CAPTION = Stage(
    "caption",
    signal="caption",
    coverage="captioned",
    title="captions",
    title_is_plural=True,
    flag="captions",
    live_priority=Priority.LIVE_CAPTION,
    file_priority=Priority.FILE_CAPTION,
)

# These work on windows of a fixed length. SCAN works on clips, and CAPTION on scenes.
WINDOWED = (
    HEAR,
    READ,
)
STAGES = (SCAN, *WINDOWED, CAPTION)
OPTIONAL = (CAPTION, *WINDOWED)
ROLES = ("ingest", *(stage.name for stage in STAGES), "reduce", "watch")
BY_NAME = {stage.name: stage for stage in STAGES}
BY_SIGNAL = {stage.signal: stage for stage in STAGES}


def flags_of(options: object) -> dict[str, Any]:
    """Return whether each optional stage is on, by flag, from an object with those attributes."""
    return {stage.flag: getattr(options, stage.flag) for stage in OPTIONAL}


def one_of(names: Iterable[str]) -> Any:
    """Build a `Literal` type from names in the table, for pydantic and Typer to check against."""
    return Literal[tuple(names)]


if TYPE_CHECKING:
    StageName = str
    RoleName = str
    WindowedName = str
    StageSignal = str
else:
    StageName = one_of(BY_NAME)
    RoleName = one_of(ROLES)
    WindowedName = one_of(stage.name for stage in WINDOWED)
    StageSignal = one_of(stage.signal for stage in (SCAN, *OPTIONAL))
