"""The messages that go over Kafka. They only prompt work: the archive records what is left."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from longtake.core.errors import LongtakeError
from longtake.core.schema.base import Record
from longtake.core.stages import StageName
from longtake.indexer.jobs.messages import Job, KeyPart, Observation

# Raise it for a change that an older worker would misread. A new optional field is not one.
VERSION = 1


class BadMessage(LongtakeError):
    """A message that this worker cannot act on."""


class _Versioned(Record):
    version: int = Field(default=VERSION, ge=1)


class WakeMessage(_Versioned):
    """Tells workers that a stream's orders or corrections have changed."""

    kind: Literal["wake"] = "wake"
    stream: KeyPart


class JobMessage(_Versioned):
    """Gives a job to a worker of its stage."""

    kind: Literal["work"] = "work"
    name: str
    """The stream's name, for the logs."""
    live: bool
    job: Job

    @property
    def stream(self) -> str:
        return self.job.stream


class ObservationMessage(_Versioned):
    """Tells a stream's reducer that a job was issued or has finished."""

    kind: Literal["observed"] = "observed"
    order: str
    """The id of the stream's latest order when the job was issued or run."""
    observation: Observation

    @property
    def stream(self) -> str:
        return self.observation.job.stream


class HeldUpMessage(_Versioned):
    """Tells a stream's reducer that a worker has one of its jobs, and cannot run it now."""

    kind: Literal["held_up"] = "held_up"
    stream: KeyPart
    stage: StageName
    cause: str
    patience: float
    """How many seconds the delay may last before the stream is shown as `waiting`."""
    dropped: bool = False
    """Whether the worker has given up the job, which must then be sent again."""


class DeadLetter(_Versioned):
    """A copy of a message that could not be handled, with the cause and where it came from."""

    kind: Literal["dead_letter"] = "dead_letter"
    time: datetime
    stage: str
    cause: str
    topic: str
    partition: int
    offset: int
    message: str


Message = WakeMessage | JobMessage | ObservationMessage | HeldUpMessage

_MESSAGES: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="kind")])


def decode(raw: bytes) -> Message:
    """Parse a message, or raise `BadMessage`."""
    try:
        if (version := _Versioned.model_validate_json(raw).version) > VERSION:
            raise BadMessage(f"it has version {version}, and this worker reads up to {VERSION}")
        return _MESSAGES.validate_json(raw)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        place = ".".join(map(str, fault["loc"]))
        raise BadMessage(f"it does not parse: {place} {fault['msg']}"[:300]) from None
