"""The archive: the object store of all recorded data, from which the index can be rebuilt."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar, cast
from uuid import uuid4

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import LocalStore, ObjectStore
from pydantic import BaseModel, ValidationError

from longtake.core.disk import DiskFull, MinFreeSpace, disk_full_reason, sync
from longtake.core.errors import AccessDenied, InputError, LongtakeError, Unavailable
from longtake.core.parallel import parallel_map
from longtake.core.schema.base import FORMAT_VERSION, OLDEST_FORMAT_VERSION, ArchiveFormat
from longtake.core.storage import buckets
from longtake.core.storage.keys import damage_key
from longtake.core.telemetry import metrics
from longtake.core.telemetry.heartbeat import beat
from longtake.core.telemetry.logs import log

_FORMAT_KEY = "format.json"
_STAGING = "staging"
# A day of one stream's manifests, in about 30 MB.
_RECORDS_CACHED = 20_000
# S3 takes 10,000 parts, so this allows an object of 168 GB.
_PART_BYTES = 16 * 1024 * 1024

T = TypeVar("T")
V = TypeVar("V")
R = TypeVar("R", bound=BaseModel)
Content = bytes | BaseModel | Iterator[bytes]


class UnreadableRecord(LongtakeError):
    """A stored record cannot be parsed, or is missing."""


def missing_record_error(what: str) -> UnreadableRecord:
    return UnreadableRecord(
        f"{what} is missing from the archive; restore it from a backup, or remove the stream and "
        "index it again"
    )


class Archive:
    """A key-value store in a folder or at an s3:// URL. Writes are atomic, and durable on return.

    A bucket is not contacted until it is used, so a process may start before its server does.
    """

    def __init__(self, place: Path | str, min_free_gigabytes: float | None = None) -> None:
        self.place = place
        self._folder = place if isinstance(place, Path) else None
        self.floor = MinFreeSpace(self._folder, min_free_gigabytes) if self._folder else None
        self.clip_counts: dict[str, int] = {}
        """Each stream's last known number of clips, so that a recount can start from there."""
        self.damage_found: dict[str, str] = {}
        """The error of each stream with an unreadable record, by the stream's key prefix."""
        self._format_is_known = False
        self._cached_record = lru_cache(0 if self._folder else _RECORDS_CACHED)(self._read_or_raise)
        self._store: ObjectStore
        if isinstance(place, Path):
            with self._translating_errors():
                self._store = LocalStore(place, mkdir=True)
            self.check_format()
        else:
            self._store = buckets.open_bucket(*buckets.split_url(place))

    def check_format(self) -> None:
        """Refuse an archive whose format is too old or new. Give any other the current version."""
        with self._translating_errors():
            while (stored := self._get(_FORMAT_KEY)) is None:
                self._put(_FORMAT_KEY, ArchiveFormat(version=FORMAT_VERSION), overwrite=False)
        found = self._parse(_FORMAT_KEY, stored, ArchiveFormat)
        if found.version > FORMAT_VERSION:
            raise InputError(
                f"the archive in {self.place} has format {found.version}, and this longtake reads "
                f"up to {FORMAT_VERSION}; upgrade longtake"
            )
        if found.version < OLDEST_FORMAT_VERSION:
            raise InputError(
                f"the archive in {self.place} has format {found.version}, which this longtake no "
                "longer reads; move it away, and index its sources again"
            )
        if found.version < FORMAT_VERSION:
            # Older records are read as they are. Raising the version keeps older programs out.
            with self._translating_errors():
                self._put(_FORMAT_KEY, ArchiveFormat(version=FORMAT_VERSION), overwrite=True)
        self._format_is_known = True

    def get(self, key: str) -> bytes | None:
        with self._checked_access():
            return self._get(key)

    def map_reads(self, read: Callable[[T], V], items: Iterable[T]) -> list[V]:
        """Call `read` on each item: in threads for a bucket, and in turn for a folder."""
        return list(map(read, items)) if self._folder else parallel_map(read, items)

    def exists(self, key: str) -> bool:
        return self.head(key) is not None

    def head(self, key: str) -> "obstore.ObjectMeta | None":
        with self._checked_access(), suppress(FileNotFoundError):
            return obstore.head(self._store, key)
        return None

    def modified_at(self, key: str) -> float | None:
        """Return the Unix time at which a key was written."""
        return found["last_modified"].timestamp() if (found := self.head(key)) else None

    def check_room(self) -> None:
        """Raise `DiskFull` if the archive's disk has less than its minimum free space."""
        if self.floor:
            with self._translating_errors():
                self.floor.check()

    def read(self, key: str, kind: type[R]) -> R | None:
        """Read a record, or None. If it cannot be parsed, mark its stream as damaged and raise."""
        try:
            return self._read(key, kind)
        except UnreadableRecord as error:
            if key.startswith("streams/"):
                self.note_damage("/".join(key.split("/")[:2]), str(error))
            raise

    def note_damage(self, folder: str, cause: str) -> None:
        """Record that a stream is damaged, and store a marker so that other processes check it."""
        if folder not in self.damage_found:
            self.damage_found[folder] = cause
            with suppress(Unavailable):  # The caller reports the damage, which matters more.
                self.replace(damage_key(folder), b"")

    def read_immutable(self, key: str, kind: type[R]) -> R | None:
        """Read a record that never changes once written. Reads from a bucket are cached."""
        with suppress(KeyError):
            return cast(R, self._cached_record(key, kind))
        return None

    def read_result(self, key: str, kind: type[R]) -> R | None:
        """Read a record that can be recomputed. A damaged one is renamed, and treated as absent."""
        try:
            return self._read(key, kind)
        except UnreadableRecord:
            log.warning("damaged_record_set_aside", key=key)
            with self._checked_access(), suppress(FileNotFoundError):
                obstore.rename(self._store, key, f"{key}.damaged")
            return None

    def file(self, key: str, shown_as: str, later_parts: tuple[str, ...]) -> buckets.StoredFile:
        return buckets.StoredFile(self._store, key, shown_as, later_parts)

    def create(self, key: str, content: bytes | BaseModel) -> bool:
        """Write a key unless it exists, and say whether it was written.

        If S3's reply to a successful write is lost, the automatic retry returns False. So a caller
        that gets False may find its own record there.
        """
        with self._checked_access():
            return self._put(key, content, overwrite=False)

    def replace(self, key: str, content: Content) -> None:
        with self._checked_access():
            self._put(key, content, overwrite=True)

    def keys(self, prefix: str) -> Iterator[str]:
        """Yield the keys under a prefix, in no particular order."""
        for page in self._pages(prefix):
            yield from page

    def folders(self, prefix: str) -> list[str]:
        with self._checked_access():
            found = obstore.list_with_delimiter(self._store, prefix)["common_prefixes"]
        return [folder.rpartition("/")[2] for folder in found]

    def delete(self, key: str) -> None:
        with self._checked_access(), suppress(FileNotFoundError):
            obstore.delete(self._store, key)

    def delete_with_folders(self, key: str) -> None:
        """Delete a key and the folders that this leaves empty, which would slow listings."""
        self.delete(key)
        if self._folder:
            with suppress(OSError):  # It holds something else.
                for folder in Path(key).parents[:-1]:
                    (self._folder / folder).rmdir()

    def delete_all(self, keys: list[str]) -> None:
        if self._folder:
            for key in keys:
                self.delete(key)
        elif keys:
            with self._checked_access():
                obstore.delete(self._store, keys)

    def delete_under(self, prefix: str) -> None:
        for page in self._pages(prefix):
            self.delete_all(page)
        if not self._folder:
            return
        for folder, _, _ in os.walk(self._folder / prefix, topdown=False):
            with suppress(OSError):  # A late writer has put something there, and will tidy up.
                Path(folder).rmdir()

    def discard_unfinished(self, idle_seconds: float = 0) -> None:
        """Delete the temporary files of writes that a crash interrupted.

        With no `idle_seconds` it deletes them all, so call it only while nothing else is writing.
        """
        if not self._folder:
            return
        # obstore does not list the files that it is still writing.
        with self._translating_errors():
            for staged in (self._folder / _STAGING).glob("*"):
                with suppress(FileNotFoundError):
                    if not idle_seconds or time.time() - staged.stat().st_mtime > idle_seconds:
                        staged.unlink()

    def _pages(self, prefix: str) -> Iterator[list[str]]:
        with self._checked_access():
            for page in obstore.list(self._store, prefix, chunk_size=1000):
                beat()
                yield [item["path"] for item in page]

    def _read(self, key: str, kind: type[R]) -> R | None:
        stored = self.get(key)
        return None if stored is None else self._parse(key, stored, kind)

    def _read_or_raise(self, key: str, kind: type[BaseModel]) -> BaseModel:
        if (record := self.read(key, kind)) is None:
            raise KeyError(key)  # Raised, so that absence is not cached.
        return record

    def _get(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return bytes(obstore.get(self._store, key).bytes())
        return None

    def _parse(self, key: str, stored: bytes, kind: type[R]) -> R:
        try:
            return kind.model_validate_json(stored)
        except ValidationError as error:
            raise UnreadableRecord(
                f"{self.place}/{key} is damaged; restore it from a backup, or remove its stream "
                "and index it again"
            ) from error

    def _put(self, key: str, content: Content, *, overwrite: bool) -> bool:
        data = content.model_dump_json().encode() if isinstance(content, BaseModel) else content
        try:
            if self._folder:
                self._put_in_folder(self._folder, key, data, overwrite=overwrite)
            else:
                self._send(key, data, overwrite=overwrite)
        except AlreadyExistsError:
            return False
        return True

    def _put_in_folder(
        self, root: Path, key: str, data: bytes | Iterator[bytes], *, overwrite: bool
    ) -> None:
        staged, target = f"{_STAGING}/{uuid4().hex}", root / key
        folders = [target.parent, *(p.parent for p in target.parents if not p.exists())]
        # obstore syncs nothing, so write a temporary file, sync it, and only then rename it.
        try:
            self._send(staged, data, overwrite=True)
            sync(root / staged)
            obstore.rename(self._store, staged, key, overwrite=overwrite)
        except BaseException:
            # On a full disk, each new try would otherwise take up what room there is.
            for left in (root / _STAGING).glob(f"{Path(staged).name}*"):
                left.unlink(missing_ok=True)
            raise
        for folder in folders:
            sync(folder)

    def _send(self, key: str, data: bytes | Iterator[bytes], *, overwrite: bool) -> None:
        obstore.put(
            self._store,
            key,
            data,
            mode="overwrite" if overwrite else "create",
            use_multipart=not isinstance(data, bytes),
            chunk_size=_PART_BYTES,
            max_concurrency=4,
        )

    @contextmanager
    def _checked_access(self) -> Iterator[None]:
        if not self._format_is_known:
            self.check_format()
        with self._translating_errors():
            yield

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        beat()
        up = metrics.dependency_up.labels("archive")
        try:
            yield
            up.set(1)
        except (BaseError, OSError) as error:
            up.set(0)
            if self._folder and (full := disk_full_reason(error)):
                raise DiskFull(
                    f"the disk of {self.place} is full ({full}); free some space"
                ) from None
            if self._folder:
                remedy = "check its free space and permissions"
            elif isinstance(error, buckets.REFUSALS):
                raise AccessDenied(
                    f"S3 refused access to {self.place}; give AWS_ACCESS_KEY_ID and "
                    "AWS_SECRET_ACCESS_KEY the right to read, write, list and delete there"
                ) from None
            elif "NoSuchBucket" in str(error):
                raise Unavailable(f"the bucket of {self.place} does not exist; create it") from None
            else:
                remedy = "start its server, or check AWS_ENDPOINT_URL and AWS_REGION"
            raise Unavailable(
                f"cannot use the archive in {self.place} ({buckets.cause_of(error)}); {remedy}"
            ) from None
