"""The player: joins between playlists, gaps, lost video, sound alone, and an ended session."""

import re
from itertools import chain

from playwright.sync_api import expect

from tests.ingest.media import make_sound
from tests.page.actions import landing

SEGMENT = re.compile(r"#EXT-X-MAP:.*\n#EXTINF:.*,(.*)\n.*\n")
PLAYED = """({ played }) =>
  Array.from({ length: played.length }, (_, at) => [played.start(at), played.end(at)])"""


def list_only(page, starts, most=2):
    """Cut each playlist down to its first few segments among those with these start times."""

    def shorten(route):
        found = SEGMENT.finditer(route.fetch().text())
        kept = [segment[0] for segment in found if float(segment[1]) in starts]
        route.fulfill(body="#EXTM3U\n" + "".join(kept[:most]))

    page.route("**/playlist.m3u8?*", shorten)


def report_as(page, *, state="done", gaps=()):
    """Change the state and gaps that the service gives for the stream."""

    def change(route):
        stream = route.fetch().json()
        route.fulfill(
            json=stream | {"state": state, "coverage": stream["coverage"] | {"gaps": gaps}}
        )

    page.route("**/v1/streams/programme", change)


def test_the_outline_lists_chapters_and_goes_to_one(indexed, page, address):
    last = indexed.summary("programme").chapters[-1]
    page.goto(f"{address}/#/streams/programme")
    chapter = page.get_by_role("region", name="Outline").get_by_role("listitem").last
    expect(chapter).to_contain_text("A canary rests")
    chapter.get_by_role("button").click()
    expect(page.locator(".position")).to_have_text(f"0:{last.start:02.0f}")
    expect(chapter).to_have_attribute("aria-current", "true")


def test_a_recorded_file_plays_to_its_end_while_it_is_still_indexed(indexed, page, address):
    report_as(page, state="indexing")
    page.goto(f"{address}/#/streams/programme?t=19")
    expect(page.locator("video")).to_have_js_property("ended", True)
    page.unroute_all(behavior="ignoreErrors")


def test_a_step_back_crosses_a_gap(indexed, page, address):
    list_only(page, {0, 2, 4, 14, 16, 18})
    report_as(page, gaps=[[6, 14]])
    page.goto(f"{address}/#/streams/programme")
    slider = page.get_by_role("slider", name="Position in the whole stream")
    expect(page.locator("video")).to_have_js_property("readyState", 4)
    assert landing(page, lambda: slider.press("PageUp")) == (14, "yellow")
    assert landing(page, lambda: slider.press("ArrowLeft")) == (5, "green")
    page.unroute_all(behavior="ignoreErrors")


def test_it_plays_across_playlists_and_over_a_gap_to_the_end(indexed, page, address):
    list_only(page, {0, 2, 4, 14, 16, 18})
    video, link = page.locator("video"), f"{address}/#/streams/programme"
    assert landing(page, lambda: page.goto(f"{link}?t=1")) == (1, "red")
    video.evaluate("(video) => { video.playbackRate = 8 }")
    expect(video).to_have_js_property("ended", True)
    seconds = [range(round(start), round(end)) for start, end in video.evaluate(PLAYED)]
    # It jumps once the browser stalls, which may be up to a second before the gap.
    assert {*chain(*seconds), 5} == {*range(1, 6), *range(14, 20)}
    # The browser's own controls seek by setting the time.
    assert landing(page, lambda: video.evaluate("(v) => { v.currentTime = 4 }")) == (4, "green")
    assert landing(page, lambda: page.goto(f"{link}?t=9")) == (14, "yellow")
    page.unroute_all(behavior="ignoreErrors")


def test_a_failed_segment_shows_the_services_message_and_is_tried_again(indexed, page, address):
    lost = {"error": "NotFound", "message": "the video of clip 4 is lost"}
    page.route("**/init.mp4", lambda route: route.fulfill(status=404, json=lost))
    page.route("**/media.m4s", lambda route: None)  # Still in flight, so it will be aborted.
    page.goto(f"{address}/#/streams/programme?t=9")
    expect(page.locator(".screen")).to_contain_text("The video of clip 4 is lost.")
    assert landing(page, lambda: page.unroute_all(behavior="ignoreErrors")) == (9, "blue")
    expect(page.locator(".screen")).not_to_contain_text("is lost")

    page.route("**/clips/**", lambda route: route.fulfill(status=401, json=lost))
    page.goto(f"{address}/#/streams/programme?t=1")
    expect(page.get_by_label("Token")).to_be_visible()


def test_it_plays_once_the_service_is_back_if_hls_js_could_not_be_loaded(indexed, page, address):
    page.route("**/vendor/**", lambda route: route.abort())
    page.goto(f"{address}/#/streams/programme?t=9")
    expect(page.locator(".screen")).to_contain_text("The service cannot be reached")
    assert landing(page, lambda: page.unroute_all(behavior="ignoreErrors")) == (9, "blue")


def test_sound_alone_plays_to_its_end(library, page, address, tmp_path):
    stream = library.index(make_sound(tmp_path / "radio.wav", "pcm_s16le"), speech=False)
    page.goto(f"{address}/#/streams/radio?t={stream.seconds - 0.5}")
    expect(page.locator("video")).to_have_js_property("ended", True)
    expect(page.locator(".screen .notice")).to_have_count(0)
