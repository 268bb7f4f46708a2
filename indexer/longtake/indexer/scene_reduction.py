"""The reducer's first half: scans, in clip order, become scenes."""

from collections.abc import Iterator

from longtake.core import ranges
from longtake.core.archive import Archive, Unreadable
from longtake.core.journal import ClipReduced, Ended, Entry, OpenScene, Plan
from longtake.core.recording import Recording
from longtake.core.records import Clip, Scan, Scene
from longtake.indexer import cuts
from longtake.indexer.changes import joined
from longtake.indexer.jobs import Job, ScanJob
from longtake.indexer.leases import Leases
from longtake.indexer.results import Results
from longtake.indexer.state import State

SCANS_AHEAD = 16


class SceneReduction:
    def __init__(
        self, archive: Archive, stream: str, plan: Plan, state: State, leases: Leases
    ) -> None:
        self._stream = stream
        self._recipe = plan.scan.key
        self._state = state
        self._leases = leases
        self._recording = Recording(archive, stream)
        self._results = Results(archive, stream)

    def next_entry(self) -> Entry | None:
        state = self._state
        while clip := self._recording.clip(state.next_clip):
            if state.awaits_scan(clip.start, clip.end):
                return self._reduce_clip(clip)
            state.next_clip = self._first_after_what_is_done(clip)
        ending = self._recording.ending()
        promised = max(state.clips_cut, ending.clips if ending else 0)
        # Looked for again, since ingest may have stored it and ended since the loop above.
        if state.next_clip < promised and not self._recording.clip(state.next_clip):
            raise Unreadable(
                f"clip {state.next_clip} is missing from the archive; restore it from a backup, or "
                "remove the stream and index it again"
            )
        if ending and not state.ending and ending.clips == state.next_clip:
            scenes = self._close_open_scene()
            return Ended(scenes=scenes, problem=ending.problem, notes=ending.notes)
        return None

    def _first_after_what_is_done(self, clip: Clip) -> int:
        """A retry goes back to the first clip, and must not read every manifest since."""
        done = self._state.done
        dealt_with = ranges.union(done.searchable + done.scan_failed)
        end = next(end for _, end in dealt_with if end >= clip.end)
        return max(clip.number + 1, min(self._recording.number_at(end), self._state.clips_cut))

    def _reduce_clip(self, clip: Clip) -> ClipReduced | None:
        finished = self._leases.collect(self._scan_job(clip))
        scan = self._results.scan(self._recipe, clip.number) if finished else None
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
            video_bytes=self._recording.video_bytes(clip),
            other_bytes=scan.picture_bytes + len(scan.model_dump_json()) if scan else 0,
            recipe=self._recipe,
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
            previous = self._results.scan(self._recipe, clip.number - 1)
            return cuts.extend(open_scene, joined(previous, scan))
        before_gap = self._close_open_scene()
        if scan is None:
            return before_gap, None
        scenes, open_scene = cuts.extend(OpenScene(start=clip.start, cut=True), scan.changes)
        return before_gap + scenes, open_scene

    def _close_open_scene(self) -> list[Scene]:
        state = self._state
        return cuts.close(state.open_scene, state.done.recorded[-1][1]) if state.open_scene else []

    def _recovered_scenes(self, clip: Clip, scan: Scan | None) -> list[Scene]:
        """A clip that once failed gets scenes of its own, since edges that are out stay put."""
        state = self._state
        in_open_scene = state.open_scene and clip.end > state.open_scene.start
        if not scan or in_open_scene or ranges.covers(state.done.in_scenes, clip.start, clip.end):
            return []
        scenes, last = cuts.extend(OpenScene(start=clip.start, cut=False), scan.changes)
        return scenes + cuts.close(last, clip.end)

    def wanted(self) -> Iterator[Job]:
        for number in range(self._state.next_clip, self._state.next_clip + SCANS_AHEAD):
            if not (clip := self._recording.clip(number)):
                return
            if self._state.awaits_scan(clip.start, clip.end):
                yield self._scan_job(clip)

    def _scan_job(self, clip: Clip) -> ScanJob:
        return ScanJob(stream=self._stream, recipe=self._recipe, clip=clip.number)
