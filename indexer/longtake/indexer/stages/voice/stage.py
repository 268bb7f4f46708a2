"""VOICE as a windowed stage: groups the stretches of speech in a window by their speaker."""

from collections.abc import Sequence

from longtake.core.media.sound import SAMPLE_RATE, read_tracks
from longtake.core.models.protocols import Model, Models
from longtake.core.ranges import Ranges
from longtake.core.schema.journal import VoicesFound
from longtake.core.schema.sightings import SightingResult, VoiceSighting, sighting_id
from longtake.core.storage.recording import RecordingReader
from longtake.core.vectors import Vector
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.windowed.sightings import Found, SightingStage


class VoiceStage(SightingStage[VoiceSighting]):
    version = 1
    result_type = SightingResult[VoiceSighting]
    entry_type = VoicesFound
    window_seconds = 20

    def models(self, models: Models) -> Sequence[Model]:
        return (models.voices,)

    def find(
        self, job: WindowJob, recording: RecordingReader, results: ResultStore, models: Models
    ) -> Found[VoiceSighting]:
        speakers: list[tuple[Vector, Ranges]] = []
        for track in read_tracks(recording, job.start, job.end)[:1]:
            sound = track.mean(axis=0)
            spans = models.voices.find_speech(sound)
            stretches = [sound[round(a * SAMPLE_RATE) : round(b * SAMPLE_RATE)] for a, b in spans]
            for (start, end), vector in zip(spans, models.voices.embed(stretches), strict=True):
                turn = round(job.start + start, 3), round(job.start + end, 3)
                same = (t for other, t in speakers if other @ vector >= models.voices.same_person)
                if turns := next(same, None):
                    turns.append(turn)
                else:
                    speakers.append((vector, [turn]))
        return [(_sighting(job, n, turns), [vector]) for n, (vector, turns) in enumerate(speakers)]


def _sighting(job: WindowJob, number: int, turns: Ranges) -> VoiceSighting:
    longest = max(turns, key=lambda turn: turn[1] - turn[0])
    return VoiceSighting(
        id=sighting_id(turns[0][0], number),
        recipe=job.recipe,
        start=turns[0][0],
        end=turns[-1][1],
        time=sum(longest) / 2,
        turns=turns,
    )
