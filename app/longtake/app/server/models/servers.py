"""The common servers: their usual addresses, and what to change on each when a check fails."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

Topic = Literal["context", "pictures", "tools"]

ADVISED_CONTEXT_TOKENS = 32768
OLLAMA_OWNER = "library"


@dataclass(frozen=True)
class Server:
    name: str
    url: str
    remedies: dict[Topic, str]
    owner: str | None = None
    """What its list of models gives as `owned_by`."""

    @property
    def is_hosted(self) -> bool:
        return self.url.startswith("https:")


_HOSTED: dict[Topic, str] = {
    "context": "choose a model with a larger context",
    "pictures": "choose a model that takes images",
    "tools": "choose a model that supports tools",
}
SERVERS = (
    Server(
        "Ollama",
        "http://localhost:11434/v1",
        {
            "context": f"restart it with OLLAMA_CONTEXT_LENGTH={ADVISED_CONTEXT_TOKENS}",
            "pictures": "choose a model for which `ollama show` lists vision",
            "tools": "choose a model for which `ollama show` lists tools",
        },
        OLLAMA_OWNER,
    ),
    Server(
        "llama.cpp",
        "http://localhost:8080/v1",
        {
            "context": f"start llama-server with -c {ADVISED_CONTEXT_TOKENS} for each of its slots",
            "pictures": "start llama-server with the model's projector file in --mmproj",
            "tools": "choose a model whose chat template supports tools, and leave out --no-jinja",
        },
        "llamacpp",
    ),
    Server(
        "vLLM",
        "http://localhost:8000/v1",
        {
            "context": f"start it with --max-model-len {ADVISED_CONTEXT_TOKENS}",
            "pictures": "serve a vision model, with --limit-mm-per-prompt '{\"image\": 16}'",
            "tools": "start it with --enable-auto-tool-choice and the model's --tool-call-parser",
        },
        "vllm",
    ),
    Server(
        "LM Studio",
        "http://localhost:1234/v1",
        {
            "context": f"use `lms load --context-length {ADVISED_CONTEXT_TOKENS}`",
            "pictures": "load a model that it marks as taking images",
            "tools": "load a model that it marks as trained for tools",
        },
        "organization_owner",
    ),
    Server("OpenAI", "https://api.openai.com/v1", _HOSTED),
    Server("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", _HOSTED),
    Server("Anthropic", "https://api.anthropic.com/v1", _HOSTED),
    Server("OpenRouter", "https://openrouter.ai/api/v1", _HOSTED),
)


def remedy(url: str, topic: Topic, owners: Collection[str] = ()) -> str:
    """Say what to change on the server, known by its host, its models' `owners` or its port.

    If none of those tells which it is, say it for each.
    """
    given = urlsplit(url)
    hosted = [each for each in SERVERS if each.is_hosted]
    own = [each for each in SERVERS if not each.is_hosted]
    if any(urlsplit(each.url).hostname == given.hostname for each in hosted):
        return _HOSTED[topic]
    likely = [each for each in own if each.owner in owners]
    likely = likely or [each for each in own if urlsplit(each.url).port == given.port]
    return "; ".join(f"for {each.name}, {each.remedies[topic]}" for each in likely or own)
