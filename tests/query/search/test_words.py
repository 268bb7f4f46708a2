"""Search over speech and text on screen."""

import random
import shutil

import pytest

from longtake.app import InputError
from longtake.core.text.folding import folded_words, token_starts, tokens
from longtake.query.search import occurrences
from longtake.query.search import request as search_request
from longtake.query.search.parsing import parse_query
from tests.ingest.subtitled import srt
from tests.support.fake_speech import make_talk
from tests.support.fake_text import Text
from tests.support.media.newscast import make_newscast
from tests.support.media.programme import make_programme

SHOTS = [("red", 10), ("green", 15), ("blue", 10), ("yellow", 10)]
SAID = [
    (1, "the quick brown fox jumps."),
    (11, "purple elephants dance."),
    (12.6, "the moon sleeps."),
    # Across a clip's edge and a window's.
    (18.5, "the lazy dog rests near the river tonight."),
    (27, "hello then hello."),
    (37, "elephants swims over the hill."),
]
TEXTS = [
    Text("NEWS 24", 0, 45, left=0.8, top=0.05),
    Text("José Sánchez\nHarbour master", 26, 31),
    Text("東京の天気は晴れ", 38, 43),
]


@pytest.fixture(scope="module")
def news(module_library, tmp_path_factory):
    path = make_newscast(tmp_path_factory.mktemp("media") / "news.mkv", SHOTS, SAID, TEXTS)
    assert module_library.index(path, live=False).state == "done"
    return module_library


def test_scenes_carry_what_is_said_and_written(news):
    scenes = news.scenes("news").scenes
    assert [scene.speech for scene in scenes] == [
        "the quick brown fox jumps.",
        "purple elephants dance. the moon sleeps. the lazy dog rests near the river tonight.",
        "hello then hello.",
        "elephants swims over the hill.",
    ]
    assert [scene.text for scene in scenes] == [
        "NEWS 24",
        "NEWS 24",
        "NEWS 24\nJosé Sánchez Harbour master",
        "NEWS 24\n東京の天気は晴れ",
    ]
    coverage = news.stream("news").coverage
    assert coverage.heard == coverage.read == coverage.recorded


def test_a_hit_says_what_matched_and_when(news):
    hit = news.search("lazy dog near the river").hits[0]
    assert (hit.matched[0], hit.weak) == ("speech", False)
    assert hit.quote == "the lazy dog rests near the river tonight."
    assert (hit.start, hit.end) == (10, 25)
    assert 19 < hit.time < 21.3


@pytest.mark.parametrize("query", ["jose sanchez", '"JOSÉ sanchez"', "harbor master", '"天気"'])
def test_text_is_found_however_it_is_typed(news, query):
    hit = news.search(query).hits[0]
    assert (hit.matched[0], hit.weak) == ("text", False)
    assert (38 <= hit.time < 43) if "天気" in query else (26 <= hit.time < 31)


def test_signals_with_nothing_to_say_leave_a_sure_one_alone(news):
    query = "the green frog on the screen"
    alone = news.search(query, signals=["visual"]).hits[0]
    fused = news.search(query).hits[0]
    assert (fused.time, fused.matched[0], fused.weak) == (alone.time, "visual", False)
    assert fused.score >= alone.score


def test_hits_are_distinct_and_a_logo_is_one_of_them(news):
    assert len(news.search('"news 24"').hits) == 1
    hits = news.search("the fox elephants hello news").hits
    assert len({hit.start for hit in hits}) == len(hits)


def test_a_long_scene_gives_a_hit_for_each_separate_match(library, tmp_path):
    said = [(2, "the lazy dog rests."), (5, "the lazy dog sleeps."), (20, "the lazy dog swims.")]
    library.index(make_talk(tmp_path / "long.mkv", said, [("red", 25)], codec="flac"), ocr=False)
    first, second = sorted(library.search("lazy dog").hits, key=lambda hit: hit.start)
    assert (first.start, first.end, second.end) == (0, second.start, 25)
    assert first.time < 7 < first.end < 20 < second.time
    assert second.quote == "the lazy dog swims."
    assert len(library.search('"dog rests" "dog swims"').hits) == 1


def test_reported_speech_counts_against_pictures_only_when_speech_is_searched(news):
    def score(query, *signals):
        hits = news.search(query, signals=signals).hits
        return next(hit.score for hit in hits if hit.matched == ["visual"])

    plain = score("blue", "visual", "speech")
    assert score("she mentions blue", "visual") == plain
    assert score("she mentions blue", "visual", "speech") < plain - 1


def test_a_quotation_keeps_only_what_has_it_exactly(news):
    (hit,) = news.search('someone says "Purple, elephants"').hits
    assert (hit.quote, hit.weak) == ("purple elephants dance.", False)
    assert [hit.start for hit in news.search('"elephants" "the hill"').hits] == [35]


def test_a_quotation_that_is_nowhere_gives_only_weak_hits(news):
    hits = news.search('"elephants purple"').hits
    assert hits[0].quote == "purple elephants dance."
    assert all(hit.weak for hit in hits)
    assert news.search('"elephants purple"', all=True).hits == []
    assert news.search('"elephant"', all=True).hits == []


def test_a_phrase_runs_over_a_sentence_but_not_over_a_long_pause(news):
    (hit,) = news.search('"dance the moon"', all=True).hits
    assert hit.quote == "dance. the moon sleeps."
    assert hit.start == pytest.approx(11.8, abs=0.1)
    assert news.search('"jumps purple"', all=True).hits == []


def test_all_lists_every_occurrence_in_order(news, monkeypatch):
    def times(text, **options):
        return [round(hit.start, 1) for hit in news.search(text, all=True, k=1, **options).hits]

    assert times("hello") == [27, 27.8]
    assert times("hello", since=27.5) == [27.8]
    assert times("fox", signals=["caption"]) == [0]
    monkeypatch.setattr(occurrences, "_PAGE", 1)
    assert times("the") == [1, 12.6, 18.5, 20.5, 38.2]
    assert not news.search("the", all=True).more
    monkeypatch.setattr(search_request, "MAX_OCCURRENCES", 2)
    assert times("the") == [1, 12.6]
    assert news.search("the", all=True).more


def test_as_of_hides_words_that_rest_on_later_footage(news):
    assert news.search('"elephants"', all=True, as_of=24).hits == []
    assert len(news.search('"elephants"', all=True, as_of=26).hits) == 1
    assert news.search('"sanchez"', all=True, as_of=25).hits == []
    (logo,) = news.search('"news 24"', all=True, as_of=25).hits
    assert logo.end == 25


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"text": "?!"}, "no word"),
        ({"text": "red", "signals": ["visual"]}, "only words"),
        ({"text": " ".join(f'"w{n}"' for n in range(9))}, "at most 8"),
    ],
)
def test_what_has_no_occurrences_is_refused(news, options, complaint):
    with pytest.raises(InputError, match=complaint):
        news.search(all=True, **options)


def test_a_small_model_takes_the_option_that_is_said(news):
    answer = news.ask("Where does the lazy dog rest?", options=["on the hill", "near the river"])
    assert (answer.choice, answer.evidence[0].start) == ("B", 18.5)


def test_a_rebuilt_index_finds_the_same(news):
    queries = ["lazy dog", '"dance the moon"', "harbour"]
    before = [news.search(query) for query in queries]
    news.reindex()
    assert [news.search(query) for query in queries] == before


@pytest.mark.parametrize(
    ("query", "phrases"),
    [
        ("a \u201cRed Fox\u201d and \u00abun loup\u00bb", [["red", "fox"], ["un", "loup"]]),
        ("\u201eGrüße\u201c", [["grusse"]]),
        ('a 27" monitor beside a 32" one', []),
        ('an "unclosed quotation', []),
        ('"..."', []),
    ],
)
def test_quotations_are_read_as_people_type_them(query, phrases):
    assert parse_query(query).phrases == phrases


def test_a_query_may_say_how_the_words_appear():
    said = parse_query("someone explains that the bridge is closed")
    assert (said.subject, said.hinted_signals) == ("the bridge is closed", {"speech"})
    assert parse_query("she tells the driver to stop here").subject == "stop here"
    assert parse_query("he says the way to go is north").subject == "the way to go is north"
    assert parse_query("a slide about quarterly sales").hinted_signals == {"text"}
    assert parse_query("a fox by a river").hinted_signals == set()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Łódź, Søren", "lodz soren"),
        ("don\u2019t", "DON'T"),
        ("e\u0301cole", "École"),
        ("\uff21\uff22 ｶﾞ", "ab ガ"),
    ],
)
def test_folding_ignores_case_accents_and_width(one, other):
    assert folded_words(one) == folded_words(other)


def test_ascii_is_folded_as_any_other_text():
    rng = random.Random(0)
    for _ in range(2000):
        text = "".join(rng.choices("aZ7'' _-.\n", k=12))
        general = tokens(f"{text} \u00e9")[:-1]
        assert tokens(text) == general
        assert token_starts(text) == [token.start for token in general]
        assert folded_words(text) == [token.word for token in general]


def test_folding_keeps_marks_that_are_letters():
    assert folded_words("किताब") != folded_words("कताब")
    assert len(folded_words("किताब")) == 1
    assert folded_words("ガ") != folded_words("カ")


def test_a_possessive_or_an_elided_article_does_not_hide_a_phrase(library, programme, tmp_path):
    film = shutil.copy(programme, tmp_path / "film.mp4")
    cues = [(1, 3, "I don't see Ada Okafor\u2019s boat."), (9, 11, "Voici l'homme d'Orléans.")]
    film.with_suffix(".srt").write_text(srt(cues), encoding="utf-8")
    library.index(film, captions=False, ocr=False)
    there = ["Ada Okafor", "Okafor's boat", "Orleans", "l'homme", "homme d'Orléans"]
    for phrase in [*there, "don", "Okafor boat", "voici homme"]:
        assert len(library.search(phrase, all=True).hits) == (phrase in there), phrase


def test_a_number_is_found_among_many_lines_without_quotes(library, tmp_path):
    said = [f"Line {chr(97 + n % 26)}{n} is free." for n in range(150)]
    said[70] = "Call 01632 960 552."
    cues = (
        f"00:{n // 60:02}:{n % 60:02},000 --> 00:{n // 60:02}:{n % 60:02},900\n{line}\n"
        for n, line in enumerate(said)
    )
    (tmp_path / "film.srt").write_text("\n".join(cues))
    film = make_programme(tmp_path / "film.mp4", [("red", 150)])
    library.index(film, captions=False, ocr=False)
    for query in ("01632 960 552", "552", "960 552"):
        assert library.search(query, signals=["speech"], k=1).hits[0].quote == said[70]
