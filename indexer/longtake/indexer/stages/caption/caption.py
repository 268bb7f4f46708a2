"""CAPTION's jobs: describe a scene and list its subjects, and compare two that look alike.

The first is the map step of the MR. Video paper.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar

import numpy as np
from pydantic import Field

from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import crop, from_jpeg, to_jpeg
from longtake.core.models.protocols import ChatModel, ChatRequest, Detection, Models, ResponseSchema
from longtake.core.schema.base import Box, EntityKind
from longtake.core.schema.captions import Caption, FrameRegion, MergeVerdict, Sighting
from longtake.core.schema.entities import MergeCandidate
from longtake.core.schema.scans import Keyframe, Scan, Scene
from longtake.core.storage.transcript import SpanTranscript
from longtake.core.text.prompts import as_data, prompt
from longtake.core.vectors import Vector, pack, unpack
from longtake.indexer.entities.colours import colour_histogram
from longtake.indexer.jobs.messages import CaptionJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.caption.grounding import PEOPLE, Grounding, is_drawn_creature
from longtake.indexer.stages.caption.phrases import split, word_set

# Each subject costs one embedding, and further ones are rarely what a scene is about.
MAX_SUBJECTS = {"small": 3, "full": 6}
_MAX_NAME_LENGTH = 60
_PLACES: dict[str, Box] = {
    "left": (0, 0, 0.5, 1),
    "middle": (0.25, 0, 0.75, 1),
    "right": (0.5, 0, 1, 1),
}
# Captions name these in passing, in most scenes of a studio or a home.
_FURNISHINGS = word_set("tie chair couch bench bed table plant tv")
# Later words are seldom true, and are not checked.
_BRIEF_TOKENS = 32
_PREAMBLE = re.compile(r"^(?:.*\b(?:is|are) )?(?:(?:an?|the) )?")

R = TypeVar("R", bound=ResponseSchema)
_Namer = Literal["detector", "small", "full"]


# The names of these schemas, and any docstring, are sent to the model.
class Subject(ResponseSchema):
    name: str = Field(min_length=1)
    kind: EntityKind
    description: str
    frame: int
    place: Literal["left", "middle", "right"]


class Cast(ResponseSchema):
    subjects: list[Subject]


class Description(ResponseSchema):
    brief: str = Field(min_length=1)
    present: list[str]
    details: str


class Comparison(ResponseSchema):
    reasoning: str
    same: bool


class _CachedText(ResponseSchema):
    text: str


@dataclass(frozen=True)
class Captioner:
    """Captions a scene: from several frames with an able model, or from one with a small model."""

    models: Models
    frames: StreamFrames
    results: ResultStore

    def caption(
        self, job: CaptionJob, scans: Sequence[Scan], words: SpanTranscript | None
    ) -> Caption:
        times = _by_typicality(job.scene, [frame for scan in scans for frame in scan.keyframes])
        if self.models.vlm.ability == "full":
            brief, details, sightings = self._from_several_frames(job, times, words)
        else:
            brief, details, sightings = self._from_one_frame(job.scene, times[0], scans)
        text = f"{brief} {details}".strip()
        return Caption(
            model=self.models.vlm.name,
            text_model=self.models.text.name,
            subject_model=self.models.subjects.name,
            time=times[0],
            brief=brief,
            details=details,
            sightings=sightings,
            vector=pack(self.models.text.embed(text)) if text else b"",
            known_at=words.known_at if words else 0,
        )

    def _from_one_frame(
        self, scene: Scene, time: float, scans: Sequence[Scan]
    ) -> tuple[str, str, list[Sighting]]:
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
        return brief, "", sightings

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
        return seen[: MAX_SUBJECTS["small"]]

    def _from_several_frames(
        self, job: CaptionJob, ranked: list[float], words: SpanTranscript | None
    ) -> tuple[str, str, list[Sighting]]:
        vlm = self.models.vlm

        def ask(step: str, request: ChatRequest, schema: type[R]) -> R:
            generate = partial(vlm.generate_json, request, schema)
            return self.results.cached_reply(vlm, job.scene.start, step, schema, generate)

        # Keyframes with no vector of their own are shown too, since they show the motion.
        others = [time for time in self.frames.keyframe_times(job.scene) if time not in ranked]
        times = _spread([*ranked, *others], vlm.max_pictures)
        pictures = [self.frames.at(time) for time in times]
        known = [entity.model_dump() for entity in job.known]
        quoted = {"speech": words.speech, "text_on_screen": words.text} if words else {}
        step = f"{len(times)}-{round(sum(times) * 1000)}"
        request = ChatRequest(prompt(__package__, "cast"), as_data(known=known, **quoted), pictures)
        cast = ask(f"cast-{step}", request, Cast).subjects[: MAX_SUBJECTS["full"]]
        noted = [subject.model_dump(include={"name", "kind", "description"}) for subject in cast]
        data = as_data(in_this_scene=noted, known=known, previous_scene=job.previous, **quoted)
        request = ChatRequest(prompt(__package__, "describe"), data, pictures)
        said = ask(f"text-{step}", request, Description)
        present = {name.casefold() for name in said.present}
        confirmed = [subject for subject in cast if subject.name.casefold() in present]
        return said.brief, said.details, self._locate(confirmed or cast, times)

    def _locate(self, cast: list[Subject], times: list[float]) -> list[Sighting]:
        """Make a sighting of each subject, boxed by the detector or else by the side it is on."""
        free: dict[float, list[Detection]] = {}
        sightings = []
        for subject in cast:
            time = times[min(max(subject.frame, 1), len(times)) - 1]
            if time not in free:
                free[time] = self.models.subjects.detect(from_jpeg(self.frames.at(time)))
            box, is_person = _PLACES[subject.place], False
            for found in free[time]:
                if found.kind == subject.kind and box[0] <= sum(found.box[::2]) / 2 <= box[2]:
                    free[time].remove(found)
                    box, is_person = found.box, found.label == "person"
                    break
            look, name = FrameRegion(time=time, box=box), subject.name[:_MAX_NAME_LENGTH]
            about = subject.description
            sightings.append(self._sighting(look, subject.kind, name, "full", about, is_person))
        return sightings

    def _generate(self, step: str, time: float, jpeg: bytes, max_tokens: int) -> str:
        vlm = self.models.vlm
        request = ChatRequest(prompt(__package__, step), pictures=[jpeg], max_tokens=max_tokens)
        return self.results.cached_reply(
            vlm, time, step, _CachedText, lambda: _CachedText(text=vlm.generate(request))
        ).text

    def _sighting(
        self,
        look: FrameRegion,
        kind: EntityKind,
        name: str,
        named_by: _Namer,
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


def compare_entities(doubt: MergeCandidate, frames: StreamFrames, vlm: ChatModel) -> MergeVerdict:
    pair = (doubt.candidate, doubt.entity)
    crops = [to_jpeg(crop(from_jpeg(frames.at(one.look.time)), one.look.box)) for one in pair]
    first, second = ({"name": one.name, "description": one.description} for one in pair)
    data = as_data(first=first, second=second)
    request = ChatRequest(prompt(__package__, "compare"), data, crops)
    return MergeVerdict(model=vlm.name, same=vlm.generate_json(request, Comparison).same)


def _by_typicality(scene: Scene, keyframes: Sequence[Keyframe]) -> list[float]:
    """Return the times of the scene's keyframes, nearest to their centroid first."""
    inside = [frame for frame in keyframes if scene.start <= frame.time < scene.end]
    if not inside:
        return [round((scene.start + scene.end) / 2, 3)]
    vectors = np.stack([unpack(frame.vector) for frame in inside])
    seconds = np.array([min(f.until, scene.end) - max(f.start, scene.start) for f in inside])
    return [inside[n].time for n in np.argsort(-vectors @ (seconds @ vectors), kind="stable")]


def _spread(ranked: list[float], count: int) -> list[float]:
    """Take the most typical frame from each of `count` equal runs of the scene's keyframes."""
    runs = np.array_split(sorted(ranked), min(count, len(ranked)))
    return [min(run.tolist(), key=ranked.index) for run in runs]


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
