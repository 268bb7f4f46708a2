"""A range is plain, `as_of` hides what came later, and a hit holds its whole match."""

import pytest

from longtake.app import InputError
from longtake.core import ranges
from tests.support.fake_text import Text
from tests.support.media.newscast import make_newscast

SHOTS = [("red", 6), ("green", 6.3), ("blue", 5.7), ("yellow", 8)]
SAID = [
    (1, "the quick brown fox jumps."),
    # The cut at 12.3 falls in "dance".
    (11.3, "purple elephants dance over the moon tonight."),
    (19.4, "Boris swims near the river."),
]
TEXTS = [
    Text("THE HARBOUR IS CLOSED, THEY SAY", 9, 12.3, top=0.4),
    Text("THE FERRY IS LATE AGAIN TODAY, SORRY", 14, 17, top=0.1),
]


@pytest.fixture(scope="module")
def news(module_library, tmp_path_factory):
    path = make_newscast(tmp_path_factory.mktemp("media") / "news.mkv", SHOTS, SAID, TEXTS)
    assert module_library.index(path, live=False).state == "done"
    return module_library


def sure(library, text, **options):
    return [hit for hit in library.search(text, **options).hits if not hit.weak]


@pytest.mark.parametrize("options", [{"all": True}, {}])
@pytest.mark.parametrize("quoted", [True, False])
def test_a_sentence_is_found_by_its_words_inside_the_range_and_no_others(news, quoted, options):
    def found(words, **span):
        return bool(
            sure(news, f'"{words}"' if quoted else words, signals=["speech"], **options, **span)
        )

    assert found("purple elephants", since=10, until=12.1)
    assert not found("moon tonight", since=10, until=12.1)
    assert found("moon tonight", since=13, until=20)
    assert not found("purple elephants", since=13, until=20)


def test_meaning_does_not_reach_outside_the_range(news):
    query = "dance over the moon tonight"
    assert sure(news, query, signals=["speech"])
    assert not sure(news, query, signals=["speech"], until=11.65)


def test_text_and_captions_of_the_scene_that_runs_past_the_end_are_found(news):
    (hit,) = sure(news, '"ferry is late"', until=14.5)
    assert (hit.start, hit.end) == (12.3, 14.5)
    assert 14 <= hit.time < 14.5
    (hit,) = news.search("whale", signals=["caption"], until=13).hits
    assert (hit.start, hit.end, hit.caption) == (12.3, 13, "A whale rests.")
    assert news.search("whale", signals=["caption"], until=12.3).hits == []


@pytest.mark.parametrize(("colour", "start", "end"), [("green", 6, 12.3), ("blue", 12.3, 18)])
def test_a_shot_is_found_by_picture_from_its_first_instant_to_its_last(news, colour, start, end):
    def spans(**span):
        return [(e.start, e.end) for e in sure(news, colour, signals=["visual"], **span)]

    assert spans(until=start) == spans(since=end) == []
    assert spans(until=start + 0.25) == [(start, start + 0.25)]
    assert spans(since=end - 0.25) == [(end - 0.25, end)]
    assert spans(since=start + 4, until=start + 4.25) == [(start + 4, start + 4.25)]


def test_scenes_and_entities_include_the_scene_that_runs_past_the_end(news):
    assert news.scenes("news", until=7).scenes == news.scenes("news").scenes[:2]
    assert [each.name for each in news.entities(since=6.5, until=7).entities] == ["frog"]


def test_a_summary_has_the_words_of_its_range_and_no_others(news):
    text = " ".join(each.text for each in news.summary("news", since=11.65, until=13.25).chapters)
    assert text == 'Said: "elephants dance over the"'


def test_a_question_hears_the_last_words_before_the_end(news):
    answer = news.ask("What is said at 0:20?", until=22)
    assert "Boris swims" in answer.answer


def test_a_watch_is_tested_on_all_of_its_range_and_no_more(news):
    def fires(kind, text, **span):
        return len(news.test_watch(kind, text, **span).alerts)

    assert fires("description", "green", since=11.5, until=12) == 1
    assert fires("description", "green", until=6.5) == 1
    assert fires("description", "green", since=12.3) == fires("description", "green", until=6) == 0
    assert fires("phrase", "swims", until=19.9) == fires("phrase", "swims", since=20.05) == 1
    assert fires("phrase", "river", until=19.9) == fires("phrase", "Boris", since=20.05) == 0
    assert fires("phrase", "ferry is late", until=14.2) == fires("entity", "whale", until=12.5) == 1


def test_as_of_hides_what_was_not_yet_known_from_every_reader(news, tmp_path):
    assert sure(news, '"purple elephants"', as_of=16) == []
    assert [scene.end for scene in news.scenes("news", as_of=16).scenes] == [6, 12.3]
    assert "whale" not in [each.name for each in news.entities(as_of=16).entities]
    assert "elephants" not in news.summary("news", as_of=16).model_dump_json()
    assert news.test_watch("phrase", "elephants", as_of=16).alerts == []
    assert news.test_watch("entity", "whale", as_of=16).alerts == []
    table = news.export("news", tmp_path / "scenes.jsonl", as_of=16).read_text()
    assert len(table.splitlines()) == 2
    assert "elephants" not in table


def test_coverage_does_not_claim_what_as_of_hides(news):
    (coverage,) = news.search("elephants", as_of=16).coverage
    assert coverage.captioned == [(0, 12.3)]
    assert ranges.length(coverage.heard) < 1.1
    assert news.search("elephants", until=16).coverage[0].heard == [(0, 16)]


def test_as_of_is_the_present_that_other_times_count_back_from(news):
    (hit,) = sure(news, "green", signals=["visual"], since="-3s", as_of=11)
    assert 8 == hit.start < hit.end <= 11
    with pytest.raises(InputError, match="is empty"):
        news.search("green", since=12, as_of=11)


@pytest.mark.parametrize("query", ['"elephants dance over"', "purple elephants", "moon tonight"])
def test_a_hit_holds_its_sentence_across_a_cut(news, query):
    (hit,) = sure(news, query, signals=["speech"])
    assert hit.start <= 11.35
    assert hit.end >= 13.95
    assert hit.play_from == pytest.approx(10.8, abs=0.05)


def test_an_occurrence_holds_its_phrase_across_the_end_of_the_range(news):
    (hit,) = sure(news, '"elephants dance over"', all=True, until=12)
    assert (hit.start, hit.end) == pytest.approx((11.7, 12.8), abs=0.05)


def test_playing_begins_just_before_the_match(news):
    (hit,) = sure(news, '"tonight"', all=True)
    assert hit.play_from == pytest.approx(13.2, abs=0.05)
    (alert,) = news.test_watch("phrase", "tonight").alerts
    assert alert.play_from == hit.play_from
    assert sure(news, '"ferry is late"')[0].play_from == pytest.approx(13.5, abs=0.15)
    (hit,) = sure(news, "green", signals=["visual"])
    assert hit.start <= hit.play_from <= hit.time


def test_text_that_ends_at_a_cut_is_not_given_to_the_next_scene(news):
    texts = [scene.text for scene in news.scenes("news").scenes]
    assert texts == [None, TEXTS[0].text, TEXTS[1].text, None]
    assert [hit.end for hit in sure(news, '"harbour is closed"')] == [12.3]
    assert sure(news, '"harbour is closed"', since=12.3) == []
