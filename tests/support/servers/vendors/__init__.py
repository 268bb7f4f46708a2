"""Mocks of eight servers' replies and errors, each of which takes over a scripted endpoint."""

from tests.support.servers.vendors.hosted import Anthropic, Gemini, OpenAi, OpenRouter
from tests.support.servers.vendors.local import LlamaCpp, LmStudio, Ollama, Vllm

LOCAL = [Ollama, LlamaCpp, Vllm, LmStudio]
HOSTED = [OpenAi, Gemini, Anthropic, OpenRouter]
