"""VOICE as a windowed stage: finds the speakers of a window, in each mix of its sound."""

from collections.abc import Iterable, Sequence

import numpy as np

from longtake.core import ranges
from longtake.core.media.sound import read_tracks
from longtake.core.models.protocols import Model, Models
from longtake.core.ranges import Ranges
from longtake.core.schema.journal import VoicesFound
from longtake.core.schema.sightings import SightingResult, VoiceSighting, sighting_id
from longtake.core.storage.recording import RecordingReader
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.speech.mixes import mixes
from longtake.indexer.stages.voice.diarising import Speaker, diarise
from longtake.indexer.stages.windowed.sightings import Found, SightingStage


class VoiceStage(SightingStage[VoiceSighting]):
    version = 1
    result_type = SightingResult[VoiceSighting]
    entry_type = VoicesFound
    window_seconds = 20
    margin_seconds = 4

    def models(self, models: Models) -> Sequence[Model]:
        return (models.voices,)

    def find(
        self, job: WindowJob, recording: RecordingReader, results: ResultStore, models: Models
    ) -> Found[VoiceSighting]:
        since, model = max(0, job.start - self.margin_seconds), models.voices
        by_mix = (diarise(mix, model) for mix in mixes(read_tracks(recording, since, job.until)))
        window = [(job.start, min(job.end, job.until))]
        found = []
        for speaker in _distinct(by_mix, model.same_speaker):
            turns = ranges.union(
                (round(since + a, 3), round(since + b, 3)) for a, b in speaker.turns
            )
            if inside := ranges.within(turns, window):
                found.append((inside, speaker.prints))
        found.sort(key=lambda each: each[0])
        return [(_sighting(job, n, turns), prints) for n, (turns, prints) in enumerate(found)]


def _distinct(by_mix: Iterable[list[Speaker]], least: float) -> list[Speaker]:
    """Make one speaker of speech that is in several mixes, and one of all that is unknown."""
    kept: list[Speaker] = []
    unknown: Ranges = []
    for speakers in by_mix:
        others = kept.copy()
        for speaker in speakers:
            if not speaker.prints:
                unknown += speaker.turns
            elif same := next((each for each in others if _is_copy(speaker, each, least)), None):
                same.turns = ranges.union(same.turns + speaker.turns)
            else:
                kept.append(speaker)
    known = ranges.union(turn for speaker in kept for turn in speaker.turns)
    return [*kept, Speaker(ranges.minus(ranges.union(unknown), known), [])]


def _is_copy(one: Speaker, other: Speaker, least: float) -> bool:
    shorter = min(ranges.length(one.turns), ranges.length(other.turns))
    is_at_once = ranges.length(ranges.within(one.turns, other.turns)) > shorter / 2
    return is_at_once and bool(np.mean(one.prints, 0) @ np.mean(other.prints, 0) >= least)


def _sighting(job: WindowJob, number: int, turns: Ranges) -> VoiceSighting:
    longest = max(turns, key=lambda turn: turn[1] - turn[0])
    return VoiceSighting(
        id=sighting_id(turns[0][0], number),
        recipe=job.recipe,
        start=turns[0][0],
        end=turns[-1][1],
        time=round(sum(longest) / 2, 3),
        turns=turns,
    )
