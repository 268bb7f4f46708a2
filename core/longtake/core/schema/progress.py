"""How far each stage has got with a stream."""

from typing import ClassVar

from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note, Record
from longtake.core.schema.journal import Expired, Plan, Sense, Shortfall


class Done(Record):
    """The ranges that each stage has dealt with. What has wholly expired counts as done."""

    DONE: ClassVar[dict[Sense, str]] = {"hear": "heard", "read": "read"}
    MISSED: ClassVar[dict[Sense, str]] = {"hear": "wordless", "read": "unread"}
    FAILED: ClassVar[dict[Sense, Shortfall]] = {"hear": "hear_failed", "read": "read_failed"}
    SKIPPED: ClassVar[dict[Sense, Shortfall]] = {"hear": "hear_skipped", "read": "read_skipped"}

    recorded: Ranges = []
    searchable: Ranges = []
    sound_only: Ranges = []
    in_scenes: Ranges = []
    captioned: Ranges = []
    heard: Ranges = []
    read: Ranges = []
    scan_failed: Ranges = []
    caption_failed: Ranges = []
    caption_skipped: Ranges = []
    hear_failed: Ranges = []
    hear_skipped: Ranges = []
    read_failed: Ranges = []
    read_skipped: Ranges = []
    wordless: Ranges = []
    """The part of `heard` in which a voice gave no words."""
    unread: Ranges = []
    """The part of `read` in which text was seen and could not be read."""

    def of(self, *names: str) -> Ranges:
        return ranges.union(span for name in names for span in getattr(self, name))

    def failed(self) -> Ranges:
        return self.of("scan_failed", "caption_failed", *self.FAILED.values())

    def skipped(self) -> Ranges:
        return self.of("caption_skipped", *self.SKIPPED.values())

    def unscanned(self) -> Ranges:
        return ranges.minus(self.recorded, self.of("searchable", "scan_failed", "sound_only"))

    def waiting_for(self, sense: Sense) -> Ranges:
        settled = self.of(self.DONE[sense], self.FAILED[sense], self.SKIPPED[sense])
        return ranges.minus(self.recorded, settled)


class Progress(Record):
    """How far a stream's journal has reached the index. It never runs ahead of the other items."""

    position: int = 0
    plan: Plan | None = None
    done: Done = Done()
    expired: Expired = Expired()
    kept_video_bytes: int = 0
    kept_other_bytes: int = 0
    first_entity: int = 0
    """Those with lower numbers came from a caption recipe that has been replaced."""
    finished: bool = False
    problem: str | None = None
    notes: list[Note] = []
    """Those of its clips, its ending and its hearings, each once."""
    gaps_listed_from: float = 0
    """Before this, `done` may run on over gaps. `Recording.recorded_after` knows them."""
