"""The reducer's state for one stream: the result of applying its journal's entries in order."""

import math
from collections.abc import Callable
from typing import Protocol, TypeVar

from pydantic import BaseModel, Field

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.media.damage import TORN_ENDING_MS, DamageReport
from longtake.core.schema.base import Note
from longtake.core.schema.captions import Cost
from longtake.core.schema.entities import Entity, MergeCandidate
from longtake.core.schema.journal import Ended, Expired, OpenScene, Plan
from longtake.core.schema.ocr import TextBlock
from longtake.core.schema.progress import Done, Progress
from longtake.core.schema.scans import Scene
from longtake.core.schema.speech import Line, Word
from longtake.core.stage_fields import omitted
from longtake.core.stages import CAPTION, OPT_IN, SCAN, WINDOWED, Stage, StageName, WindowedName
from longtake.core.storage.journal import Journal
from longtake.core.text.times import clock
from longtake.indexer.state.contents import TableOfContents
from longtake.indexer.state.spending import CallsSpent

# The limit is for each kind of note, so that many of one kind cannot crowd out another.
NOTES_KEPT = 8

T = TypeVar("T")


class StreamState(BaseModel):
    """What is done on a stream, and what the reducer needs in order to go on.

    It is stored in snapshots, so its size must not grow with the length of the stream.
    """

    position: int = 0
    plan: Plan | None = None
    done: Done = Done()
    gaps_listed_from: float = 0
    problem: str | None = None
    people_problem: str | None = omitted(None)
    ending: Ended | None = None
    damaged: list[tuple[int, int]] = Field(default_factory=list)
    """The earliest time ranges in which SCAN met decoding errors, in milliseconds."""
    notes: list[Note] = Field(default_factory=list)
    hearing_notes: list[Note] = Field(default_factory=list)
    """HEAR's notes, which are dropped when the stream is transcribed again."""

    clips_cut: int = 0
    next_clip: int = 0
    """The next clip to reduce. It is behind `clips_cut` while old clips are scanned again."""
    open_scene: OpenScene | None = None

    sensed_with: dict[WindowedName, str] = Field(default_factory=dict)
    """The key of the last recipe that each windowed stage used."""
    heard_until: float = 0
    recent_lines: list[Line] = Field(default_factory=list)
    last_words: list[Word] = Field(default_factory=list)
    corrections: int = omitted(0)
    showings: list[TextBlock] = Field(default_factory=list)
    """The blocks of text on screen that a later window could still extend."""
    outdated: dict[StageName, ranges.Ranges] = Field(default_factory=dict)
    """Ranges done by another model or version. Their results stay until they are replaced.

    For an opt-in stage, it also holds what was recorded before the stage was switched on.
    """
    early: dict[WindowedName, ranges.Ranges] = Field(default_factory=dict)
    """Windows that were done before all their footage was recorded."""
    outgrown: dict[WindowedName, ranges.Ranges] = Field(default_factory=dict)
    """Windows that were done when partly recorded, and must be redone now that there is more."""

    captioned_with: str | None = None
    backlog: list[Scene] = Field(default_factory=list)
    backlog_from: int = 0
    """The journal entry from which to read more scenes that await captions."""
    contents: TableOfContents = Field(default_factory=TableOfContents)
    spending: CallsSpent = Field(default_factory=CallsSpent)
    cost: Cost = Cost()
    cost_seconds: float = 0
    why_skipped: str | None = None
    last_caption: tuple[float, str] = (0, "")
    entities: dict[str, Entity] = Field(default_factory=dict)
    entities_made: int = 0
    first_entity: int = 0
    doubts: list[MergeCandidate] = Field(default_factory=list)
    """Pairs of entities that look alike, and wait for the vision model to compare them."""
    unjudged: dict[WindowedName, ranges.Ranges] = Field(default_factory=dict)
    """Ranges with on-screen names that have yet to be matched with the people in shot."""
    judged_until: float = 0

    video_bytes: int = 0
    other_bytes: int = 0
    """The size of keyframes and scans. Like `video_bytes`, it includes clips that have expired."""
    expired: Expired = Expired()
    swept: Expired = Expired()

    def awaits_scan(self, start: float, end: float) -> bool:
        dealt_with = (self.done.searchable, self.done.scan_failed, self.done.sound_only)
        is_outdated = ranges.covers(self.outdated.get(SCAN.name, []), start, end)
        return is_outdated or not any(ranges.covers(spans, start, end) for spans in dealt_with)

    def to_rescan(self) -> ranges.Ranges:
        """Return the footage that is cut into scenes, and is to be scanned again."""
        return ranges.union([*self.done.waiting_for(SCAN), *self.outdated.get(SCAN.name, [])])

    def awaits_caption(self, scene: Scene) -> bool:
        dealt_with = (self.done.captioned, self.done.caption_failed, self.done.caption_skipped)
        start = min(max(scene.start, self.expired.everything.time), scene.end)
        return not any(ranges.covers(spans, start, scene.end) for spans in dealt_with)

    @property
    def calls_per_scene(self) -> int:
        """The most calls that one caption takes, and so the number that is reserved for a scene."""
        return 1 if self.plan and self.plan.captions_take_words else 2

    def captions_settled(self) -> ranges.Ranges:
        return self.done.settled(CAPTION)

    def uncut_from(self) -> float:
        """Return the time from which footage is not yet cut into scenes."""
        if self.ending:
            return math.inf
        if self.open_scene:
            return self.open_scene.start
        return self.done.recorded[-1][1] if self.done.recorded else 0

    def undone(self, stage: Stage) -> ranges.Ranges:
        """Return the footage for which a windowed stage has no result, or only a partial one."""
        outgrown = self._less_failed(stage, self.outgrown.get(stage.name, []))
        return ranges.union([*self.backlog_of(stage), *outgrown])

    def backlog_of(self, stage: Stage) -> ranges.Ranges:
        """Return the footage that waits for a windowed stage, less what came before it was on."""
        waiting = self.done.waiting_for(stage)
        return ranges.minus(waiting, self.outdated.get(stage.name, [])) if stage.opt_in else waiting

    def to_redo(self, stage: Stage) -> ranges.Ranges:
        """Return the footage whose results come from an older recipe of a windowed stage."""
        return self._less_failed(stage, self.outdated.get(stage.name, []))

    def replaceable(self, stage: Stage) -> ranges.Ranges:
        """Return the footage whose published results are outdated or partial."""
        name = stage.name
        return ranges.union([*self.outdated.get(name, []), *self.outgrown.get(name, [])])

    def awaiting(self, *stages: Stage) -> ranges.Ranges:
        """Return the time ranges that these windowed stages have not finished.

        Until the source ends, ranges done by an older recipe count as finished, to delay nothing.
        """
        planned = [stage for stage in stages if self.plan and self.plan.recipe(stage.name)]
        lists = [*map(self.undone, planned), *(map(self.to_redo, planned) if self.ending else [])]
        return ranges.union(span for spans in lists for span in spans)

    def progress(self) -> Progress:
        """Return the summary that is published in the index."""
        done = self.done
        waiting = self.to_rescan() or self.awaiting(*(s for s in WINDOWED if not s.opt_in))
        wanted = self.plan is not None and self.plan.caption is not None
        is_open = self.doubts or any(self.unjudged.values())
        captioned = not wanted or (self.captions_settled() == done.in_scenes and not is_open)
        problems = [self.problem or self._describe_damage()]
        problems += [self.why_skipped] if done.caption_skipped else []
        redone = (stage for stage in (SCAN, *WINDOWED) if not stage.opt_in)
        return Progress(
            position=self.position,
            plan=self.plan,
            done=done,
            to_redo=ranges.union(s for stage in redone for s in self.replaceable(stage)),
            expired=self.expired,
            kept_video_bytes=self.video_bytes - self.expired.video.video_bytes,
            kept_other_bytes=self.other_bytes - self.expired.everything.other_bytes,
            first_entity=self.first_entity,
            cost=self.cost,
            cost_seconds=round(self.cost_seconds, 3),
            corrections=self.corrections,
            finished=self.ending is not None and not waiting and captioned,
            awaits_people=bool(self.awaiting(*OPT_IN)),
            problem="; ".join(filter(None, problems)) or None,
            people_problem=self.people_problem,
            notes=with_notes(self.notes, self.hearing_notes) + self._notes_on_gaps(),
            gaps_listed_from=self.gaps_listed_from,
        )

    def _notes_on_gaps(self) -> list[Note]:
        if self.gaps_listed_from <= self.expired.everything.time:
            return []
        text = f"its gaps before {clock(self.gaps_listed_from)} are too many to list"
        return [Note(kind="source", text=text)]

    def _less_failed(self, stage: Stage, spans: ranges.Ranges) -> ranges.Ranges:
        return ranges.minus(spans, self.done.of(stage.failed)) if spans else []

    def _describe_damage(self) -> str | None:
        in_file = self.ending.problem if self.ending else None
        # A file that is cut short ends in a torn picture, which is not a second fault.
        last = self.done.recorded[-1][1] * 1000 if self.done.recorded else 0
        other = (span for span in self.damaged if not in_file or span[0] < last - TORN_ENDING_MS)
        return "; ".join(filter(None, [in_file, DamageReport(other).describe("picture")])) or None


class StateView(Protocol):
    """The interface through which each stage's reducer code reads a stream's state and stores."""

    stream: str
    state: StreamState
    journal: Journal
    index: Index

    def repair_index(self) -> bool:
        """Bring the index up to date with the state, and say whether it was out of date."""

    def read_consistently(self, read: Callable[[], T]) -> T:
        """Call `read` on the index, and again if the index needed repair meanwhile."""
        while True:
            found = read()
            if not self.repair_index():
                return found


def with_notes(kept: list[Note], new: list[Note]) -> list[Note]:
    """Add the notes that are new, up to `NOTES_KEPT` of each kind."""
    notes = list(kept)
    for note in new:
        if note not in notes and sum(other.kind == note.kind for other in notes) < NOTES_KEPT:
            notes.append(note)
    return notes
