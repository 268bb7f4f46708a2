"""Switching the recognition of people on and off in the page."""

from playwright.sync_api import expect

from tests.page.actions import press
from tests.support.people.footage import Face, make_people_programme


def test_it_is_ticked_when_adding_and_switched_in_the_streams_view(page, address, home, tmp_path):
    def prints():
        return list(home.glob("archive/streams/*/prints/*/*"))

    clip = make_people_programme(tmp_path / "clip.mp4", [Face(1, 0, 2)], shots=[("red", 2)])
    press(page, "Add a stream")
    page.get_by_label("Or upload a file").set_input_files(clip)
    expect(page.get_by_label("Faces and voices")).not_to_be_checked()
    page.get_by_label("Faces and voices").check()
    expect(page.get_by_text("biometric data")).to_be_visible()
    press(page, "Add")
    expect(page.locator(".legend .faces")).to_have_text("Faces 100%")
    assert len(prints()) == 1

    page.goto(f"{address}/#/streams/clip")
    press(page, "Erase prints")
    press(page, "Erase")
    press(page, "Recognise people")
    assert prints() == []
    press(page, "Recognise")
    expect(page.get_by_role("button", name="Erase prints")).to_be_visible()
    expect(page.locator(".badge.done")).to_be_visible()
    assert len(prints()) == 1
