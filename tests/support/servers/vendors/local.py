"""Mocks of the servers that users run themselves."""

import json
import re

from tests.support.fakes import CREATURES
from tests.support.servers.endpoint import Call, Reply, fails
from tests.support.servers.vendors.base import MockServer, parts_of, pictures_in

INVENTED = "dragon"
"""What Ollama's model says in place of any creature or colour, when its prompt was cut."""


def llama_error(status, message, kind, **fields):
    return {"error": {"code": status, "message": message, "type": kind, **fields}}


def llama_overflow(tokens, context):
    message = (
        f"request ({tokens} tokens) exceeds the available context size ({context} tokens), try "
        "increasing it"
    )
    return llama_error(
        400, message, "exceed_context_size_error", n_prompt_tokens=tokens, n_ctx=context
    )


class Ollama(MockServer):
    """Follows ollama/ollama at fb30760, with its default context and a Qwen-VL model.

    openai/openai.go makes a message of each part, and reads only `max_tokens`. server/prompt.go
    drops the oldest messages, counting 768 tokens a picture. llm/llama_server.go cuts a text that
    is still too long to half of the context, and relays llama.cpp's errors as strings.
    server/routes.go refuses tools, and serves /api/ps.
    """

    context = 4096
    picture_tokens = 1024
    name = "able:latest"
    has_ps = True
    account_faults = (fails(404, "model 'able' not found", type="not_found_error"),)

    def page(self, path):
        if path == "/api/ps" and self.has_ps:
            return Reply({"models": [{"name": self.name, "context_length": self.context}]})
        return super().page(path)

    def reply(self, call):
        tools = call.get("tools")
        if tools and not self.has_tools:
            return fails(400, f"registry.ollama.ai/library/{self.name} does not support tools")
        if any(m["content"] is None and "tool_calls" not in m for m in call["messages"]):
            return fails(400, "invalid message content type: <nil>")
        sent = [m | {"content": [part]} for m in call["messages"] for part in parts_of(m)]
        for first in range(len(sent)):
            kept = [each for each in sent[:first] if each["role"] == "system"] + sent[first:]
            if self.count(kept, tools, picture_tokens=768) <= self.context:
                break
        tokens, is_cut = self.count(kept, tools), len(kept) < len(sent)
        if pictures_in(kept) and not self.sees:
            reason = "Multimodal data provided, but model does not support multimodal requests."
            return fails(400, json.dumps(llama_error(400, reason, "invalid_request_error")))
        if tokens >= self.context:
            if pictures_in(kept):
                return fails(400, json.dumps(llama_overflow(tokens, self.context)))
            tokens, is_cut = self.context - (self.context - 4) // 2, True
        written = self.write(call, call.get("max_tokens"), 10 * self.context)
        written.message["content"] = written.message["content"] or ""
        written.message |= {"reasoning": written.thought} if written.thought else {}
        body = written.body(tokens, system_fingerprint="fp_ollama")
        if is_cut or body["usage"]["total_tokens"] > self.context:
            known = "|".join([*CREATURES, *CREATURES.values()])
            body = json.loads(re.sub(rf"\b({known})\b", INVENTED, json.dumps(body)))
        return Reply(body)


class LlamaCpp(MockServer):
    """Follows replies that were recorded from ggml-org/llama.cpp's llama-server, build 9222.

    Its thinking is as in tools/server/README.md. `tests/real` runs the server itself.
    """

    context = 8192
    has_jinja = True

    def reply(self, call):
        if pictures_in(call["messages"]) and not self.sees:
            reason = (
                "image input is not supported - hint: if this is unexpected, you may need to "
                "provide the mmproj"
            )
            return Reply(llama_error(500, reason, "server_error"), 500)
        if "tools" in call and not self.has_jinja:
            return Reply(llama_error(500, "tools param requires --jinja flag", "server_error"), 500)
        if not self.has_tools:  # The chat template has no place for them.
            call = Call({name: value for name, value in call.items() if name != "tools"})
        tokens = self.count(call["messages"], call.get("tools"))
        if tokens >= self.context:
            return Reply(llama_overflow(tokens, self.context), 400)
        written = self.write(call, call.get("max_tokens"), self.context - tokens)
        written.message |= {"reasoning_content": written.thought} if written.thought else {}
        return Reply(written.body(tokens, system_fingerprint="b1-3c585b3"))


class Vllm(MockServer):
    """Follows vllm-project/vllm, started with no reasoning parser.

    The prompt's limit is as in vllm/renderers/params.py at 045e905. The errors for the reply's
    limit, for pictures and for tools are worded as its users quote them.
    """

    context = 8192
    most_pictures = 999
    account_faults = (fails(404, "The model `able` does not exist.", type="NotFoundError"),)

    def reply(self, call):
        most, limit = self.most_pictures if self.sees else 0, call.get("max_tokens")
        tokens = self.count(call["messages"], call.get("tools"))
        length = f"This model's maximum context length is {self.context} tokens"
        if "tools" in call and not self.has_tools:
            return self.error(
                '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to '
                "be set"
            )
        if pictures_in(call["messages"]) > most:
            return self.error(f"At most {most} image(s) may be provided in one prompt.")
        if tokens > self.context:
            return self.error(
                f"{length}. However, your prompt contains at least {self.context + 1} input "
                "tokens, which exceeds this limit even without any output tokens."
            )
        if limit and tokens + limit > self.context:
            return self.error(
                f"'max_tokens' or 'max_completion_tokens' is too large: {limit}. {length} and your "
                f"request has {tokens} input tokens ({limit} > {self.context} - {tokens})."
            )
        written = self.write(call, limit, self.context - tokens)
        if written.thought:  # The chat template has opened the thought.
            end = "</think>\n\n" if written.text_tokens else ""
            written.message["content"] = written.thought + end + (written.message["content"] or "")
        written.message = {"tool_calls": [], "refusal": None, "reasoning": None} | written.message
        return Reply(written.body(tokens))

    def error(self, message):
        return fails(400, message, type="BadRequestError", param=None, code=400)


class LmStudio(MockServer):
    """Follows lmstudio-ai/docs, 1_developer/3_openai-compat/tools.mdx, for calls left in the text.

    Its errors are as in lmstudio-ai/lmstudio-bug-tracker 546 and 908, and lmstudio-ai/lms 362.
    """

    context = 4096
    account_faults = (Reply({"error": "Unexpected endpoint or method. (POST /chat/completions)"}),)

    def reply(self, call):
        if pictures_in(call["messages"]) and not self.sees:
            reason = (
                "Error in iterating prediction stream: ValueError: Vision add-on is not loaded, "
                "but images were provided for processing"
            )
            return Reply({"error": {"message": reason}, "message": reason})
        tokens = self.count(call["messages"], call.get("tools"))
        if tokens >= self.context:
            reason = (
                f"Trying to keep the first {tokens} tokens when context the overflows. However, "
                f"the model is loaded with context length of only {self.context} tokens, which is "
                "not enough."
            )
            return Reply({"error": reason}, 400)
        written = self.write(call, call.get("max_tokens"), self.context - tokens)
        message = written.message
        if not self.has_tools and (calls := message.pop("tool_calls", None)):
            functions = (each["function"] for each in calls)
            made = (f | {"arguments": json.loads(f["arguments"])} for f in functions)
            message["content"] = "".join(f"[TOOL_REQUEST]{json.dumps(each)}" for each in made)
        message |= {"reasoning_content": written.thought} if written.thought else {}
        return Reply(written.body(tokens, stats={}))
