"""The records of users' renames and merges of entities."""

from typing import Literal

from longtake.core.schema.base import Record
from longtake.core.schema.entities import Entity


class _Edit(Record):
    brought: dict[str, Entity] = {}
    """Its entities, if they are those of a stream that this one replaced. Their numbers are < 0."""


class Rename(_Edit):
    kind: Literal["rename"] = "rename"
    entity: str
    name: str


class Merge(_Edit):
    kind: Literal["merge"] = "merge"
    entity: str
    into: str


Edit = Rename | Merge


class Undo(Record):
    """Takes back an edit that stands."""

    kind: Literal["undo"] = "undo"
    number: int | None = None
    """With none, the latest."""


class EditEntry(Record):
    edit: Edit | Undo
    writer: str
    """Lets a writer whose reply from S3 was lost know its own entry."""


class EditSnapshot(Record):
    position: int = 0
    numbered: dict[int, Edit] | None = None
