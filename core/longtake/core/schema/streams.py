"""What ingest and the map stages store. A change here is a change of the archive's format."""

import base64
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, model_validator

from longtake.core.ranges import Ranges
from longtake.core.schema.stored_feeds import as_of_today
from longtake.core.text import urls

EntityKind = Literal["character", "object"]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the picture."""

Blob = Annotated[
    bytes,
    PlainValidator(lambda raw: raw if isinstance(raw, bytes) else base64.b64decode(raw)),
    PlainSerializer(lambda raw: base64.b64encode(raw).decode(), when_used="json"),
]


class Record(BaseModel):
    # Each validator is built on first use, since a client command uses none of them.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


def time_key(seconds: float) -> str:
    """Name a moment by its millisecond, so that names sort in time order."""
    return f"{round(seconds * 1000):012d}"


class Address(Record):
    """All that is needed to reach a source. It holds credentials, and never leaves the archive."""

    url: str = Field(repr=False)
    headers: dict[str, str] = Field(default={}, repr=False)
    hosts: list[str] | None = None
    """The only hosts to which it may lead, or None for any."""
    endless: bool = False
    """The user has said that it is live, so it is expected back even after it says it has ended."""


class Note(Record):
    """Something of a source that was left out or put right, which its user should know of."""

    kind: Literal["sound_track", "subtitles", "picture_track", "programme", "clock", "source"]
    """The first two bear on speech alone, a picture track on all but speech, the rest on all."""
    text: str
    """One clause that a user understands, with no full stop and no credential."""


class Sidecar(Record):
    """A subtitle file in the same folder as its video, or as its upload."""

    name: str
    digest: str
    language: str | None = None


class Content(Record):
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
    content: Content | None = None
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
        return as_of_today(stored)

    @property
    def shown_source(self) -> str:
        """Its source's path, with the part of a URL that is its name left in."""
        address = self.source.address
        return urls.shown(address.url, self.name) if address else self.source.path


class Cue(Record):
    """One of a source's own subtitles."""

    start: float
    end: float
    text: str
    """Plain words, with no markup."""
    language: str | None = None

    def moved(self, seconds: float) -> "Cue":
        times = {"start": round(self.start + seconds, 3), "end": round(self.end + seconds, 3)}
        return self.model_copy(update=times)


class Clip(Record):
    """The manifest of a Matroska file that plays alone. Its timestamps count from `start`.

    `start` and `end` are whole milliseconds. A clip starts where the one before it ended, unless
    footage was missed between them: that is a gap.
    """

    number: int
    start: float
    end: float
    width: int
    height: int
    """The size that a player shows: after the pixel aspect ratio, before `rotation`.

    Both are 0 for a clip that holds only sound.
    """
    rotation: int = 0
    """Degrees counter-clockwise that turn the stored picture upright."""
    mirrored: bool = False
    """Left and right are swapped, after `rotation`."""
    copied: bool
    """The source's own video packets, as opposed to a re-encoded proxy."""
    source_time: float | None = None
    """The source's own timestamp at `start`."""
    frame_rate: str | None = None
    """The source's rate as a fraction, such as 30000/1001."""
    timecode: str | None = None
    """The timecode of the source's first frame."""
    wall_clock: datetime | None = None
    """When `start` went out, on a live stream."""
    cues: list[Cue] = []
    """Those that overlap it, and any that came too late for their own clip. Timed from `start`."""
    open_cue: Cue | None = None
    """A caption that is still showing at its end, as far as it has got. The next clip has more."""
    damage_so_far: Ranges = []
    """The first few stretches of a file that ingest could not decode. A resume starts from them."""
    notes: list[Note] = []
    """What came to light while it was recorded. A later clip may repeat one."""

    @property
    def is_sound_only(self) -> bool:
        return not self.width


class Ending(Record):
    """Written once the whole source has been cut."""

    clips: int
    problem: str | None = None
    """What could not be read, when the source was damaged."""
    notes: list[Note] = []
    content: Content | None = None
    """What a growing file held by then."""


class Keyframe(Record):
    """A stored picture that stands for the footage from `start` to `until`."""

    time: float
    lead: float = 0
    """Seconds before `time` for which it stands too, since the pictures there are alike."""
    until: float
    vector: Blob

    @property
    def start(self) -> float:
        return round(self.time - self.lead, 3)


class Thumbnail(Record):
    time: float
    pixels: Blob


class Change(Record):
    time: float
    step: float
    """How far this frame is from the one before it."""
    novelty: float
    """How far it is from the nearest of the last few. Low when a flash ends."""
    palette: float = 0
    """How far its colours are from the last frame's, wherever in the picture they lie."""
    residue: float | None = None
    """What is left of a large step once each part of the picture is allowed to have moved."""


class Scan(Record):
    """SCAN's result for one clip."""

    model: str
    keyframes: list[Keyframe]
    picture_bytes: int = 0
    changes: list[Change]
    head: list[Thumbnail]
    tail: list[Thumbnail]
    """The first and last frames, from which the reducer scores the joins between clips."""
    damaged: Ranges = []
    """Where the decoder met errors."""


class Scene(Record):
    start: float
    end: float
    cut: bool
    """It starts a shot, as opposed to continuing a long one."""
    novelty: float
    """How much the picture changes in it. The least novel scenes are skipped first."""

    @property
    def id(self) -> str:
        return time_key(self.start)


class Look(Record):
    """Where something can be seen."""

    time: float
    box: Box


class Sighting(Record):
    """A character or object in one scene, before it is linked to an entity."""

    kind: EntityKind
    name: str
    named_by: Literal["detector", "small", "full"]
    description: str
    look: Look
    vector: Blob


class Caption(Record):
    """CAPTION's result for one scene."""

    model: str
    text_model: str
    subject_model: str
    time: float
    """The scene's most typical frame."""
    brief: str
    details: str
    sightings: list[Sighting]
    vector: Blob
    known_at: float = 0
    """Past the scene's end, when the model was given words that rest on later footage."""


class Verdict(Record):
    """The vision model's answer to a close call between two entities."""

    model: str
    same: bool
