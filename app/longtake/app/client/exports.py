"""`Library`'s methods for exports."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, get_args

from longtake.app.client.base import (
    ClientBase,
    PathName,
    Time,
    build_request,
    stream_route,
    time_fields,
)
from longtake.core.errors import InputError, Unavailable
from longtake.core.paths import absolute
from longtake.core.scratch import scratch_folder
from longtake.core.text.stream_names import printable
from longtake.query.schemas.export import WORD_FORMATS, HitsExport, HitsFormat, RangeFormat, Words
from longtake.query.schemas.search import Hit
from longtake.query.schemas.streams import Streams


class ExportMethods(ClientBase):
    def export(
        self,
        stream: str,
        path: PathName,
        *,
        since: Time = None,
        until: Time = None,
        as_of: Time = None,
        what: Words | None = None,
        speaker: str | None = None,
    ) -> Path:
        """Write a stream, or a range of it, in the format that the path's suffix names.

        .mp4 is video, and .csv and .jsonl list its scenes. .srt, .vtt and .txt hold its speech,
        or its captions if `what` says so. `speaker` keeps one person's lines, by id or name.
        """
        form = format_of(path, RangeFormat)
        if what is not None and form not in WORD_FORMATS:
            raise InputError("only .srt, .vtt and .txt hold speech or captions; leave out --what")
        route = f"{stream_route(stream)}/export"
        query = {
            "format": form,
            "what": what,
            "speaker": speaker,
            **time_fields(since, until, as_of),
        }
        with _atomic_write(target := self._checked_target(path)) as file:
            self._connection.download(file, "GET", route, None, **query)
        return target

    def export_hits(self, hits: Iterable[Hit], path: PathName) -> Path:
        """Write a search's hits, in their order, in the format that the path's suffix names.

        .mp4 is a reel, .otio a timeline for an editor, and .csv and .jsonl list them.
        """
        request = build_request(HitsExport, format=format_of(path, HitsFormat), hits=list(hits))
        with _atomic_write(target := self._checked_target(path)) as file:
            self._connection.download(file, "POST", "/exports", request)
        return target

    def _checked_target(self, path: PathName) -> Path:
        """Return an export's real path. Refuse one that would overwrite a stream's source file."""
        target = Path(os.path.realpath(absolute(path)))
        if not os.path.exists(target):  # noqa: PTH110 (pathlib's raises on too long a name)
            return target
        if not target.is_file():
            raise InputError(f"{printable(path)} is not a regular file; choose another name")
        for stream in self._call(Streams, "GET", "/streams").streams:
            with suppress(OSError):
                if target.samefile(stream.source):
                    raise InputError(
                        f"{printable(path)} is the source of {stream.name!r}; choose another name"
                    )
        return target


def format_of(path: PathName, formats: Any) -> str:
    """Return the format that a path's suffix names. `formats` is a `Literal` of those allowed."""
    known: Sequence[str] = get_args(formats)
    form = Path(path).suffix.lower().removeprefix(".")
    if form not in known or "\0" in os.fspath(path):
        suffixes = ", ".join(f".{suffix}" for suffix in known)
        raise InputError(
            f"cannot export this as {printable(path)}; end its name in one of {suffixes}"
        )
    return form


@contextmanager
def _atomic_write(target: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces the target only if the block succeeds."""
    try:
        with scratch_folder(target.parent) as folder:
            with (partial := folder / "part").open("xb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "free some space" if is_full else "check the path and its permissions"
        message = f"cannot write {printable(target)} ({error.strerror}); {remedy}"
        raise (Unavailable if is_full else InputError)(message) from error
