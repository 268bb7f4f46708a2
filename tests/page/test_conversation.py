"""The Ask view's follow-ups, with the agent at the scripted endpoint."""

import threading

import pytest
from playwright.sync_api import expect

from longtake.app import Library
from tests.page.actions import landing, press, submit, visit
from tests.query.ask.test_agent import citing, in_turns
from tests.support.libraries import copy_library
from tests.support.servers.endpoint import Reply, fails, sensibly

FIRST, SECOND = "What colour is the frog?", "Are you <b>sure</b>?"


@pytest.fixture
def library(fakes, home, endpoint, indexed_home):
    copy_library(indexed_home, home)
    with Library(home, vlm_url=endpoint.url, vlm_model="able") as opened:
        opened.streams()
        yield opened


@pytest.fixture
def sent(page):
    """The body of each question that the page sends."""
    bodies = []
    page.on("request", lambda r: r.url.endswith("ask/events") and bodies.append(r.post_data_json))
    return bodies


def test_a_conversation_outlasts_playing_going_back_and_a_reload(page, address, sent):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{address}/#/ask?stream=programme&until=0:12")
    page.get_by_label("Strategy").select_option("Agent")
    submit(page, "Question", FIRST)
    submit(page, "Follow-up", SECOND)
    expect(verdicts := page.locator(".verdict")).to_have_text(["green", "green"])
    expect(page.get_by_label("Follow-up")).to_have_value("")
    first_id = page.evaluate("history.state.turns[0].answer.id")
    assert sent[1] == {"question": SECOND, "after": first_id, "strategy": "agent"}
    expect(page.locator(".turn .rests").last).to_contain_text("searchable 0:00-0:12")
    assert page.evaluate("document.body.scrollWidth") == 360

    assert landing(page, page.locator(".moment").first.click)[1] == "green"
    page.get_by_role("link", name="Open in the timeline").click()
    expect(page.get_by_role("button", name="Export")).to_be_visible()
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.locator(".turn h2")).to_have_text([FIRST, SECOND])
    page.get_by_role("link", name="New conversation").click()
    expect(verdicts).to_have_count(0)
    expect(page.get_by_label("Question")).to_be_focused()
    expect(page.get_by_label("Until")).to_have_value("0:12")
    page.go_back()
    expect(verdicts).to_have_count(2)
    assert len(sent) == 2

    submit(page, "Question", FIRST)  # The same question, and so the same URL.
    expect(verdicts).to_have_count(1)
    assert (len(sent), "after" in sent[2]) == (3, False)


def test_the_agents_steps_are_named_and_a_follow_up_can_be_cancelled_or_fail(page, endpoint):
    goes_on = threading.Event()

    def held_while_looking(call):
        if not call.is_agent_turn:
            goes_on.wait(60)
        return sensibly(call)

    endpoint.rule = held_while_looking
    visit(page, "Ask")
    submit(page, "Question", FIRST)
    progress = page.get_by_role("status").filter(has=page.get_by_label("Progress"))
    expect(progress).to_have_text("Looking closelyCancelSo far: searching.")
    expect(page.get_by_label("Follow-up")).to_be_hidden()
    goes_on.set()
    expect(verdicts := page.locator(".verdict")).to_have_count(1)

    goes_on.clear()
    endpoint.rule = lambda _: goes_on.wait(60) and fails(400, "no such model")
    submit(page, "Follow-up", SECOND)
    expect(progress).to_contain_text("Thinking")
    press(page, "Cancel")
    goes_on.set()
    press(page, "Ask again")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_label("Follow-up")).to_have_value(SECOND)
    endpoint.rule = sensibly
    press(page, "Try again")
    expect(verdicts).to_have_count(2)


def test_a_mistaken_question_shows_what_is_said_and_a_failed_step(page, address, endpoint):
    look = [("look", {"since": f"0:{second:02}", "query": "Who?"}) for second in (4, 9)]
    turns = in_turns(look, citing("green", "", instead="It is a frog."))

    def rule(call):
        if call.form == "Viewed" and "blue" in call.colours:
            return fails(400, "Not this")
        return Reply({"choices": turns(call).body["choices"]})

    endpoint.rule = rule
    visit(page, "Ask")
    submit(page, "Question", "Why is the dog green?")
    expect(page.locator(".verdict")).to_contain_text("The footage says: It is a frog.")
    expect(page.locator(".turn h3")).to_have_text("What the footage says")
    expect(page.locator(".answer")).to_contain_text("1 step failed")
    expect(page.get_by_text("How it was answered")).to_contain_text("no token count for 4 calls")
