"""Search by meaning, with the real text models over subtitles."""

from dataclasses import replace

import pytest

from tests.ingest.subtitled import srt
from tests.support.media.programme import make_programme

pytestmark = pytest.mark.real_models

SUBTITLES = """\
00:00:01,000 --> 00:00:03,000
Die Brücke bleibt bis Freitag gesperrt.

00:00:08,000 --> 00:00:10,000
Wo hast du die Schlüssel hingelegt?

00:00:15,000 --> 00:00:16,000
Der Zug fährt gleich.

00:00:16,500 --> 00:00:18,000
Wir müssen rennen.
"""


def test_a_query_finds_speech_in_another_language(models, fakes, library, tmp_path):
    fakes.models = replace(fakes.models, text=models.text, english=models.english)
    (tmp_path / "film.de.srt").write_text(SUBTITLES, encoding="utf-8")
    film = make_programme(tmp_path / "film.mp4", [("red", 7), ("green", 7), ("blue", 6)])
    library.index(film, captions=False, ocr=False)

    def best(query):
        (hit,) = library.search(query, signals=["speech"], k=1).hits or [None]
        return hit.quote if hit and not hit.weak else None

    assert best("the bridge is closed") == "Die Brücke bleibt bis Freitag gesperrt."
    assert best("someone asks where the keys are") == "Wo hast du die Schlüssel hingelegt?"
    both = "Der Zug fährt gleich.", "Wir müssen rennen."
    assert best("we have to run because the train is leaving") in both
    assert best("a recipe for apple pie") is None


def test_a_line_in_other_words_outranks_pictures_that_vaguely_fit(models, fakes, library, tmp_path):
    fakes.models = replace(fakes.models, text=models.text, english=models.english)
    fakes.models.frames.even_odds_cosine = 0.085  # Every frame gets 1.5 points, for any query.
    said = {
        "he demands a lawyer": "I'm not saying another word without my solicitor.",
        "she reveals that she is pregnant": "I'm having a baby.",
        "refund guarantee": "If you're not delighted, we'll give you every penny back.",
    }
    cues = [(1 + 7 * at, 4 + 7 * at, line) for at, line in enumerate(said.values())]
    (tmp_path / "film.srt").write_text(srt(cues), encoding="utf-8")
    film = make_programme(tmp_path / "film.mp4", [("red", 7), ("green", 7), ("blue", 6)])
    library.index(film, captions=False, ocr=False)

    for (query, line), (start, end, _) in zip(said.items(), cues, strict=True):
        (hit,) = library.search(query, k=1).hits
        assert (hit.matched[0], hit.quote) == ("speech", line)
        assert start < hit.time < end
    (shown,) = library.search("woman holding a baby in a garden", k=1).hits
    assert (shown.matched[0], shown.weak) == ("visual", False)
    assert library.search("he admits that he cheated in the exam", k=1).hits[0].weak


def test_the_english_model_scores_only_english(models):
    lines = [
        "The ferry won't sail today.",
        "Pass the salt.",
        "Die Fähre fährt heute nicht.",
        "欠航",
    ]
    near, far, *foreign = models.english.cosines("boat crossings are cancelled", lines)
    assert near > far + 0.2
    assert foreign == [None, None]
    assert models.english.cosines("el barco no zarpa hoy", lines) == [None] * 4
    (unpadded,) = models.english.cosines("boat crossings are cancelled", lines[1:2])
    assert unpadded == pytest.approx(far, abs=0.01)


def test_the_reader_tells_a_line_that_means_it_from_one_that_shares_a_word(models):
    lines = ["She got the sack on Friday.", "They lit a fire to keep warm."]
    meant, other = models.reader.supports("a woman was fired", lines)
    assert meant > 0 > other
    assert models.reader.is_ready()
