"""Speakers in questions, in the agent's tools and in MCP."""

import pytest
from anyio.from_thread import start_blocking_portal

from longtake.core.errors import NotFound
from longtake.query.ask.wording.speakers import speaker_asked, words_to_attribute
from tests.app.mcp.assistant import assistant_for
from tests.support.libraries import copy_library
from tests.support.servers.endpoint import calls_tools, sensibly


def lines(result):
    return [row.as_line(with_stream=False).partition(" ")[2] for row in result.rows]


@pytest.mark.parametrize(
    ("question", "who", "reworded"),
    [
        ("What did Dr. Okafor say about tax?", "Dr. Okafor", "What do they say about tax?"),
        ("Has p7 ever mentioned the port?", "p7", "have they ever mentioned the port?"),
        ("According to Ada, who won?", "Ada", "who won?"),
        ("What did they say about Ada?", None, None),
        ("What is said about Ada?", None, None),
        ("What does the sign say?", None, None),
    ],
)
def test_the_speaker_is_taken_out_of_a_question(question, who, reworded):
    asked = speaker_asked(question)
    assert (asked and (asked.who, asked.question)) == (reworded and (who, reworded))


def test_the_words_are_taken_out_of_a_question():
    assert words_to_attribute('Who said "we will win"?') == "we will win"
    assert words_to_attribute("Who is the mayor?") is None


def test_what_someone_said_comes_only_from_their_lines(known):
    hers, his = (known.ask(f"What did {who} say about the fox?") for who in ("Okafor", "Boris"))
    assert ("jumps" in hers.answer, "sleeps" in hers.answer) == (True, False)
    assert ("jumps" in his.answer, "sleeps" in his.answer) == (False, True)
    assert {piece.speaker for piece in his.evidence} == {"Boris Vance"}
    assert "voices" in his.coverage[0].summary
    assert known.ask("What do they say about the whale?").answered
    for who in ("Ada Okafor", "Lovelace", "Eve Stone"):
        assert not known.ask(f"What did {who} say about the whale?").answered
    assert not known.ask("What did Boris's lawyer say about the whale?").sure
    said = known.ask("What did Okafor say?", streams=["debate", "report"]).answer
    assert ("swan swims" in said, "purple" in said) == (True, False)


def test_who_said_something_is_told_by_their_voice(known):
    answer = known.ask('Who said "the whale sings"?')  # Ada is the one on screen.
    assert (answer.answer, answer.sure) == ("Boris Vance", True)
    assert answer.evidence[0].quote == "the whale sings tonight."
    assert known.ask("Who said the fox?").answer == "Ada Okafor, Boris Vance"
    assert known.ask("Who is speaking at 0:09?", streams="debate").answer == "Boris Vance"
    assert known.ask("Who said the lazy frog rests?").answer.endswith("(a speaker with no name)")
    known.forget_person("Boris", confirm=True)
    answer = known.ask('Who said "the whale sings"?')
    assert (answer.answered, "not recognised" in answer.answer) == (False, True)


def test_the_tools_give_speakers_and_take_people(known):
    here = {"stream": "debate"}
    said = lines(known.use_tool("transcript", here | {"since": 4, "until": 8}))
    assert said == [
        "speech (Ada Okafor): the swan swims and then",
        "speech (Boris Vance): purple elephants dance.",
    ]
    both = here | {"speaker": "Boris", "person": "Okafor"}
    whale = ["speech (Boris Vance): the whale sings tonight."]
    assert lines(known.use_tool("transcript", both)) == whale
    found = known.use_tool("search", {"text": "fox", "speaker": "Boris"})
    assert {row.speaker for row in found.rows} == {"Boris Vance"}
    listed = lines(known.use_tool("people"))
    assert listed[0].startswith("person: Ada Okafor (p")
    assert "named on screen), on screen 14 s, speaks" in listed[0]
    rows = known.use_tool("people", {"name": "Okafor", "stream": "report"}).rows
    assert [row.text for row in rows] == ["Ada Okafor (on screen)", "Ada Okafor (speaking)"]


def test_nothing_is_told_of_other_streams(known):
    hidden = known.person("Lovelace").id
    for tool in ("people", "transcript"):
        text = known.use_tool(tool, streams="debate").model_dump_json()
        assert ("Boris Vance" in text, "Ada" in text) == (True, False)
    assert "Ada" not in known.ask("Who said the fox jumps?", streams="debate").model_dump_json()
    assert "Boris" not in known.ask("Who said the whale sings?", without=["names"]).answer
    for who in ("Okafor", "Lovelace", hidden, "p999"):
        with pytest.raises(NotFound, match="nobody here has"):
            known.use_tool("search", {"text": "fox", "person": who}, streams="debate")

    with assistant_for("debate") as assistant:
        assert "Ada" not in assistant.text("people")
        assert assistant.fields("search", text="Ada Okafor")["people"] == []
        assert "nobody here has" in assistant.refusal("search", person=hidden)
        assert len(assistant.fields("search", speaker="Boris")["hits"]) == 2
    with assistant_for() as assistant:
        assert "(Ada Okafor)" in assistant.text("transcript", stream="debate", speaker="Okafor")


def test_mcp_offers_people_only_where_there_are_some(home, debate_home):
    def offered():
        with assistant_for() as assistant, start_blocking_portal() as portal:
            tools = portal.call(assistant.server.list_tools)
        return {tool.name for tool in tools if "speaker" in tool.input_schema["properties"]}

    assert offered() == set()
    copy_library(debate_home, home)
    assert offered() == {"search", "transcript"}


def test_the_agent_is_offered_people_only_where_there_are_some(
    remote_models, endpoint, home, debate_home, programme
):
    def answer_at_once(call):
        if not call.is_agent_turn:
            return sensibly(call)
        offered.append("speaker" in str(call["tools"]))
        return calls_tools(call, ("answer", {"answer": "", "evidence": []}))

    copy_library(debate_home, home)
    remote_models.index(programme, captions=False, ocr=False, speech=False)
    endpoint.rule = answer_at_once
    for stream in ("debate", "programme"):
        offered = []
        remote_models.ask("What did Boris say about the fox?", streams=stream)
        assert set(offered) == {stream == "debate"}
