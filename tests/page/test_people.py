"""The People view: finding, naming and editing people, and exporting what they say."""

import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import opentimelineio as otio
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.page.actions import landing, press, submit, visit
from tests.support.browser import sign_in
from tests.support.people.footage import Face, Speech, make_people_programme, portrait
from tests.support.processes import eventually

FOX = "the quick brown fox jumps over the lazy dog."
SWAN = "the swan swims near the river and then rests."
WHALE = "a whale sings under the purple moon tonight."
FROG = "a frog sleeps on the hill near a river."
HELLO = "hello and goodbye in the river on the hill."
MARKUP = "<img src=x onerror=hacked=1><b>bold</b>"


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    """Person 1 is on each day. So is a lookalike on Tuesday, and a close call on Wednesday."""
    folder = tmp_path_factory.mktemp("media")
    days = {
        "monday": (
            [Face(2, 0, 3), Face(1, 3, 15)],
            [Speech(1, 3.2, FOX), Speech(1, 7.2, FROG), Speech(1, 11.2, HELLO)],
            [("green", 3), ("red", 4), ("blue", 4), ("white", 4)],
        ),
        "tuesday": (
            [Face(1, 0, 5), Face(1, 5, 10, change=2)],
            [Speech(1, 0.4, SWAN), Speech(1, 6, WHALE, change=2)],
            [("blue", 5), ("green", 5)],
        ),
        "wednesday": (
            [Face(1, 0, 3, change=7)],
            [Speech(1, 3.2, FOX, change=7)],
            [("red", 3), ("blue", 6)],
        ),
    }
    return {
        day: make_people_programme(folder / f"{day}.mp4", faces, speeches, shots=shots)
        for day, (faces, speeches, shots) in days.items()
    }


@pytest.fixture
def index(library, days):
    def index(*names, people=True):
        for name in names:
            assert library.index(days[name], people=people, captions=False).state == "done"

    return index


def cards(page):
    return page.locator(".people > li")


def section(page, title):
    return page.get_by_role("region", name=title, exact=True)


def downloaded(page):
    with page.expect_download() as download:
        press(page, "Download")
    return download.value.suggested_filename, Path(download.value.path()).read_text()


def test_a_person_is_named_found_elsewhere_split_from_a_lookalike_and_exported(page, index):
    index("monday", "tuesday")
    visit(page, "People")
    page.get_by_label("Stream").select_option("monday")
    expect(cards(page).locator(".times")).to_contain_text(["0:12 on screen", "0:03 on screen"])
    cards(page).first.get_by_role("button", name="Name").click()
    submit(page, "Name", "Ada Okafor")
    expect(page.get_by_role("button", name="Rename Ada Okafor")).to_be_focused()
    page.reload()
    expect(cards(page).locator(".name")).to_have_text(["Ada Okafor", re.compile("Unnamed")])

    page.get_by_label("Stream").select_option("tuesday")
    expect(cards(page).locator(".name")).to_have_text(["Ada Okafor"])
    cards(page).get_by_role("link", name="Ada Okafor").click()
    shots = section(page, "On screen").locator(".moment")
    expect(shots).to_contain_text(["tuesday0:00", "tuesday0:05"])
    assert landing(page, shots.last.click) == (5, "green")
    page.get_by_label("Stream").select_option("")
    lines = section(page, "Lines").get_by_role("listitem")
    expect(lines).to_contain_text([FOX, FROG, HELLO, SWAN, WHALE])

    page.get_by_label("Select the face in tuesday at 0:05").check()
    page.get_by_label(re.compile("Select the voice in tuesday at 0:0[56]")).check()
    press(page, "Split off…")
    page.get_by_label("The new person's name").fill("Eve")
    press(page, "Split off")
    expect(page.locator(".toast").last).to_contain_text("from Ada Okafor, as Eve. Moved: ")
    expect(page.locator(".toast").last).to_contain_text("face in tuesday 0:05")
    expect(shots.locator(".name")).to_have_text([*["monday"] * 3, "tuesday"])
    expect(lines).to_have_count(4)

    press(page, "Export lines")
    name, text = downloaded(page)
    assert name == "Ada Okafor lines.txt"
    assert text.splitlines() == [
        "# monday",
        f"[0:03] Ada Okafor: {FOX}",
        f"[0:07] Ada Okafor: {FROG}",
        f"[0:11] Ada Okafor: {HELLO}",
        "",
        "# tuesday",
        f"[0:00] Ada Okafor: {SWAN}",
    ]
    press(page, "Export lines")
    page.get_by_role("dialog").get_by_label("As").select_option("vtt")
    press(page, "Download")
    expect(page.get_by_role("alert")).to_contain_text("timed for one stream")
    page.get_by_role("dialog").get_by_label("From").select_option("tuesday")
    assert downloaded(page)[1].count("<v Ada Okafor>the swan swims") == 1
    press(page, "Export shots")
    page.get_by_role("dialog").get_by_label("As").select_option("otio")
    (track,) = otio.adapters.read_from_string(downloaded(page)[1]).video_tracks()
    starts = [(clip.name, round(clip.source_range.start_time.to_seconds())) for clip in track]
    assert starts == [("monday", 3), ("monday", 7), ("monday", 11), ("tuesday", 0)]
    assert track.duration().to_seconds() == pytest.approx(17, abs=1)

    section(page, "Edits").get_by_role("link", name="Eve").click()
    expect(page.get_by_role("heading", name="Eve")).to_be_visible()
    expect(lines).to_contain_text([WHALE])
    expect(lines).to_have_count(1)
    for label, chip in (("Search shots", "Face"), ("Search lines", "Voice")):
        page.get_by_role("link", name=label).click()
        expect(page.get_by_text("Searched for Eve")).to_be_visible()
        expect(page.locator(".moment")).to_have_text([re.compile(f"tuesday.*{chip}")])
        page.go_back()
    page.get_by_role("link", name="Watch for them").click()
    press(page, "Add")
    expect(page.locator(".watch")).to_contain_text("Eve")


def test_suggestions_are_heard_answered_and_undone(page, index, library):
    index("monday", "wednesday")
    visit(page, "People")
    expect(cards(page)).to_have_count(4)
    expect(cards(page).filter(has=page.locator("img"))).to_have_count(3)
    page.get_by_role("link", name="Suggestions 2").click()
    offers = page.locator(".suggestion")
    voices, faces = (offers.filter(has_text=f"{kind} are alike") for kind in ("voices", "faces"))
    voice_alone = voices.locator(".side").filter(has_not_text="on screen")
    expect(voice_alone).to_contain_text("wednesday 0:03")
    assert landing(page, voice_alone.get_by_role("button", name="Listen").click)[1] == "blue"
    stopped = (
        "document.querySelector('video').paused && document.querySelector('video').currentTime"
    )
    assert 6.5 < eventually(lambda: (at := page.evaluate(stopped)) > 4 and at) < 9

    voices.get_by_role("button", name="Refuse").click()
    expect(offers).to_have_count(1)
    expect(faces).to_be_focused()
    faces.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("No suggestions")).to_be_visible()
    assert library.people().total == 3

    page.get_by_role("link", name="Edits").click()
    edits = page.locator(".edits > li")
    expect(edits).to_contain_text([re.compile(r"Merged p\d+ into"), "Refused"])
    edits.first.get_by_role("button", name="Undo").click()
    expect(edits.first).to_contain_text("undone")
    expect(page.get_by_role("link", name="Suggestions 1")).to_be_visible()
    assert library.people().total == 4


def test_people_are_switched_on_named_from_a_photo_merged_and_forgotten(
    page, index, library, home, tmp_path
):
    index("monday", people=False)
    visit(page, "People")
    expect(page.locator(".state")).to_contain_text(re.compile("off in monday.*biometric data"))
    assert not list(home.glob("archive/streams/*/prints"))
    press(page, "Recognise people")
    expect(cards(page).first).to_be_visible()
    library.wait("monday")

    Image.fromarray(portrait(1)).save(tmp_path / "ada.png")
    press(page, "Name from a photo")
    page.get_by_label("With one face").set_input_files(tmp_path / "ada.png")
    page.get_by_role("dialog").get_by_label("Name", exact=True).fill("Ada")
    press(page, "Name them")
    shots = section(page, "On screen").locator(".moment")
    expect(shots).to_contain_text(["0:03", "0:07", "0:11"])

    visit(page, "People")
    cards(page).get_by_role("link", name="Unnamed").click()
    press(page, "Merge into…")
    page.get_by_label("Find by name").fill("nobody")
    expect(page.get_by_text("Nobody else matches")).to_be_visible()
    page.get_by_label("Find by name").fill("ada")
    page.get_by_role("radio", name="Ada").check()
    press(page, "Merge")
    expect(shots).to_have_count(4)
    page.get_by_label("Select the face in monday at 0:00").check()
    press(page, "Not this person")
    expect(shots).to_have_count(3)
    page.locator(".toast").last.get_by_role("button", name="Undo").click()
    expect(shots).to_have_count(4)

    press(page, "Split off the voice")
    press(page, "Split off")
    expect(section(page, "Speaking")).to_have_count(0)
    page.locator(".toast").last.get_by_role("link", name="Unnamed").click()
    expect(section(page, "Lines")).to_contain_text(FOX)
    page.go_back()
    page.get_by_label("Select the face in monday at 0:00").check()
    press(page, "Give to…")
    page.get_by_role("radio").check()
    press(page, "Give")
    expect(shots).to_have_count(3)

    press(page, "Forget…")
    expect(page.get_by_role("dialog")).to_contain_text("erases the prints")
    press(page, "Forget")
    expect(cards(page)).to_have_count(1)
    expect(page.locator("body")).not_to_contain_text("Ada")
    assert not list(home.glob("archive/people/photos/*/*"))
    page.go_back()
    expect(page.get_by_text("There is no such person")).to_be_visible()


def test_a_viewer_edits_nothing_and_names_stay_text_at_any_width(stranger, address, index, library):
    index("monday", "wednesday")
    library.name_person(library.people().people[0].id, f"{MARKUP} {'W' * 50}")
    page = stranger
    page.set_viewport_size({"width": 360, "height": 700})
    sign_in(page, address, "reader")
    edit = re.compile("Name|Rename|Merge|Split|Forget|Accept|Refuse|Undo|Recognise")

    def check(place):
        expect(page.locator(place).first).to_contain_text(MARKUP)
        expect(page.locator(".spinner")).to_have_count(0)
        assert page.locator("img[src=x], b:text('bold'), [type=checkbox]").count() == 0
        assert page.get_by_role("button", name=edit).count() == 0
        assert page.evaluate("[window.hacked, document.body.scrollWidth]") == [None, 360]

    visit(page, "People")
    check(".people")
    for tab, place in (("Suggestions", ".suggestion"), ("Edits", ".edits")):
        page.get_by_role("link", name=tab).click()
        check(place)
    page.locator(".edits a").last.click()
    check(".person")
    is_cut = "tabs => tabs.some((tab) => tab.scrollWidth > tab.clientWidth)"
    for width in (360, 821, 1241):
        page.set_viewport_size({"width": width, "height": 700})
        assert not page.locator("nav, nav a").evaluate_all(is_cut), width


def test_a_long_list_is_read_and_shown_a_page_at_a_time_with_names_first(page):
    def person(number):
        times = {"screen_seconds": 0, "speaking_seconds": 5000 - number}
        return {"id": f"p{number}", "name": {1: "Ada"}.get(number), "picture": None, **times}

    def reply(route):
        query = parse_qs(urlsplit(route.request.url).query)
        assert query["named_first"] == ["true"]
        after = int(query.get("after", [0])[0])
        asked.append(after)
        people = [person(after + number) for number in range(1, 61)]
        listed = {"people": people, "total": 5000, "next": str(after + 60)}
        route.fulfill(json={**listed, "coverage": [], "behind": []})

    asked = []
    page.route(re.compile(r"/v1/people\?"), reply)
    visit(page, "People")
    expect(page.get_by_role("heading", name="5,000 people")).to_be_visible()
    names = ["Ada", *(f"Unnamed p{number}" for number in range(2, 97))]
    expect(cards(page).locator(".name")).to_have_text(names[:48])
    assert asked == [0]
    press(page, "Show more")
    expect(cards(page).locator(".name")).to_have_text(names)
    expect(page.get_by_role("link", name="Unnamed p49")).to_be_focused()
    assert asked == [0, 60]
