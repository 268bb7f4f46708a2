"""What ingest and the map stages store. A change here is a change of the archive's format."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field, model_validator

from longtake.core.schema.base import Note, Record
from longtake.core.text import urls
from longtake.core.text.stream_names import is_secret_from


def _migrate_feed(stream: Any) -> Any:
    """Take a stream's JSON. What is not such a stream is left for its validation to judge."""
    match stream:
        case {
            "id": str(id_),
            "name": str(name),
            "source": {"address": {"url": str(url)}} as source,
        }:
            derived = {"path": urls.redacted(url), "fingerprint": urls.fingerprint(url)}
            stream = stream | {"source": source | derived}
            # An entry with no such field was named after its URL's last part, whatever that was.
            if "former_name" not in stream and is_secret_from(url, name):
                stream |= {"name": f"{urls.split(url)[1]}-{id_[:6]}", "former_name": name}
    return stream


"""Left, top, right and bottom, as fractions of the picture."""


class Address(Record):
    """All that is needed to reach a source. It holds credentials, and never leaves the archive."""

    url: str = Field(repr=False)
    headers: dict[str, str] = Field(default={}, repr=False)
    hosts: list[str] | None = None
    """The only hosts to which it may lead, or None for any."""
    endless: bool = False
    """The user has said that it is live, so it is expected back even after it says it has ended."""


class Sidecar(Record):
    """A subtitle file in the same folder as its video, or as its upload."""

    name: str
    digest: str
    language: str | None = None


class ContentHashes(Record):
    """Hashes of every byte of a file, from which its finished form can be recognised too."""

    size: int
    head: str
    """Of its first bytes, which a recorder rewrites when it finishes."""
    body: str
    """Of the rest."""
    holes: list[tuple[int, int]] = []
    """Runs of zeros, which a download may not have filled yet."""


class Source(Record):
    """Where a stream's footage comes from."""

    kind: Literal["file", "growing", "pipe", "feed", "playlist"] = "file"
    """A feed is live at a URL, and a playlist is finished HLS at one."""
    path: str
    """A path, an s3:// URL, the name that an upload had, or a URL that is fit to be shown."""
    address: Address | None = None
    pipe: str | None = None
    upload: str | None = None
    """Where an upload lies in the archive, until all of it is recorded."""
    fingerprint: str
    """The same source has the same one. A file's begins with its size and a hash of samples."""
    content: ContentHashes | None = None
    versions: list[str] = []
    """What storage has said of files that hold this content, so that they need not be read."""
    replaces: str | None = None
    """The id of the stream that was made from an unfinished copy, or with other subtitles."""
    duration: float | None
    """What the header claims. Good for a progress bar and nothing else."""
    audio_track: int | None = None
    """The sound track that the user chose, counted from 1."""
    programme: int | None = None
    """The programme of a multiplex that the user chose, counted from 1."""
    sidecar: Sidecar | None = None
    notes: list[Note] = []
    """What was known before recording began."""

    @property
    def is_live(self) -> bool:
        return self.kind in ("growing", "pipe", "feed")


class Stream(Record):
    id: str
    name: str
    source: Source
    live: bool
    clip_seconds: float
    """Fixed at creation, so that a resumed ingest cuts where the first one did."""
    created: datetime
    keep: str | None = None
    """How long to keep its video, in place of the library's setting."""
    former_name: str | None = Field(default=None, repr=False)
    """A name that was its URL's key. The stream still answers to it, and it is never shown."""

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: Any) -> Any:
        return _migrate_feed(stored)

    @property
    def shown_source(self) -> str:
        """Its source's path, with the part of a URL that is its name left in."""
        address = self.source.address
        return urls.redacted(address.url, self.name) if address else self.source.path


class ListedAlert(Record):
    listings: list[str]
    """The keys outside its stream's folder that point to it."""
