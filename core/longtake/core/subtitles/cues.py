"""Reads a source's own subtitles back from its clips' manifests."""

from collections.abc import Iterable

from longtake.core.schema.clips import Cue
from longtake.core.storage.recording import RecordingReader

# A live source may send a cue after its footage. One that is later than this is not kept.
MAX_CUE_DELAY_SECONDS = 15.0


def cues_between(recording: RecordingReader, start: float, end: float) -> list[Cue]:
    """Return the cues that overlap a range: whole, without duplicates, and in order of start.

    A closed caption that is still showing when the last stored clip ends is cut off there.
    """
    cues: list[Cue] = []
    unfinished: list[Cue] = []
    for clip in recording.between(start, end + MAX_CUE_DELAY_SECONDS):
        finished = [cue.moved(clip.start) for cue in clip.cues]
        showing = [clip.open_cue.moved(clip.start)] if clip.open_cue else []
        continued = {cue.start for cue in finished + showing}
        unfinished = [cue for cue in unfinished if cue.start not in continued] + showing
        cues += finished
    return [
        cue for cue in _without_duplicates(cues + unfinished) if cue.start < end and cue.end > start
    ]


def _without_duplicates(cues: Iterable[Cue]) -> list[Cue]:
    """Merge cues that have the same text and overlap in time."""
    kept: list[Cue] = []
    latest: dict[str, int] = {}
    for cue in sorted(cues, key=lambda cue: cue.start):
        place = latest.get(cue.text)
        if place is not None and cue.start < kept[place].end:
            kept[place] = kept[place].model_copy(update={"end": max(kept[place].end, cue.end)})
        else:
            latest[cue.text] = len(kept)
            kept.append(cue.model_copy(update={"start": max(0.0, cue.start)}))
    return kept
