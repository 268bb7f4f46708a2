"""The player's transcript: playing and marking words, and correcting lines."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.page.actions import landing, press
from tests.support.browser import sign_in
from tests.support.fake_speech import make_talk
from tests.support.people.footage import Speech, make_people_programme

SAID = [(1, "the fox jumps. the lazy dog sleeps."), (6, "hello Ada.")]
MARKUP = "<img src=x> & <b>frog</b>"


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    path = tmp_path_factory.mktemp("chat") / "chat.mp4"
    return make_talk(path, SAID, [("red", 5), ("blue", 4)])


@pytest.fixture
def heard(library, chat):
    library.index(chat, captions=False, ocr=False)
    return library


def word(page, text):
    return page.get_by_role("list", name="Lines").get_by_role("button", name=text, exact=True)


def exported(page, what, speaker=None):
    page.get_by_label("What").select_option(label=what)
    if speaker:
        page.get_by_label("Speaker").select_option(label=speaker)
    with page.expect_download() as download:
        press(page, "Download")
    return Path(download.value.path()).read_text()


def test_a_word_plays_and_a_selection_is_marked_and_exported(heard, page, address):
    page.goto(f"{address}/#/streams/chat")
    assert landing(page, word(page, "hello").click) == (6, "blue")
    expect(page.locator("video")).to_have_js_property("ended", True)
    page.locator("video").evaluate("(video) => { video.currentTime = 2.7 }")
    expect(page.locator(".said")).to_have_text("lazy")
    word(page, "fox").drag_to(word(page, "lazy"))
    expect(page.locator(".word.marked")).to_have_text(["fox", "jumps.", "the", "lazy"])
    press(page, "Export marked")
    assert exported(page, "Transcript (plain text)") == "[0:01] fox jumps.\n[0:02] the lazy\n"
    press(page, "Scenes")
    expect(page.locator(".lines .speech").last).to_have_text("hello Ada.")


def test_the_keys_mark_and_correct_and_markup_stays_text(heard, page, address):
    page.goto(f"{address}/#/streams/chat")
    expect(word(page, "fox")).to_be_visible()
    page.get_by_role("button", name="Scenes").focus()
    for key in ("Tab", "ArrowDown", "ArrowRight", "Shift+ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".word.marked")).to_have_text(["lazy", "dog"])
    for key in ("Escape", "e"):
        page.keyboard.press(key)
    expect(page.locator(".word.marked")).to_have_count(0)
    expect(page.get_by_label("What was said")).to_have_value("the lazy dog sleeps.")
    page.get_by_label("What was said").fill("...")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("That line has no word")
    page.get_by_label("What was said").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".spoken li p").nth(1)).to_have_text(MARKUP)
    assert heard.transcript("chat").lines[1].text == MARKUP
    expect(word(page, "<img")).to_be_focused()
    for key in ("Tab", "Enter"):  # The line's first button undoes its correction.
        page.keyboard.press(key)
    expect(page.locator(".spoken li p").nth(1)).to_have_text("the lazy dog sleeps.")


def test_a_viewer_is_offered_no_correction(heard, stranger, address):
    sign_in(stranger, address, "reader")
    stranger.goto(f"{address}/#/streams/chat")
    word(stranger, "fox").press("e")
    expect(stranger.locator(".spoken :is(.tool, form)")).to_have_count(0)


def test_lines_appear_while_a_stream_is_still_heard(library, chat, page, address):
    library.index(chat, captions=False, ocr=False, speech=False)
    page.route(
        "**/v1/streams/chat",
        lambda route: route.fulfill(json=route.fetch().json() | {"state": "indexing"}),
    )
    page.goto(f"{address}/#/streams/chat")
    expect(page.locator(".lines li").first).to_have_text("0:00No caption")
    library.index(chat, captions=False, ocr=False)
    expect(word(page, "hello")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")


def test_a_speaker_is_named_and_linked_and_their_lines_are_exported(
    library, page, address, tmp_path
):
    said = [Speech(1, 1, "the fox jumps."), Speech(2, 4, "hello my name is Boris.")]
    film = make_people_programme(tmp_path / "two.mp4", speeches=said, shots=[("green", 8)])
    library.index(film, people=True, captions=False, ocr=False)
    first = library.transcript("two").lines[0].speaker_id
    library.name_person(first, "<i>Ada</i>")
    page.goto(f"{address}/#/streams/two")
    speaker = page.get_by_role("link", name="<i>Ada</i>")
    expect(speaker).to_have_attribute("href", f"#/people?person={first}")
    press(page, "Export")
    written = exported(page, "Transcript (plain text)", "<i>Ada</i>")
    assert written == "[0:01] <i>Ada</i>: the fox jumps.\n"
