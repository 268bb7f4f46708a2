"""Reads the catalog's entries, and stands in for those that are damaged or missing."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256

from longtake.core.errors import InputError
from longtake.core.schema.streams import Source, Stream
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.keys import entry_key, name_key, stream_prefix
from longtake.core.text.ages import FOREVER
from longtake.core.text.stream_names import check_name

DAMAGED = (
    "its entry in the archive's catalog is damaged or missing; restore that from a backup, or "
    "remove the stream and index it again"
)
_ID = re.compile("[0-9a-f]{32}")
_FIELD = r'"{}"\s*:\s*("(?:[^"\\]|\\.)*")'


class DamagedStream(Stream):
    """What can be told of a stream without its entry. Its source is unknown."""

    problem: str = DAMAGED
    key: str | None
    """Its entry's, unless that is missing."""


def stored_ids(archive: Archive) -> set[str]:
    return set(filter(_ID.fullmatch, archive.folders("streams")))


def read_entries(archive: Archive) -> list[Stream]:
    """Return every stream, oldest first, with those whose removal is unfinished."""

    def read(key: str) -> Stream | str | None:
        try:
            return archive.read(key, Stream)
        except UnreadableRecord:
            return key

    # Listed first, since a stream has its entry before its folder.
    unlisted = stored_ids(archive)
    keys = [key for key in archive.keys("catalog") if key.endswith(".json")]
    entries = archive.map_reads(read, keys)
    sound = [entry for entry in entries if isinstance(entry, Stream)]
    unlisted -= {each for stream in sound for each in (stream.id, stream.source.replaces)}
    unlisted = {each for each in unlisted if not archive.exists(f"tombstones/{each}")}
    damaged = [entry for entry in entries if isinstance(entry, str)]
    taken = {stream.name for stream in sound}
    return [
        *_stand_ins(archive, sorted(damaged), sorted(unlisted), taken),
        *sorted(sound, key=lambda stream: stream.created),
    ]


def _stand_ins(
    archive: Archive, keys: list[str], ids: list[str], taken: set[str]
) -> list[DamagedStream]:
    """Pair damaged entries with the streams' folders that no entry names."""
    names = {each: _usable(archive.get(name_key(each)) or b"") for each in ids}
    # A folder with neither is being prepared for a stream that will replace another.
    ids = [each for each in ids if names[each] or archive.folders(f"{stream_prefix(each)}/clips")]
    texts = {key: (archive.get(key) or b"").decode(errors="replace") for key in keys}
    owners: dict[str, str] = {}
    for key, text in texts.items():
        named = (each for each in ids if (name := names[each]) and entry_key(name) == key)
        if owner := next(named, None) or next((each for each in ids if each in text), None):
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
    return [_stand_in(*each, taken) for each in (*found, *missing)]


def _stand_in(stream_id: str, name: str | None, key: str | None, taken: set[str]) -> DamagedStream:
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
            return _usable(json.loads(found[1]).encode(errors="replace"))
    return None


def _usable(stored: bytes) -> str | None:
    with suppress(InputError, UnicodeDecodeError):
        check_name(name := stored.decode())
        return name
    return None
