"""Reads what a stage stored for a stream, under the recipe that the stream now follows."""

from typing import Literal, TypeVar

from longtake.core.schema.base import Record
from longtake.core.schema.journal import Plan
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import stream_prefix

R = TypeVar("R", bound=Record)


def result_of(
    archive: Archive,
    stream: str,
    plan: Plan | None,
    stage: Literal["scan", "read"],
    name: str,
    kind: type[R],
) -> R | None:
    if not (recipe := plan and plan.recipe(stage)):
        return None
    return archive.read_result(f"{stream_prefix(stream)}/results/{recipe.key}/{name}.json", kind)
