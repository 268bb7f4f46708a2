"""What passes between the reducer and the map stages: references, never footage."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from longtake.core.schema.base import EntityKind, Record, time_key
from longtake.core.schema.entities import MergeCandidate
from longtake.core.schema.journal import Sense
from longtake.core.schema.scans import Scene

Stage = Literal["scan", "hear", "read", "caption"]
KeyPart = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,64}$")]
"""Becomes part of a key in the archive."""


class ScanJob(Record):
    stage: ClassVar[Stage] = "scan"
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
    stage: Sense
    stream: KeyPart
    recipe: KeyPart
    number: int = Field(ge=0)
    start: float = Field(ge=0)
    end: float
    until: float
    """No later footage is read."""
    early: bool = False
    """More footage may follow `until`, so its result is kept apart from the whole window's."""

    @property
    def key(self) -> str:
        return f"{self.recipe}/{time_key(self.start)}{self.suffix}"

    @property
    def suffix(self) -> str:
        return f"-{time_key(self.until)}" if self.early else ""


class KnownEntity(Record):
    """An entity from earlier scenes, as a caption prompt describes it."""

    name: str
    kind: EntityKind
    description: str


class CaptionJob(Record):
    stage: ClassVar[Stage] = "caption"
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
    stage: ClassVar[Stage] = "caption"
    stream: KeyPart
    recipe: KeyPart
    doubt: MergeCandidate

    @property
    def key(self) -> str:
        return f"{self.recipe}/{self.doubt.entity.id}-{self.doubt.candidate.id}"


Job = ScanJob | WindowJob | CaptionJob | VerdictJob


class JobIssued(Record):
    """Ingest has stored a clip and sent it to SCAN."""

    job: ScanJob


class JobFinished(Record):
    """A job's result is in the archive, or the job failed for good."""

    job: Job
    problem: str | None = None


Observation = JobIssued | JobFinished
