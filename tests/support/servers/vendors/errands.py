"""Small requests, and a model that replies to them, for testing the client on each server."""

import json

from PIL import Image

from longtake.core.errors import LimitLearned
from longtake.core.media.pictures import to_jpeg
from longtake.core.models.protocols import ChatRequest, ResponseSchema, ToolRound, ToolSpec
from tests.support.servers.endpoint import calls_tools, says
from tests.support.servers.vendors.base import pictures_in

FRAME = to_jpeg(Image.new("RGB", (768, 432), "red"))
SENTENCE = "The harbour master said that 12 boats had left before the storm came in. "
WORDS = {"type": "object", "properties": {"words": {"type": "string"}}, "required": ["words"]}
TOOLS = [
    ToolSpec("search", "Find the words in the footage. " * 20, WORDS),
    ToolSpec("answer", "Give the answer.", WORDS),
]
QUESTION = ChatRequest("Answer with the tools.", "What is there?")


class Sighted(ResponseSchema):
    creature: str
    pictures: int


def obliging(call):
    """Fill in the form. With tools, make two searches at once, and then answer."""
    if call.form:
        return says({"creature": "fox", "pictures": pictures_in(call["messages"])})
    if "tools" not in call and "- search(" not in str(call["messages"][0]["content"]):
        return says("A fox.")
    if "Found a fox" in json.dumps(call["messages"]):
        return calls_tools(call, ("answer", {"words": "fox"}))
    return calls_tools(call, ("search", {"words": "one"}), ("search", {"words": "two"}))


def text_of(characters, sentence=SENTENCE):
    return (sentence * (characters // len(sentence) + 1))[:characters]


def look(model, pictures=1, characters=400, sentence=SENTENCE):
    labels = [f"0:{second:02}" for second in range(pictures)]
    data = text_of(characters, sentence)
    request = ChatRequest("Say what is there.", data, [FRAME] * pictures, labels=labels)
    return model.generate_json(request, Sighted)


def replanned(call):
    """Return the call's result, and how many times it had to be planned again."""
    for replans in range(3):
        try:
            return call(), replans
        except LimitLearned:
            continue
    return call(), 3


def converse(model, rounds=()):
    """Return the rounds of a conversation, up to its answer."""
    rounds = list(rounds)
    while len(rounds) < 4:
        turn = model.call_tools(QUESTION, TOOLS, rounds)
        rounds.append(ToolRound(turn, ["Found a fox."] * len(turn.calls), "Go on."))
        if any(call.name == "answer" for call in turn.calls):
            break
    return rounds


def calls_of(rounds):
    return [[(c.name, json.loads(c.arguments)["words"]) for c in r.turn.calls] for r in rounds]


CONVERSATION = [[("search", "one"), ("search", "two")], [("answer", "fox")]]
