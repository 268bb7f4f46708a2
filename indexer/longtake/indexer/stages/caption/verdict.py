"""The vision model settles a close call: are these two the same character or object?"""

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
    crops = [to_jpeg(crop(from_jpeg(frames.at(each.look.time)), each.look.box)) for each in pair]
    first, second = ({"name": each.name, "description": each.description} for each in pair)
    request = ChatRequest(
        prompt(__package__, "compare"), as_data(first=first, second=second), crops
    )
    return MergeVerdict(model=vlm.name, same=vlm.generate_json(request, Comparison).same)
