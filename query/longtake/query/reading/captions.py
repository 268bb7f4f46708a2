"""Reads captions with each entity under its shared name, as a window knows them."""

import re
from dataclasses import dataclass

from longtake.core.index import Index
from longtake.core.schema.items import CaptionItem, Mention
from longtake.query.reading.identities import EntityResolver
from longtake.query.reading.windows import Window
from longtake.query.schemas.entities import EntityRef

_PERSON = "man|woman|person|boy|girl|child|lady|guy"
_ARTICLE = r"(?:(?:an?|the) )?"


@dataclass(frozen=True)
class ResolvedCaption:
    """A caption with each entity under its shared name."""

    brief: str
    details: str
    time: float
    entities: list[EntityRef]


@dataclass(frozen=True)
class _Present:
    mention: Mention
    entity: EntityRef
    is_given: bool
    """Its name is from a user or the footage, and not a model's word for it."""


class CaptionReader:
    def __init__(self, index: Index, window: Window) -> None:
        self._index = index
        self._window = window
        self._cast = EntityResolver(index, window)

    def of(self, scene_ids: list[str]) -> dict[str, ResolvedCaption]:
        items = self._index.get("caption", self._window.stream.id, scene_ids)
        stored = {
            item.key: CaptionItem.model_validate(item.body)
            for item in items
            if item.known_at <= self._window.known_by
        }
        self._cast.fetch(mention.entity for each in stored.values() for mention in each.mentions)
        return {key: self._named(caption) for key, caption in stored.items()}

    def _named(self, caption: CaptionItem) -> ResolvedCaption:
        present = [self._resolve(mention) for mention in caption.mentions]
        in_text = [each for each in present if each.mention.in_text]
        return ResolvedCaption(
            brief=_introduced(_renamed(caption.brief, in_text), present),
            details=_renamed(caption.details, in_text),
            time=caption.time,
            entities=list({each.entity.id: each.entity for each in present}.values()),
        )

    def _resolve(self, mention: Mention) -> _Present:
        if self._window.shared_names and (who := self._cast.identity(mention.entity)):
            entity = EntityRef(id=who.id, name=who.name, kind=who.kind)
            return _Present(mention, entity, who.named_by != "model")
        entity = EntityRef(id=mention.entity, name=mention.called, kind=mention.kind)
        return _Present(mention, entity, is_given=False)


def _renamed(text: str, present: list[_Present]) -> str:
    if all(each.mention.called == each.entity.name for each in present):
        return text
    # Longest first, so that "red fox" is not taken for "fox".
    present = sorted(present, key=lambda each: -len(each.mention.called))
    pattern = "|".join(
        f"({_ARTICLE if each.is_given else ''}{re.escape(each.mention.called)})" for each in present
    )
    return re.sub(
        rf"(?<!\w)(?:{pattern})(?!\w)",
        lambda found: present[(found.lastindex or 1) - 1].entity.name,
        text,
        flags=re.IGNORECASE,
    )


def _introduced(brief: str, present: list[_Present]) -> str:
    """Put each given name after the noun that is surely its own, or else after the caption."""
    placed: dict[int, str] = {}
    unplaced: list[str] = []
    for each in {each.entity.id: each for each in reversed(present) if each.is_given}.values():
        name = each.entity.name
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", brief, re.IGNORECASE):
            continue
        if (end := _end_of_noun(brief, each.mention, present)) and end not in placed:
            placed[end] = name
        else:
            unplaced.insert(0, name)
    for end, name in sorted(placed.items(), reverse=True):
        brief = f"{brief[:end]} ({name}){brief[end:]}"
    return f"{brief} (In shot: {', '.join(unplaced)}.)".lstrip() if unplaced else brief


def _end_of_noun(brief: str, mention: Mention, present: list[_Present]) -> int | None:
    peers = [each.mention for each in present if each.mention.kind == mention.kind]
    if mention.called == "person":
        noun, is_sure = _PERSON, len(peers) == 1
    else:
        noun = re.escape(mention.called)
        is_sure = sum(each.called == mention.called for each in peers) == 1
    found = list(re.finditer(rf"(?<!\w)(?:{noun})(?![\w'\u2019-])", brief, re.IGNORECASE))
    is_one = len({each[0].casefold() for each in found}) == 1
    return found[0].end() if is_sure and is_one else None
