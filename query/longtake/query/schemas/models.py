"""Schemas for seeing, setting and testing the models."""

from typing import Literal

from pydantic import Field, JsonValue

from longtake.core.config.saved import ChatRole, Origin
from longtake.core.config.settings import Ability
from longtake.core.schema.captions import HourEstimate
from longtake.query.schemas.base import ApiModel, ApiRequest, Text

MAX_LISTED_STREAMS = 20
MAX_OFFERED_MODELS = 1000

ModelRole = Literal["vision", "language"]
SETTING_PREFIXES: dict[ModelRole, ChatRole] = {"vision": "vlm", "language": "llm"}


class EndpointAddress(ApiRequest):
    """A key or headers that are left out are kept if the role has this address already."""

    url: Text
    key: str | None = Field(default=None, max_length=8000, repr=False, description='"" for none')
    headers: dict[Text, Text] | None = Field(default=None, max_length=50, repr=False)


class EndpointRequest(EndpointAddress):
    model: Text
    ability: Ability = "full"
    extra_body: dict[Text, JsonValue] | None = Field(
        default=None, max_length=50, description="More request fields. They are kept like the key"
    )


class EndpointTestRequest(ApiRequest):
    role: ModelRole | None = Field(default=None, description="By default both")
    endpoint: EndpointRequest | None = Field(default=None, description="By default those in use")


class ChatModelInfo(ApiModel):
    role: ModelRole
    model: str
    url: str | None = Field(description="Null for a local model")
    ability: Ability
    origin: Origin = Field(description="Where the choice comes from")
    shared: bool = Field(description="The language role has no model of its own")
    has_key: bool
    headers: list[str] = Field(description="The names of the extra headers")
    extra_fields: list[str] = Field(description="The names of the extra request fields")
    limits: list[str] = Field(description="What is known of its limits, in words")
    locked: str | None = Field(description="Why it cannot be set here, and where it can")
    overridden: bool = Field(description="An endpoint is saved for it, and another setting wins")
    problem: str | None = Field(
        default=None, description="Why it does not answer, if it has not since it was saved"
    )


class LocalModelInfo(ApiModel):
    role: str
    model: str
    setting: str | None = Field(description="The setting that changes it, if any does")
    origin: Origin


class ServerPreset(ApiModel):
    name: str
    url: str
    hosted: bool = Field(description="It is another company's service, and needs a key")


class ModelsInUse(ApiModel):
    chat: list[ChatModelInfo]
    local: list[LocalModelInfo]
    servers: list[ServerPreset]
    estimate: HourEstimate | None = Field(
        description="What an hour's captions take of the endpoint"
    )
    other_captions: list[str] = Field(
        description="The first streams whose captions are by another model or an older version"
    )
    other_captions_total: int


class OfferedModels(ApiModel):
    models: list[str] = Field(description="Empty if the server gives no list")
