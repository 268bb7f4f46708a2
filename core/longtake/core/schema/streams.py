"""The catalog's record of a stream, and of its source."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field, model_validator

from longtake.core.schema.base import Note, Record
from longtake.core.text import urls
from longtake.core.text.stream_names import is_secret_from


class Address(Record):
    """A source's URL and headers. It holds credentials, and never leaves the archive."""

    url: str = Field(repr=False)
    headers: dict[str, str] = Field(default={}, repr=False)
    hosts: list[str] | None = None
    """The only hosts that redirects and playlists may lead to, or None for any."""
    endless: bool = False
    """Whether the user said that the source is live, so it is reconnected even after it ends."""


class Sidecar(Record):
    """A subtitle file that lies in the same folder as its video, or was uploaded with it."""

    name: str
    digest: str
    language: str | None = None


class ContentHashes(Record):
    """Hashes of a whole file, made so that a partial file's finished copy can be recognised."""

    size: int
    head: str
    """The hash of the file's header, kept apart since a recorder rewrites it when it finishes."""
    body: str
    """The hash of everything after the header."""
    holes: list[tuple[int, int]] = []
    """The byte ranges that are all zeros, which a download may not have filled yet."""


class Source(Record):
    """Where a stream's footage comes from."""

    kind: Literal["file", "growing", "pipe", "feed", "playlist"] = "file"
    """A `feed` is a live stream at a URL, and a `playlist` is finished HLS at one."""
    path: str
    """A path, an s3:// URL, an upload's file name, or a redacted URL."""
    address: Address | None = None
    pipe: str | None = None
    upload: str | None = None
    """The archive key of the uploaded file, which is kept until all of it has been recorded."""
    fingerprint: str
    """An id that recognises the source again. A file's begins with its size and a sample hash."""
    content: ContentHashes | None = None
    versions: list[str] = []
    """The sizes and dates, or ETags, of known copies of this file, which then need no hashing."""
    replaces: str | None = None
    """The id of the stream that this replaces, which had a partial file or other subtitles."""
    duration: float | None
    """The length that the header claims. It is reliable enough only for a progress bar."""
    audio_track: int | None = None
    """The sound track that the user chose, counted from 1."""
    programme: int | None = None
    """The programme of a multiplex that the user chose, counted from 1."""
    sidecar: Sidecar | None = None
    notes: list[Note] = []
    """What users are told was left out or put right, as far as was known before recording began."""

    @property
    def is_live(self) -> bool:
        return self.kind in ("growing", "pipe", "feed")


class Stream(Record):
    id: str
    name: str
    source: Source
    live: bool
    clip_seconds: float
    """The length to aim at for its clips. It never changes, so a resumed ingest cuts as before."""
    created: datetime
    keep: str | None = None
    """How long to keep its video, in place of the library's setting."""
    former_name: str | None = Field(default=None, repr=False)
    """The stream's old name, if that was a secret from its URL. It works, but is never shown."""

    @model_validator(mode="before")
    @classmethod
    def _redact_url(cls, stream: Any) -> Any:
        """Redact the source's URL on each load, and rename a stream named after a secret in it."""
        match stream:
            case {
                "id": str(id_),
                "name": str(name),
                "source": {"address": {"url": str(url)}} as source,
            }:
                derived = {"path": urls.redacted(url), "fingerprint": urls.fingerprint(url)}
                stream = stream | {"source": source | derived}
                # An entry with no `former_name` may be named after a secret in its URL.
                if "former_name" not in stream and is_secret_from(url, name):
                    stream |= {"name": f"{urls.split(url)[1]}-{id_[:6]}", "former_name": name}
        return stream

    @property
    def shown_source(self) -> str:
        """The source as users see it. A URL is redacted, except for the stream's name in it."""
        address = self.source.address
        return urls.redacted(address.url, self.name) if address else self.source.path


class ListedAlert(Record):
    """The part of a stored alert that is needed to delete it."""

    listings: list[str]
    """The archive keys, outside the stream's folder, that refer to the alert."""
