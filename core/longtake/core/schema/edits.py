"""The records of users' renames and merges of entities."""

from typing import Literal

from longtake.core.schema.base import Record
from longtake.core.schema.entities import Entity


class _Edit(Record):
    brought: dict[str, Entity] = {}
    """If the edit was copied from a replaced stream, its entities there, under negative ids."""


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
    """Cancels an earlier rename or merge."""

    kind: Literal["undo"] = "undo"
    number: int | None = None
    """The edit to cancel. None means the latest that is still in force."""


class EditEntry(Record):
    edit: Edit | Undo
    writer: str
    """A random id, so that a writer can recognise its own entry if S3's reply is lost."""


class EditSnapshot(Record):
    """The edits in force after `position` entries, so that a reader need not replay the log."""

    position: int = 0
    numbered: dict[int, Edit] | None = None
