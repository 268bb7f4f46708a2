"""Lists the entities in a window, with each one's appearances and picture."""

from collections import defaultdict
from itertools import chain

from longtake.core import ranges
from longtake.core.errors import NotFound
from longtake.core.index import Index
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import crop, from_jpeg, to_jpeg
from longtake.core.schema.items import CaptionItem
from longtake.query.reading.identities import EntityResolver, Identity
from longtake.query.reading.scenes import pages
from longtake.query.reading.windows import Window
from longtake.query.schemas.entities import EntityInfo


def entities_in(index: Index, window: Window) -> list[EntityInfo]:
    resolver = EntityResolver(index, window)
    identities = resolver.identities()
    identity_of = {member.id: identity.id for identity in identities for member in identity.members}
    scenes: dict[str, ranges.Ranges] = defaultdict(list)
    for item in chain.from_iterable(pages(index, window.where("caption"))):
        shown = (mention.entity for mention in CaptionItem.model_validate(item.body).mentions)
        for identity in {identity_of[entity_id] for entity_id in shown if entity_id in identity_of}:
            scenes[identity].append(window.trim(item.start, item.end))
    shown_here = (identity for identity in identities if identity.id in scenes)
    return [_described(identity, scenes[identity.id], window) for identity in shown_here]


def picture_of(index: Index, window: Window, entity: str) -> bytes:
    """Return a JPEG of an entity, cropped from its first appearance that has not expired."""
    resolver = EntityResolver(index, window)
    identity = resolver.find(entity)
    ids = {member.id for member in identity.members}
    # Only the first scene can have lost its keyframe.
    for item in resolver.scenes(identity.members, 2):
        for mention in CaptionItem.model_validate(item.body).mentions:
            look = mention.look
            if mention.entity in ids and look.time >= window.progress.expired.everything.time:
                frame = StreamFrames(window.recording).at(look.time)
                return to_jpeg(crop(from_jpeg(frame), look.box))
    raise NotFound(f"every picture of {identity.id} has expired")


def _described(identity: Identity, scenes: ranges.Ranges, window: Window) -> EntityInfo:
    return EntityInfo(
        stream=window.stream.name,
        id=identity.id,
        name=identity.name,
        kind=identity.kind,
        named_by=identity.named_by,
        description=identity.members[0].description,
        merged=[member.id for member in identity.members if member.id != identity.id],
        scenes=len(scenes),
        appearances=ranges.union(scenes),
        picture=f"{window.route}/entities/{identity.id}/picture",
    )
