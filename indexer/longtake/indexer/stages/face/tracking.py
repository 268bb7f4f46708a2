"""Follows faces through one shot by their places, searching the whole picture only now and then."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from longtake.core.media import boxes
from longtake.core.models.protocols import DetectedFace, FaceModel
from longtake.core.vectors import Vector
from longtake.indexer.stages.face.quality import quality, size_in
from longtake.indexer.stages.face.sampling import Sample

# How soon the whole picture is searched again: while faces are followed, while there are none,
# and after a jump or the loss of a face. Samples are about a second apart.
_WITH_FACES_SECONDS, _WITHOUT_FACES_SECONDS, _HASTY_SECONDS = 3.9, 2.9, 0.9
# A face that is hidden or turned away for up to this long stays on screen.
LONGEST_LAPSE_SECONDS = 2.5
# Between two samples a face may move by this many of its heights, and grow by this factor.
_REACH, _GROWTH = 0.8, 2.0
# The largest faces of a crowd. Each costs a search in every sample, and its prints.
MAX_FACES = 12


@dataclass(eq=False)
class View:
    """One face in one sample."""

    sample: Sample
    face: DetectedFace
    vector: Vector | None = field(default=None, repr=False)

    @property
    def size(self) -> float:
        clip = self.sample.clip
        return size_in(self.face, self.sample.picture, max(clip.width, clip.height))

    @cached_property
    def quality(self) -> float:
        return quality(self.sample.picture, self.face, self.size)


Track = list[View]


def track_faces(samples: Sequence[Sample], model: FaceModel) -> list[Track]:
    """Return the shot's tracks. None crosses a jump, after which someone else may be there."""
    tracks: list[Track] = []
    current: list[Track] = []
    for sample, faces in zip(samples, _detect(samples, model), strict=True):
        recent = (t for t in current if sample.start - t[-1].sample.end <= LONGEST_LAPSE_SECONDS)
        current = [] if sample.follows_jump else list(recent)
        pairs = sorted(
            (_distance(track[-1].face, face, sample), number, place)
            for number, track in enumerate(current)
            for place, face in enumerate(faces)
        )
        unclaimed = dict(enumerate(faces))
        for distance, number, place in pairs:
            is_free = place in unclaimed and current[number][-1].sample is not sample
            if distance <= _REACH and is_free:
                current[number].append(View(sample, unclaimed.pop(place)))
        new = [[View(sample, face)] for face in unclaimed.values()]
        tracks += new
        current += new
    return tracks


def _detect(samples: Sequence[Sample], model: FaceModel) -> list[list[DetectedFace]]:
    found: list[list[DetectedFace]] = []
    searched, has_moved = -math.inf, True
    for number, sample in enumerate(samples):
        earlier = found[-1] if found else []
        if sample.is_still and not has_moved:
            found.append(earlier)
            continue
        has_moved, waited = True, sample.time - searched
        usual = _WITH_FACES_SECONDS if earlier else _WITHOUT_FACES_SECONDS
        is_due = waited >= (_HASTY_SECONDS if sample.follows_jump else usual)
        lately = [*earlier, *_without(found[-2] if number > 1 else [], earlier, sample)]
        faces = [] if is_due else _again(lately, sample, model)
        if is_due or (len(faces) < len(earlier) and waited >= _HASTY_SECONDS):
            faces = _largest(model.detect(sample.picture))
            faces += _again(_without(lately, faces, sample), sample, model, faces)
            searched, has_moved = sample.time, False
            _trace_back(faces, samples[:number], found, model)
        found.append(faces)
    return found


def _trace_back(
    faces: list[DetectedFace],
    samples: Sequence[Sample],
    found: list[list[DetectedFace]],
    model: FaceModel,
) -> None:
    """Add newly found faces to the samples before, back to where each came in."""
    missed: list[DetectedFace] = []
    for number, sample in reversed(list(enumerate(samples))):
        if not (sought := _without([*faces, *missed], found[number], sample)):
            return
        seen = _again(sought, sample, model, found[number])
        found[number] = [*found[number], *seen]
        faces, missed = seen, _without(faces, found[number], sample)  # Each gets a second try.


def _again(
    faces: list[DetectedFace], sample: Sample, model: FaceModel, known: Sequence[DetectedFace] = ()
) -> list[DetectedFace]:
    """Look for these faces in another sample, and return those that are not `known` there."""
    seen = model.detect(sample.picture, [face.box for face in faces]) if faces else []
    return _largest(_without(seen, known, sample))[: max(0, MAX_FACES - len(known))]


def _without(
    faces: Sequence[DetectedFace], others: Sequence[DetectedFace], sample: Sample
) -> list[DetectedFace]:
    return [f for f in faces if all(_distance(f, other, sample) > _REACH for other in others)]


def _largest(faces: list[DetectedFace]) -> list[DetectedFace]:
    return sorted(faces, key=lambda face: -boxes.area(face.box))[:MAX_FACES]


def _distance(one: DetectedFace, other: DetectedFace, sample: Sample) -> float:
    """Return how far apart two faces are, in their heights. Faces of unlike sizes are far apart."""
    smaller, larger = sorted(boxes.height(face.box) for face in (one, other))
    if larger > _GROWTH * smaller:
        return math.inf
    left, top, right, bottom = (a - b for a, b in zip(one.box, other.box, strict=True))
    aspect = sample.picture.width / sample.picture.height
    return math.hypot((left + right) * aspect, top + bottom) / 2 / larger
