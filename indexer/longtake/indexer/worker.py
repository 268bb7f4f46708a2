"""Runs one map job: the same code under every runtime."""

import time
from dataclasses import dataclass, field

from structlog.contextvars import bound_contextvars

from longtake.core.errors import BadMedia, BadReply, InputError, Stopped, Unavailable
from longtake.core.index import Index
from longtake.core.media.frames import StreamFrames
from longtake.core.models.protocols import Model, Models
from longtake.core.schema.captions import Caption, MergeVerdict
from longtake.core.schema.ocr import OcrResult
from longtake.core.schema.retention import Retention
from longtake.core.schema.scans import Scan
from longtake.core.schema.speech import SpeechResult
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ClipSource
from longtake.core.storage.transcript import read_transcripts
from longtake.core.subtitles.cues import cues_between
from longtake.core.telemetry import metrics
from longtake.core.telemetry.logs import get_logger, get_trail, milliseconds_since
from longtake.indexer.jobs.messages import (
    CaptionJob,
    Job,
    JobFinished,
    ScanJob,
    Stage,
    VerdictJob,
    WindowJob,
)
from longtake.indexer.jobs.results import ResultStore, plan_for
from longtake.indexer.stages.caption.caption import Captioner
from longtake.indexer.stages.caption.verdict import compare_entities
from longtake.indexer.stages.ocr.read import read
from longtake.indexer.stages.scan.scan import rescan, scan
from longtake.indexer.stages.speech.hear import CUES_BEFORE_SECONDS, hear, with_new_vectors
from longtake.indexer.state.points import frame_points

MAX_ATTEMPTS = 3
# An InputError here is a refused key or a wrong setting, which no job is to blame for.
OUTAGE_ERRORS = (Unavailable, InputError)

log, trail = get_logger(), get_trail()


def fail_job(job: Job, problem: str) -> JobFinished:
    log.warning("job_failed", stage=job.stage, job=job.key, cause=problem)
    metrics.failures.labels(job.stage).inc()
    return JobFinished(job=job, problem=problem)


@dataclass(frozen=True)
class Worker:
    archive: Archive
    clips: ClipSource
    index: Index
    models: Models
    retention: Retention = field(default_factory=Retention)
    caption_calls_per_hour: int | None = None
    """These two are for the reducers that are made from it."""

    def perform(self, job: Job) -> JobFinished:
        """Store the job's result, or say why it failed for good.

        An outage is not an attempt: it is raised, and the runtime runs the job again later.
        """
        if not self.can_do(job):
            raise Unavailable("the job is for other models; give every worker the same settings")
        started = time.monotonic()
        with bound_contextvars(stage=job.stage, **self._place_of(job)):
            try:
                problem = self._attempt(job)
            finally:
                Catalog(self.archive).erase_if_removed(job.stream, self.index)
            if problem:
                return fail_job(job, problem)
            took = milliseconds_since(started)
            metrics.job_seconds.labels(job.stage).observe(took / 1000)
            trail.info("job_done", job=job.key, duration_ms=took)
        return JobFinished(job=job)

    def can_do(self, job: Job) -> bool:
        return plan_for(self.models).includes(job.recipe)

    def models_for(self, stage: Stage, *, has_endpoint: bool) -> list[Model]:
        """Return those that a stage runs on this machine."""
        models = self.models
        needed: dict[Stage, list[Model]] = {
            "scan": [models.frames],
            "hear": [models.text, models.speech],
            "read": [models.text, models.ocr],
            "caption": [models.text, models.subjects, *([] if has_endpoint else [models.vlm])],
        }
        return needed[stage]

    def _place_of(self, job: Job) -> dict[str, int | str | None]:
        """For the logs. A scene or a window goes by the clip in which it starts."""
        if isinstance(job, ScanJob):
            return {"clip": job.clip}
        if isinstance(job, WindowJob):
            start = job.start
        else:
            start = job.scene.start if isinstance(job, CaptionJob) else job.doubt.entity.look.time
        clip = next(self.clips.open(job.stream).between(start, start), None)
        scene = {"scene": job.scene.id} if isinstance(job, CaptionJob) else {}
        return {"clip": clip.number if clip else None, **scene}

    def _attempt(self, job: Job) -> str | None:
        for _ in range(MAX_ATTEMPTS):
            try:
                self._run(job)
                return None
            except (BadMedia, BadReply, UnreadableRecord) as error:
                return str(error)
            except (*OUTAGE_ERRORS, Stopped):
                raise
            except Exception as error:
                log.exception("job_died", job=job.key)
                problem = f"{type(error).__name__}: {error}"
        return problem

    def _run(self, job: Job) -> None:
        results = ResultStore(self.archive, job.stream)
        frames = StreamFrames(self.clips.open(job.stream))
        match job:
            case ScanJob():
                scanned = results.get_or_make(job, Scan, lambda: self._scan(job, frames))
                self.index.put(frame_points(job.stream, scanned))
            case WindowJob(stage="hear"):
                results.get_or_make(job, SpeechResult, lambda: self._hear(job, results))
            case WindowJob():
                results.get_or_make(job, OcrResult, lambda: self._read(job, frames))
            case CaptionJob():
                results.get_or_make(job, Caption, lambda: self._caption(job, frames, results))
            case VerdictJob():
                results.get_or_make(
                    job, MergeVerdict, lambda: compare_entities(job.doubt, frames, self.models.vlm)
                )

    def _scan(self, job: ScanJob, frames: StreamFrames) -> Scan:
        recording = self.clips.open(job.stream)
        clip = recording.clip(job.clip)
        if clip is None:
            raise BadMedia(f"clip {job.clip} is missing from the archive")
        if not recording.has_video(clip):
            return rescan(clip, frames, self.models.frames)
        scanned = scan(clip, recording.video(clip), frames, self.models.frames)
        return scanned.model_copy(update={"picture_bytes": frames.keyframe_bytes})

    def _hear(self, job: WindowJob, results: ResultStore) -> SpeechResult:
        recording = self.clips.open(job.stream)
        first = next(recording.between(job.start, job.end), None)
        has_expired = first and not recording.has_video(first)
        if has_expired and (earlier := results.earlier_hearing(job)):
            return with_new_vectors(earlier, self.models)
        cues = cues_between(recording, job.start - CUES_BEFORE_SECONDS, job.until)
        return hear(job.start, job.end, job.until, recording, cues, self.models)

    def _read(self, job: WindowJob, frames: StreamFrames) -> OcrResult:
        return read(job.start, job.end, self.clips.open(job.stream), frames, self.models)

    def _caption(self, job: CaptionJob, frames: StreamFrames, results: ResultStore) -> Caption:
        clips = self.clips.open(job.stream).between(job.scene.start, job.scene.end)
        scans = (results.any_scan(job.scan_recipe, clip.number) for clip in clips)
        keyframes = [keyframe for each in scans if each for keyframe in each.keyframes]
        words = None
        if self.models.vlm.ability == "full":  # A small model would only repeat them.
            (words,) = read_transcripts(self.index, job.stream, [(job.scene.start, job.scene.end)])
        return Captioner(self.models, frames, results).caption(job, keyframes, words)
