"""The jobs that the reducer sends to stages, and the replies. They carry no footage."""

from typing import Annotated, ClassVar

from pydantic import Field

from longtake.core.schema.base import Record, time_key
from longtake.core.schema.captions import Cost, FrameRegion
from longtake.core.schema.entities import MergeCandidate
from longtake.core.schema.scans import Scene
from longtake.core.stages import CAPTION, SCAN, StageName, WindowedName

KeyPart = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,64}$")]
"""Text that is safe as part of a key in the archive."""


class ScanJob(Record):
    """Asks SCAN for the keyframes and frame changes of one clip."""

    stage: ClassVar[StageName] = SCAN.name
    stream: KeyPart
    recipe: KeyPart
    clip: int = Field(ge=0)

    @property
    def number(self) -> int:
        return self.clip

    @property
    def key(self) -> str:
        return f"{self.recipe}/{self.clip}"


class WindowJob(Record):
    """Asks a windowed stage for its result on one window of a stream."""

    stage: WindowedName
    stream: KeyPart
    recipe: KeyPart
    number: int = Field(ge=0)
    start: float = Field(ge=0)
    end: float
    until: float
    """The end of the margin after the window. The job reads no later footage."""
    early: bool = False
    """The window is not wholly recorded yet, so its result is stored under another key."""

    @property
    def key(self) -> str:
        return f"{self.recipe}/{time_key(self.start)}{self.suffix}"

    @property
    def suffix(self) -> str:
        return f"-{time_key(self.until)}" if self.early else ""


class KnownEntity(Record):
    """An entity from earlier scenes, as a caption prompt describes it."""

    id: str = ""
    name: str
    description: str
    look: FrameRegion | None = None
    """A character's best frame."""


class CaptionJob(Record):
    """Asks CAPTION to describe one scene."""

    stage: ClassVar[StageName] = CAPTION.name
    stream: KeyPart
    recipe: KeyPart
    scan_recipe: KeyPart
    scene: Scene
    known: list[KnownEntity]
    previous: str

    @property
    def key(self) -> str:
        return f"{self.recipe}/{self.scene.id}"


class VerdictJob(Record):
    """Asks the vision model whether two entities are the same."""

    stage: ClassVar[StageName] = CAPTION.name
    stream: KeyPart
    recipe: KeyPart
    doubt: MergeCandidate

    @property
    def key(self) -> str:
        # Without the candidate's id, which changes if that is merged while the job runs.
        return f"{self.recipe}/{self.doubt.entity.id}"


Job = ScanJob | WindowJob | CaptionJob | VerdictJob


class JobIssued(Record):
    """Tells the reducer that ingest has stored a clip and has already sent its SCAN job."""

    job: ScanJob


class JobFinished(Record):
    """A job's result is in the archive, or the job failed for good."""

    job: Job
    problem: str | None = None
    cost: Cost | None = None
    """What a job that failed took of an endpoint. A result holds its own cost."""


Observation = JobIssued | JobFinished
