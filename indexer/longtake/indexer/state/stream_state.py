"""What a stream's journal adds up to. Small enough to snapshot, however long the stream."""

import math

from pydantic import BaseModel, Field

from longtake.core import ranges
from longtake.core.media.damage import TORN_ENDING_MS, DamageReport
from longtake.core.schema.base import Note
from longtake.core.schema.entities import Entity, MergeCandidate
from longtake.core.schema.items import with_leading_space
from longtake.core.schema.journal import (
    SENSES,
    ClipReduced,
    Ended,
    Entry,
    Expired,
    MergeDecided,
    NamesDecided,
    OpenScene,
    Plan,
    Planned,
    RangesSkipped,
    SceneCaptioned,
    Sense,
    SpeechRecognized,
    Swept,
    TextRecognized,
)
from longtake.core.schema.ocr import TextBlock
from longtake.core.schema.progress import Done, Progress
from longtake.core.schema.scans import Scene
from longtake.core.schema.speech import Line, Word
from longtake.core.text.times import clock
from longtake.indexer.jobs.messages import Stage
from longtake.indexer.state import bridging, memory
from longtake.indexer.state.contents import TableOfContents
from longtake.indexer.state.spending import CALLS_PER_SCENE, CallsSpent
from longtake.indexer.straps import lookup

# The longest line, and the words that lead up to it.
_WORDS_REMEMBERED = 128
# For each kind, so that many notes of one kind hide none of another.
NOTES_KEPT = 8


class StreamState(BaseModel):
    position: int = 0
    plan: Plan | None = None
    done: Done = Done()
    gaps_listed_from: float = 0
    problem: str | None = None
    ending: Ended | None = None
    damaged: list[tuple[int, int]] = Field(default_factory=list)
    """The first stretches in which SCAN met errors, in milliseconds."""
    notes: list[Note] = Field(default_factory=list)
    hearing_notes: list[Note] = Field(default_factory=list)
    """Kept apart from the recording's, since they go when the stream is heard again."""

    clips_cut: int = 0
    next_clip: int = 0
    """Behind `clips_cut` while a new model or a retry goes over the old clips."""
    open_scene: OpenScene | None = None

    sensed_with: dict[Sense, str] = Field(default_factory=dict)
    heard_until: float = 0
    recent_lines: list[Line] = Field(default_factory=list)
    last_words: list[Word] = Field(default_factory=list)
    showings: list[TextBlock] = Field(default_factory=list)
    outdated: dict[Stage, ranges.Ranges] = Field(default_factory=dict)
    """Done by another model or version, whose results stand until they are replaced."""
    early: dict[Sense, ranges.Ranges] = Field(default_factory=dict)
    """Done before all the window's footage had come."""
    outgrown: dict[Sense, ranges.Ranges] = Field(default_factory=dict)
    """Done early, and more footage has come since."""

    captioned_with: str | None = None
    backlog: list[Scene] = Field(default_factory=list)
    backlog_from: int = 0
    """The rest of the backlog is in the journal, from this entry on."""
    contents: TableOfContents = Field(default_factory=TableOfContents)
    spending: CallsSpent = Field(default_factory=CallsSpent)
    why_skipped: str | None = None
    last_caption: tuple[float, str] = (0, "")
    entities: dict[str, Entity] = Field(default_factory=dict)
    entities_made: int = 0
    first_entity: int = 0
    doubts: list[MergeCandidate] = Field(default_factory=list)
    unjudged: dict[Sense, ranges.Ranges] = Field(default_factory=dict)
    """Where straps or introductions start that have yet to be matched with who was in shot."""
    judged_until: float = 0

    video_bytes: int = 0
    other_bytes: int = 0
    """These two count every clip, expired or not."""
    expired: Expired = Expired()
    swept: Expired = Expired()

    def apply(self, entry: Entry) -> None:
        match entry:
            case Planned():
                self._replan(entry)
            case ClipReduced():
                self._take_clip(entry)
            case Ended():
                self.ending, self.open_scene = entry, None
                self._outgrow()
                self.notes = _with_notes(self.notes, entry.notes)
                self._take_scenes(entry.scenes)
            case SpeechRecognized():
                self._take_lines(entry)
            case TextRecognized():
                self._take_showings(entry)
            case SceneCaptioned():
                self._take_caption(entry)
            case RangesSkipped():
                self._pass(entry)
            case MergeDecided():
                self._settle(entry)
            case NamesDecided():
                self._take_names(entry)
            case Expired():
                self._expire(entry)
            case Swept():
                self.swept = self.expired
        if self.expired.everything.time:
            self._pass_over_expired()
        self.position += 1

    def awaits_scan(self, start: float, end: float) -> bool:
        dealt_with = (self.done.searchable, self.done.scan_failed, self.done.sound_only)
        is_outdated = ranges.covers(self.outdated.get("scan", []), start, end)
        return is_outdated or not any(ranges.covers(each, start, end) for each in dealt_with)

    def to_rescan(self) -> ranges.Ranges:
        """Return the footage that is cut into scenes, and is to be scanned again."""
        return ranges.union([*self.done.unscanned(), *self.outdated.get("scan", [])])

    def awaits_caption(self, scene: Scene) -> bool:
        dealt_with = (self.done.captioned, self.done.caption_failed, self.done.caption_skipped)
        start = min(max(scene.start, self.expired.everything.time), scene.end)
        return not any(ranges.covers(each, start, scene.end) for each in dealt_with)

    def captions_settled(self) -> ranges.Ranges:
        return self.done.of("captioned", "caption_failed", "caption_skipped")

    def uncut_from(self) -> float:
        """Every scene that starts before this time is known."""
        if self.ending:
            return math.inf
        if self.open_scene:
            return self.open_scene.start
        return self.done.recorded[-1][1] if self.done.recorded else 0

    def undone(self, sense: Sense) -> ranges.Ranges:
        """Return the footage that has no result, or one that was made too early."""
        outgrown = self._not_passed(sense, self.outgrown.get(sense, []))
        return ranges.union([*self.done.waiting_for(sense), *outgrown])

    def to_redo(self, sense: Sense) -> ranges.Ranges:
        return self._not_passed(sense, self.outdated.get(sense, []))

    def replaceable(self, sense: Sense) -> ranges.Ranges:
        return ranges.union([*self.outdated.get(sense, []), *self.outgrown.get(sense, [])])

    def awaiting(self, sense: Sense) -> ranges.Ranges:
        """Return what others wait for. While footage still comes, older results will do."""
        if not (self.plan and self.plan.recipe(sense)):
            return []
        return ranges.union([*self.undone(sense), *(self.to_redo(sense) if self.ending else [])])

    def _not_passed(self, sense: Sense, spans: ranges.Ranges) -> ranges.Ranges:
        return ranges.minus(spans, self.done.of(Done.FAILED[sense])) if spans else []

    def progress(self) -> Progress:
        done = self.done
        waiting = self.to_rescan() or any(map(self.awaiting, SENSES))
        wanted = self.plan is not None and self.plan.caption is not None
        is_open = self.doubts or any(self.unjudged.values())
        captioned = not wanted or (self.captions_settled() == done.in_scenes and not is_open)
        problems = [self.problem or self._describe_damage()]
        problems += [self.why_skipped] if done.caption_skipped else []
        return Progress(
            position=self.position,
            plan=self.plan,
            done=done,
            expired=self.expired,
            kept_video_bytes=self.video_bytes - self.expired.video.video_bytes,
            kept_other_bytes=self.other_bytes - self.expired.everything.other_bytes,
            first_entity=self.first_entity,
            finished=self.ending is not None and not waiting and captioned,
            problem="; ".join(filter(None, problems)) or None,
            notes=_with_notes(self.notes, self.hearing_notes) + self._notes_on_gaps(),
            gaps_listed_from=self.gaps_listed_from,
        )

    def _notes_on_gaps(self) -> list[Note]:
        if self.gaps_listed_from <= self.expired.everything.time:
            return []
        text = f"its gaps before {clock(self.gaps_listed_from)} are too many to list"
        return [Note(kind="source", text=text)]

    def _bridge_gaps(self) -> None:
        if not (self.plan and bridging.is_due(self.done)):
            return
        unsettled = [*self.to_rescan(), (self.uncut_from(), math.inf)]
        unsettled += [span for sense in SENSES for span in self.awaiting(sense)]
        if self.plan.caption:
            unsettled += ranges.minus(self.done.in_scenes, self.captions_settled())
        self.done, until = bridging.bridged(self.done, ranges.union(unsettled))
        self.gaps_listed_from = max(self.gaps_listed_from, until)

    def _describe_damage(self) -> str | None:
        in_file = self.ending.problem if self.ending else None
        # A file that is cut short ends in a torn picture, which is not a second fault.
        last = self.done.recorded[-1][1] * 1000 if self.done.recorded else 0
        other = (each for each in self.damaged if not in_file or each[0] < last - TORN_ENDING_MS)
        return "; ".join(filter(None, [in_file, DamageReport(other).describe("picture")])) or None

    def _replan(self, entry: Planned) -> None:
        plan = entry.plan
        self.done, self.gaps_listed_from = bridging.with_gaps(self.done, entry.gaps), 0
        if self.plan and self.plan.scan != plan.scan:
            self.next_clip = 0
            if self.plan.scan.model != plan.scan.model:
                self._forget("searchable")
            # The same model would only embed the same keyframes where the video has gone.
            self.outdated["scan"] = ranges.remove(self.done.searchable, 0, self.expired.video.time)
        if self.done.scan_failed:
            self.next_clip = 0
        self._forget("scan_failed")
        for sense in entry.replaces:
            self._forget(Done.DONE[sense])
        for sense in SENSES:
            if recipe := plan.recipe(sense):
                if self.sensed_with.get(sense, recipe.key) != recipe.key:
                    self._outdate(sense)
                self.sensed_with[sense] = recipe.key
                self._forget(Done.FAILED[sense], Done.SKIPPED[sense])
        if plan.caption:
            if self.done.caption_failed or self.done.caption_skipped:
                self.backlog, self.backlog_from = [], 0
            self._forget("caption_failed", "caption_skipped")
            self.why_skipped = None
            if self.captioned_with != plan.caption.key:
                self.captioned_with, self.backlog, self.backlog_from = plan.caption.key, [], 0
                self.entities, self.doubts, self.last_caption = {}, [], (0, "")
                self.first_entity, self.spending = self.entities_made + 1, CallsSpent()
                self._forget("captioned")
        self.plan, self.problem = plan, None
        self._bridge_gaps()

    def _outdate(self, sense: Sense) -> None:
        self.outdated[sense] = ranges.within(self.done.of(Done.DONE[sense]), self.done.recorded)
        if sense == "hear":
            self.heard_until, self.hearing_notes = -1, []
        else:  # The next window may carry them on, and their vectors may be another model's.
            self.showings = [each.model_copy(update={"vector": b""}) for each in self.showings]

    def _take_clip(self, clip: ClipReduced) -> None:
        if clip.number >= self.clips_cut:
            self.video_bytes += clip.video_bytes
            self.other_bytes += clip.other_bytes
            self._outgrow()
        # A live stream's new clips go ahead of those that are scanned again.
        if clip.number < self.clips_cut or self.next_clip >= self.clips_cut:
            self.next_clip = clip.number + 1
        self.clips_cut = max(self.clips_cut, clip.number + 1)
        self._renew("scan", clip.start, clip.end)
        self.open_scene = clip.open_scene
        self.problem = clip.problem or self.problem
        self.notes = _with_notes(self.notes, clip.notes)
        if self.done.recorded and clip.start > self.done.recorded[-1][1]:
            self._bridge_gaps()
        self._mark("recorded", clip.start, clip.end)
        scanned = "sound_only" if clip.sound_only else "searchable"
        self._mark("scan_failed" if clip.problem else scanned, clip.start, clip.end)
        damage = DamageReport(self.damaged)
        for start, end in clip.damaged:
            damage.note(round(start * 1000), round(end * 1000))
        self.damaged = damage.stretches
        self._take_scenes(clip.scenes)

    def _take_scenes(self, scenes: list[Scene]) -> None:
        for scene in scenes:
            self._mark("in_scenes", scene.start, scene.end)
            self.contents.note(self.position, (scene.start, scene.end))

    def _take_lines(self, entry: SpeechRecognized) -> None:
        self._mark_window("hear", entry, entry.wordless)
        self.hearing_notes = _with_notes(self.hearing_notes, entry.notes)
        if entry.start != self.heard_until or not entry.start:
            self.recent_lines, self.last_words = [], []
        self.heard_until = entry.end
        self.recent_lines = memory.recent_lines(
            self.recent_lines, entry.lines, entry.withdrawn, entry.end
        )
        if entry.lines:
            words = (word for line in entry.lines for word in with_leading_space(line.words))
            self.last_words = [*entry.before, *words][-_WORDS_REMEMBERED:]

    def _take_showings(self, entry: TextRecognized) -> None:
        self._mark_window("read", entry, entry.unread)
        standing = [each for each in self.showings if each.id not in entry.withdrawn]
        self.showings = memory.open_blocks(standing, [*entry.showings, *entry.kept])
        for showing in filter(lookup.is_strap, entry.showings):
            self._note_evidence("read", showing.start)

    def _note_evidence(self, sense: Sense, time: float) -> None:
        """Stretch the last range to it, so that there are few however far captions lag."""
        spans = self.unjudged.get(sense, [])
        start = min(time, spans[-1][1]) if spans else time
        self.unjudged[sense] = ranges.add(spans, start, time + lookup.INSTANT)

    def _take_names(self, entry: NamesDecided) -> None:
        spans = self.unjudged.get(entry.sense, [])
        self.unjudged[entry.sense] = ranges.remove(spans, entry.start, entry.end)
        self.judged_until = max(self.judged_until, entry.rests_on)
        self._remember([entity for entity in entry.entities if not entity.merged])

    def _remember(self, entities: list[Entity]) -> None:
        self.entities |= {entity.id: entity for entity in entities}
        while len(self.entities) > memory.MAX_ENTITIES:
            del self.entities[memory.entity_to_evict(self.entities.values()).id]

    def _take_caption(self, entry: SceneCaptioned) -> None:
        # A small model is asked for a subject only where the detector has found one.
        asked_twice = entry.entities or (self.plan and self.plan.captions_take_words)
        self._spend(entry.scene.start, (CALLS_PER_SCENE if asked_twice else 1) + len(entry.doubts))
        self._mark("captioned", entry.scene.start, entry.scene.end)
        self.last_caption = (entry.scene.end, entry.brief)
        self.entities_made = max([self.entities_made, *(each.number for each in entry.entities)])
        self._remember(entry.entities)
        self.doubts += entry.doubts
        if entry.scene.start < self.judged_until:
            # A retry or a new model has captioned it after its names were looked for.
            start = max(0, entry.scene.start - lookup.MAX_STRAP_SECONDS)
            for sense, spans in self.unjudged.items():
                self.unjudged[sense] = ranges.add(spans, start, entry.scene.end)

    def _spend(self, time: float, calls: int) -> None:
        if self.spending.is_new_hour(time):
            done = self.done
            uncaptioned = ranges.minus(done.of("in_scenes", "scan_failed"), done.captioned)
            self.spending.keep_only(ranges.add(uncaptioned, self.uncut_from(), math.inf))
        self.spending.note(time, calls)

    def _pass(self, entry: RangesSkipped) -> None:
        if entry.outcome == "caption_skipped":
            self.why_skipped = entry.problem or self.why_skipped
        else:
            self.problem = entry.problem or self.problem
        for sense in SENSES:
            if entry.outcome in (Done.FAILED[sense], Done.SKIPPED[sense]):
                self._pass_windows(sense, entry)
                return
        # A range that was done is passed when its result turns out to be lost.
        undone = "searchable" if entry.outcome == "scan_failed" else "captioned"
        for start, end in entry.ranges:
            was_captioned = ranges.covers(self.done.captioned, start, end)
            if entry.outcome == "caption_failed" and not was_captioned:
                self._spend(start, CALLS_PER_SCENE)
            self._mark(entry.outcome, start, end)
            self._unmark(undone, start, end)

    def _pass_windows(self, sense: Sense, entry: RangesSkipped) -> None:
        """What was found before stands, whether its replacement failed or cannot be made."""
        spans = ranges.union(entry.ranges)
        if entry.outcome == Done.SKIPPED[sense]:
            for span in spans:
                self._renew(sense, *span)
            spans = ranges.minus(spans, self.done.of(Done.DONE[sense]))
        for span in spans:
            self._mark(entry.outcome, *span)

    def _settle(self, entry: MergeDecided) -> None:
        self.doubts = self.doubts[1:]
        if entry.merge:
            gone, stayed = entry.merge
            self.entities.pop(gone.id, None)
            self._remember([stayed])
            self.doubts = [
                MergeCandidate(
                    entity=each.entity,
                    candidate=each.candidate.model_copy(update={"id": stayed.id}),
                )
                if each.candidate.id == gone.id
                else each
                for each in self.doubts
            ]

    def _expire(self, entry: Expired) -> None:
        self.expired, horizon = entry, entry.everything
        self.contents.start_at(horizon.entry)
        self.entities = {e.id: e for e in self.entities.values() if e.last_seen > horizon.time}
        if self.last_caption[0] <= horizon.time:
            self.last_caption = (0, "")

    def _pass_over_expired(self) -> None:
        """Make what has wholly gone one range that is done, so that no stage goes back to it."""
        horizon = self.expired.everything
        self.next_clip = max(self.next_clip, horizon.clip)
        self.backlog_from = max(self.backlog_from, horizon.entry)
        self.doubts = [
            doubt
            for doubt in self.doubts
            if min(doubt.entity.look.time, doubt.candidate.look.time) >= horizon.time
        ]
        for sense, spans in self.unjudged.items():
            self.unjudged[sense] = ranges.remove(spans, 0, horizon.time)
        for stage in self.outdated.keys() | self.outgrown.keys():
            self._renew(stage, 0, horizon.time)
        self.done = self.done.model_copy(
            update={name: ranges.remove(spans, 0, horizon.time) for name, spans in self.done}
        )
        for name in ("recorded", "searchable", "in_scenes"):
            self._mark(name, 0, horizon.time)
        if self.captioned_with:
            self._mark("captioned", 0, horizon.time)
        for sense in self.sensed_with:
            self._mark(Done.DONE[sense], 0, horizon.time)
        if not self.done.failed():
            self.problem = None

    def _outgrow(self) -> None:
        for sense, spans in self.early.items():
            self.outgrown[sense] = ranges.union([*self.outgrown.get(sense, []), *spans])
        self.early = {}

    def _renew(self, stage: Stage, start: float, end: float) -> None:
        if stage in self.outdated:
            self.outdated[stage] = ranges.remove(self.outdated[stage], start, end)
        for sense in self.outgrown.keys() & {stage}:
            self.outgrown[sense] = ranges.remove(self.outgrown[sense], start, end)

    def _mark_window(
        self, sense: Sense, entry: SpeechRecognized | TextRecognized, missed: ranges.Ranges
    ) -> None:
        start, end = entry.start, entry.end
        self._mark(Done.DONE[sense], start, end)
        self._renew(sense, start, end)
        if entry.early:
            self.early[sense] = ranges.add(self.early.get(sense, []), start, end)
        for name in (Done.MISSED[sense], Done.FAILED[sense], Done.SKIPPED[sense]):
            self._unmark(name, start, end)
        for span in ranges.within(ranges.union(missed), [(start, end)]):
            self._mark(Done.MISSED[sense], *span)

    def _unmark(self, name: str, start: float, end: float) -> None:
        left = ranges.remove(getattr(self.done, name), start, end)
        self.done = self.done.model_copy(update={name: left})

    def _mark(self, name: str, start: float, end: float) -> None:
        marked = ranges.add(getattr(self.done, name), start, end)
        self.done = self.done.model_copy(update={name: marked})

    def _forget(self, *names: str) -> None:
        self.done = self.done.model_copy(update={name: [] for name in names})


def _with_notes(kept: list[Note], new: list[Note]) -> list[Note]:
    notes = list(kept)
    for note in new:
        if note not in notes and sum(each.kind == note.kind for each in notes) < NOTES_KEPT:
            notes.append(note)
    return notes
