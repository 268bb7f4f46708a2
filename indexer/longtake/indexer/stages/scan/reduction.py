"""The reducer's side of SCAN: takes scans in clip order, and cuts them into scenes."""

from collections.abc import Iterator

from longtake.core import ranges
from longtake.core.schema.clips import Clip
from longtake.core.schema.journal import ClipReduced, Ended, Entry, OpenScene
from longtake.core.schema.scans import Scan, Scene
from longtake.core.telemetry.logs import log
from longtake.indexer.jobs.messages import ScanJob
from longtake.indexer.stages.scan import cuts
from longtake.indexer.stages.scan.changes import joined_scores
from longtake.indexer.state.reduction import Reduction

SCANS_AHEAD = 16
_BEHIND = f"{SCANS_AHEAD} clips or more are recorded and not yet searchable"


class SceneReduction(Reduction):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._is_behind = False
        self._clips_at_start = self.recording.count()

    def next_entry(self) -> Entry | None:
        state = self._state
        old = self._next_old_clip()
        if old and (entry := self._reduce_clip(old)):
            return entry
        if old and not self._is_on_air():
            return None
        if clip := self.recording.clip(state.clips_cut):
            return self._reduce_clip(clip)
        ending = self.recording.ending()
        if state.clips_cut < max(self._clips_at_start, ending.clips if ending else 0):
            # Raises if the clip is lost. Ingest may instead have stored it since the last look.
            self.recording.required_clip(state.clips_cut)
        if ending and not state.ending and ending.clips == state.clips_cut:
            scenes = self._close_open_scene()
            return Ended(scenes=scenes, problem=ending.problem, notes=ending.notes)
        return None

    def _next_old_clip(self) -> Clip | None:
        """Return the next clip to scan again, jumping over the others to save manifest reads."""
        state = self._state
        while state.next_clip < state.clips_cut:
            clip = self.recording.required_clip(state.next_clip)
            if state.awaits_scan(clip.start, clip.end):
                return clip
            later = ranges.remove(state.to_rescan(), 0, clip.end)
            number = self.recording.number_at(later[0][0]) if later else state.clips_cut
            state.next_clip = max(clip.number + 1, min(number, state.clips_cut))
        return None

    def _reduce_clip(self, clip: Clip) -> ClipReduced | None:
        finished = self.leases.collect(self._scan_job(clip))
        scan = self._results.scan(self.recipe, clip.number) if finished else None
        if not finished or not (scan or finished.problem):
            return None
        if clip.is_sound_only:
            scan = None  # It ends a scene as a gap does, and has none of its own.
        if clip.number < self._state.clips_cut:
            scenes, open_scene = self._recovered_scenes(clip, scan), self._state.open_scene
        else:
            scenes, open_scene = self._cut(clip, scan)
        return ClipReduced(
            number=clip.number,
            start=clip.start,
            end=clip.end,
            video_bytes=self.recording.archived_bytes(clip),
            other_bytes=scan.picture_bytes + len(scan.model_dump_json()) if scan else 0,
            recipe=self.recipe,
            problem=None if scan or clip.is_sound_only else finished.problem,
            scenes=scenes,
            open_scene=open_scene,
            sound_only=clip.is_sound_only,
            damaged=scan.damaged if scan else [],
            notes=clip.notes,
        )

    def _cut(self, clip: Clip, scan: Scan | None) -> tuple[list[Scene], OpenScene | None]:
        open_scene = self._state.open_scene
        if scan and open_scene and self._state.done.recorded[-1][1] == clip.start:
            previous = self._results.scan(self.recipe, clip.number - 1)
            return cuts.extend(open_scene, joined_scores(previous, scan))
        before_gap = self._close_open_scene()
        if scan is None:
            return before_gap, None
        scenes, open_scene = cuts.extend(OpenScene(start=clip.start, cut=True), scan.changes)
        return before_gap + scenes, open_scene

    def _close_open_scene(self) -> list[Scene]:
        state = self._state
        return cuts.close(state.open_scene, state.done.recorded[-1][1]) if state.open_scene else []

    def _recovered_scenes(self, clip: Clip, scan: Scan | None) -> list[Scene]:
        """Return scenes for a clip whose first scan failed, without moving any published scene."""
        state = self._state
        in_open_scene = state.open_scene and clip.end > state.open_scene.start
        if not scan or in_open_scene or ranges.covers(state.done.in_scenes, clip.start, clip.end):
            return []
        scenes, last = cuts.extend(OpenScene(start=clip.start, cut=False), scan.changes)
        return scenes + cuts.close(last, clip.end)

    def pending_jobs(self) -> list[ScanJob]:
        state = self._state
        if not self._is_on_air():
            return list(self._jobs(range(state.next_clip, state.next_clip + SCANS_AHEAD)))
        jobs = list(self._jobs(range(state.clips_cut, state.clips_cut + SCANS_AHEAD)))
        if len(jobs) == SCANS_AHEAD and not self._is_behind:
            log.warning("scan_behind", cause=_BEHIND)
            self._is_behind = True
        elif self._is_behind and len(jobs) <= 1:
            log.info("scan_caught_up")
            self._is_behind = False
        return jobs

    def redo_jobs(self) -> Iterator[ScanJob]:
        """Yield a live stream's next rescan job, which its new clips do not wait for."""
        if self._is_on_air() and (clip := self._next_old_clip()):
            yield self._scan_job(clip)

    def has_new_clip(self) -> bool:
        return self.recording.clip(self._state.clips_cut) is not None

    def _jobs(self, numbers: range) -> Iterator[ScanJob]:
        for number in numbers:
            if not (clip := self.recording.clip(number)):
                return
            if self._state.awaits_scan(clip.start, clip.end):
                yield self._scan_job(clip)

    def _scan_job(self, clip: Clip) -> ScanJob:
        return ScanJob(stream=self.stream.id, recipe=self.recipe, clip=clip.number)
