"""Checks the subjects that an able model listed for a scene, and makes a sighting of each."""

import re
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from longtake.core.media.boxes import area, around, iou
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import crop, from_jpeg
from longtake.core.models.protocols import Detection, ResponseSchema, SubjectDetector
from longtake.core.schema.base import Box, EntityKind
from longtake.core.schema.captions import FrameRegion, Sighting
from longtake.core.straps.names import ROLES
from longtake.core.text.folding import folded_words
from longtake.core.vectors import pack
from longtake.indexer.entities.colours import colour_histogram
from longtake.indexer.jobs.messages import KnownEntity
from longtake.indexer.stages.caption.grounding import PEOPLE

# Each subject costs one embedding, and further ones are rarely what a scene is about.
MAX_SUBJECTS = 6
UNNAMED = "unnamed person"
_MAX_NAME_LENGTH, _MAX_DESCRIPTION_LENGTH = 60, 300
_BOX_SCALE = 1000
_WHOLE_FRAME: Box = (0, 0, 1, 1)
# A model's box is rough, so a detection that overlaps it by the first of these widens it, and by
# the second replaces it. The detector's box alone may be the legs, or half of the frame.
_WIDENING_IOU, _REPLACING_IOU = 0.4, 0.7
# A subject that fills more of the frame than this is no clearer for it.
_LARGE_AREA = 0.25


# The name of this schema, and any docstring, are sent to the model.
class Subject(ResponseSchema):
    known: int
    name: str = Field(min_length=1)
    kind: Literal["person", "creature", "object"]
    description: str
    frame: int
    left: float
    top: float
    right: float
    bottom: float
    clear: bool


def without_names(
    subjects: list[Subject], texts: list[str], evidence: str
) -> tuple[list[Subject], list[str]]:
    """Replace the personal names that a model gave to people, since only straps may name them.

    Such a name stays in the caption's `texts` only if it is in the scene's words, the `evidence`.
    """
    checked, words = [], set(folded_words(evidence))
    for subject in subjects:
        if not _has_personal_name(subject):
            checked.append(subject)
            continue
        checked.append(subject.model_copy(update={"name": UNNAMED}))
        if not words.issuperset(folded_words(subject.name)):
            name = re.compile(rf"(?<!\w){re.escape(subject.name)}(?!\w)")
            texts = [name.sub(f"an {UNNAMED}", text) for text in texts]
    return checked, texts


def _has_personal_name(subject: Subject) -> bool:
    words = subject.name.split()
    is_capitalised = words[0][0].isupper() and words[-1][0].isupper()
    folded = folded_words(subject.name)
    is_a_description = not (PEOPLE.isdisjoint(folded) and ROLES.isdisjoint(folded[-1:]))
    return subject.kind == "person" and is_capitalised and not is_a_description


@dataclass
class SubjectLocator:
    detector: SubjectDetector
    frames: StreamFrames
    times: list[float]
    """The times of the frames that the model was shown, in order."""
    known: list[KnownEntity]
    _unclaimed: dict[float, list[Detection]] = field(default_factory=dict)

    def sightings(self, subjects: list[Subject]) -> list[Sighting]:
        return [self._sighting(subject) for subject in subjects[:MAX_SUBJECTS]]

    def _sighting(self, subject: Subject) -> Sighting:
        kind: EntityKind = "object" if subject.kind == "object" else "character"
        time = self.times[min(max(subject.frame, 1), len(self.times)) - 1]
        frame = from_jpeg(self.frames.at(time))
        if box := _box_of(subject):
            if time not in self._unclaimed:
                self._unclaimed[time] = self.detector.detect(frame)
            box = _claim(self._unclaimed[time], box)
        picture = crop(frame, box or _WHOLE_FRAME)
        same = self.known[subject.known - 1] if 0 < subject.known <= len(self.known) else None
        return Sighting(
            kind=kind,
            name=subject.name[:_MAX_NAME_LENGTH],
            named_by="full",
            description=subject.description[:_MAX_DESCRIPTION_LENGTH],
            look=FrameRegion(time=time, box=box or _WHOLE_FRAME),
            vector=pack(self.detector.embed(picture)),
            colours=pack(colour_histogram(picture)) if subject.kind == "person" else b"",
            clarity=round(subject.clear + min(1, area(box) / _LARGE_AREA), 3) if box else None,
            recognised=same.id if same else "",
            pictured=[entity.id for entity in self.known if entity.look],
        )


def _box_of(subject: Subject) -> Box | None:
    edges = (subject.left, subject.top, subject.right, subject.bottom)
    # Some models give fractions, whatever they are asked for.
    scale = 1 if max(edges) <= 1 else _BOX_SCALE
    left, top, right, bottom = (min(max(edge / scale, 0), 1) for edge in edges)
    return (left, top, right, bottom) if min(right - left, bottom - top) >= 0.01 else None


def _claim(detections: list[Detection], box: Box) -> Box:
    """Take out the detection that best fits a model's box, if any does, and correct the box."""
    best = max(detections, key=lambda found: iou(found.box, box), default=None)
    if not best or iou(best.box, box) < _WIDENING_IOU:
        return box
    detections.remove(best)
    return best.box if iou(best.box, box) >= _REPLACING_IOU else around([best.box, box])
