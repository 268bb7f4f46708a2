"""The stored records of watches. A change here is a change of the archive's format."""

import re
from datetime import datetime
from typing import Literal
from unicodedata import normalize

from pydantic import BaseModel, Field

from longtake.core.ranges import Ranges
from longtake.core.schema.base import Blob, Record
from longtake.core.schema.streams import Stream
from longtake.query.schemas.watches import WatchKind

ENTITY_ID = re.compile(r"e\d+(\.\d+)?", re.IGNORECASE)

WatchLane = Literal["fast", "question"]
"""Which thread pool runs a watch. Question watches call a model, so they have their own."""

Basis = Literal["searchable", "in_scenes", "heard", "read", "captioned", "faces", "voices"]
"""The name of the coverage list that footage must be in before a watch can check it."""

BASES: dict[WatchKind, tuple[Basis, ...]] = {
    "phrase": ("heard", "read"),
    "description": ("searchable",),
    "image": ("searchable",),
    "entity": ("captioned",),
    "question": ("in_scenes",),
    "person": ("faces", "voices"),
}


class Webhook(Record):
    """A webhook's URL and signing secret. Both are credentials, so the API never returns this."""

    url: str = Field(repr=False)
    secret: str = Field(repr=False)


class Target(Record):
    """A watch's vector, to compare keyframes with. It is stored so that checks need no model."""

    model: str
    vector: Blob
    even: float
    """The cosine at which a keyframe is as likely to match as not, and so scores 0."""
    scale: float


class WatchStart(Record):
    """Where in a stream a watch starts: the end of the footage when the watch was added."""

    time: float = 0
    entry: int = 0
    """The position of the first journal entry that may describe footage after `time`."""


class Watch(Record):
    id: str
    name: str
    kind: WatchKind
    text: str | None
    """For a person, an id."""
    image: Blob | None
    streams: list[str]
    created: datetime
    target: Target | None = None
    webhook: Webhook | None = None
    starts: dict[str, WatchStart | None] = {}
    """Where it starts in each stream that existed when it was added. None if that had ended."""

    @property
    def lane(self) -> WatchLane:
        return "question" if self.kind == "question" else "fast"

    @property
    def entity_id(self) -> str | None:
        is_id = self.kind == "entity" and self.text and ENTITY_ID.fullmatch(self.text)
        return self.text.lower() if self.text and is_id else None

    def covers(self, stream: Stream) -> bool:
        # Another video under the same name has other entities with the same ids.
        if self.entity_id and self.starts:
            return stream.id in self.starts
        names = {normalize("NFC", name) for name in (stream.name, stream.former_name) if name}
        return not self.streams or not names.isdisjoint(self.streams)

    def start_in(self, stream: Stream) -> WatchStart | None:
        return self.starts.get(stream.id, WatchStart()) if self.covers(stream) else None


class AlertedText(Record):
    """An on-screen text that has already raised an alert."""

    letters: str
    moving: bool
    end: float


class WatchProgress(BaseModel):
    """How far one watch has checked one stream, called its track. Its size is bounded."""

    position: int
    checked: dict[Basis, Ranges]
    events: Ranges = []
    """The time ranges of the latest events, each a group of matches that raised one alert."""
    texts: list[AlertedText] = []
    missed: dict[str, Ranges] = {}
    """The latest ranges that a question watch had to skip, by cause."""

    @classmethod
    def fresh(cls, watch: Watch, start: WatchStart) -> "WatchProgress":
        before = [(0.0, start.time)] if start.time else []
        return cls(position=start.entry, checked=dict.fromkeys(BASES[watch.kind], before))
