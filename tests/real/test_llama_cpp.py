"""Runs the endpoint client against a real llama.cpp server, with a small model and context."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

import httpx2
import pytest

from longtake.app.demo.programme import photograph
from longtake.core.config.loading import load_settings
from longtake.core.errors import LimitLearned, Unavailable
from longtake.core.media.pictures import to_jpeg
from longtake.core.models.factory import choose_models
from longtake.core.models.protocols import (
    ChatRequest,
    ResponseSchema,
    ToolCall,
    ToolRound,
    ToolSpec,
    ToolTurn,
    UsageMeter,
)
from tests.support.processes import ROOT, eventually, free_port

pytestmark = pytest.mark.real_models

INSTALLED = ROOT / ".servers/llama.cpp"
CONTEXT = 512
SEARCH = ToolSpec(
    "search",
    "Finds footage.",
    {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
)
# So small a model calls a tool only once it has seen itself do so.
EARLIER = ToolRound(
    ToolTurn(calls=[ToolCall(name="search", arguments='{"text": "cats"}')]), ["nothing"]
)


@contextmanager
def serving(log, *options):
    if not (INSTALLED / "installed").exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("llama.cpp is not installed; run `make .servers/llama.cpp/installed`")
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [
        *(INSTALLED / "conda/bin/llama-server", "--model", INSTALLED / "decoder.gguf", *options),
        *f"--ctx-size {CONTEXT} --parallel 1 --threads 1 --no-warmup --offline".split(),
        *f"--host 127.0.0.1 --port {port}".split(),
    ]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}

    def is_ready():
        assert server.poll() is None, log.read_text()
        try:
            return httpx2.get(f"{url}/health", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    with (
        log.open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=out, env=environment) as server,
    ):
        try:
            eventually(is_ready)
            yield f"{url}/v1"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server that takes pictures, with a template that has tools."""
    with serving(
        tmp_path_factory.mktemp("llama") / "log",
        *("--mmproj", INSTALLED / "projector.gguf"),
        *("--chat-template-file", ROOT / "tests/real/llama_cpp/tools.jinja"),
    ) as url:
        yield url


@pytest.fixture(scope="module")
def bare_server(tmp_path_factory):
    """A server with no projector, and the model's own template, which drops tools in silence."""
    with serving(tmp_path_factory.mktemp("llama") / "log") as url:
        yield url


@pytest.fixture
def connect(home):
    home.mkdir()  # Limits are shared only within a library that exists.

    def client(url, **fields):
        settings = load_settings(home=home, vlm_url=url, vlm_model="small", vlm_extra_body=fields)
        return choose_models(settings).vlm

    return client


def test_a_schema_is_honoured(connect, server):
    class Capital(ResponseSchema):
        city: Literal["Lima", "Paris"]
        is_large: bool

    asked = ChatRequest("What is the capital of France?", max_tokens=40, meter=UsageMeter())
    assert connect(server).generate_json(asked, Capital).city == "Paris"
    assert len(asked.meter.calls) == 1


def test_a_long_prompt_teaches_the_context_and_a_new_client_remembers_it(connect, server):
    chat = connect(server)
    assert chat.max_characters is None
    long = ChatRequest("Go on.", "At 0:12 a cat sat on the mat. " * 200, max_tokens=4)
    with pytest.raises(LimitLearned):
        chat.generate(long)
    assert chat.limits().context_tokens == CONTEXT
    fitted = long.data[: chat.max_characters - len(long.instructions)]
    assert chat.generate(replace(long, data=fitted, meter=(meter := UsageMeter())))
    assert CONTEXT / 4 < meter.calls[0].input_tokens < CONTEXT
    assert connect(server).max_characters == chat.max_characters


def test_too_many_frames_lower_the_limit_and_a_frame_is_seen(connect, server):
    chat, cat = connect(server), to_jpeg(photograph("cat"))
    asked = ChatRequest("What animal is this?", pictures=[cat] * chat.max_pictures, max_tokens=12)
    with pytest.raises(LimitLearned):
        chat.generate(asked)
    meter = UsageMeter()
    assert "cat" in chat.generate(replace(asked, pictures=[cat], meter=meter)).lower()
    assert 1 < chat.max_pictures < CONTEXT / meter.calls[0].input_tokens


def test_a_tool_call_comes_back_and_is_taken_with_its_result(connect, server):
    chat, asked = connect(server), ChatRequest("Search for cats.", max_tokens=40)
    turn = chat.call_tools(asked, [SEARCH], [EARLIER])
    assert [(call.name, list(json.loads(call.arguments))) for call in turn.calls] == [
        ("search", ["text"])
    ]
    assert turn.message["tool_calls"][0]["id"]
    meter, rounds = UsageMeter(), [EARLIER, ToolRound(turn, ["a cat at 0:12"])]
    assert chat.call_tools(replace(asked, meter=meter), [SEARCH], rounds).message
    assert (len(meter.calls), chat.limits().calls_tools) == (1, True)


def test_tools_that_the_template_drops_are_offered_in_the_prompt(connect, bare_server):
    chat, meter = connect(bare_server, stop=[".", ",", ":"]), UsageMeter()
    asked = ChatRequest("Answer with one word.", "Is a cat an animal?", max_tokens=40, meter=meter)
    assert chat.call_tools(asked, [SEARCH], []).message is None
    assert meter.calls[-1].input_tokens > meter.calls[0].input_tokens + 40
    assert not chat.limits().calls_tools


def test_a_server_with_no_projector_is_an_outage_that_says_so(connect, bare_server):
    with pytest.raises(Unavailable, match="takes no pictures"):
        connect(bare_server).generate(ChatRequest("Look.", pictures=[to_jpeg(photograph("cat"))]))
