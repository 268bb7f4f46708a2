"""FACE on made-up footage: where sightings begin and end, and which of them get prints."""

import av
import numpy as np
import pytest

from longtake.core.schema.journal import FacesFound
from longtake.core.storage.archive import Archive
from longtake.core.storage.journal import Journal
from longtake.core.storage.prints import PrintStore
from tests.support.people.footage import PEOPLE, Face, make_people_programme


@pytest.fixture
def sighted(library, home):
    """Index a file, and return its sightings, each with the person of its prints or None."""

    def index(path):
        stream = library.index(path, people=True, captions=False, speech=False, ocr=False)
        archive = Archive(home / "archive")
        entries = (e for e in Journal(archive, stream.id).since(0) if isinstance(e, FacesFound))
        found = [sighting for entry in entries for sighting in entry.sightings]
        prints = PrintStore(archive, stream.id).of(found)
        people = {key: set(each.vectors[:, :PEOPLE].argmax(axis=1)) for key, each in prints.items()}
        assert all(len(each) == 1 for each in people.values())
        return [(people.get(each.id, {None}).pop(), each) for each in found]

    return index


@pytest.fixture
def spans(sighted, tmp_path):
    def index(faces, shots):
        found = sighted(make_people_programme(tmp_path / "faces.mp4", faces, shots=shots))
        return [(person, each.start, each.end) for person, each in found]

    return index


def test_a_face_is_on_screen_from_cut_to_cut_and_over_clip_and_window_edges(sighted, tmp_path):
    shots = [("green", 2.6), ("red", 7.6), ("blue", 3.8)]
    faces = [Face(1, 2.6, 10.2), Face(1, 10.2, 14)]
    found = sighted(make_people_programme(tmp_path / "edges.mp4", faces, shots=shots))
    assert [(person, each.start, each.end, each.continues) for person, each in found] == [
        (1, 2.6, 10, (False, True)),
        (1, 10, 10.2, (True, False)),
        (1, 10.2, 14, (False, False)),
    ]
    assert all(each.start <= each.time < each.end for _, each in found)


def test_faces_come_and_go_within_a_shot_and_each_keeps_its_own_track(spans):
    faces = [Face(1, 0, 9, left=0.1), Face(2, 2.4, 6.6, left=0.6)]
    assert spans(faces, [("green", 9)]) == [(1, 0, 9), (2, 2.4, 6.6)]


def test_a_person_who_takes_the_place_of_another_is_a_new_sighting(spans):
    faces = [Face(0, 0, 3), Face(15, 3, 5), Face(0, 5, 8)]
    assert spans(faces, [("green", 8)]) == [(0, 0, 3), (15, 3, 5), (0, 5, 8)]


def test_a_face_that_is_hidden_for_a_moment_stays_one_sighting(spans):
    assert spans([Face(1, 0, 3), Face(1, 4, 8)], [("green", 8)]) == [(1, 0, 8)]


def test_a_face_below_the_floor_is_sighted_and_never_embedded(spans, fakes):
    assert spans([Face(1, 0, 4, size=30)], [("green", 4)]) == [(None, 0, 4)]
    assert 1 not in fakes.models.faces.calls


def test_a_moving_face_is_followed_and_only_its_best_views_are_embedded(spans, fakes):
    steps = [Face(1, n / 5, (n + 1) / 5, left=0.05 + n / 100) for n in range(50)]
    assert spans(steps, [("green", 10)]) == [(1, 0, 10)]
    calls = fakes.models.faces.calls
    assert calls.count("detect") == 3
    assert 3 <= calls.count(1) <= 5


def reshaped(source, path, change, rotation=0):
    """Copy a video with each picture's pixels changed."""
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        video = new.add_stream(
            "libx264", old.streams.video[0].average_rate, {"preset": "ultrafast"}
        )
        for frame in old.decode(video=0):
            pixels = np.ascontiguousarray(change(frame.to_ndarray(format="rgb24")))
            if not frame.pts:
                video.height, video.width = pixels.shape[:2]
                video.set_display_rotation(rotation)
            new.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
        new.mux(video.encode())
    return path


def test_a_video_that_is_stored_on_its_side_is_searched_upright(sighted, tmp_path):
    upright = make_people_programme(tmp_path / "a.mp4", [Face(1, 0, 1)], shots=[("green", 1)])
    turned = reshaped(upright, tmp_path / "b.mp4", lambda pixels: np.rot90(pixels, -1), 90)
    [(person, sighting)] = sighted(turned)
    assert (person, sighting.size) == (1, pytest.approx(96, abs=2))
    assert sighting.box[:2] == pytest.approx((0.4, 0.2), abs=0.01)


def test_a_face_that_is_small_in_a_keyframe_is_embedded_from_the_video(sighted, tmp_path):
    small = make_people_programme(tmp_path / "a.mp4", [Face(5, 0, 1, size=30)], shots=[("red", 1)])
    large = reshaped(small, tmp_path / "b.mp4", lambda pixels: pixels.repeat(2, 0).repeat(2, 1))
    [(person, sighting)] = sighted(large)
    assert (person, sighting.size) == (5, pytest.approx(60, abs=3))
