"""Reads the catalog's entries, with placeholders for those that are damaged or missing."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256

from longtake.core.errors import InputError
from longtake.core.schema.streams import Source, Stream
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.keys import entry_key, name_key, stream_prefix, tombstone_key
from longtake.core.text.ages import FOREVER
from longtake.core.text.stream_names import check_name

DAMAGED = (
    "its entry in the archive's catalog is damaged or missing; restore that from a backup, or "
    "remove the stream and index it again"
)
_ID = re.compile("[0-9a-f]{32}")
_FIELD = r'"{}"\s*:\s*("(?:[^"\\]|\\.)*")'


class DamagedStream(Stream):
    """A placeholder for a stream whose catalog entry is unreadable. Its source is unknown."""

    problem: str = DAMAGED
    key: str | None
    """The key of its damaged entry, or None if the entry is missing."""


def stored_ids(archive: Archive) -> set[str]:
    return set(filter(_ID.fullmatch, archive.folders("streams")))


def read_entries(archive: Archive) -> list[Stream]:
    """Return every stream, oldest first, including those whose removal is unfinished."""

    def read(key: str) -> Stream | str | None:
        try:
            return archive.read(key, Stream)
        except UnreadableRecord:
            return key

    # Listed first, since a stream gets its entry before its folder.
    orphans = stored_ids(archive)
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
    """Match the keys of damaged entries to the ids of stream folders that have no entry."""
    names = {id_: _valid_name(archive.get(name_key(id_)) or b"") for id_ in ids}
    # A folder with neither is being prepared for a stream that will replace another.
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
        keep=FOREVER,  # Its own limit is unknown, and may have been this.
        key=key,
    )


def _name_in(text: str) -> str | None:
    # A feed's name may be the secret in its address.
    if (found := re.search(_FIELD.format("name"), text)) and '"feed"' not in text:
        with suppress(ValueError):
            return _valid_name(json.loads(found[1]).encode(errors="replace"))
    return None


def _valid_name(stored: bytes) -> str | None:
    with suppress(InputError, UnicodeDecodeError):
        check_name(name := stored.decode())
        return name
    return None
