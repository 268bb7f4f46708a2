"""Captions a scene with a small model: a sentence on one frame, and subjects from a detector."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import crop, from_jpeg
from longtake.core.models.protocols import ChatRequest, Detection, Models
from longtake.core.schema.base import EntityKind
from longtake.core.schema.captions import FrameRegion, Sighting
from longtake.core.schema.scans import Scan, Scene
from longtake.core.text.prompts import prompt
from longtake.core.vectors import Vector, pack, unpack
from longtake.indexer.entities.colours import colour_histogram
from longtake.indexer.stages.caption.calls import ModelCalls, StoredReply
from longtake.indexer.stages.caption.grounding import PEOPLE, Grounding, is_drawn_creature
from longtake.indexer.stages.caption.phrases import split, word_set

# Each subject costs one embedding, and further ones are rarely what a scene is about.
_MAX_SUBJECTS = 3
# Captions name these in passing, in most scenes of a studio or a home.
_FURNISHINGS = word_set("tie chair couch bench bed table plant tv")
# Later words are seldom true, and are not checked.
_BRIEF_TOKENS = 32
_PREAMBLE = re.compile(r"^(?:.*\b(?:is|are) )?(?:(?:an?|the) )?")


class _StoredText(StoredReply):
    text: str


@dataclass(frozen=True)
class SmallCaptioner:
    models: Models
    frames: StreamFrames
    calls: ModelCalls

    def describe(
        self, scene: Scene, time: float, scans: Sequence[Scan]
    ) -> tuple[str, list[Sighting]]:
        """Have a small model describe one frame and name its subject. A detector adds boxes."""
        jpeg = self.frames.at(time)
        said = self._generate("brief", time, jpeg, _BRIEF_TOKENS)
        detections = self.models.subjects.detect(from_jpeg(jpeg))
        brief = Grounding(self.models.frames, self._vector(time, scans), detections).trim(said)
        reply = self._generate("subject", time, jpeg, max_tokens=12) if detections else ""
        subject = _bare_name(reply)
        sightings: list[Sighting] = []
        for at, found in self._salient(scene, time, detections, brief, subject):
            look = FrameRegion(time=at, box=found.box)
            # The detector calls many a cartoon animal a person.
            is_person = found.label == "person" and not is_drawn_creature(said)
            is_main = at == time and found is detections[0]
            if is_main and _is_called(found, subject, brief):
                is_person = is_person or not PEOPLE.isdisjoint(subject.split())
                seen = self._sighting(look, found.kind, subject, "small", brief, is_person)
            else:
                name = _generic_name(found)
                seen = self._sighting(look, found.kind, name, "detector", "", is_person)
                if is_main and _is_called(found, subject, said):
                    seen = seen.model_copy(update={"guess": subject})
            sightings.append(seen)
        return brief, sightings

    def _vector(self, time: float, scans: Sequence[Scan]) -> Vector:
        """Return a frame's vector from SCAN, or embed it if SCAN has none by this frame model."""
        encoder = self.models.frames
        usable = (frame for scan in scans if scan.model == encoder.name for frame in scan.keyframes)
        if stored := next((frame.vector for frame in usable if frame.time == time), None):
            return unpack(stored)
        return encoder.embed_picture(from_jpeg(self.frames.at(time)))

    def _salient(
        self, scene: Scene, time: float, detections: list[Detection], brief: str, subject: str
    ) -> list[tuple[float, Detection]]:
        """Return the characters, and the objects that the caption is about, with their times.

        If no character shows, a second frame is tried, since one may be turned away.
        """
        seen = [
            (time, found)
            for found in detections
            if found.kind == "character"
            or _is_mentioned(found, brief)
            or (found is detections[0] and _is_called(found, subject, brief))
        ]
        has_character = any(found.kind == "character" for found in detections)
        others = [] if has_character else set(self.frames.keyframe_times(scene)) - {time}
        if others:
            middle = min(sorted(others), key=lambda kept: abs(kept - (scene.start + scene.end) / 2))
            later = self.models.subjects.detect(from_jpeg(self.frames.at(middle)))
            seen[1:1] = [(middle, found) for found in later if found.kind == "character"]
        return seen[:_MAX_SUBJECTS]

    def _generate(self, step: str, time: float, jpeg: bytes, max_tokens: int) -> str:
        request = ChatRequest(prompt(__package__, step), pictures=[jpeg], max_tokens=max_tokens)

        def ask() -> _StoredText:
            return _StoredText(text=self.models.vlm.generate(self.calls.metered(request)).strip())

        return self.calls.reply(time, step, _StoredText, ask).text

    def _sighting(
        self,
        look: FrameRegion,
        kind: EntityKind,
        name: str,
        named_by: Literal["detector", "small"],
        about: str,
        is_person: bool,
    ) -> Sighting:
        picture = crop(from_jpeg(self.frames.at(look.time)), look.box)
        return Sighting(
            kind=kind,
            name=name,
            named_by=named_by,
            description=about,
            look=look,
            vector=pack(self.models.subjects.embed(picture)),
            colours=pack(colour_histogram(picture)) if is_person else b"",
        )


def _has_words(brief: str, words: str) -> bool:
    return bool(words and re.search(rf"\b{re.escape(words)}(?:e?s)?\b", brief.lower()))


def _is_called(found: Detection, subject: str, brief: str) -> bool:
    """Say whether the small model's word for a frame's subject can name its main detection."""
    # The model invents subjects, so the word counts only if it is in the checked caption too.
    is_human = not PEOPLE.isdisjoint(subject.split())
    return _has_words(brief, subject) and not (is_human and found.kind == "object")


def _is_mentioned(found: Detection, brief: str) -> bool:
    """Say whether a caption names a detected object. Furnishings count only as its subject."""
    noun = found.label.split()[-1]
    return _has_words(" ".join(split(brief)[0].thing) if noun in _FURNISHINGS else brief, noun)


def _bare_name(reply: str) -> str:
    name = _PREAMBLE.sub("", re.split(r"[.,\n]", reply.lower())[0].strip())
    return name if len(name.split()) <= 3 else ""


def _generic_name(found: Detection) -> str:
    # The detector knows ten animals, and calls every other creature by one of their names.
    return found.label if found.kind == "object" or found.label == "person" else "figure"
