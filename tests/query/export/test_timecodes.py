"""Timecode that counts at another rate than the frames."""

from fractions import Fraction

import pytest

from tests.ingest.media import make_video
from tests.query.export.test_timeline import edited, window_on


def first_frame(path):
    (track, *_) = edited((window_on(path), 0, 0.1)).tracks
    return track[0].source_range.start_time.value


@pytest.mark.parametrize(
    ("rate", "slower", "written", "expected"),
    [
        # Written at the frame rate, each is the count that reads as about an hour at the slower.
        (Fraction(60000, 1001), 2, "00:30:00;20", 215_824),
        (50, 2, "00:30:00:10", 180_020),
        (48, 2, "00:30:00:10", 172_820),
        (120, 4, "00:15:00:10", 432_040),
        (50, 1, "01:00:00:10", 180_010),
    ],
)
def test_a_slower_timecode_track_gives_the_right_frame(tmp_path, rate, slower, written, expected):
    def stamped(track):
        track.metadata["timecode"] = written

    path = make_video(tmp_path / "a.mov", range(30), rate=rate, prepare=stamped)
    content = bytearray(path.read_bytes())
    at = content.index(b"tmcd", content.rindex(b"stsd")) + 24
    content[at : at + 4] = (int.from_bytes(content[at : at + 4]) * slower).to_bytes(4)
    content[at + 4] //= slower
    path.write_bytes(content)

    assert first_frame(path) == expected


def test_mxf_may_count_pairs_of_frames(tmp_path):
    def stamped(track):
        track.container.metadata["timecode"] = "00:30:00:10"

    path = make_video(tmp_path / "a.mxf", range(30), rate=50, codec="mpeg2video", prepare=stamped)
    base = b"\x15\x02\0\x02\0"
    path.write_bytes(path.read_bytes().replace(base + bytes([50]), base + bytes([25])))

    assert first_frame(path) == 180_020
