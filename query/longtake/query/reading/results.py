"""Reads what a stage stored for a stream, under the recipe that the stream now follows."""

from typing import Literal, TypeVar

from longtake.core.archive import Archive
from longtake.core.journal import Plan
from longtake.core.recording import stream_prefix
from longtake.core.records import Record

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
