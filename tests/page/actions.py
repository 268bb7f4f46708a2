"""What a user does in the page."""

import numpy as np
import pytest

from tests.support.media.programme import colour_of
from tests.support.processes import eventually


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def visit(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()


def submit(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def landing(page, action):
    """Return the time and colour of the first frame that is shown after this."""
    page.evaluate("landings.length = 0")
    action()
    time, pixel = eventually(lambda: page.evaluate("landings[0]"))
    return pytest.approx(time, abs=0.05), colour_of(np.array([[pixel]]))
