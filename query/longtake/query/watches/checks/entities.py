"""Matches entity watches against scenes, once those scenes have been captioned."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from longtake.core import ranges
from longtake.core.schema.journal import NamesDecided
from longtake.core.schema.scans import Scene
from longtake.core.text.folding import folded_words, phrase_positions
from longtake.query.reading.scenes import bare_scene
from longtake.query.scenes.captions import CaptionReader
from longtake.query.scenes.identities import EntityResolver
from longtake.query.watches.checks.stream import WatchedStream, WatchMatch
from longtake.query.watches.storage.records import ENTITY_ID

# Names come within a few scenes of their captions, unless speech or text is far behind.
_SCENES_AFTER_A_NAME = 32


def in_scenes(
    text: str, footage: WatchedStream, scenes: Sequence[Scene], since: float
) -> Iterator[WatchMatch]:
    resolver = EntityResolver(footage.index, footage.window)
    known = ENTITY_ID.fullmatch(text) and resolver.identity(resolver.current_id(text.lower()))
    words = folded_words(text)
    captions = CaptionReader(footage.index, footage.window).of([scene.id for scene in scenes])
    for scene in scenes:
        if scene.end <= since or not (caption := captions.get(scene.id)):
            continue
        for entity in caption.entities:
            positions = phrase_positions(words, folded_words(entity.name))
            if (entity.id == known.id) if known else list(positions):
                evidence = f"{entity.name} ({entity.id}) is in shot: {caption.brief}".rstrip(": ")
                start, time = max(scene.start, since), max(caption.time, since)
                yield WatchMatch(start, scene.end, time, evidence)
                break


def newly_named(footage: WatchedStream, entry: NamesDecided, checked: ranges.Ranges) -> list[Scene]:
    """Return the already checked scenes that show the entities which this entry has just named."""
    resolver = EntityResolver(footage.index, replace(footage.window, since=entry.start))
    items = resolver.scenes(entry.entities, _SCENES_AFTER_A_NAME)
    spans = ((item.start, item.end) for item in items)
    return [bare_scene(*span) for span in spans if ranges.covers(checked, *span)]
