import pytest

from tests.support.fake_text import Text
from tests.support.libraries import copy_library, shared_library
from tests.support.people.footage import Face, Speech, make_people_programme


@pytest.fixture(scope="session")
def interview(tmp_path_factory):
    faces = [Face(1, 0, 4), Face(2, 4, 8, change=6), Face(3, 5, 8, left=0.1, size=48)]
    speeches = [Speech(1, 1, "the fox jumps."), Speech(2, 5, "hello Ada.", change=2)]
    path = tmp_path_factory.mktemp("media") / "interview.mp4"
    return make_people_programme(path, faces, speeches, shots=[("green", 4), ("red", 4)])


@pytest.fixture(scope="session")
def debate(tmp_path_factory):
    """Persons 1 and 2 share a sentence, and 2 then speaks over a shot of 1, and 3 over nobody."""
    faces = [Face(1, 0, 6), Face(2, 6, 12), Face(1, 12, 15)]
    speeches = [
        Speech(1, 0.5, "the fox jumps over the river."),
        Speech(1, 3.8, "the swan swims and then"),
        Speech(2, 6.2, "purple elephants dance."),
        Speech(2, 8.5, "the fox sleeps under the hill."),
        Speech(2, 12.5, "the whale sings tonight."),
        Speech(3, 15.5, "the lazy frog rests."),
    ]
    path = tmp_path_factory.mktemp("media") / "debate.mp4"
    shots = [("green", 6), ("red", 6), ("blue", 3), ("white", 3)]
    return make_people_programme(path, faces, speeches, shots=shots)


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    """Person 1 talks under a strap, and then person 4, who is nowhere else."""
    faces = [Face(1, 0, 5), Face(4, 5, 10)]
    speeches = [Speech(1, 0.5, "the quick brown canary sings near the moon.")]
    straps = [Text("Ada Okafor\nReporter", 1, 4), Text("Ada Lovelace\nAuthor", 6, 9)]
    path = tmp_path_factory.mktemp("media") / "report.mp4"
    return make_people_programme(path, faces, speeches, straps, [("yellow", 5), ("white", 5)])


@pytest.fixture(scope="session")
def debate_home(tmp_path_factory, debate, report):
    with shared_library(folder := tmp_path_factory.mktemp("debate")) as library:
        for path in (debate, report):
            assert library.index(path, people=True, captions=False).state == "done"
        ada = library.person("Okafor").id
        (boris,) = library.people("debate", since=11.5, until=11.9).people
        library.name_person(boris.id, "Boris Vance")
        # These are too short for a voice to be surely tied to a face.
        for time, person in ((1, ada), (9, boris.id)):
            (line,) = library.transcript("debate", since=time, until=time + 1).lines
            if library.person(line.speaker).id != person:
                library.merge_people(line.speaker, person)
    return folder


@pytest.fixture
def known(library, home, debate_home):
    """`library`, in which a strap in `report` names Ada Okafor, and a user Boris Vance."""
    copy_library(debate_home, home)
    return library
