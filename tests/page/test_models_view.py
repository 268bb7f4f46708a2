"""The Models view, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.page.actions import press, submit, visit
from tests.support.browser import sign_in
from tests.support.processes import eventually
from tests.support.servers.endpoint import Reply, says, scripted_endpoint


def card(page, title="Vision model"):
    return page.get_by_role("region", name=title)


def test_the_owner_tests_saves_and_removes_an_endpoint(indexed, page, endpoint):
    endpoint.key, endpoint.listing = "sk-secret", Reply({"data": [{"id": "<b>able</b>"}]})
    visit(page, "Models")
    card(page).get_by_role("button", name="Set an endpoint").click()
    form = page.get_by_role("dialog")
    address, key = form.locator("[name=url]"), form.locator("[name=key]")
    form.locator("[name=server]").select_option(label="OpenAI")
    expect(address).to_have_value("https://api.openai.com/v1")
    key.fill("for-another-address")
    address.fill(endpoint.url)
    expect(key).to_have_value("")
    key.fill("sk-secret")
    press(page, "List models")
    expect(form.locator("[name=model]")).to_have_value("<b>able</b>")
    press(page, "Test")
    expect(form.get_by_role("list", name="Test results")).to_contain_text("it sees 16 frames")
    assert indexed.models().chat[0].url is None
    press(page, "Save")
    expect(card(page)).to_contain_text("for each hour of footage")
    expect(card(page, "Language model")).to_contain_text("<b>able</b>")
    assert "sk-secret" not in page.content()

    endpoint.calls.clear()
    earlier = page.get_by_role("region", name="Earlier captions")
    press(page, "Caption again")
    assert endpoint.calls == []
    press(page, "Caption it")
    expect(earlier).to_have_count(0)
    assert indexed.wait("programme").state == "done"
    assert set(endpoint.keys_seen) == {"sk-secret"}

    endpoint.rule = lambda _: says("Red.")
    card(page).get_by_role("button", name="Test").click()
    expect(card(page)).to_contain_text("--mmproj")
    press(page, "Remove")
    press(page, "Remove")
    expect(card(page)).to_contain_text("On this machine")


def test_the_page_asks_before_an_unfinished_stream_is_captioned_again(
    library, page, endpoint, programme
):
    library.index(programme, realtime=True, wait=False)
    eventually(lambda: library.stream("programme").coverage.captioned)
    library.stop("programme")
    visit(page, "Models")
    card(page).get_by_role("button", name="Set an endpoint").click()
    page.locator("[name=url]").fill(endpoint.url)
    page.locator("[name=model]").fill("able")
    question = page.get_by_role("dialog", name="Caption unfinished streams again?")
    press(page, "Save")
    expect(question).to_contain_text("from their start: programme")
    expect(question).not_to_contain_text("--recaption")
    question.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    assert (library.models().chat[0].url, endpoint.calls) == (None, [])
    press(page, "Save")
    press(page, "Caption them again")
    expect(card(page)).to_contain_text(endpoint.url)


def test_a_declined_question_leads_to_the_models_and_back(indexed, page, endpoint):
    with scripted_endpoint() as gone:
        pass
    visit(page, "Ask")
    submit(page, "Question", "How many times does the frog jump?")
    expect(page.locator(".verdict")).to_contain_text("That needs a larger model.")
    page.get_by_role("link", name="Set up a model").click()
    card(page).get_by_role("button", name="Set an endpoint").click()
    page.locator("[name=url]").fill(gone.url)
    page.locator("[name=model]").fill("able")
    press(page, "Save")
    expect(card(page).locator(".badge")).to_have_text("not answering")
    expect(card(page).get_by_role("alert")).to_contain_text("cannot reach")
    expect(card(page)).not_to_contain_text("`")
    page.go_back()
    page.get_by_role("link", name="Check the models").click()
    expect(page.locator(".verdict")).to_have_count(0)
    indexed.set_model("vision", endpoint.url, "able")
    page.get_by_role("link", name="Ask it again").click()
    expect(page.locator(".turn h2")).to_have_text("How many times does the frog jump?")
    assert endpoint.calls


@pytest.fixture
def variables(monkeypatch, endpoint):
    monkeypatch.setenv("LONGTAKE_VLM_URL", endpoint.url)
    monkeypatch.setenv("LONGTAKE_VLM_MODEL", "able")


def test_a_variable_wins_and_the_page_says_so(variables, page):
    visit(page, "Models")
    expect(card(page)).to_contain_text("LONGTAKE_VLM_URL is set, and wins")
    expect(card(page).get_by_role("button")).to_have_text(["Test"])


def test_a_viewer_can_only_look(variables, stranger, address):
    sign_in(stranger, address, "reader")
    visit(stranger, "Models")
    expect(card(stranger)).to_contain_text("able")
    expect(stranger.get_by_role("main").get_by_role("button")).to_have_count(0)
