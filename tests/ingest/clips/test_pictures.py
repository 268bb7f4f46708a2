"""Pictures reach the models as a player shows them, whether a clip is a copy or a proxy."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorTrc

from tests.ingest.harness import RecordedFile
from tests.ingest.media import frame_of, join, make_video

PRORES = {"codec": "prores_ks", "pix_fmt": "yuv422p10le"}
# With B-frames on, x265 gives a clip of under three frames decode times from uninitialised memory.
HEVC = {"codec": "libx265", "options": {"x265-params": "log-level=none:pools=none:bframes=0"}}
BT2020_MATRIX = 9
TOP_FIRST, BOTTOM_FIRST = 2, 3


def corner(width, height):
    pixels = np.zeros((height, width), np.uint8)
    pixels[: height // 2, : width // 4] = 255
    return pixels


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(
    ("name", "settings"), [("a.mp4", {}), ("a.mkv", {}), ("a.mov", PRORES)], ids=str
)
def test_a_picture_is_upright(tmp_path, name, settings, turns, mirrored):
    path = make_video(
        tmp_path / name,
        range(2),
        prepare=lambda track: track.set_display_rotation(90 * turns, hflip=mirrored),
        draw=lambda _, *size: frame_of(corner(*size)),
        **settings,
    )
    turned = np.rot90(corner(96, 64), turns)

    expected = np.fliplr(turned) if mirrored else turned
    assert np.abs(RecordedFile(path).run().shown()[..., 1] - expected).mean() < 5


def test_pixels_are_square_through_a_change_of_aspect(tmp_path):
    def part(aspect):
        def prepare(track):
            track.codec_context.sample_aspect_ratio = aspect

        return make_video(tmp_path / f"{aspect.numerator}.ts", range(10, 40), prepare=prepare)

    take = RecordedFile(join(tmp_path / "a.ts", part(Fraction(4, 3)), part(Fraction(2)))).run()

    assert [take.shown(time).shape for time in (2.9, 3)] == [(64, 128, 3), (64, 192, 3)]


def woven(_, width, height):
    """A bar that is on the left in the top field, and on the right in the bottom one."""
    pixels = np.zeros((height, width), np.uint8)
    pixels[0::2, 8:32] = pixels[1::2, 64:88] = 255
    return frame_of(pixels).reformat(format="yuv422p")


def flagged(frame, order):
    graph = av.filter.Graph()
    mode = "tff" if order == TOP_FIRST else "bff"
    nodes = graph.add_buffer(template=frame, time_base=Fraction(1)), graph.add("setfield", mode)
    graph.link_nodes(*nodes, graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()


@pytest.mark.parametrize("order", [TOP_FIRST, BOTTOM_FIRST])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.ts", {"codec": "mpeg2video"}),
        ("a.mp4", {}),
        ("a.mov", PRORES),
        ("a.mov", {"codec": "v210", "pix_fmt": "yuv422p10le"}),
    ],
    ids=["mpeg2", "h264", "prores", "stated by the container"],
)
def test_interlaced_video_shows_its_first_field(tmp_path, name, settings, order):
    def prepare(track):
        track.codec_context.field_order = order

    path = make_video(
        tmp_path / name,
        range(5),
        rate=25,
        options={"flags": "+ildct"},
        prepare=prepare,
        draw=lambda *size: flagged(woven(*size), order),
        **settings,
    )
    shown = RecordedFile(path).run().shown(0.1)[4:-4, :, 1]
    first, second = (shown[:, 20], shown[:, 76])[:: 1 if order == TOP_FIRST else -1]

    assert first.min() > 215
    assert second.max() < 40


def test_fine_lines_in_progressive_video_are_kept(tmp_path):
    shown = (
        RecordedFile(make_video(tmp_path / "a.mp4", range(2), draw=woven)).run().shown()[:, 20, 1]
    )

    assert (shown[0::2] - shown[1::2]).min() > 200


# Signal levels from ITU-R BT.2408: black, an 18% grey card, white paper, and a 1000-nit highlight.
# Then BT.709's red at the level of white, from the colour bars of BT.2111.
HDR_LEVELS = {
    ColorTrc.SMPTE2084: ([0, 0.38, 0.58, 0.75], (0.533, 0.327, 0.220)),
    ColorTrc.ARIB_STD_B67: ([0, 0.38, 0.75, 1], (0.709, 0.267, 0.130)),
}


@pytest.mark.parametrize("transfer", HDR_LEVELS, ids=["pq", "hlg"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", HEVC | {"pix_fmt": "yuv420p10le"}),
        ("a.webm", {"codec": "libvpx-vp9"}),
        ("a.mkv", {"codec": "ffv1", "pix_fmt": "yuv420p10le"}),
    ],
    ids=["hevc", "vp9", "proxy"],
)
def test_hdr_is_tone_mapped(tmp_path, name, settings, transfer):
    greys, red = HDR_LEVELS[transfer]
    patches = np.array([[*((level,) * 3 for level in greys), red]]) * 65535

    def draw(*_):
        pixels = patches.astype(np.uint16).repeat(32, axis=1).repeat(64, axis=0)
        return frame_of(pixels, "rgb48le").reformat(
            format="yuv420p10le", dst_colorspace="bt2020", dst_color_range="MPEG"
        )

    def prepare(track):
        context = track.codec_context
        context.color_trc, context.color_primaries = transfer, ColorPrimaries.BT2020
        context.colorspace = BT2020_MATRIX

    path = make_video(
        tmp_path / name, range(2), size=(160, 64), draw=draw, prepare=prepare, **settings
    )
    black, grey, white, highlight, red = RecordedFile(path).run().shown()[32, 16::32]

    assert black.max() < 8
    assert grey == pytest.approx([105] * 3, abs=12)
    assert white == pytest.approx([210] * 3, abs=12)
    assert white.max() + 20 < highlight.min() < 255
    assert red[0] > 190
    assert red[1:].max() < 35
