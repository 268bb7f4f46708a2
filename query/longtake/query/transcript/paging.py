"""Reads one page of a window's transcript."""

from dataclasses import replace

from longtake.core.index import Index
from longtake.query.people.reader import PeopleReader
from longtake.query.reading.coverage import coverage_of
from longtake.query.reading.windows import Window
from longtake.query.schemas.transcript import (
    TimedWord,
    Transcript,
    TranscriptLine,
    TranscriptRequest,
)
from longtake.query.transcript.lines import SpokenLine, lines_of, speaker_id

# More sentences than can be under way at one moment, on all of a stream's tracks.
_AT_ONCE = 64


def transcript_page(index: Index, window: Window, request: TranscriptRequest) -> Transcript:
    since = max(window.since or 0, request.page - 0.001)
    found = index.ordered(
        replace(window.where("speech"), since=since or None), request.limit + _AT_ONCE
    )
    sentences = [item for item in found if item.start >= request.page]
    last = sentences[: request.limit][-1].start if sentences else 0
    following = next((item.start for item in sentences if item.start > last), None)
    read = [item for item in sentences if item.start <= last]
    lines = lines_of(window, read, speaker_id(window, request.speaker))
    has_voices = bool(window.progress.plan and window.progress.plan.voice)
    return Transcript(
        lines=[_shown(line, with_words=request.words) for line in lines],
        next=following,
        coverage=coverage_of(window, ["speech", "voice"] if has_voices else ["speech"]),
        behind=has_voices and PeopleReader(window.archive).is_behind(window),
    )


def _shown(line: SpokenLine, *, with_words: bool) -> TranscriptLine:
    return TranscriptLine(
        start=line.start,
        end=line.end,
        text=line.text,
        speaker=line.speaker_name,
        speaker_id=line.speaker.id if line.speaker else None,
        correction=line.sentence.body.get("correction"),
        words=[TimedWord(**word._asdict()) for word in line.words] if with_words else None,
    )
