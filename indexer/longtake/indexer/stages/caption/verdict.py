"""Asks the vision model whether two entities that look alike are the same character or object."""

from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import crop, from_jpeg, to_jpeg
from longtake.core.models.protocols import ChatModel, ChatRequest, ResponseSchema
from longtake.core.schema.captions import MergeVerdict
from longtake.core.schema.entities import MergeCandidate
from longtake.core.text.prompts import as_data, prompt


class Comparison(ResponseSchema):
    reasoning: str
    same: bool


def compare_entities(doubt: MergeCandidate, frames: StreamFrames, vlm: ChatModel) -> MergeVerdict:
    pair = (doubt.candidate, doubt.entity)
    crops = [to_jpeg(crop(from_jpeg(frames.at(one.look.time)), one.look.box)) for one in pair]
    first, second = ({"name": one.name, "description": one.description} for one in pair)
    data = as_data(first=first, second=second)
    request = ChatRequest(prompt(__package__, "compare"), data, crops)
    return MergeVerdict(model=vlm.name, same=vlm.generate_json(request, Comparison).same)
