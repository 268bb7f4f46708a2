import base64
import sys

import anyio
from mcp import Client, StdioServerParameters

from longtake.app import Library
from longtake.app.client import mcp_server
from longtake.app.resources.home import Home
from longtake.core.media.pictures import from_jpeg
from tests.support.media.programme import colour_of
from tests.support.processes import eventually


def test_the_sdks_client_calls_each_tool(indexed, home):
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "longtake.app", "--home", str(home), "mcp"]
    )
    steps = []

    async def note(progress, total, message):
        steps.append(message)

    async def call_each():
        async with Client(command) as client:
            calls = {
                "list_streams": {},
                "search": {"text": "blue", "k": 1, "until": "0:15"},
                "ask": {"question": "What is green?", "options": ["a fox", "a frog"]},
                "summarise": {"stream": "programme", "since": 3},
                "get_frame": {"stream": "programme", "time": 15},
            }
            assert {each.name for each in (await client.list_tools()).tools} == set(calls)
            results = [await client.call_tool(*e, progress_callback=note) for e in calls.items()]
            return [*results, await client.call_tool("get_frame", {"stream": "other", "time": 1})]

    streams, found, answer, summary, frame, refused = anyio.run(call_each)
    assert [each["name"] for each in streams.structured_content["streams"]] == ["programme"]
    assert [hit["start"] for hit in found.structured_content["hits"]] == [8]
    assert (answer.structured_content["choice"], "inspect.local" in steps) == ("B", True)
    assert "A frog rests." in summary.structured_content["chapters"][0]["text"]
    assert summary.structured_content["programmes"][0]["start"] == 3
    assert colour_of(from_jpeg(base64.b64decode(frame.content[0].data))) == "yellow"
    assert (refused.is_error, "'other'" in refused.content[0].text) == (True, True)


def test_an_idle_server_lets_go_of_the_library(fakes, home, monkeypatch):
    monkeypatch.setattr(mcp_server, "IDLE_SECONDS", 0.05)
    use_library, rival = mcp_server.IdleClosingLibrary(lambda: Library(home)), Home(home)
    with use_library() as library:
        library.streams()
        assert not rival.try_to_own()
    eventually(rival.try_to_own)
    rival.disown()
