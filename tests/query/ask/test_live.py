"""Questions about footage that is still arriving."""

import json

import pytest

from longtake.app import Library
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.progress import read_progress
from longtake.indexer.state.points import progress_point
from tests.support.answers import STRATEGIES, spans
from tests.support.fake_text import Text
from tests.support.media.long_streams import add_scenes
from tests.support.media.newscast import make_newscast
from tests.support.media.programme import make_programme


def test_asking_again_pays_for_little_more_than_the_new_footage(able, endpoint, home):
    def intention_calls(new_scenes):
        add_scenes(home, new_scenes)
        endpoint.calls.clear()
        with Library(home, vlm_url=endpoint.url, vlm_model="able") as library:
            answer = library.ask("What colour is the frog?", strategy="mrvideo")
        assert (answer.answer, answer.limited) == ("green", False)
        assert answer.examined[0].read == answer.coverage[0].recorded
        return sum(form in ("Reading", "Aim") for form in endpoint.forms())

    able.close()
    first = intention_calls(995)
    assert sum(len(call.data.get("scenes", ())) for call in endpoint.calls) == 1000
    assert 0 < intention_calls(100) <= 0.2 * first
    assert (intention_calls(0), endpoint.calls) == (0, [])


def test_a_rename_or_another_model_is_never_answered_from_the_cache(able, endpoint, home):
    able.ask("What colour is the frog?", strategy="mrvideo")
    able.rename_entity("programme", "fox", "Reynard")
    endpoint.calls.clear()
    assert able.ask("What colour is the frog?", strategy="mrvideo").usage.cached > 0
    assert "Reading" in endpoint.forms()
    able.close()
    with Library(home, vlm_url=endpoint.url, vlm_model="other") as library:
        assert library.ask("What colour is the frog?", strategy="mrvideo").usage.cached == 0


@pytest.mark.parametrize("ability", ["full", "small"])
def test_nothing_after_as_of_changes_the_answer_or_a_prompt(fakes, endpoint, tmp_path, ability):
    shots, said, texts = [("red", 4), ("green", 5), ("blue", 3)], [(5, "the frog sings.")], []
    futures = [
        ([("blue", 6)], [], [Text("POND", 5, 18)]),
        (
            [("green", 3), ("red", 5)],
            [(12.1, "my name is Ada. the frog sleeps.")],
            [Text("POND", 5, 12), Text("FOX WHALE", 12, 18)],
        ),
    ]
    questions = [
        *("What is the green one?", "Why does the green frog come?"),
        *("How many times is the red fox seen?", "What is the whale doing now?"),
        "What comes after the green frog?",
    ]
    remote = {"vlm_url": endpoint.url, "vlm_model": "able"} if ability == "full" else {}
    seen = []
    for number, future in enumerate(futures):
        (folder := tmp_path / str(number)).mkdir()
        whole = (past + later for past, later in zip((shots, said, texts), future, strict=True))
        with Library(folder / "home", **remote) as library:
            library.index(make_newscast(folder / "news.mkv", *whole))
            endpoint.calls.clear()
            fakes.models.vlm.calls.clear()
            answers = [
                library.ask(question, as_of=12, strategy=strategy).model_dump(exclude={"id"})
                for strategy in STRATEGIES
                for question in questions
            ]
        prompts = sorted(map(json.dumps, [*endpoint.calls, *fakes.models.vlm.calls]))
        seen.append((answers, prompts))
    assert seen[0][0] == seen[1][0]
    assert seen[0][1] == seen[1][1]
    answers, prompts = seen[0]
    assert sum(bool(each["evidence"]) for each in answers) > len(answers) / 2
    assert len(prompts) > len(questions)


def test_now_goes_to_the_newest_frames_and_reads_no_history(able, endpoint):
    for strategy in ("mrvideo", "hicrew"):
        answer = able.ask("What is happening now?", strategy=strategy)
        assert (answer.answer, spans(answer)) == ("yellow", [(16, 20)])
    assert set(endpoint.forms()) == {"Classified", "Seen", "Settled"}
    assert able.ask("What is happening now?", until=7.5, strategy="mrvideo").answer == "green"


def test_a_question_may_span_streams(able, tmp_path):
    able.index(make_programme(tmp_path / "pond.mp4", [("white", 3), ("green", 2)]))
    answer = able.ask("How many times is the frog seen?", strategy="mrvideo")
    assert [(each.stream, each.start) for each in answer.evidence] == [
        ("pond", 3),
        ("programme", 3),
    ]


def test_not_in_what_is_indexed_is_told_from_not_indexed_yet(indexed, home):
    question = "What colour is the unicorn?"
    assert indexed.ask(question).why_not == "not_in_footage"
    indexed.close()
    (stream,) = Catalog(Archive(home / "archive")).streams()
    index = EmbeddedIndex(home / "index")
    progress = read_progress(index, stream.id)
    behind = {"finished": False, "done": progress.done.model_copy(update={"captioned": [(0, 8)]})}
    index.put([progress_point(stream.id, progress.model_copy(update=behind))])
    index.close()
    with Library(home) as library:
        answers = [library.ask(question, until=until) for until in (None, 12, 8)]
    assert [each.why_not for each in answers] == ["not_indexed_yet"] * 2 + ["not_in_footage"]
    assert answers[0].answer != answers[2].answer

    index = EmbeddedIndex(home / "index")
    failed = progress.done.model_copy(update={"caption_failed": [(8, 12)]})
    index.put([progress_point(stream.id, progress.model_copy(update={"done": failed}))])
    index.close()
    with Library(home) as library:
        answers = [library.ask(question, **scope) for scope in ({}, {"until": 8}, {"since": 12})]
    assert [each.why_not for each in answers] == ["not_all_read", *["not_in_footage"] * 2]
