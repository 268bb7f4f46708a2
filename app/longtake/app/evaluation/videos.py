"""Indexes a question's video or folder of frames, with the benchmark's subtitles for it."""

import html
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from longtake.app.client.library import Library
from longtake.app.evaluation.questions import Question, SubtitleReference, digest_of
from longtake.app.evaluation.rows import read_bytes, text_of
from longtake.app.evaluation.video_folder import PICTURE_SUFFIXES, VideoFolder
from longtake.core.errors import InputError, LongtakeError, NotFound, Unavailable
from longtake.core.media.fingerprints import fingerprint_of
from longtake.core.scratch import scratch_folder
from longtake.core.subtitles.sidecars import SubtitleFile
from longtake.core.text.stream_names import default_name
from longtake.core.text.times import parse_time
from longtake.query.schemas.streams import StreamInfo

# For a line with no end, which Whisper leaves at the end of a recording.
_OPEN_ENDED_SECONDS = 5
_LATEST_SECONDS = 1e9
# Clips are cut at keyframes, so these must be no further apart than the shortest clip.
_KEYFRAME_SECONDS = 1
_LONGEST_SIDE = 1920
_STEM_LENGTH = 50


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


def frames_in(folder: Path) -> list[Path]:
    """Return the pictures in the order of their numbers, padded with zeros or not."""

    def order(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split(r"(\d+)", path.name)]

    shown = (path for path in folder.iterdir() if not path.name.startswith("."))
    frames = [path for path in shown if path.name.lower().endswith(PICTURE_SUFFIXES)]
    if not frames:
        raise InputError(f"{folder} holds no frame; extract them again")
    return sorted(frames, key=order)


def encode(frames: list[Path], rate: float, video: Path) -> None:
    import av
    from PIL import Image, ImageOps

    from longtake.core.media.pictures import from_upload

    def opened(frame: Path) -> Image.Image:
        try:
            return from_upload(frame.read_bytes())
        except InputError as error:
            raise InputError(f"{frame}: {error}") from None

    first = opened(frames[0])
    first.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    size = (first.width + first.width % 2, first.height + first.height % 2)
    # With a fixed number of threads the bytes are the same each time, so the stream resumes.
    options = {"preset": "veryfast", "crf": "18", "threads": "2"}
    options["g"] = str(max(1, round(rate * _KEYFRAME_SECONDS)))
    with av.open(video, "w") as container:
        track = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        assert isinstance(track, av.VideoStream)
        track.width, track.height = size
        for frame in frames:
            picture = ImageOps.pad(opened(frame), size)
            container.mux(track.encode(av.VideoFrame.from_image(picture)))
        container.mux(track.encode())


@dataclass(frozen=True)
class IndexedVideo:
    stream: str
    subtitled: bool
    """It was given the benchmark's subtitle file."""
    in_part: bool


@dataclass(frozen=True)
class VideoIndexer:
    library: Library
    wait: Callable[[str, Callable[[StreamInfo], None]], StreamInfo]
    """Shows a stream's progress until it is no longer indexing."""
    videos: VideoFolder
    subtitles: VideoFolder | None
    """Where to look for a subtitle file that is not with the videos."""
    frame_rate: float
    warn: Callable[[str], None]

    def index(
        self, video: Path, question: Question, show: Callable[[StreamInfo], None]
    ) -> IndexedVideo:
        try:
            sidecar = self._sidecar(question.subtitles) if question.subtitles else None
            with scratch_folder() as scratch:
                info = self.wait(self._start(video, sidecar, scratch).name, show)
        except OSError as error:
            raise InputError(
                f"{error.filename or video} cannot be used ({error.strerror}); check its "
                "permissions, and the room in the temporary folder"
            ) from error
        if info.state != "done":
            kind = Unavailable if info.state == "waiting" else LongtakeError
            raise kind(f"indexing {info.name} did not finish: {info.problem or info.state}")
        coverage = info.coverage
        in_part = bool(info.problem or coverage.failed or coverage.skipped or coverage.expired)
        if in_part:
            self.warn(f"{info.name} is indexed in part; `longtake streams` shows what it lacks")
        return IndexedVideo(info.name, subtitled=sidecar is not None, in_part=in_part)

    def _sidecar(self, subtitles: SubtitleReference) -> bytes | None:
        for folder in filter(None, [self.videos, self.subtitles]):
            if path := folder.file(subtitles.name):
                return as_sidecar(path, subtitles.offset)
        if subtitles.expected:
            self.warn(f"{subtitles.name} is not under --videos, so the video's own speech is used")
        return None

    def _start(self, video: Path, sidecar: bytes | None, scratch: Path) -> StreamInfo:
        """Start indexing, having staged any frames or subtitles in `scratch`."""
        frames = frames_in(video) if video.is_dir() else []
        if not frames and sidecar is None:
            return self.library.index(video, live=False, wait=False)
        staged = scratch / f"video{'.mp4' if frames else video.suffix}"
        # The name includes a hash of the inputs, since a stream keeps its first subtitles.
        parts = [_fingerprint(path) for path in frames or [video]]
        made_of = digest_of(parts, self.frame_rate if frames else None, (sidecar or b"").hex())
        name = f"{default_name(str(video))[:_STEM_LENGTH]}-{made_of}"
        with suppress(NotFound):
            if self.library.stream(name).coverage.complete:
                return self.library.retry(name, wait=False)
        if frames:
            encode(frames, self.frame_rate, staged)
        else:
            staged.symlink_to(video)
        if sidecar is not None:
            staged.with_suffix(".vtt").write_bytes(sidecar)
        return self.library.index(staged, name=name, live=False, wait=False)


def _fingerprint(path: Path) -> str:
    if not path.is_file():  # Opening a pipe would wait for ever.
        raise InputError(f"{path} is not a regular file; restore it")
    with path.open("rb") as file:
        return fingerprint_of(file)
