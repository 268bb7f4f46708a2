"""FACE as a windowed stage: tracks the faces of a window, and embeds each one's best view."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PIL.Image import Image

from longtake.core.media import boxes
from longtake.core.media.frames import decode_clip, display_picture
from longtake.core.models.protocols import DetectedFace, Model, Models
from longtake.core.schema.journal import FacesFound
from longtake.core.schema.sightings import FaceSighting, SightingResult, sighting_id
from longtake.core.storage.recording import RecordingReader
from longtake.core.vectors import Vector
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.windowed.sightings import Found, SightingStage

STEP_SECONDS = 0.5
_SAME_PLACE = 0.3


@dataclass(frozen=True)
class _FaceView:
    time: float
    face: DetectedFace
    size: float
    vector: Vector


class FaceStage(SightingStage[FaceSighting]):
    version = 1
    result_type = SightingResult[FaceSighting]
    entry_type = FacesFound
    window_seconds = 10

    def models(self, models: Models) -> Sequence[Model]:
        return (models.faces,)

    def find(
        self, job: WindowJob, recording: RecordingReader, results: ResultStore, models: Models
    ) -> Found[FaceSighting]:
        tracks: list[list[_FaceView]] = []
        for time, picture, height in _samples(job, recording):
            for face in models.faces.detect(picture):
                size = boxes.height(face.box) * height
                view = _FaceView(time, face, size, models.faces.embed(picture, face))
                same = (t for t in tracks if _follows(t[-1], view, models.faces.same_person))
                if track := next(same, None):
                    track.append(view)
                else:
                    tracks.append([view])
        return [_sighting(job, number, track) for number, track in enumerate(tracks)]


def _samples(job: WindowJob, recording: RecordingReader) -> Iterator[tuple[float, Image, int]]:
    """Yield a picture for each step of the window, with its time and the source's height."""
    due = job.start
    for clip in recording.between(job.start, job.end):
        if clip.start < job.end and not clip.is_sound_only and recording.has_video(clip):
            for time, frame in decode_clip(clip, recording.video(clip)):
                if due <= time < job.end:
                    due = (time // STEP_SECONDS + 1) * STEP_SECONDS
                    yield time, display_picture(clip, frame), clip.height


def _follows(last: _FaceView, view: _FaceView, same_person: float) -> bool:
    return (
        0 < view.time - last.time < 2 * STEP_SECONDS
        and boxes.iou(last.face.box, view.face.box) >= _SAME_PLACE
        and float(last.vector @ view.vector) >= same_person
    )


def _sighting(
    job: WindowJob, number: int, track: list[_FaceView]
) -> tuple[FaceSighting, list[Vector]]:
    start, end = track[0].time, min(track[-1].time + STEP_SECONDS, job.end)
    best = max(track, key=lambda view: view.face.score)
    sighting = FaceSighting(
        id=sighting_id(start, number),
        recipe=job.recipe,
        start=start,
        end=end,
        time=best.time,
        box=best.face.box,
        size=best.size,
        quality=best.face.score,
        continues=(start < job.start + STEP_SECONDS, end == job.end),
    )
    return sighting, [best.vector]
