"""Runs one job of any stage and stores its result. Both runtimes call this same code."""

import time
from dataclasses import dataclass, field
from functools import partial

from structlog.contextvars import bound_contextvars

from longtake.core.errors import BadMedia, BadReply, InputError, Stopped, Unavailable
from longtake.core.index import Index
from longtake.core.media.frames import StreamFrames
from longtake.core.models.protocols import Model, Models
from longtake.core.schema.captions import Caption, Cost, MergeVerdict
from longtake.core.schema.retention import Retention
from longtake.core.schema.scans import Scan
from longtake.core.stages import CAPTION, SCAN, StageName
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ClipSource, RecordingReader
from longtake.core.storage.transcript import read_transcripts
from longtake.core.telemetry import metrics
from longtake.core.telemetry.logs import log, milliseconds_since, trail
from longtake.indexer.jobs.messages import (
    CaptionJob,
    Job,
    JobFinished,
    ScanJob,
    VerdictJob,
    WindowJob,
)
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.caption.able import compare_entities
from longtake.indexer.stages.caption.calls import ModelCalls
from longtake.indexer.stages.caption.caption import Captioner
from longtake.indexer.stages.caption.grounding import TextSide
from longtake.indexer.stages.registry import WINDOWED_STAGES, is_current
from longtake.indexer.stages.scan.scan import rescan, scan
from longtake.indexer.state.points import frame_points

MAX_ATTEMPTS = 3
# An InputError here is a refused key or a wrong setting, which no job is to blame for.
OUTAGE_ERRORS = (Unavailable, InputError)


def fail_job(job: Job, problem: str, cost: Cost | None = None) -> JobFinished:
    log.warning("job_failed", stage=job.stage, job=job.key, cause=problem)
    metrics.failures.labels(job.stage).inc()
    return JobFinished(job=job, problem=problem, cost=cost)


@dataclass(frozen=True)
class Worker:
    archive: Archive
    clips: ClipSource
    index: Index
    models: Models
    retention: Retention = field(default_factory=Retention)
    caption_calls_per_hour: int | None = None
    """The caption budget. Like `retention`, it is held here for the reducers in this process."""
    counts_cost: bool = False
    """Whether the vision model is an endpoint, whose calls and tokens are then counted."""

    def perform(self, job: Job) -> JobFinished:
        """Run a job and store its result, or say why it failed for good.

        An outage is not an attempt: it is raised, and the runtime runs the job again later.
        """
        if not self.can_do(job):
            raise Unavailable("the job is for other models; give every worker the same settings")
        started = time.monotonic()
        calls = ModelCalls(self.models.vlm, ResultStore(self.archive, job.stream), self.counts_cost)
        with bound_contextvars(stage=job.stage, **self._log_fields(job)):
            try:
                problem = self._attempt(job, calls)
            finally:
                Catalog(self.archive).erase_if_removed(job.stream, self.index)
            if problem:
                return fail_job(job, problem, calls.unstored())
            took = milliseconds_since(started)
            metrics.job_seconds.labels(job.stage).observe(took / 1000)
            trail.info("job_done", job=job.key, duration_ms=took)
        return JobFinished(job=job)

    def can_do(self, job: Job) -> bool:
        return is_current(job.recipe, self.models)

    def models_for(self, stage: StageName, *, has_endpoint: bool) -> list[Model]:
        models = self.models
        if stage == SCAN.name:
            return [models.frames]
        if stage == CAPTION.name:
            checks = [TextSide(models.frames)] if models.vlm.ability == "small" else []
            return [models.text, models.subjects, *checks, *([] if has_endpoint else [models.vlm])]
        return list(WINDOWED_STAGES[stage].models(models))

    def _log_fields(self, job: Job) -> dict[str, int | str | None]:
        if isinstance(job, ScanJob):
            return {"clip": job.clip}
        if isinstance(job, WindowJob):
            start = job.start
        else:
            start = job.scene.start if isinstance(job, CaptionJob) else job.doubt.entity.look.time
        clip = next(self.clips.open(job.stream).between(start, start), None)
        scene = {"scene": job.scene.id} if isinstance(job, CaptionJob) else {}
        return {"clip": clip.number if clip else None, **scene}

    def _attempt(self, job: Job, calls: ModelCalls) -> str | None:
        for _ in range(MAX_ATTEMPTS):
            try:
                self._run(job, calls)
                return None
            except (BadMedia, BadReply, UnreadableRecord) as error:
                return str(error)
            except (*OUTAGE_ERRORS, Stopped):
                raise
            except Exception as error:
                log.exception("job_died", job=job.key)
                problem = f"{type(error).__name__}: {error}"
        return problem

    def _run(self, job: Job, calls: ModelCalls) -> None:
        results, recording = calls.results, self.clips.open(job.stream)
        frames = StreamFrames(recording)
        match job:
            case ScanJob():
                scanned = results.get_or_make(job, Scan, lambda: self._scan(job, recording))
                self.index.put(frame_points(job.stream, scanned))
            case WindowJob():
                stage = WINDOWED_STAGES[job.stage]
                run = partial(stage.run, job, recording, results, self.models)
                results.get_or_make(job, stage.result_type, run)
            case CaptionJob():
                results.get_or_make(job, Caption, lambda: self._caption(job, frames, calls))
            case VerdictJob():
                compare = partial(compare_entities, job.doubt, frames, calls)
                results.get_or_make(job, MergeVerdict, compare)

    def _scan(self, job: ScanJob, recording: RecordingReader) -> Scan:
        clip, frames = recording.clip(job.clip), StreamFrames(recording)
        if clip is None:
            raise BadMedia(f"clip {job.clip} is missing from the archive")
        if not recording.has_video(clip):
            return rescan(clip, frames, self.models.frames)
        scanned = scan(clip, recording.video(clip), frames, self.models.frames)
        return scanned.model_copy(update={"picture_bytes": frames.keyframe_bytes})

    def _caption(self, job: CaptionJob, frames: StreamFrames, calls: ModelCalls) -> Caption:
        results = calls.results
        clips = self.clips.open(job.stream).between(job.scene.start, job.scene.end)
        scans = [*filter(None, (results.any_scan(job.scan_recipe, clip.number) for clip in clips))]
        words = None
        if self.models.vlm.ability == "full":  # A small model would only repeat them.
            span = job.scene.start, job.scene.end
            (words,) = read_transcripts(self.index, job.stream, [span], tickers=False)
        return Captioner(self.models, frames, calls).caption(job, scans, words)
