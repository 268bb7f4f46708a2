"""Lists who and what is in a window, with each one's appearances and its picture."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from longtake.core import ranges
from longtake.core.errors import NotFound
from longtake.core.index import Index, Item
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import crop, from_jpeg, to_jpeg
from longtake.core.schema.items import CaptionItem
from longtake.query.reading.identities import EntityResolver, Identity
from longtake.query.reading.windows import Window
from longtake.query.schemas.entities import EntityInfo

_CAPTIONS_PER_READ = 2000


def entities_in(index: Index, window: Window) -> list[EntityInfo]:
    cast = EntityResolver(index, window)
    everyone = cast.identities()
    whose = {member.id: each.id for each in everyone for member in each.members}
    scenes: dict[str, ranges.Ranges] = defaultdict(list)
    for item in _captions(index, window):
        shown = (mention.entity for mention in CaptionItem.model_validate(item.body).mentions)
        for identity in {whose[each] for each in shown if each in whose}:
            scenes[identity].append(window.trim(item.start, item.end))
    return [_described(each, scenes[each.id], window) for each in everyone if each.id in scenes]


def picture_of(index: Index, window: Window, entity: str) -> bytes:
    """Crop it from its first appearance that has not expired."""
    cast = EntityResolver(index, window)
    identity = cast.find(entity)
    ids = {member.id for member in identity.members}
    # Only the first scene can have lost its keyframe.
    for item in cast.scenes(identity.members, 2):
        for mention in CaptionItem.model_validate(item.body).mentions:
            look = mention.look
            if mention.entity in ids and look.time >= window.progress.expired.everything.time:
                frame = StreamFrames(window.recording).at(look.time)
                return to_jpeg(crop(from_jpeg(frame), look.box))
    raise NotFound(f"every picture of {identity.id} has expired")


def _captions(index: Index, window: Window) -> Iterator[Item]:
    where = window.where("caption")
    while page := index.ordered(where, _CAPTIONS_PER_READ):
        yield from page
        where = replace(where, since=page[-1].end)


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
