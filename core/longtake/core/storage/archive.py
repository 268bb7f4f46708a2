"""The object store that holds the truth. Everything else can be rebuilt from it."""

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
from longtake.core.telemetry.logs import get_logger

_FORMAT_KEY = "format.json"
_STAGING = "staging"
# A day of one stream's manifests, in about 30 MB.
_RECORDS_REMEMBERED = 20_000
# S3 takes 10,000 parts, so this allows an object of 168 GB.
_PART_BYTES = 16 * 1024 * 1024

T = TypeVar("T")
V = TypeVar("V")
R = TypeVar("R", bound=BaseModel)
Content = bytes | BaseModel | Iterator[bytes]
log = get_logger()


class UnreadableRecord(LongtakeError):
    """A stored record does not parse, or is missing."""


def missing_record_error(what: str) -> UnreadableRecord:
    return UnreadableRecord(
        f"{what} is missing from the archive; restore it from a backup, or remove the stream and "
        "index it again"
    )


class Archive:
    """Keys and bytes, in a folder or at an s3:// URL. A write is whole and durable on return.

    A bucket is first called on first use, so a process may start before its server does.
    """

    def __init__(self, place: Path | str, min_free_gigabytes: float | None = None) -> None:
        self.place = place
        self.floor = MinFreeSpace(place, min_free_gigabytes) if isinstance(place, Path) else None
        self.clip_counts: dict[str, int] = {}
        """The most clips that each stream was seen to have, to start the next count from."""
        self.damage_found: dict[str, str] = {}
        """Why a record could not be read, under its stream's folder."""
        self._folder = place if isinstance(place, Path) else None
        self._format_is_known = False
        self._remembered = lru_cache(0 if self._folder else _RECORDS_REMEMBERED)(self._existing)
        self._store: ObjectStore
        if isinstance(place, Path):
            with self._reporting():
                self._store = LocalStore(place, mkdir=True)
            self.check_format()
        else:
            self._store = buckets.open_bucket(*buckets.split_url(place))

    def check_format(self) -> None:
        with self._reporting():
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
            # Every record of an older format reads as it is. This only keeps older programs out.
            with self._reporting():
                self._put(_FORMAT_KEY, ArchiveFormat(version=FORMAT_VERSION), overwrite=True)
        self._format_is_known = True

    def get(self, key: str) -> bytes | None:
        with self._storage():
            return self._get(key)

    def map_reads(self, read: Callable[[T], V], items: Iterable[T]) -> list[V]:
        """Threads hide a bucket's delay. On a folder they only add their own."""
        return list(map(read, items)) if self._folder else parallel_map(read, items)

    def exists(self, key: str) -> bool:
        return self.head(key) is not None

    def head(self, key: str) -> "obstore.ObjectMeta | None":
        with self._storage(), suppress(FileNotFoundError):
            return obstore.head(self._store, key)
        return None

    def check_room(self) -> None:
        """Refuse new footage while a folder's disk is below its floor."""
        if self.floor:
            with self._reporting():
                self.floor.check()

    def read(self, key: str, kind: type[R]) -> R | None:
        try:
            return self._read(key, kind)
        except UnreadableRecord as error:
            if key.startswith("streams/"):
                self.note_damage("/".join(key.split("/")[:2]), str(error))
            raise

    def note_damage(self, folder: str, cause: str) -> None:
        """Remember that a stream is damaged, and leave a mark for other processes to check it."""
        if folder not in self.damage_found:
            self.damage_found[folder] = cause
            with suppress(Unavailable):  # The caller reports the damage, which matters more.
                self.replace(damage_key(folder), b"")

    def read_immutable(self, key: str, kind: type[R]) -> R | None:
        """Read a record that never changes once written. A bucket is asked for it only once."""
        with suppress(KeyError):
            return cast(R, self._remembered(key, kind))
        return None

    def read_result(self, key: str, kind: type[R]) -> R | None:
        """Read something that can be made again. If it is damaged, set it aside as if absent."""
        try:
            return self._read(key, kind)
        except UnreadableRecord:
            log.warning("damaged_record_set_aside", key=key)
            with self._storage(), suppress(FileNotFoundError):
                obstore.rename(self._store, key, f"{key}.damaged")
            return None

    def file(self, key: str, shown_as: str) -> buckets.StoredFile:
        return buckets.StoredFile(self._store, key, shown_as)

    def create(self, key: str, content: bytes | BaseModel) -> bool:
        """Write unless the key exists, and say whether this writer won.

        A winner whose reply from S3 was lost is told that it lost, and then finds its own record.
        """
        with self._storage():
            return self._put(key, content, overwrite=False)

    def replace(self, key: str, content: Content) -> None:
        with self._storage():
            self._put(key, content, overwrite=True)

    def keys(self, prefix: str) -> Iterator[str]:
        """List in no particular order."""
        for page in self._pages(prefix):
            yield from page

    def folders(self, prefix: str) -> list[str]:
        with self._storage():
            found = obstore.list_with_delimiter(self._store, prefix)["common_prefixes"]
        return [each.rpartition("/")[2] for each in found]

    def delete(self, key: str) -> None:
        with self._storage(), suppress(FileNotFoundError):
            obstore.delete(self._store, key)

    def delete_with_folders(self, key: str) -> None:
        """Leave no empty folder behind, which a listing would have to look into."""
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
            with self._storage():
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
        """Drop writes to a folder that a crash cut short.

        With no `idle_seconds`, this is only for the folder's sole owner, before it works.
        """
        if not self._folder:
            return
        # obstore does not list the files that it is still writing.
        with self._reporting():
            for staged in (self._folder / _STAGING).glob("*"):
                with suppress(FileNotFoundError):
                    if not idle_seconds or time.time() - staged.stat().st_mtime > idle_seconds:
                        staged.unlink()

    def _pages(self, prefix: str) -> Iterator[list[str]]:
        with self._storage():
            for page in obstore.list(self._store, prefix, chunk_size=1000):
                beat()
                yield [item["path"] for item in page]

    def _read(self, key: str, kind: type[R]) -> R | None:
        stored = self.get(key)
        return None if stored is None else self._parse(key, stored, kind)

    def _existing(self, key: str, kind: type[BaseModel]) -> BaseModel:
        if (record := self.read(key, kind)) is None:
            raise KeyError(key)  # Raised, so that absence is not remembered.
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
        # obstore syncs nothing, so the bytes reach the disk before they get their name.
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
    def _storage(self) -> Iterator[None]:
        if not self._format_is_known:
            self.check_format()
        with self._reporting():
            yield

    @contextmanager
    def _reporting(self) -> Iterator[None]:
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
