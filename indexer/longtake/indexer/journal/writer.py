"""Writes each of the reducer's decisions to the journal first, and then to the index."""

import time
from collections.abc import Iterator
from typing import Literal

from longtake.core.index import Index, Point
from longtake.core.ranges import Range
from longtake.core.schema.journal import (
    ClipReduced,
    Ended,
    Entry,
    LineCorrected,
    MergeDecided,
    NamesDecided,
    Plan,
    Planned,
    RangesSkipped,
    SceneCaptioned,
    SpeechRecognized,
    WindowEntry,
)
from longtake.core.stages import BY_NAME
from longtake.core.storage.archive import Archive, missing_record_error
from longtake.core.storage.corrections import correction_log
from longtake.core.storage.journal import Journal
from longtake.core.storage.progress import read_progress
from longtake.core.telemetry import metrics
from longtake.core.telemetry.logs import log, milliseconds_since, trail
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.journal.fold import apply_entry
from longtake.indexer.stages.registry import WINDOWED_STAGES
from longtake.indexer.stages.speech.corrections import CorrectionOverlay
from longtake.indexer.state import points
from longtake.indexer.state.snapshots import Snapshots
from longtake.indexer.state.stream_state import StateView

# The most entries that a restart has to replay.
SNAPSHOT_EVERY = 128
_POINTS_PER_PUT = 512


_Loss = tuple[Literal["scan_failed", "caption_failed"], Range]


class JournalWriter(StateView):
    """Appends entries to one stream's journal, and keeps its state and the index in step.

    It repairs an index that was wiped meanwhile, or that a superseded reducer has written to.
    """

    def __init__(
        self, archive: Archive, index: Index, stream: str, *, republish: bool = False
    ) -> None:
        self.index = index
        self.stream = stream
        self._results = ResultStore(archive, stream)
        self._snapshots = Snapshots(archive, stream)
        self._lost: set[_Loss] = set()
        self._corrections = correction_log(archive, stream)
        self._overlay = CorrectionOverlay(index, self._corrections, stream)
        self.journal = Journal(archive, stream)
        self.state = self._snapshots.latest()
        self._known_end = self.journal.end()
        self._catch_up(0 if republish else None)

    def commit(self, entry: Entry) -> bool:
        """Journal an entry, apply it to the state, and publish it in the index.

        Return False if another reducer has written too. The state then follows that reducer's.
        """
        started, position = time.monotonic(), self.state.position
        if won := self.journal.append(position, entry):
            apply_entry(self.state, entry)
            if position and self._published() == position:
                batch = self._add_points(entry, self._frames(entry, only_missing=True))
                self._publish(batch)
                # If another reducer got ahead meanwhile, that write put old points over newer ones.
                won = self._is_at_the_end()
            else:
                self._catch_up()
            _report(entry, started)
        if not won:
            log.warning("reducer_superseded")
            self._catch_up()
        if self.state.position // SNAPSHOT_EVERY > position // SNAPSHOT_EVERY:
            self._snapshots.save(self.state)
        return won and self.state.position == position + 1

    def commit_corrections(self) -> bool:
        """Journal the users' new corrections. Return False if another reducer has written too."""
        history, won = self._corrections.read(), True
        while (plan := self.state.plan) and (number := self.state.corrections + 1) <= len(history):
            span = history.entry(number).model_dump(include={"start", "end"})
            made = self._corrections.correction(history.entry(number))
            own_model = next(iter(made.vectors), "") if made else ""
            model = plan.hear.model if plan.hear else own_model
            won &= self.commit(LineCorrected(number=number, text_model=model, **span))
        return won

    def repair_index(self) -> bool:
        if is_out_of_date := self._published() != self.state.position:
            self._catch_up()
        return is_out_of_date

    def checkpoint(self) -> None:
        """Store the state as a checkpoint, after which the entries so far may be deleted."""
        self._snapshots.checkpoint(self.state)

    def _is_at_the_end(self) -> bool:
        return not _goes_past(self.journal, self._snapshots, self.state.position)

    def _published(self) -> int:
        return read_progress(self.index, self.stream).position

    def _catch_up(self, published: int | None = None) -> None:
        """Bring the state, and then the index, up to the end of the journal."""
        while True:
            # Read before the journal, so that the journal is sure to reach this position.
            published = self._published() if published is None else published
            for entry in self.journal.since(self.state.position):
                apply_entry(self.state, entry)
            if self.state.position < self._snapshots.checkpointed():
                # In place, since the reducer and its reductions hold it too.
                vars(self.state).update(vars(self._snapshots.latest()))
                continue
            if self.state.position < self._known_end:
                raise missing_record_error(f"entry {self.state.position} of its journal")
            if published == self.state.position:
                break
            self._replay(published)
            if self._is_at_the_end():
                break
            published = self.state.position
        self._report_losses()

    def _replay(self, published: int) -> None:
        if not published:
            self.index.put(points.foundation_points(self.stream))
        batch: list[Point] = []
        horizon = self.state.expired.everything
        for position in range(max(published, horizon.entry), self.state.position):
            if entry := self.journal.at(position):
                batch = self._add_points(entry, [*batch, *self._frames(entry)])
            elif position >= self._snapshots.latest().expired.everything.entry:
                raise missing_record_error(f"entry {position} of its journal")
            if len(batch) >= _POINTS_PER_PUT:
                self.index.put(batch)
                batch = []
        self._publish(batch)
        if horizon.time:
            self.index.drop(self.stream, until=horizon.time)

    def _add_points(self, entry: Entry, batch: list[Point]) -> list[Point]:
        """Add an entry's points to a batch, and make the deletions that it calls for.

        The batch is written before a deletion, so that a replaced item is never missing.
        """
        if isinstance(entry, LineCorrected) or (
            isinstance(entry, SpeechRecognized) and self._overlay.touches(entry)
        ):
            self.index.put(batch)
            recorded = self.state.done.recorded
            newest = recorded[-1][1] if recorded else 0
            self._overlay.publish(entry, (self.state.expired.everything.time, newest))
            return []
        batch = [*batch, *self._points(entry)]
        if isinstance(entry, Planned) and entry.replaces:
            self.index.put(batch)
            for name in entry.replaces:
                self.index.drop(self.stream, kind=BY_NAME[name].signal)
            return []
        if isinstance(entry, WindowEntry) and entry.removed:
            self.index.put(batch)
            self.index.delete(BY_NAME[entry.stage].signal, self.stream, entry.removed)
            return []
        return batch

    def _publish(self, batch: list[Point]) -> None:
        kept = [point for point in batch if point.item.end > self.state.expired.everything.time]
        self.index.put([*kept, points.progress_point(self.stream, self.state.progress())])

    def _frames(self, entry: Entry, *, only_missing: bool = False) -> list[Point]:
        """Return the index points of a clip's keyframes, in case the index lacks SCAN's copy."""
        if not isinstance(entry, ClipReduced) or entry.problem:
            return []
        scan = self._results.scan(entry.recipe, entry.number)
        self._note_loss(("scan_failed", (entry.start, entry.end)), lost=scan is None)
        frames = points.frame_points(self.stream, scan) if scan else []
        keys = [frame.item.key for frame in frames]
        if only_missing and len(self.index.get("frame", self.stream, keys)) == len(keys):
            return []
        return frames

    def _points(self, entry: Entry) -> Iterator[Point]:
        match entry:
            case ClipReduced() | Ended():
                yield from (points.scene_point(self.stream, scene) for scene in entry.scenes)
            case SceneCaptioned(scene=scene):
                caption = self._results.caption(entry.recipe, scene)
                # A result that was lost and made again has a later entry of its own.
                fits = caption is not None and len(caption.sightings) == len(entry.entities)
                self._note_loss(("caption_failed", (scene.start, scene.end)), lost=not fits)
                if caption and fits:
                    yield points.caption_point(self.stream, entry, caption)
                yield from (points.entity_point(self.stream, entity) for entity in entry.entities)
            case NamesDecided():
                yield from (points.entity_point(self.stream, entity) for entity in entry.entities)
            case MergeDecided(merge=merge):
                yield from (points.entity_point(self.stream, entity) for entity in merge or ())
            case _ if isinstance(entry, WindowEntry):
                yield from WINDOWED_STAGES[entry.stage].points(self.stream, entry)

    def _note_loss(self, loss: _Loss, *, lost: bool) -> None:
        lost = lost and loss[1][0] >= self.state.expired.everything.time
        (self._lost.add if lost else self._lost.discard)(loss)

    def _report_losses(self) -> None:
        """Journal ranges whose results were lost as failed, so `index` or `retry` redoes them."""
        lost, self._lost = self._lost, set()
        for outcome in sorted({outcome for outcome, _ in lost}):
            spans = sorted(span for kind, span in lost if kind == outcome)
            log.warning("results_lost", stream=self.stream, count=len(spans))
            problem = "stored results were lost"
            self.commit(RangesSkipped(outcome=outcome, ranges=spans, problem=problem))


def _report(entry: Entry, started: float) -> None:
    took = milliseconds_since(started)
    metrics.job_seconds.labels("reduce").observe(took / 1000)
    if isinstance(entry, ClipReduced):
        scenes = [scene.id for scene in entry.scenes]
        trail.info(
            "clip_reduced", stage="reduce", clip=entry.number, scenes=scenes, duration_ms=took
        )
    elif isinstance(entry, SceneCaptioned):
        trail.info("scene_linked", stage="reduce", scene=entry.scene.id, duration_ms=took)


def _goes_past(journal: Journal, snapshots: Snapshots, position: int) -> bool:
    return journal.at(position) is not None or position < snapshots.checkpointed()


def journalled_plan(archive: Archive, stream: str) -> Plan | None:
    """Return a stream's current plan from the archive alone, without the index."""
    state = Snapshots(archive, stream).latest()
    for entry in Journal(archive, stream).since(state.position):
        apply_entry(state, entry)
    return state.plan


def index_is_behind(archive: Archive, index: Index, stream: str) -> bool:
    published = read_progress(index, stream).position
    journal, snapshots = Journal(archive, stream), Snapshots(archive, stream)
    # With nothing published, a first entry that is missing would pass for an empty journal.
    return _goes_past(journal, snapshots, published) or (not published and journal.end() > 0)


def update_index(archive: Archive, index: Index, stream: str) -> int | None:
    """Replay into the index the journal entries it lacks. Return the first's position, if any."""
    if not index_is_behind(archive, index, stream):
        return None
    published = read_progress(index, stream).position
    JournalWriter(archive, index, stream)
    return published


def publish_corrections(archive: Archive, index: Index, stream: str) -> bool:
    """Journal the new corrections of a stream that has no reducer, and say if there were any."""
    if (
        is_due := len(correction_log(archive, stream).read())
        > read_progress(index, stream).corrections
    ):
        JournalWriter(archive, index, stream).commit_corrections()
    return is_due
