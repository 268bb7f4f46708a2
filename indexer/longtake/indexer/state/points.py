"""Builds the index's points for frames, scenes, captions, entities and progress."""

from pydantic import BaseModel

from longtake.core.index import Embedding, Item, Kind, Point
from longtake.core.schema import items
from longtake.core.schema.base import time_key
from longtake.core.schema.captions import Caption
from longtake.core.schema.entities import Entity
from longtake.core.schema.journal import SceneCaptioned
from longtake.core.schema.progress import Progress
from longtake.core.schema.scans import Scan, Scene
from longtake.core.storage.progress import MARKER_KEY, PROGRESS_KEY
from longtake.core.straps import lookup
from longtake.core.text.folding import folded_words, word_tags
from longtake.core.vectors import unpack


def frame_points(stream: str, scan: Scan) -> list[Point]:
    return [
        Point(
            Item("frame", stream, time_key(frame.time), frame.time, frame.until, frame.time, {}),
            Embedding(scan.model, unpack(frame.vector)),
        )
        for frame in scan.keyframes
    ]


def scene_point(stream: str, scene: Scene) -> Point:
    return Point(_of_scene("scene", stream, scene, scene))


def caption_point(stream: str, entry: SceneCaptioned, caption: Caption) -> Point:
    mentions = [
        items.Mention(
            entity=entity.id,
            kind=seen.kind,
            called=seen.name,
            in_text=seen.named_by == "full",
            look=seen.look,
            is_creature=seen.named_by == "full" and seen.kind == "character" and not seen.colours,
        )
        for entity, seen in zip(entry.entities, caption.sightings, strict=True)
    ]
    body = items.CaptionItem(
        time=caption.time, brief=caption.brief, details=caption.details, mentions=mentions
    )
    text = f"{caption.brief} {caption.details}"
    return Point(
        _of_scene("caption", stream, entry.scene, body, caption.known_at),
        optional_embedding(caption.text_model, caption.vector),
        text,
        [
            *word_tags(text),
            *(items.entity_tag(entity.id) for entity in entry.entities),
            *lookup.minute_tags(entry.scene.start, entry.scene.end),
        ],
    )


def optional_embedding(model: str, vector: bytes) -> Embedding | None:
    """Unpack a vector, or return None if it is empty: it had no text, or another model made it."""
    return Embedding(model, unpack(vector)) if vector else None


def entity_point(stream: str, entity: Entity) -> Point:
    first_seen, body = entity.names[0][0], entity.model_dump(mode="json")
    tags = [items.NAMED_TAG] if entity.claims else []
    tags += [tag for claim in entity.claims for tag in items.name_tags(folded_words(claim.name))]
    tags += [items.MERGED_TAG, items.merged_into_tag(entity.merged[1])] if entity.merged else []
    tags += [items.former_entity_tag(each) for each in entity.formerly if each]
    item = Item("entity", stream, entity.id, first_seen, entity.last_seen, first_seen, body)
    return Point(item, tags=tags)


def progress_point(stream: str, progress: Progress) -> Point:
    return Point(Item("progress", stream, PROGRESS_KEY, 0, 0, 0, progress.model_dump(mode="json")))


def foundation_points(stream: str) -> list[Point]:
    """Return a stream's first points: empty progress, and a marker whose loss reveals a wipe."""
    foundation = Point(Item("progress", stream, MARKER_KEY, 0, 0, 0, {}))
    return [progress_point(stream, Progress()), foundation]


def _of_scene(kind: Kind, stream: str, scene: Scene, body: BaseModel, known_at: float = 0) -> Item:
    fields = body.model_dump(mode="json")
    return Item(kind, stream, scene.id, scene.start, scene.end, max(scene.end, known_at), fields)
