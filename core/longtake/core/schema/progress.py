"""How far each stage has got with a stream."""

from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note, Record
from longtake.core.schema.journal import Expired, Plan
from longtake.core.schema.stage_fields import with_fields
from longtake.core.stages import OPTIONAL, SCAN, STAGES, WINDOWED, Stage


@with_fields(
    (name for s in WINDOWED for name in (s.coverage, s.failed, s.skipped, s.missed)), Ranges, []
)
class Done(Record):
    """The time ranges that each stage has finished, failed on or skipped.

    Footage that has wholly expired counts as finished, so that no stage goes back to it.
    """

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
    wordless: Ranges = []
    """The part of `heard` in which a voice gave no words."""
    unread: Ranges = []
    """The part of `read` in which text was seen and could not be read."""

    def of(self, *names: str) -> Ranges:
        """Return the union of the lists with these names."""
        return ranges.union(span for name in names for span in getattr(self, name))

    def failed(self) -> Ranges:
        return self.of(*(stage.failed for stage in STAGES))

    def skipped(self) -> Ranges:
        return self.of(*(stage.skipped for stage in OPTIONAL))

    def settled(self, stage: Stage) -> Ranges:
        """Return the footage that a stage will not work on again without a retry."""
        return self.of(
            stage.coverage, stage.failed, "sound_only" if stage is SCAN else stage.skipped
        )

    def waiting_for(self, stage: Stage) -> Ranges:
        return ranges.minus(self.recorded, self.settled(stage))


class Progress(Record):
    """A summary of a stream's state, kept in the index for queries to read.

    It is written after the items that it counts, so it never claims what cannot be found.
    """

    position: int = 0
    """How many of the journal's entries are in the index."""
    plan: Plan | None = None
    done: Done = Done()
    expired: Expired = Expired()
    kept_video_bytes: int = 0
    kept_other_bytes: int = 0
    first_entity: int = 0
    """Entities with lower numbers came from a caption recipe that has been replaced."""
    finished: bool = False
    problem: str | None = None
    notes: list[Note] = []
    """The distinct notes from its clips, its ending and its speech."""
    gaps_listed_from: float = 0
    """Before this, `done` may leave out gaps in the recording. The manifests still have them."""
