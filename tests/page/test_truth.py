"""The page says only what is so, and loses nothing."""

import re
from datetime import timedelta, timezone

import numpy as np
from playwright.sync_api import expect

from tests.ingest.media import make_playlist
from tests.page.actions import landing, press, submit, visit
from tests.support.browser import sign_in
from tests.support.fake_speech import make_talk
from tests.support.media.programme import colour_of, make_programme
from tests.support.processes import eventually
from tests.support.said import speech_in
from tests.support.servers.web import served

COLOUR_OF_IMAGE = """(image) => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d");
  paint.drawImage(image, 0, 0, 1, 1);
  return [...paint.getImageData(0, 0, 1, 1).data].slice(0, 3);
}"""


def held(page, pattern):
    """Keep back each POST to a route, until the test lets it go on."""
    routes = []
    page.route(pattern, lambda e: routes.append(e) if e.request.method == "POST" else e.fallback())
    return lambda: eventually(lambda: page.evaluate("1") and routes)[0]


def test_a_range_is_a_range_and_a_spoken_hit_plays_from_before_its_words(
    library, page, address, tmp_path
):
    library.index(make_talk(tmp_path / "talk.mp4", [(13, "purple elephants dance tonight.")]))
    page.goto(f'{address}/#/search?q="elephants"&from=0:10&until=0:16')
    expect(page.locator(".moment").first).to_contain_text("purple elephants dance tonight.")
    expect(page.locator(".rests summary")).to_contain_text("is complete: searchable 0:10-0:16")
    assert 12 <= landing(page, page.locator(".moment").first.click)[0].expected < 13.4
    page.goto(f"{address}/#/search?q=red&from=5:00")
    expect(page.locator(".rests summary")).to_contain_text("the stream ends at 0:20")


def test_a_stage_that_is_off_and_an_empty_transcript_are_said(library, page, address, programme):
    library.index(programme, speech=False, captions=False)
    off = "Speech is not indexed for this stream"
    expect(page.locator(".stream")).to_contain_text(off)
    expect(page.locator(".stream")).to_contain_text(str(programme))
    page.goto(f"{address}/#/search?q=hello&in=speech")
    expect(page.locator(".rests summary")).to_contain_text(off)
    page.goto(f"{address}/#/streams/programme")
    expect(page.locator(".lines li").first).to_have_text("0:00No caption")
    press(page, "Export")
    page.get_by_label("What").select_option("srt speech")
    press(page, "Download")
    expect(page.get_by_role("dialog")).to_contain_text("There is no transcript")


def test_a_shown_wall_clock_time_finds_its_hit_in_another_zone(library, browser, address, tmp_path):
    library.index(make_programme(tmp_path / "tv.mp4", [("red", 2), ("blue", 2)]), realtime=True)
    (hit,) = library.search("blue", k=1).hits
    shown = f"{hit.wall_clock.astimezone(timezone(timedelta(hours=9))):%Y-%m-%d %H:%M:%S}"
    with browser.new_context(timezone_id="Asia/Tokyo") as context:
        sign_in(page := context.new_page(), address, "reader")
        page.goto(f"{address}/#/search?q=blue")
        page.locator(".moment").first.click()
        expect(page.locator("#preview")).to_contain_text(shown)
        submit(page, "From", shown)
        expect(page).to_have_url(re.compile("from=.*Z"))
        expect(page.locator(".moment").first).to_contain_text("whale")
        expect(page.get_by_label("From")).to_have_value(shown)


def test_undo_takes_back_its_own_edit_once(indexed, page, address):
    def names():
        return {each.name for each in indexed.entities().entities} - {"whale", "canary"}

    for entity, name in (("e1", "Reynard"), ("e2", "Jeremy")):
        page.goto(f"{address}/#/entities?stream=programme&entity={entity}")
        expect(page.locator(".entity")).to_contain_text("fox" if entity == "e1" else "frog")
        press(page, "Rename")
        submit(page, "Name", name)
        expect(page.locator(".entity")).to_contain_text(name)
    undo = page.get_by_role("button", name="Undo", exact=True)
    undo.first.click()
    expect(page.get_by_role("button", name="Redo")).to_be_visible()
    undo.dispatch_event("click", {"detail": 2})  # A double click ends on the other toast.
    expect(undo).to_have_count(1)
    assert names() == {"fox", "Jeremy"}
    press(page, "Redo")
    eventually(lambda: names() == {"Reynard", "Jeremy"})


def test_adding_again_changes_nothing_and_another_address_is_asked_about(
    indexed, page, programme, tmp_path
):
    press(page, "Add a stream")
    page.get_by_label("Address").fill(str(programme))
    page.get_by_label("Play a file as live").check()
    press(page, "Add")
    expect(page.locator(".toast")).to_contain_text("Already indexed as programme.")
    assert not indexed.stream("programme").live

    make_playlist(tmp_path / "site")
    (tmp_path / "site/live.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na0.ts")
    with served(tmp_path / "site") as first, served(tmp_path / "site") as second:
        indexed.index(f"{first.url}/live.m3u8", name="door", wait=False)
        indexed.stop("door")
        press(page, "Add a stream")
        page.get_by_label("Address").fill(f"{second.url}/live.m3u8")
        page.get_by_label(re.compile(r"^Name(?! ?s)")).fill("door")
        press(page, "Add")
        expect(page.get_by_role("dialog").last).to_contain_text("from another address?")
        assert indexed.stream("door").source.startswith(first.url)
        press(page, "Use the new address")
        eventually(lambda: indexed.stream("door").source.startswith(second.url))


def test_a_removed_stream_is_gone_everywhere(library, page, address, tmp_path):
    def poster():
        image = page.locator(".poster img")
        expect(image).to_have_js_property("complete", True)
        return colour_of(np.array([[image.evaluate(COLOUR_OF_IMAGE)]]))

    red, blue = (make_programme(tmp_path / f"{each}.mp4", [(each, 6)]) for each in ("red", "blue"))
    library.index(red, name="tv")
    expect(page.locator(".badge.done")).to_be_visible()
    assert poster() == "red"
    assert landing(page, lambda: page.goto(f"{address}/#/streams/tv"))[1] == "red"
    library.remove("tv")
    library.index(blue, name="tv")
    expect(page.get_by_text("tv has been removed")).to_be_visible()
    expect(page.locator("video")).to_have_count(0)
    visit(page, "Streams")
    assert poster() == "blue"
    assert landing(page, page.get_by_role("link", name="tv").click)[1] == "blue"

    library.add_watch("phrase", "storm warning", streams="tv")
    library.remove("tv")
    visit(page, "Watches")
    expect(page.locator(".watch .badge")).to_be_visible()


def test_names_typed_with_an_upload_spell_its_speech(library, page, tmp_path):
    visit(page, "Streams")
    press(page, "Add a stream")
    talk = make_talk(tmp_path / "talk.mp4", [(1, "Ada and Boris")], [("red", 4)])
    page.get_by_label("Or upload a file").set_input_files(talk)
    page.get_by_text("Vocabulary").click()
    page.get_by_label("Names and terms").fill("Áda\nBorís\n")
    press(page, "Add")
    expect(page.get_by_role("dialog")).to_have_count(0)
    library.wait("talk")
    assert speech_in(library) == "Áda and Borís"


def test_going_back_asks_before_it_drops_an_upload(library, page, programme):
    questions = []
    page.on("dialog", lambda asked: (questions.append(asked.message), asked.dismiss()))
    upload = held(page, "**/v1/uploads?*")
    visit(page, "Search")
    visit(page, "Streams")
    press(page, "Add a stream")
    page.get_by_label("Or upload a file").set_input_files(programme)
    press(page, "Add")
    route = upload()
    page.go_back()
    expect(page.get_by_label("Search for")).to_be_attached()
    assert questions == ["programme.mp4 is still being uploaded. Stop the upload?"]
    route.continue_()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert library.wait("programme").seconds == 20


def test_cancelling_a_slow_add_leaves_no_watch(library, page):
    adding = held(page, "**/v1/watches")
    visit(page, "Watches")
    press(page, "Add a watch")
    page.locator("[name=text]").fill("storm warning")
    press(page, "Add")
    route = adding()
    reply = route.fetch()
    assert len(library.watches().watches) == 1
    press(page, "Cancel")
    route.fulfill(response=reply)
    eventually(lambda: page.evaluate("1") and not library.watches().watches, seconds=20)


def test_an_unsure_answer_is_shown_as_a_guess(indexed, page, address):
    answer = indexed.ask("What is green?").model_copy(update={"sure": False})
    events = f"event: answer\ndata: {answer.model_dump_json()}\n\n"
    page.route("**/v1/ask/events", lambda route: route.fulfill(body=events))
    page.goto(f"{address}/#/ask?q=green")
    expect(page.locator(".answer")).to_contain_text("a guess")
