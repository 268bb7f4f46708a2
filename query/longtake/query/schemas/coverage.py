"""The schema that says which parts of a stream were indexed when a result was made."""

from typing import Annotated

from pydantic import AfterValidator, Field

from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note
from longtake.core.stage_fields import with_fields
from longtake.core.stages import WINDOWED, StageSignal
from longtake.query.schemas.base import ApiModel

MAX_RANGES_LISTED = 200


class Unlisted(ApiModel):
    """The older part of a coverage that has too many ranges to list."""

    until: float = Field(description="Ask with this as `until` for the ranges before it")
    seconds: dict[str, float] = Field(description="How much each list holds before then")


@with_fields((name for stage in WINDOWED for name in (stage.coverage, stage.missed)), Ranges, [])
class Coverage(ApiModel):
    """What a result rests on. Each list holds `[start, end]` ranges."""

    stream: str
    complete: bool = Field(description="The source has ended, and every wanted stage is done")
    recorded: Ranges
    searchable: Ranges = Field(description="By picture")
    sound_only: Ranges = Field(default=[], description="Recorded, with no picture to search")
    captioned: Ranges
    heard: Ranges
    read: Ranges
    faces: Ranges = Field(default=[], description="Searched for faces, if `people` is on")
    voices: Ranges = Field(default=[], description="Divided among speakers, likewise")
    skipped: Ranges
    failed: Ranges
    gaps: Ranges
    expired: Ranges = Field(default=[], description="Its video is deleted; the rest may be too")
    wordless: Ranges = Field(default=[], description="A voice gave no words, so it is not `heard`")
    unread: Ranges = Field(
        default=[], description="Text was seen and not read, so it is not `read`"
    )
    unlisted: Unlisted | None = None
    off: list[StageSignal] = Field(
        default=[], description="The signals whose stage is switched off"
    )
    notes: list[Note] = Field(
        default=[], description="What was left out of the source, or put right"
    )
    whole: bool = Field(
        default=False, description="Nothing that could change this result is missing"
    )
    summary: str = Field(default="", description="How much of the range is indexed, in words")
    remarks: list[str] = Field(default=[], description="What is missing and why, in sentences")

    def seconds(self, *lists: str) -> float:
        """Return the total seconds in the named lists, including ranges too old to be listed."""
        unlisted = self.unlisted.seconds if self.unlisted else {}
        return sum(ranges.length(getattr(self, name)) + unlisted.get(name, 0) for name in lists)


def _abridged(coverage: Coverage) -> Coverage:
    """Keep only the newest ranges of long lists, since a flaky source can add thousands."""
    lists = {name: getattr(coverage, name) for name in _ABRIDGED_LISTS}
    long = [spans for spans in lists.values() if len(spans) > MAX_RANGES_LISTED]
    if not long:
        return coverage
    until = max(spans[-MAX_RANGES_LISTED][0] for spans in long)
    seconds = {name: ranges.length(ranges.before(spans, until)) for name, spans in lists.items()}
    listed = {name: ranges.remove(spans, 0, until) for name, spans in lists.items()}
    return coverage.model_copy(
        update={**listed, "unlisted": Unlisted(until=until, seconds=seconds)}
    )


_ABRIDGED_LISTS = [
    name
    for name, field in Coverage.model_fields.items()
    if field.annotation == Ranges and name != "expired"
]
ReportedCoverage = Annotated[Coverage, AfterValidator(_abridged)]
