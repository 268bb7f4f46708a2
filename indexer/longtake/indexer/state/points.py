"""Turns results and journal entries into the index's points. It calls no model."""

from collections.abc import Iterator

from pydantic import BaseModel

from longtake.core.index import Embedding, Item, Kind, Point
from longtake.core.schema.base import time_key
from longtake.core.schema.captions import Caption
from longtake.core.schema.entities import Entity
from longtake.core.schema.items import (
    MERGED_TAG,
    NAMED_TAG,
    CaptionItem,
    Mention,
    SpeechItem,
    TextItem,
    entity_tag,
    former_entity_tag,
    merged_into_tag,
    name_tags,
    with_leading_space,
)
from longtake.core.schema.journal import SceneCaptioned, Sense, SpeechRecognized, TextRecognized
from longtake.core.schema.ocr import TextBlock
from longtake.core.schema.progress import Progress
from longtake.core.schema.scans import Scan, Scene
from longtake.core.schema.speech import MAX_PHRASE_WORDS, PHRASE_PAUSE_SECONDS, Line, Word
from longtake.core.storage.progress import MARKER_KEY, PROGRESS_KEY
from longtake.core.text.folding import folded_words, word_tags
from longtake.core.vectors import unpack
from longtake.indexer.straps import lookup

KIND_OF: dict[Sense, Kind] = {"hear": "speech", "read": "text"}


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
        Mention(
            entity=entity.id,
            kind=seen.kind,
            called=seen.name,
            in_text=seen.named_by == "full",
            look=seen.look,
        )
        for entity, seen in zip(entry.entities, caption.sightings, strict=True)
    ]
    body = CaptionItem(
        time=caption.time, brief=caption.brief, details=caption.details, mentions=mentions
    )
    text = f"{caption.brief} {caption.details}"
    return Point(
        _of_scene("caption", stream, entry.scene, body, caption.known_at),
        Embedding(caption.text_model, unpack(caption.vector)),
        text,
        [
            *word_tags(text),
            *(entity_tag(entity.id) for entity in entry.entities),
            *lookup.minute_tags(entry.scene.start, entry.scene.end),
        ],
    )


def speech_points(stream: str, entry: SpeechRecognized) -> Iterator[Point]:
    yield from _line_points(stream, entry.text_model, entry.before, entry.lines)
    for line in entry.kept:
        yield from _line_points(stream, entry.text_model, [], [line])


def _line_points(
    stream: str, model: str, earlier: list[Word], lines: list[Line]
) -> Iterator[Point]:
    for line in lines:
        lead = _leading_up(earlier, line.start)
        body = SpeechItem(words=line.words, before=lead, source=line.source, language=line.language)
        fields = body.model_dump(mode="json")
        yield Point(
            Item("speech", stream, line.id, line.start, line.end, line.known_at, fields),
            _embedding(model, line.vector),
            line.text,
            word_tags(f"{''.join(word.text for word in lead)} {line.text}"),
        )
        earlier = [*lead, *with_leading_space(line.words)]


def _leading_up(words: list[Word], time: float) -> list[Word]:
    lead: list[Word] = []
    for word in reversed(words[-MAX_PHRASE_WORDS:]):
        if (lead[0].start if lead else time) - word.end > PHRASE_PAUSE_SECONDS:
            break
        lead.insert(0, word)
    return lead


def text_points(stream: str, entry: TextRecognized) -> Iterator[Point]:
    for each in (*entry.showings, *entry.kept):
        body = TextItem(text=each.text, time=each.time, box=each.box, moving=each.moving)
        fields = body.model_dump(mode="json")
        yield Point(
            Item("text", stream, each.id, each.start, each.end, each.known_at, fields),
            _embedding(entry.text_model, each.vector),
            each.text,
            [*word_tags(each.text), *_text_tags(each)],
        )


def _embedding(model: str, vector: bytes) -> Embedding | None:
    """What is left of another text model's item has none."""
    return Embedding(model, unpack(vector)) if vector else None


def _text_tags(showing: TextBlock) -> list[str]:
    """Text that stays up for long is not looked up by time, which keeps its tags few."""
    if showing.end - showing.start > lookup.MAX_STRAP_SECONDS:
        return []
    tags = lookup.minute_tags(showing.start, showing.end)
    return [*tags, lookup.STRAP_TAG] if lookup.is_strap(showing) else tags


def entity_point(stream: str, entity: Entity) -> Point:
    first_seen, body = entity.names[0][0], entity.model_dump(mode="json")
    tags = [NAMED_TAG] if entity.claims else []
    tags += [tag for claim in entity.claims for tag in name_tags(folded_words(claim.name))]
    tags += [MERGED_TAG, merged_into_tag(entity.merged[1])] if entity.merged else []
    tags += [former_entity_tag(each) for each in entity.formerly if each]
    item = Item("entity", stream, entity.id, first_seen, entity.last_seen, first_seen, body)
    return Point(item, tags=tags)


def progress_point(stream: str, progress: Progress) -> Point:
    return Point(Item("progress", stream, PROGRESS_KEY, 0, 0, 0, progress.model_dump(mode="json")))


def foundation_points(stream: str) -> list[Point]:
    foundation = Point(Item("progress", stream, MARKER_KEY, 0, 0, 0, {}))
    return [progress_point(stream, Progress()), foundation]


def _of_scene(kind: Kind, stream: str, scene: Scene, body: BaseModel, known_at: float = 0) -> Item:
    fields = body.model_dump(mode="json")
    return Item(kind, stream, scene.id, scene.start, scene.end, max(scene.end, known_at), fields)
