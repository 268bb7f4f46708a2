"""How lines of speech are scored against each other, and against pictures."""

import shutil

import numpy as np
import pytest

from longtake.query.search import speech
from tests.ingest.subtitled import srt
from tests.support.fake_text import Text
from tests.support.media.newscast import make_newscast

CUES = [
    (0.5, 2.5, "The fox stole a pie."),
    (8.2, 10.2, "The fox broke a jar."),
    (12, 13.5, "The whale is late."),
    (14.2, 15.5, "The whale is lost."),
]


def index_subtitled(library, programme, folder, cues=CUES, suffix=".srt"):
    film = shutil.copy(programme, folder / "film.mp4")
    film.with_suffix(suffix).write_text(srt(cues), encoding="utf-8")
    library.index(film, captions=False, ocr=False)


@pytest.fixture
def film(library, programme, tmp_path):
    index_subtitled(library, programme, tmp_path)
    return library


def best(library, query, **options):
    return library.search(query, **options).hits[0]


def test_the_english_model_decides_between_lines_that_are_equally_near(film, fakes, monkeypatch):
    for word, (start, end, line) in zip(("stole", "broke"), CUES, strict=False):

        def cosines(query, passages, word=word):
            return [0.6 if word in passage else 0.2 for passage in passages]

        monkeypatch.setattr(fakes.models.english, "cosines", cosines)
        hit = best(film, "what mischief a fox got up to")
        assert (hit.quote, hit.weak) == (line, False)
        assert start < hit.time < end


def test_a_line_gains_from_a_fitting_one_near_it(library, programme, tmp_path):
    cues = [(0.5, 2, "The whale is late."), (15, 16, "The whale is late."), (17, 19, "Poor whale.")]
    index_subtitled(library, programme, tmp_path, cues)
    hits = library.search("news of a delayed whale", signals=["speech"]).hits
    assert hits[0].time > 14
    assert hits[0].score > hits[-1].score + 1


def test_a_line_outside_the_range_lends_nothing_to_the_next(film):
    query = "news of a missing or delayed whale"
    assert best(film, query, since=14).score < best(film, query).score - 1


def test_the_english_model_reads_only_the_words_inside_the_range(film, fakes):
    film.search("what a fox took", until=1.2)
    assert fakes.models.english.calls == [("what a fox took", "The fox")]


def test_the_english_model_reads_a_bounded_number_of_lines(film, fakes, monkeypatch):
    monkeypatch.setattr(speech, "_LINES_REREAD", 1)
    assert len(film.search("what a fox took", signals=["speech"], k=500).hits) == 2
    ((_, *lines),) = fakes.models.english.calls
    assert len(lines) == 1


def test_the_english_model_is_not_called_where_it_cannot_help(film, fakes):
    film.search('"the fox stole"')
    film.search("the fox stole", all=True)
    film.search("a fox", signals=["visual", "text"])
    film.search("something red")
    assert fakes.models.english.calls == []


@pytest.fixture
def reader(fakes, monkeypatch):
    monkeypatch.setattr(fakes.models.reader, "is_ready", lambda: True)
    return fakes.models.reader


def test_the_reader_decides_between_the_best_lines(film, reader, monkeypatch):
    for word, (_, _, line) in zip(("stole", "broke"), CUES, strict=False):

        def supports(_, passages, word=word):
            return [3 if word in passage.split(". ")[-1] else -4 for passage in passages]

        monkeypatch.setattr(reader, "supports", supports)
        hit = best(film, "she says what mischief a fox got up to")
        assert (hit.quote, hit.weak) == (line, False)


def test_the_reader_gets_the_whole_sentences_before_a_short_line_that_are_in_range(
    film, reader, monkeypatch
):
    monkeypatch.setattr(speech, "_CHECKED_WORDS", 10)
    query = "she says that a whale is missing"
    film.search(query)
    assert "The whale is late. The whale is lost." in reader.calls[0]
    film.search(query, since=12.9)
    assert "The whale is lost." in reader.calls[1]


def test_the_reader_checks_a_bounded_number_of_lines(film, reader, monkeypatch):
    monkeypatch.setattr(speech, "_LINES_CHECKED", 1)
    film.search("what a fox took", signals=["speech"], k=500)
    ((_, *lines),) = reader.calls
    assert len(lines) == 1


def test_the_reader_is_not_called_where_it_cannot_help(film, reader):
    film.search('she says "a fox took it"')
    film.search("she says that the fox stole")
    film.search("red fox running")
    assert reader.calls == []


def test_a_search_does_not_download_the_reader(film, fakes):
    assert best(film, "she says what a fox took").matched == ["speech"]
    assert fakes.models.reader.calls == []


def test_a_query_that_a_frame_clearly_fits_is_spared_the_english_model(film, fakes):
    assert best(film, "red fox running").matched[0] == "visual"
    assert fakes.models.english.calls == []


def test_speech_in_another_language_is_found_without_it(library, fakes, programme, tmp_path):
    index_subtitled(library, programme, tmp_path, [(1, 2, "Der fox ist weg.")], ".de.srt")
    hit = best(library, "a fox has run off")
    assert (hit.quote, hit.weak, fakes.models.english.calls) == ("Der fox ist weg.", False, [])


def test_a_library_with_no_speech_neither_calls_it_nor_lowers_pictures(indexed, fakes):
    query = "she mentions blue"
    alone = best(indexed, query, signals=["visual"])
    assert best(indexed, query, signals=["visual", "speech"]).score == alone.score
    assert fakes.models.english.calls == []


@pytest.mark.parametrize(("odds", "lowered"), [(3, "visual"), (-3, "speech")])
def test_the_wording_lowers_either_pictures_or_lines(film, fakes, monkeypatch, odds, lowered):
    query = "yellow fox"

    def scores():
        hits = film.search(query, signals=["visual", "speech"]).hits
        yellow = next(hit.score for hit in hits if hit.start >= 14)
        return {"visual": yellow, "speech": max(hit.score for hit in hits if hit.quote)}

    before, text = scores(), fakes.models.text
    direction = list(odds * np.array(text.embed(query), float))
    judged = {"text_model": text.name, "said_direction": direction, "said_intercept": 0}
    weights = speech.fitted_weights().model_copy(update=judged)
    monkeypatch.setattr(speech, "fitted_weights", lambda: weights)
    after = scores()
    assert [signal for signal in before if after[signal] < before[signal] - 0.5] == [lowered]


def test_a_hit_that_has_the_words_is_timed_on_them(library, programme, tmp_path):
    line = "Long after the lamps were lit and the shop was shut there came a hungry fox."
    index_subtitled(library, programme, tmp_path, [(14.1, 19.9, line)])
    assert best(library, "hungry fox").time > 19


def test_a_line_with_all_the_words_leads_one_that_is_nearer_in_meaning(
    library, fakes, programme, tmp_path, monkeypatch
):
    monkeypatch.setattr(fakes.models.english, "cosines", lambda _, lines: [0.8] * len(lines))
    cues = [(1, 2, "Fox."), (15, 19, "The lame hen saw a fox, a frog and a swan.")]
    index_subtitled(library, programme, tmp_path, cues)
    assert best(library, "fox saw", signals=["speech"]).quote == cues[1][2]


def test_reported_speech_lowers_text_that_fits_by_meaning_but_not_text_with_the_words(
    library, tmp_path
):
    said, texts = [(1, "the moon sleeps.")], [Text("FOX", 2, 4), Text("HARBOUR CLOSED", 5, 8)]
    library.index(make_newscast(tmp_path / "news.mkv", [("red", 8)], said, texts), live=False)

    def loss(query):
        alone, beside = (best(library, query, signals=s) for s in (["text"], ["text", "speech"]))
        return alone.score - beside.score

    assert loss("she says that a fox bit her uncle in the garden") > 1
    assert loss("she says that the harbour closed") == 0
