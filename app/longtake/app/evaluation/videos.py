"""Finds and indexes a question's video or folder of frames, with the benchmark's subtitles."""

import html
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from unicodedata import normalize

from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from longtake.app.client.library import Library
from longtake.app.evaluation.questions import Question, SubtitleReference, digest_of
from longtake.app.evaluation.rows import read_bytes, text_of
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

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_VIDEO_SUFFIXES = (
    *(".mp4", ".mkv", ".webm", ".mov", ".avi", ".m4v", ".flv", ".wmv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".mxf", ".ogv", ".3gp"),
)


class _WhisperLine(BaseModel):
    timestamp: tuple[FiniteFloat, FiniteFloat | None]
    text: str


class _TimedLine(BaseModel):
    start: str
    end: str
    line: str


_LINES = TypeAdapter(list[_WhisperLine | _TimedLine])


def as_sidecar(path: Path, offset: float) -> bytes:
    """Read subtitles as SRT or WebVTT. LongVideoBench's JSON is converted, `offset` earlier."""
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
    """List a folder's image files in natural order, so that frame2 comes before frame10."""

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


class VideoFolder:
    """Finds a benchmark's files by name under a folder. Like `index`, it skips links to folders.

    A name is looked up in a listing and never opened, so it cannot lead outside the folder.
    """

    def __init__(self, root: Path, warn: Callable[[str], None]) -> None:
        self.root = root
        self._files: dict[str, list[Path]] = defaultdict(list)
        self._videos: dict[str, list[Path]] = defaultdict(list)
        self._frames: dict[str, list[Path]] = defaultdict(list)

        def unreadable(error: OSError) -> None:
            warn(f"{error.filename} cannot be read ({error.strerror}); check its permissions")

        for parent, folders, names in os.walk(root, onerror=unreadable):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            others = sorted(name for name in names if not name.lower().endswith(PICTURE_SUFFIXES))
            if len(others) < len(names):
                self._frames[_key(Path(parent).name)].append(Path(parent))
            for name in others:
                self._files[_key(name)].append(Path(parent, name))
                if name.lower().endswith(_VIDEO_SUFFIXES):
                    self._videos[_stem(_key(name))].append(Path(parent, name))

    def video(self, name: str) -> Path:
        """Return the named file, the same video in another container, or its folder of frames."""
        folder, last = self._split(name)
        stem = _stem(last)
        found = (
            self._files.get(last) if stem != last else None,
            self._videos.get(stem),
            self._frames.get(stem),
            self._frames.get(last),
            self._files.get(last),
        )
        for candidates in found:
            if candidates:
                return self._nearest(candidates, folder, name)
        raise NotFound(f"{name} is not under {self.root}; add it, or check --videos")

    def file(self, name: str) -> Path | None:
        folder, last = self._split(name)
        candidates = self._files.get(last)
        return self._nearest(candidates, folder, name) if candidates else None

    def _split(self, name: str) -> tuple[str, str]:
        inside = posixpath.normpath(name.replace("\\", "/")).removeprefix(f"{self.root}/")
        if inside.partition("/")[0] in ("", ".", ".."):
            raise NotFound(f"{name} is not inside {self.root}; name it from that folder")
        return posixpath.split(_key(inside))

    def _nearest(self, candidates: list[Path], folder: str, name: str) -> Path:
        """Choose among files of the same name, preferring the one in the folder that was named."""
        parents = {path: _key(path.parent.as_posix()) for path in candidates}
        there = [path for path in candidates if parents[path] == _key(str(self.root / folder))]
        below = [path for path in candidates if folder and parents[path].endswith(f"/{folder}")]
        # Benchmarks' videos are often gathered in one folder, whatever path their rows give.
        gathered = [path for path in candidates if not folder or path.parent == self.root]
        if not (best := there or below or gathered):
            raise NotFound(f"{name} is not under {self.root}, though {candidates[0]} is; move it")
        if len({path.parent for path in best}) > 1:
            raise InputError(f"{name} could be {best[0]} or {best[-1]}; narrow --videos")
        return best[0]


def _key(name: str) -> str:
    return normalize("NFC", name)  # macOS decomposes accents. Case is kept for YouTube's ids.


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(_VIDEO_SUFFIXES) else name


@dataclass(frozen=True)
class IndexedVideo:
    stream: str
    subtitled: bool
    """Whether the video was indexed with the benchmark's subtitle file."""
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
        """Start indexing a video, first writing any encoded frames or subtitles to `scratch`."""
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
