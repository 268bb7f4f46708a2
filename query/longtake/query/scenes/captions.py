"""Reads captions, and puts each entity's current name in them."""

import re
from dataclasses import dataclass

from longtake.core.index import Index, Item
from longtake.core.schema.items import CaptionItem, Mention
from longtake.query.reading.windows import Window
from longtake.query.scenes.identities import EntityResolver
from longtake.query.schemas.entities import EntityRef

_PERSON = "man|woman|person|boy|girl|child|lady|guy"
_ARTICLE = r"(?:(?:an?|the) )?"


@dataclass(frozen=True)
class ResolvedCaption:
    """A caption in which each entity has the name that it has throughout the stream."""

    brief: str
    details: str
    time: float
    entities: list[EntityRef]


@dataclass(frozen=True)
class _ResolvedMention:
    stored: Mention
    entity: EntityRef
    has_proper_name: bool
    """The entity's name came from a user or the footage, and is not a model's noun for it."""


class CaptionReader:
    def __init__(self, index: Index, window: Window) -> None:
        self._index = index
        self._window = window
        self._resolver = EntityResolver(index, window)

    def of(self, scene_ids: list[str]) -> dict[str, ResolvedCaption]:
        items = self._index.get("caption", self._window.stream.id, scene_ids)
        stored = [
            (item, CaptionItem.model_validate(item.body))
            for item in items
            if item.known_at <= self._window.known_by
        ]
        self._resolver.prefetch(
            mention.entity for _, caption in stored for mention in caption.mentions
        )
        return {item.key: self._named(item, caption) for item, caption in stored}

    def _named(self, scene: Item, caption: CaptionItem) -> ResolvedCaption:
        resolved = list(filter(None, (self._resolve(scene, each) for each in caption.mentions)))
        in_text = [mention for mention in resolved if mention.stored.in_text]
        return ResolvedCaption(
            brief=_with_names_added(_renamed(caption.brief, in_text), resolved),
            details=_renamed(caption.details, in_text),
            time=caption.time,
            entities=list({mention.entity.id: mention.entity for mention in resolved}.values()),
        )

    def _resolve(self, scene: Item, mention: Mention) -> _ResolvedMention | None:
        if self._window.shared_names and (identity := self._resolver.identity_in(scene, mention)):
            if not identity.is_shown:
                return None
            return _ResolvedMention(mention, identity.ref, identity.named_by != "model")
        entity = EntityRef(id=mention.entity, name=mention.called, kind=mention.kind)
        return _ResolvedMention(mention, entity, has_proper_name=False)


def _renamed(text: str, resolved: list[_ResolvedMention]) -> str:
    """Replace the model's word for each entity with that entity's name."""
    if all(mention.stored.called == mention.entity.name for mention in resolved):
        return text
    # Longest first, so that "red fox" is not taken for "fox".
    resolved = sorted(resolved, key=lambda mention: -len(mention.stored.called))
    pattern = "|".join(
        f"({_ARTICLE if mention.has_proper_name else ''}{re.escape(mention.stored.called)})"
        for mention in resolved
    )
    return re.sub(
        rf"(?<!\w)(?:{pattern})(?!\w)",
        lambda found: resolved[(found.lastindex or 1) - 1].entity.name,
        text,
        flags=re.IGNORECASE,
    )


def _with_names_added(brief: str, resolved: list[_ResolvedMention]) -> str:
    """Insert each entity's proper name after its noun in a caption, or at the end if unclear."""
    placed: dict[int, str] = {}
    unplaced: list[str] = []
    named = (mention for mention in reversed(resolved) if mention.has_proper_name)
    for mention in {mention.entity.id: mention for mention in named}.values():
        name = mention.entity.name
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", brief, re.IGNORECASE):
            continue
        if (end := _end_of_noun(brief, mention.stored, resolved)) and end not in placed:
            placed[end] = name
        else:
            unplaced.insert(0, name)
    for end, name in sorted(placed.items(), reverse=True):
        brief = f"{brief[:end]} ({name}){brief[end:]}"
    return f"{brief} (In shot: {', '.join(unplaced)}.)".lstrip() if unplaced else brief


def _end_of_noun(brief: str, mention: Mention, resolved: list[_ResolvedMention]) -> int | None:
    peers = [other.stored for other in resolved if other.stored.kind == mention.kind]
    if mention.called == "person":
        noun, is_sure = _PERSON, len(peers) == 1
    else:
        noun = re.escape(mention.called)
        is_sure = sum(peer.called == mention.called for peer in peers) == 1
    found = list(re.finditer(rf"(?<!\w)(?:{noun})(?![\w'\u2019-])", brief, re.IGNORECASE))
    is_one = len({noun_match[0].casefold() for noun_match in found}) == 1
    return found[0].end() if is_sure and is_one else None
