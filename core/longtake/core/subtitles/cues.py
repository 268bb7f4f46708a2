"""A source's own subtitles, on the stream's timeline. They are stored in its clips' manifests."""

from collections.abc import Iterable

from longtake.core.schema.clips import Cue
from longtake.core.storage.recording import RecordingReader

# A live source may send a cue after its footage. One that is later than this is not kept.
MAX_CUE_DELAY_SECONDS = 15.0


def cues_between(recording: RecordingReader, start: float, end: float) -> list[Cue]:
    """Return the cues that overlap a range, whole, once each, and in the order of their starts.

    A closed caption that is still showing when the last stored clip ends is given up to there.
    """
    cues: list[Cue] = []
    unfinished: list[Cue] = []
    for clip in recording.between(start, end + MAX_CUE_DELAY_SECONDS):
        finished = [cue.moved(clip.start) for cue in clip.cues]
        showing = [clip.open_cue.moved(clip.start)] if clip.open_cue else []
        taken_up = {cue.start for cue in finished + showing}
        unfinished = [cue for cue in unfinished if cue.start not in taken_up] + showing
        cues += finished
    return [cue for cue in _once_each(cues + unfinished) if cue.start < end and cue.end > start]


def _once_each(cues: Iterable[Cue]) -> list[Cue]:
    """The same words shown twice at once are one cue."""
    kept: list[Cue] = []
    latest: dict[str, int] = {}
    for cue in sorted(cues, key=lambda each: each.start):
        place = latest.get(cue.text)
        if place is not None and cue.start < kept[place].end:
            kept[place] = kept[place].model_copy(update={"end": max(kept[place].end, cue.end)})
        else:
            latest[cue.text] = len(kept)
            kept.append(cue.model_copy(update={"start": max(0.0, cue.start)}))
    return kept
