"""What the mocked servers share: counting tokens, and a model that thinks and then writes."""

import json
import math
import re
from dataclasses import dataclass

from tests.support.servers.endpoint import Call, Reply, sensibly

THOUGHT = "hmm "


def tokens_in(text):
    """Count a token for four bytes, or for each word and run of punctuation if that is more."""
    return max(math.ceil(len(text.encode()) / len(THOUGHT)), len(re.findall(r"\w+|[^\w\s]+", text)))


def parts_of(message):
    content = message.get("content")
    return content if isinstance(content, list) else [{"type": "text", "text": content or ""}]


def pictures_in(messages):
    return sum("image_url" in part for message in messages for part in parts_of(message))


@dataclass
class Written:
    message: dict
    finish_reason: str
    thought_tokens: int
    text_tokens: int

    @property
    def thought(self):
        return THOUGHT * self.thought_tokens

    def body(self, prompt_tokens, **fields):
        written = self.thought_tokens + self.text_tokens
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": written}
        choice = {"index": 0, "message": self.message, "finish_reason": self.finish_reason}
        usage["total_tokens"] = prompt_tokens + written
        return {"object": "chat.completion", "choices": [choice], "usage": usage, **fields}


class MockServer:
    context = 128_000
    picture_tokens = 400
    thinking = 0
    """The tokens that the model thinks for, before each reply."""
    sees = True
    has_tools = True
    model = staticmethod(sensibly)
    """A rule of the scripted endpoint, which gives what the model writes."""
    account_faults = ()

    def __init__(self, script, **options):
        vars(self).update(options)
        script.rule, script.page = self.reply, self.page

    def reply(self, call):
        raise NotImplementedError

    def page(self, path):
        is_list = path == "/v1/models"
        return Reply({"object": "list", "data": []}) if is_list else Reply("Not found", 404)

    def count(self, messages, tools=None, picture_tokens=None):
        texts = [part.get("text", "") for message in messages for part in parts_of(message)]
        texts += [
            json.dumps(each) for each in (tools, *(m.get("tool_calls") for m in messages)) if each
        ]
        pictures = pictures_in(messages) * (picture_tokens or self.picture_tokens)
        return tokens_in("".join(texts)) + 4 * len(messages) + pictures

    def write(self, call, *limits):
        """Think and then reply, within the lowest of the limits that are not None."""
        limit = min(each for each in limits if each is not None)
        without_filler = json.loads(re.sub(r"(\(blank\) )+(\\n)*", "", json.dumps(call)))
        said = self.model(Call(without_filler)).body["choices"][0]["message"]
        thinking = 0 if call.get("reasoning_effort") == "none" else self.thinking
        text, calls = said["content"] or "", said.get("tool_calls")
        needed = tokens_in(text + (json.dumps(calls) if calls else ""))
        if thinking + needed > limit:
            left = max(0, limit - thinking)
            message = {"role": "assistant", "content": text[: left * len(THOUGHT)]}
            return Written(message, "length", limit - left, left)
        message = {"role": "assistant", "content": said["content"]}
        message |= {"tool_calls": calls} if calls else {}
        return Written(message, "tool_calls" if calls else "stop", thinking, needed)


def unanswered_call(messages):
    """Return the id of a call that is not followed at once by its result, if there is one."""
    for at, message in enumerate(messages):
        for place, call in enumerate(message.get("tool_calls", ()), at + 1):
            if [each.get("tool_call_id") for each in messages[place : place + 1]] != [call["id"]]:
                return call["id"]
    return None
