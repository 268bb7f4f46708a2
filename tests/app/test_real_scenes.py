"""Scenes, and the text that each is given, from a file to the library."""

import av
import cv2
import numpy as np
import pytest


def make_pans(path, pictures_a_second):
    """Two shots of 3 s, in a file of 60 frames a second that repeats each picture."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", 60, {"g": "60", "preset": "ultrafast"})
        video.width, video.height = 160, 90
        for seed in (0, 1):
            hills = np.random.default_rng(seed).integers(0, 128, (4, 24, 3), np.uint8) + 100 * seed
            wide = cv2.resize(hills, (960, 90), interpolation=cv2.INTER_CUBIC)
            for number in range(180):
                moved = round(number * pictures_a_second // 60 * 200 / pictures_a_second)
                picture = np.ascontiguousarray(np.roll(wide, -moved, axis=1)[:, :160])
                container.mux(video.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(video.encode())
    return path


@pytest.mark.parametrize("rate", [12, 2])
def test_repeated_frames_make_no_scenes(library, tmp_path, rate):
    library.index(make_pans(tmp_path / "pans.mp4", rate), captions=False, ocr=False)
    assert [scene.start for scene in library.scenes("pans").scenes] == [0, 3]
