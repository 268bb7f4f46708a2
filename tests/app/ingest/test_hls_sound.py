"""HLS whose sound comes apart from its pictures is heard at its time."""

import pytest

from tests.support.media.hls import (
    TICKS,
    WRAP,
    beeps_in,
    picture_segments,
    sound_segments,
    write_master,
    write_playlist,
)
from tests.support.processes import eventually
from tests.support.servers.web import served

PLAIN = {"name": "a", "captions": False, "speech": False, "ocr": False}
# An encoder's delay is not stated in bare sound.
ROUGHLY = {"abs": 0.06}
JUST_AFTER_THE_WRAP = WRAP // TICKS + 1


@pytest.fixture
def site(tmp_path):
    (folder := tmp_path / "site").mkdir()
    with served(folder) as site:
        site.folder, site.master = folder, f"{site.url}/{write_master(folder).name}"
        yield site


def wait_for(site, path):
    eventually(lambda: any(asked == f"/{path}" for asked, _ in site.requests))


@pytest.mark.parametrize("where", ["web", "disk"])
@pytest.mark.parametrize(
    ("codec", "start", "form"),
    [
        ("aac", 1000, "mpegts"),
        ("mp3", 1000, "mpegts"),
        ("ac3", 1000, "mpegts"),
        ("eac3", 10, "mpegts"),
        ("aac", JUST_AFTER_THE_WRAP, "mpegts"),
        ("aac", JUST_AFTER_THE_WRAP - 4, "mpegts"),
        ("aac", 2 * JUST_AFTER_THE_WRAP + 1000, "fmp4"),
    ],
)
def test_bare_sound_is_timed_by_its_tags(library, home, site, where, codec, start, form):
    muxer = {"hls_segment_type": form, "hls_segment_options": "movflags=+frag_discont"}
    muxer = muxer if form == "fmp4" else {}
    seen = picture_segments(site.folder / "p", start, 8, muxer=muxer, x264="bframes=0")
    head = ['#EXT-X-MAP:URI="p/init.mp4"'] * (form == "fmp4")
    write_playlist(site.folder / "pictures.m3u8", seen, head=head)
    heard = sound_segments(site.folder / "s", start - 2, 10, 7, codec)
    write_playlist(site.folder / "sound.m3u8", heard)
    info = library.index(site.master if where == "web" else site.folder / "master.m3u8", **PLAIN)
    assert (info.problem, info.seconds) == (None, pytest.approx(8, abs=0.2))
    assert beeps_in(home, "a") == pytest.approx([5], **ROUGHLY)
    assert info.coverage.notes == []


@pytest.mark.parametrize("clock", ["tags", "wrapped tags", "none"])
def test_sound_is_in_step_when_a_live_playlist_is_joined_late(library, home, site, clock):
    start = JUST_AFTER_THE_WRAP - 12 if clock == "wrapped tags" else 1000
    seen = picture_segments(site.folder / "p", start, 30, x264="bframes=0")
    heard = sound_segments(site.folder / "s", start, 30, 25, tagged=clock != "none")

    def publish(count, **state):
        write_playlist(site.folder / "sound.m3u8", heard[:count], aired=0, **state)
        write_playlist(site.folder / "pictures.m3u8", seen[:count], aired=0, **state)

    publish(13, ended=False)
    library.index(site.master, wait=False, **PLAIN)
    wait_for(site, heard[12][0])
    publish(15)
    assert library.wait("a").seconds == 10
    assert beeps_in(home, "a") == pytest.approx([5], **ROUGHLY)


@pytest.mark.parametrize("live", [False, True], ids=["finished", "live"])
@pytest.mark.parametrize("later", [10, 1000, 5000], ids=["back", "again", "forward"])
def test_sound_stays_with_its_pictures_across_a_break(library, home, site, later, live):
    parts = list(enumerate([1000, later]))
    seen = [picture_segments(site.folder / f"p{n}", at, 6, x264="bframes=0") for n, at in parts]
    heard = [sound_segments(site.folder / f"s{n}", at, 6, 3) for n, at in parts]

    def publish(*, ended):
        for name, (one, two) in (("sound", heard), ("pictures", seen)):
            listed = [*one, None, *two] if ended else one
            write_playlist(site.folder / f"{name}.m3u8", listed, aired=0, ended=ended)

    publish(ended=not live)
    library.index(site.master, wait=False, **PLAIN)
    wait_for(site, heard[0][-1][0])
    publish(ended=True)
    assert library.wait("a").coverage.recorded == [(0, 12)]
    assert beeps_in(home, "a") == pytest.approx([3, 9], **ROUGHLY)


def test_sound_that_outlasts_the_pictures_is_kept(library, home, site):
    write_playlist(site.folder / "pictures.m3u8", picture_segments(site.folder / "p", 10, 4))
    write_playlist(site.folder / "sound.m3u8", sound_segments(site.folder / "s", 10, 12, 10))
    library.index(site.master, **PLAIN)
    assert beeps_in(home, "a") == pytest.approx([10], **ROUGHLY)


def test_renditions_that_are_left_out_and_sound_that_is_lost_are_named(library, site):
    write_master(site.folder, 'NAME="Commentary",LANGUAGE="fr",URI="other.m3u8"')
    seen = picture_segments(site.folder / "p", 10, 6)
    heard = sound_segments(site.folder / "s", 10, 6, 1)
    (site.folder / heard[1][0]).unlink()
    write_playlist(site.folder / "sound.m3u8", heard, aired=0)
    write_playlist(site.folder / "pictures.m3u8", seen, aired=0, ended=False)
    library.index(site.master, wait=False, **PLAIN | {"speech": True})
    wait_for(site, seen[-1][0])
    write_playlist(site.folder / "pictures.m3u8", seen, aired=0)
    said = library.wait("a").model_dump_json()
    assert "sound track 2 (Commentary, fr) is left out" in said
    assert "some of its sound could not be fetched" in said
