import json
import os
import sys
import threading
from datetime import timedelta
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from longtake.app import Library
from longtake.app.mcp import calls, opening, reading
from longtake.app.mcp.exports import ExportsFolder
from longtake.app.resources.home import Home
from longtake.core.errors import Stopped
from longtake.core.models.scheduler import interruptible_sleep
from longtake.query.schemas.tools import TOOL_ARGUMENTS
from tests.app.mcp.assistant import assistant_for, pictures_of, text_of
from tests.support.media.programme import colour_of, make_programme
from tests.support.processes import eventually, running


def command(home, *flags):
    arguments = ["-m", "longtake.app", "--home", str(home), "mcp", *flags]
    return StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))


def test_the_sdks_client_calls_each_tool(two_streams, home):
    steps, talk = [], {"stream": "talk"}
    asked = {
        "list_streams": {},
        "search": {"text": "blue", "k": 1, "until": "0:15"},
        "ask": {"question": "What is green?", "options": ["a fox", "a frog"]},
        "summarise": talk | {"since": 3},
        "get_frame": talk | {"time": 15},
        "outline": {"level": "scenes", "since": "", "until": None},
        "transcript": talk | {"until": "0:15"},
        "skim": {"frames": 20},
        "look": talk | {"since": 4, "until": "0:11", "frames": 2},
        "people": talk | {"name": "fox"},
        "count": {"as_of": "0:10"},
        "play_link": talk | {"time": "-5s"},
        "export_clip": talk | {"since": "0:08", "until": "0:11"},
    }

    async def note(progress, total, message):
        steps.append(message)

    async def call_each():
        async with Client(command(home, "--stream", "talk")) as client:
            tools = (await client.list_tools()).tools
            return tools, {
                n: await client.call_tool(n, asked[n], progress_callback=note) for n in asked
            }

    tools, results = anyio.run(call_each)
    assert {tool.name for tool in tools} == set(asked) >= set(TOOL_ARGUMENTS)
    assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["export_clip"]
    assert [text_of(result) for result in results.values() if result.is_error] == []
    fields = {n: r.structured_content for n, r in results.items() if r.structured_content}
    texts = {name: text_of(result) for name, result in results.items()}
    assert {name: json.loads(texts[name]) for name in fields} == fields
    assert list(fields) == ["list_streams", "search", "ask", "summarise"]
    assert [each["name"] for each in fields["list_streams"]["streams"]] == ["talk"]
    assert [hit["start"] for hit in fields["search"]["hits"]] == [8]
    assert (fields["ask"]["choice"], "inspect.local" in steps) == ("B", True)
    assert fields["summarise"]["programmes"][0]["start"] == 3
    assert list(map(colour_of, pictures_of(results["get_frame"]))) == ["yellow"]
    assert texts["outline"].splitlines()[::2][:2] == [
        "Stream: talk",
        "0:03-0:08 scene: A frog rests.",
    ]
    assert texts["transcript"].startswith("0:01-0:03 speech: hello my name is Ada.\n")
    assert "goodbye" not in texts["transcript"]
    sheets = [line.split()[5:] for line in texts["skim"].splitlines() if line.startswith("Frames")]
    assert (list(map(len, sheets)), len(pictures_of(results["skim"]))) == ([16, 4], 2)
    assert [block.type for block in results["look"].content] == ["text", *2 * ["text", "image"]]
    assert list(map(colour_of, pictures_of(results["look"]))) == ["green", "blue"]
    assert "0:11.9-0:14.0 person: fox" in texts["people"]
    assert "partial count: at least 2 shots" in texts["count"]
    link, _, serve = texts["play_link"].splitlines()
    assert link == "http://127.0.0.1:8750/#/streams/talk?t=15.000"
    assert serve.endswith(f" -m longtake.app --home {home} serve")
    saved, said = texts["export_clip"].splitlines()
    assert list(home.glob("exports/*")) == [Path(saved.partition(" as ")[2])]
    assert said == "Said in it: the whale swims."


def test_export_can_be_switched_off(home):
    async def offered():
        async with Client(command(home, "--no-export")) as client:
            clip = {"stream": "talk", "since": 0, "until": 1}
            return (await client.list_tools()).tools, await client.call_tool("export_clip", clip)

    tools, refused = anyio.run(offered)
    assert ({tool.annotations.read_only_hint for tool in tools}, refused.is_error) == ({True}, True)


@pytest.mark.parametrize("flags", [("--export-gigabytes", "nan"), ("--stream", "")])
def test_a_flag_that_would_lift_a_limit_is_refused(longtake, flags):
    assert longtake("mcp", *flags)[0] == 2


def test_several_streams_are_named_in_each_row(two_streams):
    with assistant_for() as assistant:
        assert assistant.text("outline").splitlines() == [
            "[talks-private] 0:00-0:04 stream: recorded",
            "[talk] 0:00-0:20 stream: recorded",
        ]
        assert "name one" in assistant.refusal("transcript")
        assert "it takes text, streams," in assistant.refusal("search", text="a", stream="talk")


def test_a_question_is_followed_up_by_the_strategy_that_is_named(remote_models, programme):
    remote_models.index(programme)
    with assistant_for("programme") as assistant:
        first = assistant.fields("ask", question="What colour is the frog?", strategy="agent")
        second = assistant.fields("ask", question="Are you sure?", after=first["id"])
        even = assistant.fields("ask", question="What colour is the frog?", strategy="uniform")
    assert (first["answer"], second["answer"]) == ("green", "green")
    assert not any(step["step"].startswith("agent") for step in even["trace"])


def test_a_live_stream_is_clipped_and_linked_by_the_wall_clock(library, tmp_path):
    library.index(make_programme(tmp_path / "door.mp4", [("red", 2)]), realtime=True)
    aired = library.scenes("door").scenes[0].wall_clock
    since, until = ((aired + timedelta(seconds=n)).isoformat() for n in (0.5, 1.5))
    with assistant_for(exports=ExportsFolder(tmp_path / "clips", 1)) as assistant:
        assert "door?t=0.500\n" in assistant.text("play_link", stream="door", time=since)
        assert "(1.0 s," in assistant.text("export_clip", stream="door", since=since, until=until)
        assert f"0:00 was on air at {aired.astimezone():%Y-%m-%dT%H:%M:%S}" in assistant.text(
            "outline"
        )


def test_pictures_are_scaled_down_to_fit_in_a_reply(indexed, monkeypatch):
    with assistant_for() as assistant:
        whole = assistant.result("skim")
        most = sum(len(block.data) for block in whole.content if block.type == "image") // 2
        monkeypatch.setattr(reading, "MAX_PICTURE_BYTES", most * 3 // 4)
        fitted = assistant.result("skim")
    assert sum(len(block.data) for block in fitted.content if block.type == "image") <= most + 8
    assert (text_of(fitted), len(pictures_of(fitted))) == (text_of(whole), 2)


@pytest.mark.parametrize(
    ("tool", "work", "arguments"),
    [
        ("outline", "longtake.query.service.run_tool", {}),
        ("ask", "longtake.query.service.answer", {"question": "Why?"}),
        ("summarise", "longtake.query.summaries.summariser.read_outline", {"stream": "programme"}),
        (
            "export_clip",
            "longtake.query.export.files.write_video",
            {"stream": "programme", "since": 0, "until": 5},
        ),
    ],
)
def test_a_long_call_reports_progress_and_cancelling_stops_its_work(
    indexed, monkeypatch, tmp_path, tool, work, arguments
):
    began, stopped, reported = threading.Event(), threading.Event(), []

    def endless(*given):
        check = given[-1] if tool == "export_clip" else lambda: interruptible_sleep(0)
        began.set()
        try:
            eventually(check)
        except Stopped:
            stopped.set()
            raise

    async def cancel_once_under_way(server):
        async with Client(server) as client:
            with anyio.CancelScope() as call:

                async def note(progress, total, message):
                    reported.append(progress)
                    if began.is_set() and len(reported) > 2:
                        call.cancel()

                await client.call_tool(tool, arguments, progress_callback=note)
            return await client.call_tool("list_streams", {})

    monkeypatch.setattr(calls, "PROGRESS_SECONDS", 0.02)
    monkeypatch.setattr(work, endless)
    with assistant_for(exports=ExportsFolder(tmp_path / "clips", 1)) as assistant:
        assert not anyio.run(cancel_once_under_way, assistant.server).is_error
        eventually(stopped.is_set)
    assert reported == sorted(set(reported))
    assert list(tmp_path.glob("clips/*")) == []


def test_an_idle_server_lets_go_of_the_library(fakes, home, monkeypatch):
    monkeypatch.setattr(opening, "IDLE_SECONDS", 0.05)
    use_library, rival = opening.IdleClosingLibrary(lambda: Library(home), Home(home)), Home(home)
    with use_library() as library:
        library.streams()
        assert not rival.try_to_own()
    eventually(rival.try_to_own)
    rival.disown()


def test_serve_takes_the_library_over_and_links_then_go_to_it(indexed, home, monkeypatch):
    monkeypatch.setattr(opening, "IDLE_SECONDS", 1e9)
    indexed.close()
    moment = {"stream": "programme", "time": "0:09"}
    with assistant_for() as assistant:
        assert "The page is not running" in assistant.text("play_link", **moment)
        with running("serve", "--port", 0) as process:
            page = process.stdout.readline().split()[-1].partition("#")[0]
            reply = assistant.text("play_link", **moment)
        assert reply.splitlines()[0] == f"{page}#/streams/programme?t=9.000"
        assert (home / "token").read_text().strip() not in reply
        assert "The page is not running" in assistant.text("play_link", **moment)
        assert "ends at 0:20" in assistant.refusal("play_link", stream="programme", time=20)


def test_a_clip_quotes_only_the_words_that_are_mostly_in_it(two_streams, tmp_path):
    with assistant_for(exports=ExportsFolder(tmp_path / "clips", 1)) as assistant:
        cut = assistant.text("export_clip", stream="talk", since=9.25, until=9.85)
        assert cut.endswith("Said in it: whale")
        assert "Said" not in assistant.text("export_clip", stream="talk", since=5, until=6)
