"""The bodies and tags of the index's items. The indexer writes them, and queries read them."""

from typing import Literal

from longtake.core.schema.base import Box, EntityKind, Record
from longtake.core.schema.captions import FrameRegion
from longtake.core.schema.speech import Word
from longtake.core.stage_fields import omitted

# Tags of entities. Each tag here has a colon, so that no search word can equal it.
NAMED_TAG, MERGED_TAG = "is:named", "is:merged"


def entity_tag(entity: str) -> str:
    """Return the tag of the captions that mention an entity."""
    return f"entity:{entity}"


def name_tags(words: list[str]) -> list[str]:
    """Return the tags of the entities whose names contain these folded words."""
    return [f"name:{word}" for word in words]


def merged_into_tag(entity: str) -> str:
    return f"into:{entity}"


def former_entity_tag(entity: str) -> str:
    """Return the tag of the entities that took over an entity's sightings in recaptioning."""
    return f"was:{entity}"


class Mention(Record):
    """An entity that appears in a captioned scene."""

    entity: str
    kind: EntityKind
    called: str
    in_text: bool
    """Whether the caption's text uses `called` for the entity, so a newer name can replace it."""
    look: FrameRegion
    is_creature: bool = False
    """Whether an able model said that this character is not a person."""


class CaptionItem(Record):
    time: float
    brief: str
    details: str
    mentions: list[Mention]


class SpeechItem(Record):
    words: list[Word]
    before: list[Word]
    """The words just before this line, so that a search finds a phrase that begins in them."""
    source: Literal["subtitles", "model"]
    language: str | None
    correction: int | None = omitted(None)
    """The number of the user's correction that gave these words."""

    @property
    def spaced_words(self) -> list[Word]:
        return with_leading_space(self.words)


def with_leading_space(words: list[Word]) -> list[Word]:
    """Put a space before a line's first word, so that it can follow another line."""
    return [word._replace(text=f" {word.text.lstrip()}") for word in words[:1]] + words[1:]


class TextItem(Record):
    text: str
    time: float
    box: Box
    moving: bool = False
