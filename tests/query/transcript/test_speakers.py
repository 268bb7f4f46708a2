"""The transcript with people on: a line has one speaker, in every form."""

import pytest

from longtake.app import InputError
from tests.support.people.footage import Speech, make_people_programme
from tests.support.said import times_of

# The second speaker finishes the first one's sentence.
SAID = [
    Speech(1, 1, "the quick brown fox jumps"),
    Speech(2, 3, "over the lazy dog tonight."),
    Speech(1, 7, "goodbye purple elephants."),
]
TEXTS = [speech.text for speech in SAID]


@pytest.fixture(scope="module")
def two(module_library, tmp_path_factory):
    path = tmp_path_factory.mktemp("media") / "talk.mp4"
    make_people_programme(path, speeches=SAID, shots=[("green", 10)])
    module_library.index(path, people=True, captions=False, ocr=False)
    module_library.name_person(module_library.transcript("talk").lines[0].speaker_id, "Ada Moss")
    return module_library


def lines(library, **options):
    return [(line.speaker, line.text) for line in library.transcript("talk", **options).lines]


def test_a_sentence_is_divided_where_its_speaker_changes(two):
    found = two.transcript("talk")
    other = found.lines[1].speaker_id
    assert lines(two) == list(zip(["Ada Moss", other, "Ada Moss"], TEXTS, strict=True))
    assert (found.coverage.voices, found.behind) == (found.coverage.recorded, False)
    assert lines(two, speaker=other) == lines(two, since=4.5, until=4.6) == [(other, TEXTS[1])]
    assert [text for _, text in lines(two, speaker="ada")] == TEXTS[::2]
    with pytest.raises(InputError, match="nobody has the name 'Zed'"):
        two.transcript("talk", speaker="Zed")


def test_exports_name_the_speakers_and_keep_to_one(two, tmp_path):
    def written(suffix, **options):
        return two.export("talk", tmp_path / f"a.{suffix}", speaker="Ada", **options).read_text()

    assert written("txt") == f"[0:01] Ada Moss: {TEXTS[0]}\n[0:07] Ada Moss: {TEXTS[2]}\n"
    assert written("srt", since=6).splitlines()[2:] == [f"Ada Moss: {TEXTS[2]}", ""]
    assert written("vtt", since=6).splitlines()[3:] == [f"<v Ada Moss>{TEXTS[2]}", ""]
    with pytest.raises(InputError, match="no lines by 'Ada' in the transcript of 'talk' in 0:04"):
        written("txt", since=4, until=6)


def test_one_speakers_part_of_a_sentence_is_corrected_alone(two):
    before = lines(two)
    made = two.correct_line("talk", 3.5, "over the frog.", was=TEXTS[1])
    try:
        assert made.text == f"{TEXTS[0]} over the frog."
        assert lines(two) == [before[0], (before[1][0], "over the frog."), before[2]]
        assert times_of(two, "jumps over the frog") == [2.6]
        assert two.wait("talk").state == "done"
    finally:
        two.undo_correction("talk")
    assert lines(two) == before
