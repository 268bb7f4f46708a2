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
    """The stage's name, which its jobs, Kafka topic, worker role and metrics also use."""
    _: KW_ONLY
    signal: str
    """What coverage calls its results, and for an optional stage their kind of item.

    Unless the stage is opt-in, it is also a search signal.
    """
    coverage: str
    """The name of the field of coverage that lists the time ranges that the stage has done."""
    title: str
    """What messages to users call the stage's results, such as "text on screen"."""
    title_is_plural: bool = False
    flag: str = ""
    """The name of its option: `FLAG=False` in Python, or `--no-FLAG`, turns the stage off."""
    opt_in: bool = False
    """Whether it is off unless asked for. Only replies that use its results then mention it."""
    missed: str = ""
    """The name of the field of coverage, if any, for speech or text that it could not make out."""
    needs_picture: bool = True
    live_priority: Priority = Priority.LIVE_READ
    file_priority: Priority = Priority.FILE_READ

    @property
    def failed(self) -> str:
        """The name of the field of `Done` that lists the ranges on which the stage failed."""
        return f"{self.name}_failed"

    @property
    def skipped(self) -> str:
        """The name of the field of `Done` for the ranges it skipped, to keep up or to save cost."""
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
FACE = Stage(
    "face",
    signal="face",
    coverage="faces",
    title="faces",
    title_is_plural=True,
    flag="people",
    opt_in=True,
    live_priority=Priority.LIVE_PEOPLE,
    file_priority=Priority.FILE_PEOPLE,
)
VOICE = Stage(
    "voice",
    signal="voice",
    coverage="voices",
    title="voices",
    title_is_plural=True,
    flag="people",
    opt_in=True,
    needs_picture=False,
    live_priority=Priority.LIVE_PEOPLE,
    file_priority=Priority.FILE_PEOPLE,
)

# These work on windows of a fixed length. SCAN works on clips, and CAPTION on scenes.
WINDOWED = (
    HEAR,
    READ,
    FACE,
    VOICE,
)
STAGES = (SCAN, *WINDOWED, CAPTION)
OPTIONAL = (CAPTION, *WINDOWED)
OPT_IN = tuple(stage for stage in STAGES if stage.opt_in)
ON_BY_DEFAULT = tuple(stage for stage in STAGES if not stage.opt_in)
ROLES = ("ingest", *(stage.name for stage in STAGES), "reduce", "watch")
BY_NAME = {stage.name: stage for stage in STAGES}
BY_SIGNAL = {stage.signal: stage for stage in STAGES}


def flags_of(options: object) -> dict[str, Any]:
    """Read each optional stage's flag, such as `ocr`, from the attributes of `options`."""
    return {stage.flag: getattr(options, stage.flag) for stage in OPTIONAL}


def one_of(names: Iterable[str]) -> Any:
    """Build a `Literal` type of these names, for pydantic and Typer to check values against."""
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
