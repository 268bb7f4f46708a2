"""CAPTION's job: describe a scene and list its subjects, the map step of the MR. Video paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longtake.core.media.frames import StreamFrames
from longtake.core.models.protocols import Models
from longtake.core.schema.captions import Caption
from longtake.core.schema.scans import Keyframe, Scan, Scene
from longtake.core.storage.transcript import SpanTranscript
from longtake.core.vectors import pack, unpack
from longtake.indexer.jobs.messages import CaptionJob
from longtake.indexer.stages.caption.able import AbleCaptioner
from longtake.indexer.stages.caption.calls import ModelCalls
from longtake.indexer.stages.caption.small import SmallCaptioner


@dataclass(frozen=True)
class Captioner:
    """Captions a scene: from several frames with an able model, or from one with a small model."""

    models: Models
    frames: StreamFrames
    calls: ModelCalls

    def caption(
        self, job: CaptionJob, scans: Sequence[Scan], words: SpanTranscript | None
    ) -> Caption:
        times = _by_typicality(job.scene, [frame for scan in scans for frame in scan.keyframes])
        parts = self.models, self.frames, self.calls
        if self.models.vlm.ability == "full":
            brief, details, sightings = AbleCaptioner(*parts).describe(job, times, words)
        else:
            brief, sightings = SmallCaptioner(*parts).describe(job.scene, times[0], scans)
            details = ""
        text = f"{brief} {details}".strip()
        return Caption(
            model=self.models.vlm.name,
            text_model=self.models.text.name,
            subject_model=self.models.subjects.name,
            time=times[0],
            brief=brief,
            details=details,
            sightings=sightings,
            vector=pack(self.models.text.embed(text)) if text else b"",
            known_at=words.known_at if words else 0,
            cost=self.calls.of_replies(),
        )


def _by_typicality(scene: Scene, keyframes: Sequence[Keyframe]) -> list[float]:
    """Return the times of the scene's keyframes, nearest to their centroid first."""
    inside = [frame for frame in keyframes if scene.start <= frame.time < scene.end]
    if not inside:
        return [round((scene.start + scene.end) / 2, 3)]
    vectors = np.stack([unpack(frame.vector) for frame in inside])
    seconds = np.array([min(f.until, scene.end) - max(f.start, scene.start) for f in inside])
    return [inside[n].time for n in np.argsort(-vectors @ (seconds @ vectors), kind="stable")]
