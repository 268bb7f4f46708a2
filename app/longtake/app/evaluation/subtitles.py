"""Converts a benchmark's subtitle file to one that ingest reads from beside a video."""

import html
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from longtake.app.evaluation.rows import read_bytes, text_of
from longtake.core.errors import InputError
from longtake.core.subtitles.sidecars import SubtitleFile
from longtake.core.text.times import parse_time

# For a line with no end, which Whisper leaves at the end of a recording.
_OPEN_ENDED_SECONDS = 5
_LATEST_SECONDS = 1e9


class _WhisperLine(BaseModel):
    timestamp: tuple[FiniteFloat, FiniteFloat | None]
    text: str


class _TimedLine(BaseModel):
    start: str
    end: str
    line: str


_LINES = TypeAdapter(list[_WhisperLine | _TimedLine])


def as_sidecar(path: Path, offset: float) -> bytes:
    """Return SRT or WebVTT. LongVideoBench's JSON is converted, and moved earlier by `offset`."""
    content = read_bytes(path)
    if path.suffix.lower() != ".json":
        SubtitleFile(path.name, content).cues(path)  # So that a fault names this file.
        return content
    try:
        cues = list(map(_cue, _LINES.validate_json(text_of(content, path))))
    except (ValidationError, InputError):
        raise InputError(
            f"{path} is not a list of timed lines, as LongVideoBench's are; download it again"
        ) from None
    # Each cue is one line that opens with a tag, so its words are never read as a time or a note.
    blocks = [
        f"{_stamp(start - offset)} --> {_stamp(max(start, end) - offset)}\n<c>{words}</c>"
        for start, end, text in cues
        if end > offset and (words := html.escape(" ".join(text.split()), quote=False))
    ]
    return "\n\n".join(["WEBVTT", *blocks, ""]).encode()


def _cue(line: _WhisperLine | _TimedLine) -> tuple[float, float, str]:
    if isinstance(line, _TimedLine):
        return _seconds(line.start), _seconds(line.end), line.line
    start, end = line.timestamp
    return start, start + _OPEN_ENDED_SECONDS if end is None else end, line.text


def _seconds(stamp: str) -> float:
    if not isinstance(seconds := parse_time(stamp.replace(",", ".")), float):
        raise InputError(f"{stamp[:40]!r} is not a time in a video")
    return seconds


def _stamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(min(max(0, seconds), _LATEST_SECONDS) * 1000), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"
