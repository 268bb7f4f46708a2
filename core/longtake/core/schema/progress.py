"""How far each stage has got with a stream."""

from collections.abc import Iterable

from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note, Record
from longtake.core.schema.captions import Cost
from longtake.core.schema.journal import Expired, Plan
from longtake.core.stage_fields import omitted, with_fields
from longtake.core.stages import SCAN, STAGES, WINDOWED, Stage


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
    """The ranges of `heard` in which a voice was detected but no words were recognised."""
    unread: Ranges = []
    """The ranges of `read` in which text was detected but could not be read."""
    faces: Ranges = omitted([])
    face_failed: Ranges = omitted([])
    face_skipped: Ranges = omitted([])
    voices: Ranges = omitted([])
    voice_failed: Ranges = omitted([])
    voice_skipped: Ranges = omitted([])

    def of(self, *names: str) -> Ranges:
        """Return the union of the time ranges in the fields with these names."""
        return ranges.union(span for name in names for span in getattr(self, name))

    def failed(self, stages: Iterable[Stage] = STAGES) -> Ranges:
        return self.of(*(stage.failed for stage in stages))

    def skipped(self, stages: Iterable[Stage] = STAGES) -> Ranges:
        return self.of(*(stage.skipped for stage in stages if stage is not SCAN))

    def settled(self, stage: Stage) -> Ranges:
        """Return the time ranges that a stage has finished, failed on or skipped."""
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
    to_redo: Ranges = []
    """The ranges of `done` whose results are outdated or partial, and are to be replaced."""
    expired: Expired = Expired()
    kept_video_bytes: int = 0
    kept_other_bytes: int = 0
    first_entity: int = 0
    """The first entity number of the current caption recipe. Lower ones are from a replaced one."""
    cost: Cost = Cost()
    """What the current caption recipe has taken of an endpoint."""
    cost_seconds: float = 0
    """The length of the captioned scenes whose calls are in `cost`."""
    corrections: int = omitted(0)
    """How many entries of the stream's log of corrections are in the index."""
    finished: bool = False
    """Whether the source has ended, and every stage but FACE and VOICE is done."""
    awaits_people: bool = omitted(False)
    """Whether FACE or VOICE has footage left to do."""
    problem: str | None = None
    people_problem: str | None = omitted(None)
    """Why FACE or VOICE last failed. It is kept apart, since most replies do not rest on them."""
    notes: list[Note] = []
    """What users are told was left out or put right, from the stream's clips, ending and speech."""
    gaps_listed_from: float = 0
    """The time before which `done` may omit gaps in the recording. Manifests still show them."""

    @property
    def is_all_done(self) -> bool:
        return self.finished and not self.awaits_people
