import pytest

from benchmarks.people.speakers import score

ROWS = [
    {"speaker": "Ada", "start": 0, "end": 10},
    {"speaker": "Boris", "start": 8, "end": 20},
]


def test_overlaps_and_edges_are_left_out_and_each_speaker_gets_one_person():
    scored = score(ROWS, {"p1": [(0, 12)], "p2": [(12, 16)], "p3": [(16, 18)]})
    assert scored[:3] == pytest.approx((17, 7.5 + 4, 1.75))
    assert scored.mapping == {"Ada": "p1", "Boris": "p2"}


def test_time_given_to_two_people_is_not_right():
    assert score(ROWS, {"p1": [(0, 20)], "p2": [(0, 20)]})[:3] == (17, 0, 0)


def test_with_nobody_found_all_speech_is_given_to_nobody():
    assert score(ROWS, {})[:3] == (17, 0, 17)
