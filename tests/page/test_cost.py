"""The cost of captions on the page: before a stream is added, and in its view."""

import pytest
from playwright.sync_api import expect

from longtake.app import Library
from tests.page.actions import press


@pytest.fixture
def library(fakes, home, endpoint, programme):
    with Library(home, vlm_url=endpoint.url, vlm_model="able") as opened:
        opened.index(programme, speech=False, ocr=False)
        yield opened


def test_the_estimate_is_shown_before_and_the_cost_after(page, address, library):
    press(page, "Add a stream")
    estimate = page.get_by_text(library.estimate().summary)
    expect(estimate).to_be_visible()
    page.get_by_label("Captions").uncheck()
    expect(estimate).to_be_hidden()
    page.keyboard.press("Escape")
    page.goto(f"{address}/#/streams/programme")
    expect(page.get_by_text("Captions for 0:20 of footage took 5 calls")).to_be_visible()
