import os

import pytest
from playwright.sync_api import expect

from longtake.app import Library
from tests.support.browser import CHROMIUM, chromium, sign_in

expect.set_options(timeout=60_000)

# Keeps the time and colour of the frame that each seek lands on.
WATCH_SEEKS = """
window.landings = [];
addEventListener("seeked", ({ target }) => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d");
  const time = target.currentTime;
  (function look() {
    paint.drawImage(target, 0, 0, 1, 1);
    const pixel = [...paint.getImageData(0, 0, 1, 1).data].slice(0, 3);
    if (pixel.some(Boolean)) landings.push([time, pixel]);
    else setTimeout(look); // The first frame is not drawn yet.
  })();
}, true);
"""
# The page polls every 1.5 or 2 s.
QUICK_POLLS = """{
  const wait = setTimeout;
  setTimeout = (act, ms, ...rest) => wait(act, ms === 1500 || ms === 2000 ? 300 : ms, ...rest);
}"""


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with chromium() as launched:
        yield launched


@pytest.fixture
def library(fakes, home):
    with Library(home, read_token="reader", clip_seconds=2) as opened:
        opened.streams()
        yield opened


@pytest.fixture
def address(library, home):
    return (home / "address").read_text().strip()


@pytest.fixture
def stranger(browser, address):
    """A page that has not signed in. It must not throw, break its CSP or ask another host."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.add_init_script(WATCH_SEEKS + QUICK_POLLS)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        page.on("request", lambda sent: address in sent.url or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture
def page(stranger, address, home):
    sign_in(stranger, address, (home / "token").read_text().strip())
    return stranger
