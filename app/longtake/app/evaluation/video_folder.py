"""Finds the videos and subtitle files that questions name, under a folder.

A name is looked up in a listing and never opened, so it cannot lead outside the folder.
"""

import os
import posixpath
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from unicodedata import normalize

from longtake.core.errors import InputError, NotFound

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_VIDEO_SUFFIXES = (
    *(".mp4", ".mkv", ".webm", ".mov", ".avi", ".m4v", ".flv", ".wmv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".mxf", ".ogv", ".3gp"),
)


class VideoFolder:
    """A listing of the files at any depth. Like `index`, it skips links to folders."""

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
    return normalize("NFC", name)  # macOS keeps accents apart. Case tells YouTube's ids apart.


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(_VIDEO_SUFFIXES) else name
