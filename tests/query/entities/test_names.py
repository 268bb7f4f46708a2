"""Names in searches and questions, from a strap and from a user's edits."""

import pytest

from tests.support.fake_text import Text
from tests.support.libraries import copy_library, shared_library
from tests.support.media.newscast import make_newscast

# The fox is at 2, 10 and 14, and has her strap only at 2. The whale is at 7, and the canary at 12.
SHOTS = [("green", 2), ("red", 5), ("blue", 3), ("red", 2), ("yellow", 2), ("red", 3)]
SAID = [(7.3, "hello Ada."), (12.2, "elephants dance."), (14.3, "elephants dance.")]
STRAP = Text("Ada Okafor\nMarine biologist", 3, 6)


@pytest.fixture(scope="module")
def bulletin(tmp_path_factory):
    return make_newscast(tmp_path_factory.mktemp("media") / "news.mkv", SHOTS, SAID, [STRAP])


@pytest.fixture(scope="module")
def news_home(bulletin, tmp_path_factory):
    with shared_library(home := tmp_path_factory.mktemp("news")) as library:
        assert library.index(bulletin).state == "done"
    return home


@pytest.fixture
def news(library, home, news_home):
    copy_library(news_home, home)
    return library


def found(library, text, **options):
    return [hit.start for hit in library.search(text, **options).hits if not hit.weak]


def test_a_strap_names_its_person_and_the_name_finds_their_later_scenes(news):
    strap, later = news.search("Ada Okafor", k=2).hits
    assert (strap.time, strap.quote) == (3, "Ada Okafor Marine biologist")
    assert (later.start, later.matched, later.quote) == (10, ["caption"], None)
    assert later.caption == "A fox (Ada Okafor) rests."
    for text in [
        "Ada Okafor",
        '"ada ókafor"',
        "okafor",
        "Where is Ada Okafor?",
        "Dr Okafor's",
        "Show Okafor",
    ]:
        assert sorted(found(news, text)) == [2, 10, 14], text
    assert found(news, "Ada Okafor", since=12) == [14]
    assert found(news, "Ada Okafor", as_of=12) == [2, 10]
    for someone_else in ("Ada Lovelace", "Chidi Okafor"):
        assert found(news, someone_else) == []

    assert found(news, "elephants dance") == [12, 14]
    assert found(news, "Ada Okafor says elephants dance")[0] == 14
    assert found(news, '"Ada Okafor" "elephants dance"') == [14]

    assert found(news, "Ada Okafor", all=True) == [3]
    assert found(news, "Ada Okafor", all=True, signals=["caption"]) == [2, 10, 14]
    assert found(news, "Ada Okafor", signals=["text"]) == [2]


def test_a_small_model_says_who_someone_is(news):
    assert news.ask("Who is the red one?").answer == "Ada Okafor"
    assert news.ask("Who is the red one?", options=["Ben Hall", "Ada Okafor"]).choice == "B"
    assert not news.ask("Who is the blue one?").answered


def test_a_rename_a_merge_and_an_undo_work_at_once_in_search_and_ask(news):
    def scenes_of(name):
        plain, quoted = (sorted(found(news, text)) for text in (name, f'"{name}"'))
        assert plain == quoted == found(news, name, all=True, signals=["caption"])
        return plain

    def evidence():
        return [each.start for each in news.ask("What does Moby Dick look like?").evidence]

    assert scenes_of("Moby Dick") == []
    news.rename_entity("news", "whale", "Moby Dick")
    assert scenes_of("Moby Dick") == evidence() == [7]
    assert news.search("Moby").hits[0].caption == "A whale (Moby Dick) rests."
    assert news.ask("What does Moby Dick look like?").answer == "A whale."

    news.merge_entities("news", "canary", "Moby Dick")
    assert scenes_of("Moby Dick") == [7, 12]
    assert found(news, "Moby Dick says elephants dance")[0] == 12

    # Her old name is still on the strap, but no longer hers.
    news.rename_entity("news", "Ada Okafor", "Reynard")
    assert (scenes_of("Reynard"), found(news, "Ada Okafor")) == ([2, 10, 14], [2])

    news.undo_entity_edit("news")
    assert (scenes_of("Reynard"), scenes_of("Ada Okafor")) == ([], [2, 10, 14])
    news.undo_entity_edit("news")
    assert scenes_of("Moby Dick") == [7]
    news.undo_entity_edit("news")
    assert scenes_of("Moby Dick") == []


def test_an_able_model_is_told_a_new_name(remote_models, endpoint, bulletin):
    remote_models.index(bulletin)
    remote_models.rename_entity("news", "whale", "Moby Dick")
    answer = remote_models.ask("What colour is Moby Dick?", strategy="mrvideo")
    assert (answer.answer, [each.start for each in answer.evidence]) == ("blue", [7])
    (reading,) = (call for call in endpoint.calls if call.form == "Reading")
    captions = [scene["caption"] for scene in reading.data["scenes"]]
    # The model said that the fox is a creature, so the strap does not name it.
    assert captions[2:4] == ["Moby Dick rests. It is calm.", "The fox rests. It is calm."]
    (look,) = (call for call in endpoint.calls if call.form == "Seen")
    assert look.data["present"] == ["Moby Dick"]


def test_a_lone_name_that_is_also_a_word_needs_its_capital(news):
    news.rename_entity("news", "whale", "Rose")
    assert (found(news, "Rose"), found(news, "a yellow rose")) == ([7], [12])
    news.rename_entity("news", "Rose", "the boss")
    assert found(news, "the boss") == [7]
    news.rename_entity("news", "the boss", 'Moby "White Whale" Dick')
    assert found(news, 'Moby "White Whale" Dick') == [7]
