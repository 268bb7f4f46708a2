"""Scenes, and the text that each is given, from a file to the library."""

import av
import cv2
import numpy as np
import pytest

from tests.support.fake_text import Text, make_text_programme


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


def texts_by_scene(library, path, shots, texts):
    library.index(make_text_programme(path, texts, shots), captions=False)
    return [scene.text for scene in library.scenes(path.stem).scenes]


@pytest.mark.parametrize("cut", [3.3, 3.9, 9.8, 10.0, 10.2])
def test_text_that_ends_or_starts_at_a_cut_is_in_its_own_scene(library, tmp_path, cut):
    first, second = "Results by region\nNorth", "Results by region\nSouth"
    texts = [Text(first, 1, cut), Text("Quarter two", cut, 12, top=0.3), Text(second, cut, 12)]
    shots = [("red", cut), ("blue", 13 - cut)]
    assert texts_by_scene(library, tmp_path / "talk.mp4", shots, texts) == [
        "Results by region North",
        "Quarter two\nResults by region South",
    ]
    (before,), (after,) = (library.search(f'"{w}"', all=True).hits for w in ("North", "South"))
    assert before.end <= cut <= after.start


@pytest.mark.parametrize(("away", "back"), [(3, 4.5), (9, 11), (12, 21)])
def test_a_slide_and_a_logo_are_not_in_the_cutaway(library, tmp_path, away, back):
    shown = [("Next steps", {}), ("NEWS 24", {"left": 0.8, "top": 0.05})]
    texts = [Text(t, *span, **at) for t, at in shown for span in [(0, away), (back, back + 3)]]
    shots = [("red", away), ("blue", back - away), ("red", 3)]
    both = "NEWS 24\nNext steps"
    assert texts_by_scene(library, tmp_path / "talk.mp4", shots, texts) == [both, None, both]


def test_text_in_a_script_that_cannot_be_read_is_not_called_read(library, tmp_path):
    texts = [Text("Расписание поездов", 0, 4), Text("Train times", 4, 8)]
    stream = library.index(make_text_programme(tmp_path / "slides.mp4", texts, [("white", 8)]))
    assert stream.coverage.read == [(4, 8)]
    assert stream.coverage.unread == [(0, 4)]
