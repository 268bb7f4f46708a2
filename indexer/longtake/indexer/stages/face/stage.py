"""FACE as a windowed stage: tracks the faces of a window, and embeds each one's best views."""

from collections.abc import Sequence

from longtake.core.models.protocols import Model, Models
from longtake.core.schema.journal import FacesFound
from longtake.core.schema.sightings import FaceSighting, SightingResult, sighting_id
from longtake.core.storage.recording import RecordingReader
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.face.identifying import identify, prints_of
from longtake.indexer.stages.face.sampling import MARGIN_SECONDS, sample_shots
from longtake.indexer.stages.face.tracking import Track, track_faces
from longtake.indexer.stages.windowed.sightings import Found, SightingStage


class FaceStage(SightingStage[FaceSighting]):
    version = 1
    result_type = SightingResult[FaceSighting]
    entry_type = FacesFound
    window_seconds = 10
    margin_seconds = MARGIN_SECONDS
    uses_keyframes = True

    def models(self, models: Models) -> Sequence[Model]:
        return (models.faces,)

    def find(
        self, job: WindowJob, recording: RecordingReader, results: ResultStore, models: Models
    ) -> Found[FaceSighting]:
        tracks = [
            track
            for samples in sample_shots(job, recording, results)
            for track in identify(track_faces(samples, models.faces), models.faces, recording)
            if track[0].sample.start < job.end and track[-1].sample.end > job.start
        ]
        return [(_sighting(job, n, track), prints_of(track)) for n, track in enumerate(tracks)]


def _sighting(job: WindowJob, number: int, track: Track) -> FaceSighting:
    first, last = track[0].sample, track[-1].sample
    start, end = max(first.start, job.start), min(last.end, job.end)
    best = max(track, key=lambda view: (start <= view.sample.time < end, view.quality))
    left, top, right, bottom = (round(edge, 4) for edge in best.face.box)
    return FaceSighting(
        id=sighting_id(start, number),
        recipe=job.recipe,
        start=start,
        end=end,
        time=max(start, min(best.sample.time, round(end - 0.001, 3))),
        box=(left, top, right, bottom),
        size=round(best.size, 1),
        quality=max((view.quality for view in track if view.vector is not None), default=0),
        continues=(first.start < job.start, last.end > job.end),
    )
