"""The page, in a real browser, on fake models."""

import re
import shutil
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.app.mcp.assistant import assistant_for
from tests.page.actions import landing, press, submit, visit
from tests.support.browser import sign_in
from tests.support.media.programme import make_programme
from tests.support.processes import eventually, running

MARKUP = "<img src=x onerror=hacked=1><b>bold"


def test_a_live_stream_is_added_searched_watched_and_followed(page, tmp_path):
    shots = [("red", 2), ("green", 3), ("blue", 3), ("yellow", 300)]
    visit(page, "Watches")
    press(page, "Add a watch")
    page.get_by_label("Kind").select_option("description")
    page.locator("[name=text]").fill("something blue")
    press(page, "Add")
    expect(page.get_by_role("link", name="something blue")).to_be_visible()

    visit(page, "Streams")
    expect(page.get_by_text("No streams yet")).to_be_visible()
    press(page, "Add a stream")
    page.get_by_label("Or upload a file").set_input_files(
        make_programme(tmp_path / "tv.mp4", shots)
    )
    page.get_by_label("Play a file as live").check()
    press(page, "Add")
    expect(page.locator(".badge.live")).to_be_visible()
    expect(page.locator(".bar .searchable")).to_be_visible()

    visit(page, "Search")
    submit(page, "Search for", "red")
    expect(page.get_by_text("Indexing goes on")).to_be_visible()
    expect(page.locator(".moment").first).to_contain_text("0:0")
    alert = page.locator(".alerted", has_text="something blue")
    assert landing(page, alert.click)[1] == "blue"

    visit(page, "Streams")
    page.get_by_role("link", name="tv").click()
    expect(page.get_by_role("button", name="Live")).to_have_attribute("aria-pressed", "true")
    recorded = page.evaluate("fetch('v1/streams/tv').then((reply) => reply.json())")["seconds"]
    eventually(lambda: page.evaluate("document.querySelector('video').currentTime") > recorded)

    visit(page, "Streams")
    press(page, "Stop")
    expect(page.locator(".badge.stopped")).to_be_visible()
    press(page, "Remove")
    press(page, "Remove")
    expect(page.get_by_text("No streams yet")).to_be_visible()


def test_hits_evidence_and_links_play_from_the_right_frame(indexed, page, address, tmp_path):
    (hit,) = indexed.search("blue", k=1).hits
    page.keyboard.press("/")
    submit(page, "Search for", "blue")
    assert landing(page, page.locator(".moment").first.click) == (hit.play_from, "blue")
    with page.expect_download() as download:
        press(page, "CSV")
    assert "A whale rests." in download.value.path().read_text()
    (tmp_path / "like.jpg").write_bytes(indexed.frame("programme", 16))
    page.get_by_label("Search for").fill("")
    page.locator("[type=file]").set_input_files(tmp_path / "like.jpg")
    expect(page.locator(".moment").first).to_contain_text("canary")

    visit(page, "Ask")
    submit(page, "Question", "What is green?")
    expect(page.locator(".verdict")).to_have_text("A frog.")
    assert landing(page, page.locator(".moment").first.click)[1] == "green"
    page.get_by_text("How it was answered").click()
    expect(page.locator(".trace")).to_contain_text("inspect.local")
    submit(page, "Question", "Where is the unicorn?")
    expect(page.locator(".verdict")).to_have_text("It is not in what is indexed.")

    # The frames on either side of a cut.
    for time, colour in ((11.8, "blue"), (11.9, "red")):
        link = f"{address}/#/streams/programme?t={time}"
        assert landing(page, lambda link=link: page.goto(link)) == (time, colour)
    page.keyboard.press("k")
    assert landing(page, lambda: press(page, "Go to 0:03")) == (3, "green")
    expect(page.locator(".lines:not(.outline *) [aria-current]")).to_contain_text("A frog rests.")
    expect(page).to_have_url(re.compile(r"t=3\.0"))
    # A seek that ends just as a link is followed does not bring the stream back.
    page.locator("video").evaluate(
        "(video) => { location.hash = '/ask'; video.dispatchEvent(new Event('seeked')) }"
    )
    expect(page.get_by_label("Question")).to_be_visible()


def test_entities_are_renamed_merged_and_put_back(indexed, page):
    def names():
        return sorted(each.name for each in indexed.entities().entities)

    visit(page, "Entities")
    page.get_by_role("link", name="fox").click()
    expect(page.locator(".moment")).to_have_count(2)
    press(page, "Rename")
    submit(page, "Name", "Reynard")
    expect(page.locator(".entity")).to_contain_text("Reynard")
    press(page, "Merge into…")
    page.get_by_label("whale").check()
    press(page, "Merge")
    expect(page.locator(".entity")).to_contain_text("3 scenes")
    press(page, "Undo")
    expect(page.locator(".entity")).to_contain_text("2 scenes")
    assert names() == ["Reynard", "canary", "frog", "whale"]
    submit(page, "From", "")
    expect(page).to_have_url(re.compile("ranged"))
    page.get_by_role("link", name="All entities").click()
    expect(page.locator(".gallery li")).to_have_count(4)
    expect(page.get_by_label("From")).to_have_value("")


def test_the_page_says_what_is_missing_and_what_is_new(library, page, address, programme):
    library.index(programme, keep="1s", name="old")
    eventually(lambda: library.retry("old").coverage.expired)
    page.goto(f"{address}/#/search?q=red&stream=old&k=1")
    expect(page.get_by_text("1 moment, and more")).to_be_visible()
    expect(page.locator(".rests summary")).to_contain_text(
        re.compile(r"video of 0:00-0:\d\d has expired")
    )
    watch = page.get_by_role("link", name="Watch for it")
    expect(watch).to_have_attribute("href", "#/watches?text=red&stream=old")
    page.get_by_role("link", name="Show more").click()
    expect(page.get_by_text("2 moments", exact=True)).to_be_visible()
    page.locator(".moment", has_text="0:0").first.click()
    expect(page.locator("#preview")).to_contain_text("has expired")
    assert page.locator("video").evaluate("(video) => video.readyState") == 0

    library.index(programme, name="new")
    failed = library.stream("new").model_dump(mode="json")
    failed["coverage"]["remarks"] = ["It broke."]
    page.route("**/streams/new", lambda route: route.fulfill(json=failed))
    assert landing(page, lambda: page.goto(f"{address}/#/streams/new"))[1]
    expect(page.locator(".problem")).to_have_text("It broke.")

    # An alert's stream is removed, and an older alert moves up beside a new one.
    def alert(second):
        raised = f"2026-01-01T00:00:0{second}Z"
        return {"id": raised, "raised": raised, "watch_name": f"w{second}", "time": 0}

    pages = [{"alerts": [alert(2)], "next": "on"}, {"alerts": [alert(3), alert(1)]}]
    page.goto("about:blank")  # Or a last poll of the old page could take the first reply.
    page.route("**/v1/alerts?*", lambda r: r.fulfill(json=pages.pop(0) if pages[1:] else pages[0]))
    page.goto(f"{address}/#/streams/old")
    expect(page.locator(".alerted b")).to_have_text(["w3"])


def test_a_time_that_is_not_recorded_yet_is_said_so_and_then_shown(indexed, page, address):
    growing = indexed.stream("programme").model_dump(mode="json") | {"state": "indexing"}
    growing["coverage"]["recorded"] = [[0, 4]]
    page.route("**/streams/programme", lambda route: route.fulfill(json=growing))
    page.route("**/playlist.m3u8?*", lambda route: route.fulfill(body="#EXTM3U"))
    page.goto(f"{address}/#/streams/programme?t=9")
    expect(page.locator(".screen")).to_contain_text("not recorded yet")
    expect(page.locator("video")).to_have_js_property("controls", False)
    assert landing(page, page.unroute_all) == (9, "blue")
    expect(page.locator(".screen")).not_to_contain_text("not recorded yet")
    expect(page.locator("video")).to_have_js_property("controls", True)


def test_a_long_watch_name_leaves_room_for_the_streams(library, page, programme):
    library.add_watch("description", "blue", name="a very long name " * 5 + "indeed")
    library.index(programme, captions=False, speech=False, ocr=False)
    visit(page, "Watches")
    stream = page.locator(".moment .name", has_text="programme")
    is_whole, room = stream.evaluate(
        """(name) => [
          name.scrollWidth <= name.clientWidth,
          name.closest(".card").getBoundingClientRect().right - name.getBoundingClientRect().right,
        ]"""
    )
    assert is_whole
    assert room > 0


def test_markup_stays_text_and_a_viewer_on_a_phone_asks_for_ranges(
    library, fakes, stranger, address, programme, tmp_path
):
    fakes.models.vlm.generate = lambda _: MARKUP
    shutil.copy(programme, tmp_path / "a.mp4")
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nwhen 1 <2 & 3> 2 holds\n")
    name = f"{MARKUP} #?%+"
    library.index(tmp_path / "a.mp4", name=name)
    library.rename_entity(name, "e1", MARKUP)
    page, asked = stranger, []
    page.set_viewport_size({"width": 360, "height": 700})
    page.on("request", lambda sent: asked.append(urlsplit(sent.url)))
    sign_in(page, address, "reader")

    def check(text):
        expect(page.locator("main")).to_contain_text(text)
        assert page.locator("img[src=x], b:text('bold')").count() == 0
        assert page.evaluate("[window.hacked, document.body.scrollWidth]") == [None, 360]

    check(name)
    expect(page.get_by_role("button", name=re.compile("Add|Remove"))).to_have_count(0)
    page.get_by_role("link", name=name).click()
    check("when 1 <2 & 3> 2 holds")
    expect(page.locator(".chapters button").first).to_be_visible()
    asking = ("Ask", "Question", "What is said at 0:01?")
    for view, label, text in (("Search", "Search for", "red holds"), asking):
        visit(page, view)
        submit(page, label, text)
        expect(page.locator(".moment").first).to_be_visible()
        check(MARKUP)
    visit(page, "Entities")
    check(MARKUP)
    bounds = {each.path.split("/")[-1]: parse_qs(each.query) for each in asked}
    for route in ("transcript", "summary", "playlist.m3u8", "entities"):
        assert "since" in bounds[route]


def test_the_link_that_serve_prints_signs_in_once(browser):
    with running("serve", "--port", 0) as process:
        link = process.stdout.readline().split()[-1]
        for expected in ("No streams yet", "the link is used or old"):
            with browser.new_context() as context:
                (page := context.new_page()).goto(link)
                expect(page.get_by_text(expected)).to_be_visible()
                assert "code" not in page.url


def test_an_assistants_link_to_a_service_plays_after_signing_in(
    library, stranger, address, programme
):
    library.index(programme, name=(name := "a+b #?% \u00e9"))
    with assistant_for(url=address, token="reader") as assistant:
        link = assistant.text("play_link", stream=name, time="0:09").splitlines()[0]
    assert "reader" not in link
    stranger.goto(link)
    assert landing(stranger, lambda: sign_in(stranger, link, "reader")) == (9, "blue")
