import pytest

from tests.support.people.footage import Face, Speech, make_people_programme


@pytest.fixture(scope="session")
def interview(tmp_path_factory):
    faces = [Face(1, 0, 4), Face(2, 4, 8, change=6), Face(3, 5, 8, left=0.1, size=48)]
    speeches = [Speech(1, 1, "the fox jumps."), Speech(2, 5, "hello Ada.", change=2)]
    path = tmp_path_factory.mktemp("media") / "interview.mp4"
    return make_people_programme(path, faces, speeches, shots=[("green", 4), ("red", 4)])
