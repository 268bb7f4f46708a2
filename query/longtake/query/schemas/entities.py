"""Schemas for listing, renaming and merging entities."""

from typing import Literal

from pydantic import Field

from longtake.core.ranges import Ranges
from longtake.core.schema.base import EntityKind
from longtake.query.schemas.base import ApiModel, ApiRequest, Scope, Text
from longtake.query.schemas.coverage import ReportedCoverage

DEFAULT_ENTITIES, MAX_ENTITIES = 200, 10_000
NameSource = Literal["user", "strap", "speech", "model"]


class EntitiesRequest(Scope):
    k: int = Field(default=DEFAULT_ENTITIES, ge=1, le=MAX_ENTITIES)


class RenameRequest(ApiRequest):
    entity: Text = Field(description="Its id, or its present name")
    name: Text


class MergeRequest(ApiRequest):
    entity: Text = Field(description="Its id, or its present name")
    into: Text = Field(description="The entity that stays")


class UndoRequest(ApiRequest):
    edit: int | None = Field(default=None, ge=0, description="By default the latest that stands")


class EntityRef(ApiModel):
    id: str
    name: str
    kind: EntityKind


class EntityInfo(EntityRef):
    stream: str
    named_by: NameSource
    description: str
    merged: list[str] = Field(description="The other ids that it has had")
    scenes: int = Field(description="How many it is in")
    appearances: Ranges = Field(description="Its scenes, with neighbours joined")
    picture: str = Field(description="The route of its crop, a JPEG")


class EntityEdit(ApiModel):
    """A rename or a merge that has just been made, or undone."""

    stream: str
    edit: int | None = Field(default=None, description="Its number, by which it can be undone")
    action: Literal["rename", "merge"]
    entity: str
    name: str | None
    into: str | None
    undone: bool
    entities: list[EntityRef] = Field(description="Those that it touched, as they now stand")


class Entities(ApiModel):
    entities: list[EntityInfo]
    total: int = Field(description="How many there are, of which the first `k` are listed")
    not_carried: list[EntityEdit] = Field(
        default=[],
        description="Edits whose entities new captions replaced, with no sure match",
    )
    coverage: list[ReportedCoverage]
