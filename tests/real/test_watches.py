"""Watches with the real frame model and the real reader."""

from dataclasses import replace

import pytest
from PIL import Image

from longtake.app.demo.programme import photograph
from tests.support.media.news import film, ticker

pytestmark = pytest.mark.real_models


def bulletin(time):
    """A photograph with a ticker that comes round every four seconds."""
    screen = Image.new("RGB", (1280, 720))
    screen.paste(photograph("coffee" if 4 <= time < 10 else "cat"), (640, 360))
    ticker(screen, "Storm closes the northern bridge  |  Oil falls to $71  |  " * 6, 200 * time)
    return screen.crop((640, 360, 1280, 720))


def test_a_picture_and_a_repeating_ticker_fire_once_each(models, fakes, library, tmp_path):
    fakes.models = replace(fakes.models, frames=models.frames, ocr=models.ocr)
    library.add_watch("phrase", "northern bridge")
    library.add_watch("description", "a cup of coffee")
    library.add_watch("description", "a fire engine")
    library.index(film(tmp_path / "news.mp4", 12, bulletin), captions=False, speech=False)
    coffee, phrase = sorted(library.alerts().alerts, key=lambda alert: alert.watch_name)
    assert (coffee.watch_name, coffee.start) == ("a cup of coffee", pytest.approx(4, abs=1))
    assert "Storm closes the northern bridge" in phrase.evidence
