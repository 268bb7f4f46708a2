"""The bodies of the index's items: the indexer writes them, and queries read them."""

from typing import Literal

from longtake.core.schema.base import Box, EntityKind, Record
from longtake.core.schema.captions import FrameRegion
from longtake.core.schema.speech import Word

"""Written before a stream's first entry. Progress without it was written across a wipe.

Raising its number has every index refilled from its archive, for a change to the points.
"""

# Tags of entities.
NAMED_TAG, MERGED_TAG = "is:named", "is:merged"


def entity_tag(entity: str) -> str:
    """The tag of the captions that it is in. No folded word has a colon."""
    return f"entity:{entity}"


def name_tags(words: list[str]) -> list[str]:
    """The tags of the entities that these folded words may name."""
    return [f"name:{word}" for word in words]


def merged_into_tag(entity: str) -> str:
    return f"into:{entity}"


class Mention(Record):
    entity: str
    kind: EntityKind
    called: str
    in_text: bool
    """The caption's words use `called` for this entity, so its shared name can stand in."""
    look: FrameRegion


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
        return with_leading_space(self.words)


def with_leading_space(words: list[Word]) -> list[Word]:
    """Put a space before a line's first word, so that it can follow another line."""
    return [word._replace(text=f" {word.text.lstrip()}") for word in words[:1]] + words[1:]


class TextItem(Record):
    text: str
    time: float
    box: Box
    moving: bool = False


def former_entity_tag(entity: str) -> str:
    """Return the tag of the entities that have sightings which were this one's."""
    return f"was:{entity}"
