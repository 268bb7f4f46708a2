"""Mocks of hosted services. Wording that their manuals lack is as their users quote it."""

import json

from tests.support.servers.endpoint import Reply, fails
from tests.support.servers.vendors.base import MockServer, pictures_in, unanswered_call

SIGNATURE = "c2lnbmVk"


def turns_with_calls(call):
    return [message for message in call["messages"] if message.get("tool_calls")]


class OpenAi(MockServer):
    """Follows the `openai` package's types/chat, for a reasoning model.

    Tools need reasoning to be off, as in BerriAI/litellm 34569. The context's error is as in
    lmstudio-ai/lmstudio-bug-tracker 2322.
    """

    thinking = 300
    account_faults = (
        fails(429, "You exceeded your current quota.", code="insufficient_quota"),
        fails(403, "Country, region, or territory not supported"),
        fails(400, "Your organization must be verified to use the model `able`."),
        fails(404, "The model `able` has been deprecated.", code="model_not_found"),
    )

    def reply(self, call):
        if refusal := self.refusal(call):
            return fails(400, refusal, type="invalid_request_error")
        tokens = self.count(call["messages"], call.get("tools"))
        if tokens > self.context:
            reason = (
                f"This model's maximum context length is {self.context} tokens. However, your "
                f"messages resulted in {tokens} tokens. Please reduce the length of the messages."
            )
            return fails(400, reason, code="context_length_exceeded")
        written = self.write(call, call.get("max_completion_tokens"), 128_000)
        if not written.text_tokens:
            return fails(
                400,
                "Could not finish the message because max_tokens or model output limit was "
                "reached. Please try again with higher max_tokens.",
            )
        written.message |= {"refusal": None, "annotations": []}
        body = written.body(tokens)
        body["usage"]["completion_tokens_details"] = {"reasoning_tokens": written.thought_tokens}
        return Reply(body)

    def refusal(self, call):
        reasons = {
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use "
            "'max_completion_tokens' instead.": "max_tokens" in call,
            "Unsupported value: 'temperature' does not support 0 with this model. Only the default "
            "(1) value is supported.": "temperature" in call,
            "Function tools with reasoning_effort are not supported for able in "
            "/v1/chat/completions. To use function tools, use /v1/responses or set "
            "reasoning_effort to 'none'.": "tools" in call
            and call.get("reasoning_effort") != "none",
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            "to each 'tool_call_id'.": unanswered_call(call["messages"]),
            "Invalid content type. image_url is only supported by certain models.": not self.sees
            and pictures_in(call["messages"]),
        }
        return next((reason for reason, applies in reasons.items() if applies), None)


def google_error(status, message, name="INVALID_ARGUMENT"):
    return Reply([{"error": {"code": status, "message": message, "status": name}}], status)


class Gemini(MockServer):
    """Follows ai.google.dev/gemini-api/docs/openai.

    A call needs its signature back, as in microsoft/copilot-intellij-feedback 1381. The context's
    error is as in google-gemini/gemini-cli 4692.
    """

    picture_tokens = 1100
    thinking = 300
    fields = frozenset(
        (
            "model",
            "messages",
            "max_tokens",
            "temperature",
            "response_format",
            "tools",
            "reasoning_effort",
        )
    )
    account_faults = (
        google_error(400, "User location is not supported for the API use.", "FAILED_PRECONDITION"),
        google_error(404, "This model models/able is no longer available.", "NOT_FOUND"),
    )

    def reply(self, call):
        for name in call.keys() - self.fields:
            reason = f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.'
            return google_error(400, reason)
        signature = {"google": {"thought_signature": SIGNATURE}}
        if any(
            m["tool_calls"][0].get("extra_content") != signature for m in turns_with_calls(call)
        ):
            return google_error(
                400,
                "Function call is missing a thought_signature in functionCall parts. This is "
                "required for tools to work correctly.",
            )
        tokens = self.count(call["messages"], call.get("tools"))
        if tokens > self.context:
            return google_error(
                400,
                f"The input token count ({tokens}) exceeds the maximum number of tokens allowed "
                f"({self.context}).",
            )
        written = self.write(call, call.get("max_tokens"), 65_536)
        written.message = {name: value for name, value in written.message.items() if value}
        for first in written.message.get("tool_calls", [])[:1]:
            first["extra_content"] = signature
        body = written.body(tokens)
        body["usage"]["completion_tokens"] = written.text_tokens  # Thinking is only in the total.
        return Reply(body)


class Anthropic(MockServer):
    """Follows platform.claude.com/docs/en/api/openai-sdk, by which `response_format` is ignored.

    It refuses a temperature, as in anthropics/skills, claude-api/shared/error-codes.md. The lack
    of credit is as in anthropics/claude-code 66297.
    """

    account_faults = (
        fails(400, "Your credit balance is too low to access the Anthropic API."),
        fails(404, "model: able", type="not_found_error"),
    )

    def page(self, _):
        return fails(401, "Invalid bearer token", type="authentication_error")

    def reply(self, call):
        if "temperature" in call:
            return fails(400, "`temperature` is deprecated for this model.")
        if any(message["content"] == "" for message in call["messages"]):
            return fails(400, "messages: text content blocks must be non-empty")
        if lone := unanswered_call(call["messages"]):
            return fails(400, f"`tool_use` ids were found without `tool_result` blocks: {lone}")
        tokens = self.count(call["messages"], call.get("tools"))
        if tokens > self.context:
            return fails(400, f"prompt is too long: {tokens} tokens > {self.context} maximum")
        written = self.write(call, call.get("max_tokens"), 64_000)
        if call.form and written.finish_reason == "stop":
            text = written.message["content"]
            written.message["content"] = f"Here it is:\n```json\n{text}\n```\nNote the {{braces}}."
        return Reply(written.body(tokens))


class OpenRouter(MockServer):
    """Follows openrouter.ai/docs/api/reference/errors-and-debugging, with its errors in a 200.

    The 404s are as in OpenRouterTeam/ai-sdk-provider 451 and NousResearch/hermes-agent 23411.
    """

    thinking = 300
    details = ({"type": "reasoning.encrypted", "data": SIGNATURE},)
    account_faults = (
        fails(402, "This request requires more credits, or fewer max_tokens.", code=402),
        fails(200, "Insufficient credits", code=402),
        fails(403, "This model is not available in your region.", code=403),
        fails(400, "able is not a valid model ID", code=400),
        Reply({"choices": [{"finish_reason": "error", "error": {"code": 502, "message": "Down"}}]}),
    )

    def reply(self, call):
        if pictures_in(call["messages"]) and not self.sees:
            return fails(404, "No endpoints found that support image input", code=404)
        if "tools" in call and not self.has_tools:
            return fails(404, "No endpoints found that support tool use.", code=404)
        if any(m.get("reasoning_details") != [*self.details] for m in turns_with_calls(call)):
            raw = json.dumps({"error": {"message": "Function call is missing a thought_signature"}})
            return fails(400, "Provider returned error", code=400, metadata={"raw": raw})
        tokens, limit = self.count(call["messages"], call.get("tools")), call.get("max_tokens", 0)
        if tokens + limit > self.context:
            output = f", {limit} in the output" if limit else ""
            reason = (
                f"This endpoint's maximum context length is {self.context} tokens. However, you "
                f"requested about {tokens + limit} tokens ({tokens} of text input{output})."
            )
            return fails(400, reason, code=400)
        written = self.write(call, limit or None, self.context - tokens)
        written.message |= {"reasoning": written.thought, "reasoning_details": self.details}
        return Reply(
            "\n   \n" + json.dumps(written.body(tokens))
        )  # It sends spaces while it waits.
