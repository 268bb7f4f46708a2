"""The base classes and field types of every schema. Times are seconds from a stream's start."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

MAX_TEXT_LENGTH = 4000
MAX_STREAMS = 1000
MAX_IMAGE_BYTES = 48_000_000

Signal = Literal["visual", "caption", "speech", "text"]
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT_LENGTH)
]
Time = Annotated[
    Text | float, Field(description="90, 1:30, 1:02:03, -10m, or an ISO time on a live stream")
]
NamesFrom = Annotated[list[Text], Field(max_length=MAX_STREAMS)]
"""The streams whose straps and introductions may name people. Users' names always count."""


class ApiModel(BaseModel):
    # Each validator is built on first use, since a command uses only a few of them.
    model_config = ConfigDict(defer_build=True)


def build_validators(base: type[ApiModel] = ApiModel) -> None:
    """Build every schema's validator now. FastAPI would do so without a lock, and warn."""
    for model in base.__subclasses__():
        model.model_config["defer_build"] = False
        model.model_rebuild()
        build_validators(model)


class ApiRequest(ApiModel):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class Scope(ApiRequest):
    streams: list[Text] = Field(default=[], max_length=MAX_STREAMS, description="Empty means all")
    since: Time | None = None
    until: Time | None = None
    as_of: Time | None = Field(default=None, description="Use only what was known at this time")
