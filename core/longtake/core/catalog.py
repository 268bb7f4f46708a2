"""Which streams a library holds, and under what names."""

import posixpath
from datetime import UTC, datetime
from difflib import get_close_matches
from hashlib import sha256
from itertools import count
from unicodedata import normalize
from uuid import uuid4

from longtake.core.addresses import without_login
from longtake.core.archive import Archive, Unreadable
from longtake.core.errors import InputError, NotFound
from longtake.core.index import Index
from longtake.core.logs import get_logger
from longtake.core.names import MAX_NAME_LENGTH, check_name, default_name
from longtake.core.overlap import map_at_once
from longtake.core.recording import Recording, moment, stream_prefix
from longtake.core.records import Record, Source, Stream

log = get_logger()


class ListedAlert(Record):
    listings: list[str]
    """The keys outside its stream's folder that point to it."""


def alerts_prefix(stream_id: str) -> str:
    return f"{stream_prefix(stream_id)}/alerts"


class Catalog:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def streams(self) -> list[Stream]:
        """Return the streams, oldest first."""
        entries, removed = self._entries(), set(self.removed_ids())
        return [stream for stream in entries if stream.id not in removed]

    def named(self, name: str) -> Stream:
        stream = self._archive.read(_key(name), Stream)
        if stream and not self.is_removed(stream.id):
            return stream
        close = get_close_matches(name, [each.name for each in self.streams()], 1)
        remedy = f"did you mean {close[0]!r}?" if close else "`longtake streams` lists them"
        raise NotFound(f"no stream is named {name!r}; {remedy}")

    def made_from(self, fingerprint: str, name: str | None) -> Stream | None:
        """Return the stream that a file with this fingerprint would resume."""
        for known in self.streams():
            same_name = name is None or _key(name) == _key(known.name)
            if same_name and known.source.fingerprint == fingerprint:
                return known
        return None

    def admit(self, source: Source, name: str | None, *, live: bool, clip_seconds: float) -> Stream:
        """Return the stream that this source resumes, or a new one."""
        if name is not None:
            check_name(name)
        if known := self._resumed_by(source, name):
            track = source.audio_track
            # A URL is shown without its login, and may well be pasted back so.
            same = source.fingerprint == known.source.fingerprint
            if same and _has_credentials(known.source) and not _has_credentials(source):
                source = known.source
            source = source.model_copy(update={"audio_track": _agreed_track(known, track)})
            resumed = known.model_copy(update={"source": source, "live": live})
            if resumed != known:
                self._archive.replace(_key(known.name), resumed)
            if source.upload != known.source.upload:
                self.discard_upload(known.source)
            return resumed
        stem = name or default_name(source.address.url if source.address else source.path)
        for number in count(1):
            stream = Stream(
                id=uuid4().hex,
                name=stem if number == 1 else f"{stem[: MAX_NAME_LENGTH - 8]}-{number}",
                source=source,
                live=live,
                clip_seconds=clip_seconds,
                created=datetime.now(UTC),
            )
            self._free(stream.name)
            if self._archive.create(_key(stream.name), stream):
                return stream
            # Another process may have just admitted the same source.
            if known := self._resumed_by(source, name):
                return known
            if name is not None:
                break
        raise name_is_taken(stem)

    def _resumed_by(self, source: Source, name: str | None) -> Stream | None:
        if source.kind not in ("feed", "pipe"):
            return self.made_from(source.fingerprint, name)
        if name is None:
            same = (
                each for each in self.streams() if each.source.fingerprint == source.fingerprint
            )
            return next((each for each in same if not self._has_ended(each)), None)
        # A named feed may move to another URL.
        holder = self._entry(_key(name))
        if not holder or holder.source.kind not in ("feed", "pipe") or self.is_removed(holder.id):
            return None
        if self._has_ended(holder):
            raise InputError(f"the stream {name!r} has ended; choose another name, or remove it")
        return holder

    def _has_ended(self, stream: Stream) -> bool:
        return Recording(self._archive, stream.id).ending() is not None

    def set_keep(self, stream: Stream, keep: str | None) -> Stream:
        """With no age given, the stream keeps the one that it had."""
        if keep not in (None, stream.keep):
            stream = stream.model_copy(update={"keep": keep})
            self._archive.replace(_key(stream.name), stream)
        return stream

    def discard_upload(self, source: Source) -> None:
        if source.upload:
            self._archive.delete(source.upload)
            if source.sidecar:
                self._archive.delete(f"{posixpath.dirname(source.upload)}/{source.sidecar.name}")

    def mark_removed(self, stream: Stream) -> None:
        self._archive.create(f"tombstones/{stream.id}", b"")

    def is_removed(self, stream_id: str) -> bool:
        return self._archive.exists(f"tombstones/{stream_id}")

    def purge(self, index: Index) -> None:
        """Delete what removed streams left. Their names go last, so a crash here is made good."""
        removed = set(self.removed_ids())
        for stream in self._entries():
            if stream.id in removed:
                self.erase(stream.id, index)
                self._free(stream.name)

    def erase(self, stream_id: str, index: Index) -> None:
        """The archive goes first, since on a full disk that makes room for the index to work."""
        self.erase_alerts(stream_id)
        self._archive.delete_under(stream_prefix(stream_id))
        index.drop(stream_id)

    def erase_alerts(self, stream_id: str, before: float | None = None) -> None:
        """Each goes after its listings, so that this can be cut short and repeated."""
        archive, prefix = self._archive, alerts_prefix(stream_id)
        edge = f"{prefix}/{':' if before is None else moment(before)}"

        def erase(key: str) -> None:
            alert = archive.read_result(key, ListedAlert) if key.endswith(".json") else None
            for each in (*(alert.listings if alert else ()), key):
                archive.delete_with_folders(each)

        for folder in (f"{prefix}/{each}" for each in archive.folders(prefix)):
            if folder < edge:
                map_at_once(erase, [key for key in archive.keys(folder) if key < edge])

    def erase_if_removed(self, stream_id: str, index: Index) -> None:
        """For a writer that may have gone on after its stream was removed."""
        if self.is_removed(stream_id):
            self.erase(stream_id, index)

    def removed_ids(self) -> list[str]:
        return [key.rpartition("/")[2] for key in self._archive.keys("tombstones")]

    def _free(self, name: str) -> None:
        """Its holder is read afresh, since a new stream may have taken the name."""
        if (holder := self._entry(_key(name))) and self.is_removed(holder.id):
            self._archive.delete(_key(name))
            self.discard_upload(holder.source)

    def _entries(self) -> list[Stream]:
        keys = [key for key in self._archive.keys("catalog") if key.endswith(".json")]
        entries = self._archive.map_reads(self._entry, keys)
        return sorted(filter(None, entries), key=lambda each: each.created)

    def _entry(self, key: str) -> Stream | None:
        try:
            return self._archive.read(key, Stream)
        except Unreadable as error:
            log.warning("stream_unreadable", cause=str(error))
            return None


def _agreed_track(known: Stream, wanted: int | None) -> int | None:
    """A feed may change to another sound track, as it may to another URL."""
    had = known.source.audio_track
    if wanted in (None, had) or known.source.kind in ("feed", "pipe"):
        return wanted or had
    track = f"sound track {had}" if had else "the default sound track"
    raise InputError(
        f"the stream {known.name!r} was made from {track} of this source; for track {wanted}, "
        "remove it or choose another name"
    )


def _has_credentials(source: Source) -> bool:
    address = source.address
    return bool(address and (address.headers or without_login(address.url) != address.url))


def name_is_taken(name: str) -> InputError:
    return InputError(f"the name {name!r} belongs to another file; choose another name")


def _key(name: str) -> str:
    # macOS gives file names with their accents apart, and keyboards type them joined.
    return f"catalog/{sha256(normalize('NFC', name).encode(errors='replace')).hexdigest()}.json"
