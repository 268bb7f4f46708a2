"""Asks an able model about a scene, in one call, and whether two entities are the same."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import count

from pydantic import Field

from longtake.core.errors import LimitLearned
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import crop, from_jpeg
from longtake.core.models.protocols import ChatRequest, Models, ResponseSchema
from longtake.core.schema.captions import MergeVerdict, Sighting
from longtake.core.schema.entities import MergeCandidate
from longtake.core.storage.transcript import SpanTranscript
from longtake.core.text.prompts import as_data, prompt
from longtake.indexer.jobs.messages import CaptionJob, KnownEntity
from longtake.indexer.stages.caption import pictures
from longtake.indexer.stages.caption.calls import ModelCalls, StoredReply
from longtake.indexer.stages.caption.subjects import Subject, SubjectLocator, without_names

SHEET_LABEL = "Known characters:"
# Enough for 30 s of fast speech, a page of text, and twelve known entities.
_MAX_DATA_CHARACTERS = 4000
_MIN_DATA_CHARACTERS = 400
_MAX_DESCRIPTION_CHARACTERS, _MAX_PREVIOUS_CHARACTERS = 160, 240
_LABEL_CHARACTERS = 24
_MAX_PLANS = 4


# The names of these schemas, and any docstring, are sent to the model.
class Description(ResponseSchema):
    subjects: list[Subject]
    brief: str = Field(min_length=1)
    details: str


class Comparison(ResponseSchema):
    reasoning: str
    same: bool


class _Described(StoredReply):
    """A reply, with what its numbers stand for, since a repeated job may know other entities."""

    said: Description
    times: list[float]
    known: list[KnownEntity]
    """Those whose picture was not shown have no `look`."""


@dataclass(frozen=True)
class AbleCaptioner:
    models: Models
    frames: StreamFrames
    calls: ModelCalls

    def describe(
        self, job: CaptionJob, ranked: list[float], words: SpanTranscript | None
    ) -> tuple[str, str, list[Sighting]]:
        """Return a scene's brief line, its details and its subjects."""
        reply = self.calls.reply(
            job.scene.start, "scene", _Described, lambda: self._ask(job, ranked, words)
        )
        said = reply.said
        evidence = " ".join([words.speech, *words.text]) if words else ""
        subjects, (brief, details) = without_names(
            said.subjects, [said.brief, said.details], evidence
        )
        locator = SubjectLocator(self.models.subjects, self.frames, reply.times, reply.known)
        return brief, details, locator.sightings(subjects)

    def _ask(
        self, job: CaptionJob, ranked: list[float], words: SpanTranscript | None
    ) -> _Described:
        """Make the call, and plan it again whenever it shows that the model's limits are lower."""
        vlm, plans = self.models.vlm, count(1)
        while True:
            request, times, known = self._plan(job, ranked, words)
            try:
                said = vlm.generate_json(self.calls.metered(request), Description)
            except LimitLearned:
                if next(plans) == _MAX_PLANS:
                    raise
            else:
                return _Described(said=said, times=times, known=known)

    def _plan(
        self, job: CaptionJob, ranked: list[float], words: SpanTranscript | None
    ) -> tuple[ChatRequest, list[float], list[KnownEntity]]:
        most, instructions = self.models.vlm.max_pictures, prompt(__package__, "describe")
        looks = {n: entity.look for n, entity in enumerate(job.known, 1) if entity.look}
        portraits = pictures.portraits(self.frames, looks) if most > 1 else {}
        frames = pictures.scene_frames(self.frames, job.scene, ranked, most - bool(portraits))
        room = self._room_for_text(len(frames) + bool(portraits)) - len(instructions)
        room = min(max(room, _MIN_DATA_CHARACTERS), _MAX_DATA_CHARACTERS)
        data, listed = _data(job, portraits, words, room)
        portraits = {number: each for number, each in portraits.items() if number <= listed}
        # The sheet goes first because it seldom changes, so a server can cache it with the prompt.
        shown = {SHEET_LABEL: pictures.contact_sheet(portraits)} if portraits else {}
        shown |= {each.label(n, job.scene.start): each.jpeg for n, each in enumerate(frames, 1)}
        known = [
            entity if number in portraits else entity.model_copy(update={"look": None})
            for number, entity in enumerate(job.known[:listed], 1)
        ]
        request = ChatRequest(instructions, data, list(shown.values()), labels=list(shown))
        return request, [frame.time for frame in frames], known

    def _room_for_text(self, picture_count: int) -> int:
        """Return the characters that fit beside some pictures, which share the context."""
        vlm = self.models.vlm
        if vlm.max_characters is None:
            return 2 * _MAX_DATA_CHARACTERS
        # As many pictures as the model takes leave a third of the text.
        share = 1 - 2 / 3 * picture_count / vlm.max_pictures
        return int(vlm.max_characters * share) - picture_count * _LABEL_CHARACTERS


def _data(
    job: CaptionJob, pictured: Container[int], words: SpanTranscript | None, room: int
) -> tuple[str, int]:
    """Return a call's JSON, cut to about `room` characters, and how many entities it lists."""
    known: list[dict[str, object]] = []
    for number, entity in enumerate(job.known, 1):
        known.append({"number": number, "name": entity.name})
        if number not in pictured:
            known[-1]["description"] = entity.description[:_MAX_DESCRIPTION_CHARACTERS]
    while known and len(as_data(known=known)) > room // 2:
        known.pop()
    previous = job.previous[: min(_MAX_PREVIOUS_CHARACTERS, room // 8)]
    fields = {"known": known, "earlier_scene": previous}
    left = room - len(as_data(**fields, speech="", text_on_screen=""))
    speech, text = (words.speech, " | ".join(words.text)) if words else ("", "")
    speech = speech[: max(left // 2, left - len(text))]
    fields |= {"speech": speech, "text_on_screen": text[: left - len(speech)]}
    return as_data(**{name: value for name, value in fields.items() if value}), len(known)


def compare_entities(
    doubt: MergeCandidate, frames: StreamFrames, calls: ModelCalls
) -> MergeVerdict:
    """Ask whether two entities are the same. Their crops share a picture, which any model takes."""
    pair = (doubt.candidate, doubt.entity)
    crops = {
        number: crop(from_jpeg(frames.at(one.best_look.time)), one.best_look.box)
        for number, one in enumerate(pair, 1)
    }
    first, second = ({"name": one.name, "description": one.best_description} for one in pair)
    data, sheet = as_data(first=first, second=second), pictures.contact_sheet(crops)
    request = calls.metered(ChatRequest(prompt(__package__, "compare"), data, [sheet]))
    same = calls.vlm.generate_json(request, Comparison).same
    return MergeVerdict(model=calls.vlm.name, same=same, cost=calls.unstored())
