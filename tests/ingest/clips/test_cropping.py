"""A crop that only the container states."""

import numpy as np

from tests.ingest.harness import RecordedFile
from tests.ingest.media import frame_of, make_video


def cropped(folder, left):
    """Write pictures that are white up to `left`, and a header that crops as much."""

    def draw(number, width, height):
        pixels = np.full((height, width), 60, np.uint8)
        pixels[:, :left] = 255
        return frame_of(pixels)

    path = make_video(folder / "a.mkv", range(20), draw=draw, muxer={"write_crc32": "0"})
    content = path.read_bytes()
    # The crop takes the place of the element that says that the display's unit is unknown.
    path.write_bytes(content.replace(b"\x54\xb2\x81\x04", b"\x54\xcc\x81" + bytes([left]), 1))
    return path


def test_what_a_player_would_crop_is_not_indexed(tmp_path):
    take = RecordedFile(cropped(tmp_path, 32)).run()

    assert take.shown().shape[:2] == (64, 64)
    assert take.shown().max() < 100


def test_a_thin_margin_does_not_cost_the_sources_own_video(tmp_path):
    assert [clip.copied for clip in RecordedFile(cropped(tmp_path, 2)).run().clips] == [True]
