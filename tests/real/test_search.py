"""Search by meaning, with the real text model over subtitles."""

from dataclasses import replace

import pytest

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
    fakes.models = replace(fakes.models, text=models.text)
    (tmp_path / "film.de.srt").write_text(SUBTITLES, encoding="utf-8")
    film = make_programme(tmp_path / "film.mp4", [("red", 7), ("green", 7), ("blue", 6)])
    library.index(film, captions=False, ocr=False)

    def best(query):
        (hit,) = library.search(query, signals=["speech"], k=1).hits or [None]
        return hit.quote if hit and not hit.weak else None

    assert best("the bridge is closed") == "Die Brücke bleibt bis Freitag gesperrt."
    assert best("someone asks where the keys are") == "Wo hast du die Schlüssel hingelegt?"
    assert best("we have to run because the train is leaving") == "Wir müssen rennen."
    assert best("a recipe for apple pie") is None
