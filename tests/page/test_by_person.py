"""Searching and watching by person in the page."""

from PIL import Image
from playwright.sync_api import expect

from tests.page.actions import press, submit, visit
from tests.support.people.footage import Face, Speech, make_people_programme, portrait

NAME = "<b>Ada</b> Okafor"


def test_a_person_is_searched_for_and_watched(page, library, tmp_path):
    faces = [Face(1, 0, 4), Face(2, 4, 8)]
    speeches = [Speech(1, 0.3, "the fox jumps over the river."), Speech(2, 4.5, "the fox sleeps.")]
    shots = [("green", 4), ("red", 4)]
    clip = make_people_programme(tmp_path / "clip.mp4", faces, speeches, shots=shots)
    library.index(clip, people=True, captions=False, ocr=False)
    Image.fromarray(portrait(1)).save(photo := tmp_path / "ada.png")
    library.name_from_photo(photo, NAME)
    cards = page.locator("ul.grid > li:visible")

    visit(page, "Search")
    page.get_by_label("Speaker").select_option(library.transcript("clip").lines[1].speaker)
    expect(cards).to_contain_text(["the fox sleeps."])
    submit(page, "Search for", "fox")
    expect(page.get_by_role("link", name="Watch for it")).to_be_visible()
    expect(cards).to_contain_text(["the fox sleeps."])
    expect(cards).to_have_count(1)

    visit(page, "Search")
    expect(page.get_by_text("Find a moment")).to_be_visible()
    page.locator("[type=file]").set_input_files(photo)
    page.get_by_text("The same face").click()
    expect(page.get_by_text(f"Searched for {NAME}.")).to_be_visible()
    expect(cards).to_contain_text(["Face"])

    page.get_by_role("link", name="Watch for them").click()
    press(page, "Add")
    expect(page.get_by_role("region", name="Watches")).to_contain_text(NAME)
    press(page, "Test")
    expect(page.get_by_role("region", name="Test")).to_contain_text("is on screen")
