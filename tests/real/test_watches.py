"""Watches with the real frame model and the real reader."""

from dataclasses import replace

import pytest

from longtake.app.demo.programme import photograph
from tests.support.media.news import film, ticker

pytestmark = pytest.mark.real_models


def bulletin(time):
    picture = photograph("cat" if 6 <= time < 18 else "coffee").resize((1280, 720))
    ticker(picture, "Storm closes the northern bridge  |  Oil falls to $71  |  " * 6, 200 * time)
    return picture


def test_a_picture_and_a_repeating_ticker_fire_once_each(models, fakes, library, tmp_path):
    fakes.models = replace(fakes.models, frames=models.frames, ocr=models.ocr)
    library.add_watch("phrase", "northern bridge")
    library.add_watch("description", "a cat")
    library.add_watch("description", "a fire engine")
    library.index(film(tmp_path / "news.mp4", 20, bulletin), captions=False, speech=False)
    cat, phrase = sorted(library.alerts().alerts, key=lambda each: each.watch_name)
    assert (cat.watch_name, cat.start) == ("a cat", pytest.approx(6, abs=1))
    assert "Storm closes the northern bridge" in phrase.evidence
