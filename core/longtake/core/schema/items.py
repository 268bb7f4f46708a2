"""The bodies of the index's items: the indexer writes them, and queries read them."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from longtake.core import ranges
from longtake.core.index import Index, Item, Where
from longtake.core.ranges import Ranges
from longtake.core.schema.journal import Expired, Plan, Sense, Shortfall
from longtake.core.schema.speech import Word
from longtake.core.schema.streams import Box, EntityKind, Look, Note, Record

PROGRESS_KEY = "progress"
FOUNDATION_KEY = "foundation-4"
"""Written before a stream's first entry. Progress without it was written across a wipe.

Raising its number has every index refilled from its archive, for a change to the points.
"""

# More than a stream has: its progress, its foundation, and those of earlier versions.
_PROGRESS_ITEMS = 8

# Tags of entities.
NAMED, MERGED = "is:named", "is:merged"


def showing_entity(entity: str) -> str:
    """The tag of the captions that it is in. No folded word has a colon."""
    return f"entity:{entity}"


def name_tags(words: list[str]) -> list[str]:
    """The tags of the entities that these folded words may name."""
    return [f"name:{word}" for word in words]


def merged_into(entity: str) -> str:
    return f"into:{entity}"


class Mention(Record):
    entity: str
    kind: EntityKind
    called: str
    in_text: bool
    """The caption's words use `called` for this entity, so its shared name can stand in."""
    look: Look


class CaptionItem(Record):
    time: float
    brief: str
    details: str
    mentions: list[Mention]


class SpeechItem(Record):
    words: list[Word]
    before: list[Word]
    """The words just before, since a phrase may run over from them."""
    source: Literal["subtitles", "model"]
    language: str | None

    @property
    def spaced_words(self) -> list[Word]:
        return apart(self.words)


def apart(words: list[Word]) -> list[Word]:
    """Put a space before a line's first word, so that it can follow another line."""
    return [word._replace(text=f" {word.text.lstrip()}") for word in words[:1]] + words[1:]


class TextItem(Record):
    text: str
    time: float
    box: Box
    moving: bool = False


class Done(Record):
    """The ranges that each stage has dealt with. What has wholly expired counts as done."""

    DONE: ClassVar[dict[Sense, str]] = {"hear": "heard", "read": "read"}
    MISSED: ClassVar[dict[Sense, str]] = {"hear": "wordless", "read": "unread"}
    FAILED: ClassVar[dict[Sense, Shortfall]] = {"hear": "hear_failed", "read": "read_failed"}
    SKIPPED: ClassVar[dict[Sense, Shortfall]] = {"hear": "hear_skipped", "read": "read_skipped"}

    recorded: Ranges = []
    searchable: Ranges = []
    sound_only: Ranges = []
    in_scenes: Ranges = []
    captioned: Ranges = []
    heard: Ranges = []
    read: Ranges = []
    scan_failed: Ranges = []
    caption_failed: Ranges = []
    caption_skipped: Ranges = []
    hear_failed: Ranges = []
    hear_skipped: Ranges = []
    read_failed: Ranges = []
    read_skipped: Ranges = []
    wordless: Ranges = []
    """The part of `heard` in which a voice gave no words."""
    unread: Ranges = []
    """The part of `read` in which text was seen and could not be read."""

    def of(self, *names: str) -> Ranges:
        return ranges.union(span for name in names for span in getattr(self, name))

    def failed(self) -> Ranges:
        return self.of("scan_failed", "caption_failed", *self.FAILED.values())

    def skipped(self) -> Ranges:
        return self.of("caption_skipped", *self.SKIPPED.values())

    def unscanned(self) -> Ranges:
        return ranges.minus(self.recorded, self.of("searchable", "scan_failed", "sound_only"))

    def waiting_for(self, sense: Sense) -> Ranges:
        settled = self.of(self.DONE[sense], self.FAILED[sense], self.SKIPPED[sense])
        return ranges.minus(self.recorded, settled)


class Progress(Record):
    """How far a stream's journal has reached the index. It never runs ahead of the other items."""

    position: int = 0
    plan: Plan | None = None
    done: Done = Done()
    expired: Expired = Expired()
    kept_video_bytes: int = 0
    kept_other_bytes: int = 0
    first_entity: int = 0
    """Those with lower numbers came from a caption recipe that has been replaced."""
    finished: bool = False
    problem: str | None = None
    notes: list[Note] = []
    """Those of its clips, its ending and its hearings, each once."""
    gaps_listed_from: float = 0
    """Before this, `done` may run on over gaps. `Recording.recorded_after` knows them."""


def read_progress(index: Index, stream: str) -> Progress:
    items = index.get("progress", stream, [FOUNDATION_KEY, PROGRESS_KEY])
    return Progress.model_validate(_founded(items).get(stream, {}))


def progress_bodies(index: Index, streams: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Read that of many streams in one call, unparsed. Those that have none are left out."""
    return _founded(index.ordered(Where("progress", streams), _PROGRESS_ITEMS * len(streams)))


def _founded(items: list[Item]) -> dict[str, dict[str, Any]]:
    founded = {item.stream for item in items if item.key == FOUNDATION_KEY}
    return {e.stream: e.body for e in items if e.key == PROGRESS_KEY and e.stream in founded}
