"""Stops a recording whose file is no longer the one that its stream began with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from longtake.core.errors import BadMedia, InputError
from longtake.core.media.fingerprints import content_key, content_of, sampled_part
from longtake.core.schema.streams import Stream
from longtake.core.text.stream_names import printable
from longtake.ingest.sources.container import MediaFile
from longtake.ingest.sources.contents import chunks_of, files_of, version_of
from longtake.ingest.sources.probing import fingerprint

# A longer playlist is looked at less often, or the cost would grow with its length squared.
_FILES_PER_CLIP = 500


class ChangeCheck:
    """Reads the file again only when its storage says that it was touched."""

    def __init__(self, stream: Stream, path: MediaFile, check_stop: Callable[[], None]) -> None:
        self._stream = stream
        self._path = path
        self._check_stop = check_stop
        self._files = files_of(path)
        source = stream.source
        is_copy = isinstance(path, Path) and str(path) != source.path
        self._versions = set() if is_copy else set(source.versions)

    @contextmanager
    def around_reading(self) -> Iterator[None]:
        """Check first, and again before footage that cannot be read is blamed."""
        self.now()
        try:
            yield
        except BadMedia:
            self.now()
            raise

    def before_clip(self, number: int) -> None:
        if number % (1 + len(self._files) // _FILES_PER_CLIP) == 0:
            self.now()

    def now(self) -> None:
        source = self._stream.source
        if source.upload:  # Nothing writes to it.
            return
        version = version_of(self._files)
        if version in self._versions:
            return
        if not self._is_same(version):
            raise InputError(
                f"{printable(source.path)} has changed since the stream {self._stream.name} began; "
                "restore the file, or index it again"
            )
        if version:
            self._versions.add(version)

    def _is_same(self, version: str | None) -> bool:
        source = self._stream.source
        if fingerprint(self._path) != sampled_part(source.fingerprint):
            return False
        if source.content:
            content = content_of(chunks_of(self._files, self._check_stop))
            return content_key(content) == content_key(source.content)
        # With no hash to compare, only the first version that is seen can be trusted.
        return not (version and self._versions)
