"""The catalog: adds, finds and removes a library's streams, even those with a damaged entry."""

import json
import posixpath
import re
from contextlib import suppress
from datetime import UTC, datetime
from difflib import get_close_matches
from hashlib import sha256
from itertools import count
from uuid import uuid4

from longtake.core.disk import DiskFull
from longtake.core.errors import InputError, NotFound, Unavailable
from longtake.core.index import Index
from longtake.core.parallel import parallel_map
from longtake.core.schema.streams import ListedAlert, Source, Stream
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.keys import (
    alerts_prefix,
    entry_key,
    name_key,
    stream_prefix,
    time_path,
    tombstone_key,
)
from longtake.core.storage.recording import Recording
from longtake.core.storage.uploads import delete_upload
from longtake.core.text import urls
from longtake.core.text.ages import FOREVER
from longtake.core.text.stream_names import MAX_NAME_LENGTH, check_name, default_name, may_be_a_key

DAMAGED = (
    "its entry in the archive's catalog is damaged or missing; restore that from a backup, or "
    "remove the stream and index it again"
)
_ID = re.compile("[0-9a-f]{32}")
_NAME_FIELD = re.compile(r'"name"\s*:\s*("(?:[^"\\]|\\.)*")')


class DamagedStream(Stream):
    """A placeholder for a stream whose catalog entry is unreadable. Its source is unknown."""

    problem: str = DAMAGED
    key: str | None
    """The key of its damaged entry, or None if the entry is missing."""


class Catalog:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def streams(self) -> list[Stream]:
        """Return the streams, oldest first. One whose entry is unreadable is a `DamagedStream`."""
        entries, removed = _read_entries(self._archive), set(self.removed_ids())
        return [stream for stream in entries if stream.id not in removed]

    def named(self, name: str) -> Stream:
        stream = self._entry(entry_key(name))
        if stream and not self.is_removed(stream.id):
            return stream
        streams = self.streams()
        if stream := next((other for other in streams if has_name(other, name)), None):
            return stream
        close = get_close_matches(name, [other.name for other in streams], 1)
        remedy = f"did you mean {close[0]!r}?" if close else "`longtake streams` lists them"
        raise NotFound(f"no stream is named {name!r}; {remedy}")

    def find_by_fingerprint(self, fingerprint: str, name: str | None) -> Stream | None:
        """Return the stream that a file with this fingerprint would resume."""
        same = (stream for stream in self.streams() if stream.source.fingerprint == fingerprint)
        return next((stream for stream in same if has_name(stream, name)), None)

    def find_resumable(self, source: Source, name: str | None) -> Stream | None:
        """Return the stream that indexing this source would resume or replace."""
        named = [stream for stream in self.streams() if has_name(stream, name)]
        same = [stream for stream in named if stream.source.fingerprint == source.fingerprint]
        if source.kind not in ("feed", "pipe"):
            replaced = [stream for stream in named if stream.id == source.replaces]
            return next(iter(replaced + same), None)
        if name is None:
            return next((stream for stream in reversed(same) if not self.has_ended(stream)), None)
        # A named feed may move to another URL.
        holder = next((stream for stream in named if stream.source.kind in ("feed", "pipe")), None)
        if holder and self.has_ended(holder):
            raise InputError(f"the stream {name!r} has ended; choose another name, or remove it")
        return holder

    def admit(self, source: Source, name: str | None, *, live: bool, clip_seconds: float) -> Stream:
        """Return the stream that this source resumes, or else add a new stream for it."""
        if name is not None:
            check_name(name)
        if known := self.find_resumable(source, name):
            return self._resume(known, source, live=live)
        stem = name or default_name(source.address.url if source.address else source.path)
        taken = self.streams() if name else []
        for number in count(1):
            stream = Stream(
                id=uuid4().hex,
                name=stem if number == 1 else f"{stem[: MAX_NAME_LENGTH - 8]}-{number}",
                source=source,
                live=live,
                clip_seconds=clip_seconds,
                created=datetime.now(UTC),
            )
            self._free_name(key := entry_key(stream.name))
            is_taken = any(has_name(other, stream.name) for other in taken)
            if not is_taken and self._archive.create(key, stream):
                self._store_name_copy(stream)
                return stream
            # Another process may have just admitted the same source.
            if known := self.find_resumable(source, name):
                return known
            if name is not None:
                break
        raise name_taken_error(stem)

    def _resume(self, known: Stream, source: Source, *, live: bool) -> Stream:
        choices = _merged_choices(known, source)
        if source.replaces == known.id:
            changes = {"id": successor_id(known), "created": datetime.now(UTC), "live": live}
        else:
            choices |= {"replaces": known.source.replaces}
            changes = {"live": known.live if self.has_ended(known) else live}
        source = _with_credentials(source, known.source).model_copy(update=choices)
        resumed = known.model_copy(update={"source": source, **changes})
        if resumed != known:
            self._store(resumed)
        if resumed.id != known.id:
            self._store_name_copy(resumed)
        if source.upload != known.source.upload:
            self.discard_upload(known.source)
        return resumed

    def has_ended(self, stream: Stream) -> bool:
        return Recording(self._archive, stream.id).ending() is not None

    def set_keep(self, stream: Stream, keep: str | None) -> Stream:
        """Set how long a stream's video is kept, and return the stream. None changes nothing."""
        if keep not in (None, stream.keep):
            self._store(stream := stream.model_copy(update={"keep": keep}))
        return stream

    def set_source(self, stream: Stream, source: Source) -> None:
        """Update a stream's source, unless its entry has changed since `stream` was read."""
        if self._entry(_key_of(stream)) == stream:
            self._store(stream.model_copy(update={"source": source}))

    def discard_upload(self, source: Source) -> None:
        if source.upload:
            delete_upload(self._archive, source.upload)
            if source.sidecar:
                self._archive.delete(f"{posixpath.dirname(source.upload)}/{source.sidecar.name}")

    def mark_removed(self, stream: Stream) -> None:
        """Write a stream's tombstone, which hides it at once. `purge` then deletes its data."""
        try:
            self._archive.create(tombstone_key(stream.id), b"")
        except DiskFull:
            # Even an empty file takes room, so delete the stream's files first.
            self._archive.delete_under(stream_prefix(stream.id))
            self._archive.create(tombstone_key(stream.id), b"")
        if isinstance(stream, DamagedStream) and stream.key and not self._entry(stream.key):
            self._archive.delete(stream.key)

    def is_removed(self, stream_id: str) -> bool:
        return self._archive.exists(tombstone_key(stream_id))

    def purge(self, index: Index) -> None:
        """Delete removed streams' data. Catalog entries go last, so a crashed purge can resume."""
        stored, entries = _stored_ids(self._archive), _read_entries(self._archive)
        unlisted = stored - {stream.id for stream in entries}
        for replaced in unlisted & {stream.source.replaces for stream in entries}:
            with suppress(DiskFull):
                self._archive.create(tombstone_key(replaced), b"")
        removed = set(self.removed_ids())
        for stream in entries:
            if stream.id in removed:
                self.delete_files(stream)
                with suppress(DiskFull):  # Its name stays, so the next purge finishes this.
                    index.drop(stream.id)
                    self._free_name(_key_of(stream))
        for stream_id in unlisted & removed:
            with suppress(DiskFull):
                self.erase(stream_id, index)

    def delete_files(self, stream: Stream) -> None:
        """Delete a removed stream's files. `purge` also deletes its index items and its entry."""
        self.discard_upload(stream.source)
        self.erase_alerts(stream.id)
        self._archive.delete_under(stream_prefix(stream.id))

    def erase(self, stream_id: str, index: Index) -> None:
        """Delete a stream's files, then its index items: on a full disk, the index needs room."""
        self.erase_alerts(stream_id)
        self._archive.delete_under(stream_prefix(stream_id))
        index.drop(stream_id)

    def erase_alerts(self, stream_id: str, before: float | None = None) -> None:
        """Delete a stream's alerts, each after the keys that refer to it, so that none dangles."""
        archive, prefix = self._archive, alerts_prefix(stream_id)
        edge = f"{prefix}/{':' if before is None else time_path(before)}"

        def erase(key: str) -> None:
            alert = archive.read_result(key, ListedAlert) if key.endswith(".json") else None
            for listing_or_alert in (*(alert.listings if alert else ()), key):
                archive.delete_with_folders(listing_or_alert)

        for folder in (f"{prefix}/{name}" for name in archive.folders(prefix)):
            if folder < edge:
                parallel_map(erase, [key for key in archive.keys(folder) if key < edge])

    def erase_if_removed(self, stream_id: str, index: Index) -> None:
        """Delete what a job wrote for a stream, if the stream was removed while the job ran."""
        if self.is_removed(stream_id):
            self.erase(stream_id, index)

    def removed_ids(self) -> list[str]:
        return [key.rpartition("/")[2] for key in self._archive.keys("tombstones")]

    def _free_name(self, key: str) -> None:
        """Delete the catalog entry at `key` if its stream was removed, to free its name."""
        if (holder := self._entry(key)) and self.is_removed(holder.id):
            self._archive.delete(key)
            self.discard_upload(holder.source)

    def _store_name_copy(self, stream: Stream) -> None:
        with suppress(Unavailable):  # The stream is admitted, and will report the outage itself.
            self._archive.replace(name_key(stream.id), stream.name.encode())

    def _store(self, stream: Stream) -> None:
        self._archive.replace(_key_of(stream), stream)

    def _entry(self, key: str) -> Stream | None:
        with suppress(UnreadableRecord):  # `streams` lists it as damaged.
            return self._archive.read(key, Stream)
        return None


def has_name(stream: Stream, name: str | None) -> bool:
    """Say whether a stream has this name, or had it formerly. None matches any stream."""
    return name is None or entry_key(name) in (entry_key(stream.name), _key_of(stream))


def successor_id(stream: Stream) -> str:
    """Derive the id of a stream's future replacement, so that its data can be written first."""
    return sha256(stream.id.encode()).hexdigest()[:32]


def name_taken_error(name: str) -> InputError:
    return InputError(f"the name {name!r} belongs to another file; choose another name")


def _merged_choices(known: Stream, source: Source) -> dict[str, object]:
    """Choose a resumed stream's sound track and programme. Only a feed or pipe may change them."""
    agreed: dict[str, object] = {}
    for field, noun in (("audio_track", "sound track"), ("programme", "programme")):
        had, wanted = getattr(known.source, field), getattr(source, field)
        if wanted not in (None, had) and known.source.kind not in ("feed", "pipe"):
            made_from = f"{noun} {had}" if had else f"the default {noun}"
            raise InputError(
                f"the stream {known.name!r} was made from {made_from} of this source; for {noun} "
                f"{wanted}, remove it or choose another name"
            )
        agreed[field] = wanted or had
    return agreed


def _with_credentials(source: Source, known: Source) -> Source:
    """Restore the stored credentials to a URL that was pasted back in its redacted form."""
    new, old = source.address, known.address
    if not (new and old and source.fingerprint == known.fingerprint):
        return source
    if not (new.headers or urls.has_credentials(new.url)):
        return known if old.headers or urls.has_credentials(old.url) else source
    login = urls.parse(old.url).netloc.rpartition("@")[0]
    if new.headers or "@" in urls.parse(new.url).netloc:
        return source
    # Only the URL's token is new, so keep the old login and headers.
    url = new.url.replace("://", f"://{login}@", 1) if login else new.url
    renewed = {"url": url, "headers": old.headers}
    return source.model_copy(update={"address": new.model_copy(update=renewed)})


def _key_of(stream: Stream) -> str:
    if isinstance(stream, DamagedStream) and stream.key:
        return stream.key
    return entry_key(stream.former_name or stream.name)


def current_name(archive: Archive, name: str) -> str:
    """Return a stream's present name, given an old one that may have been a secret from its URL."""
    if not may_be_a_key(name):
        return name
    try:
        return Catalog(archive).named(name).name
    except NotFound:
        return name


def _stored_ids(archive: Archive) -> set[str]:
    return set(filter(_ID.fullmatch, archive.folders("streams")))


def _read_entries(archive: Archive) -> list[Stream]:
    """Return every stream, oldest first, including those whose removal is unfinished."""

    def read(key: str) -> Stream | str | None:
        try:
            return archive.read(key, Stream)
        except UnreadableRecord:
            return key

    # Listed first, since a stream gets its entry before its folder.
    orphans = _stored_ids(archive)
    keys = [key for key in archive.keys("catalog") if key.endswith(".json")]
    entries = archive.map_reads(read, keys)
    intact = [entry for entry in entries if isinstance(entry, Stream)]
    orphans -= {id_ for stream in intact for id_ in (stream.id, stream.source.replaces)}
    orphans = {id_ for id_ in orphans if not archive.exists(tombstone_key(id_))}
    damaged = [entry for entry in entries if isinstance(entry, str)]
    taken = {stream.name for stream in intact}
    placeholders = _placeholders(archive, sorted(damaged), sorted(orphans), taken)
    return [*placeholders, *sorted(intact, key=lambda stream: stream.created)]


def _placeholders(
    archive: Archive, keys: list[str], ids: list[str], taken: set[str]
) -> list[DamagedStream]:
    """Build a `DamagedStream` for each damaged catalog entry, or stream folder with no entry."""
    names = {id_: _valid_name(archive.get(name_key(id_)) or b"") for id_ in ids}
    # A folder with no name and no clips is being prepared for a stream that will replace another.
    ids = [id_ for id_ in ids if names[id_] or archive.folders(f"{stream_prefix(id_)}/clips")]
    texts = {key: (archive.get(key) or b"").decode(errors="replace") for key in keys}
    owners: dict[str, str] = {}
    for key, text in texts.items():
        named = (id_ for id_ in ids if (name := names[id_]) and entry_key(name) == key)
        if owner := next(named, None) or next((id_ for id_ in ids if id_ in text), None):
            owners[key] = owner
            ids.remove(owner)
    unpaired = [key for key in keys if key not in owners]
    if len(unpaired) == len(ids) == 1 and not names[ids[0]]:
        owners[unpaired[0]] = ids.pop()
    found = []
    for key in keys:
        stream_id = owners.get(key) or sha256((key + texts[key]).encode()).hexdigest()[:32]
        found.append((stream_id, names.get(stream_id) or _name_in(texts[key]), key))
    missing = [(stream_id, names[stream_id], None) for stream_id in ids]
    return [_placeholder(*fields, taken) for fields in (*found, *missing)]


def _placeholder(
    stream_id: str, name: str | None, key: str | None, taken: set[str]
) -> DamagedStream:
    if not name or name in taken:
        name = f"{name or 'damaged'}-{stream_id[:6]}"
    taken.add(name)
    return DamagedStream(
        id=stream_id,
        name=name,
        source=Source(path="", fingerprint=f"damaged-{stream_id}", duration=None),
        live=False,
        clip_seconds=1,
        created=datetime.fromtimestamp(0, UTC),
        keep=FOREVER,  # Its own limit is unknown, so nothing may be deleted.
        key=key,
    )


def _name_in(text: str) -> str | None:
    # A feed's name may be the secret in its address.
    if (found := _NAME_FIELD.search(text)) and '"feed"' not in text:
        with suppress(ValueError):
            return _valid_name(json.loads(found[1]).encode(errors="replace"))
    return None


def _valid_name(stored: bytes) -> str | None:
    with suppress(InputError, UnicodeDecodeError):
        check_name(name := stored.decode())
        return name
    return None
