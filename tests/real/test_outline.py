"""The outline's two uses of real models: a second reading of a heading, and sales talk."""

from dataclasses import replace

import pytest

from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import to_jpeg
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import Recording
from longtake.query.outline.adverts import SalesPitches
from longtake.query.outline.keyframes import KeyframeChecks
from longtake.query.outline.material import ScreenText
from tests.support.media.news import grass, strap

pytestmark = pytest.mark.real_models


def test_a_second_reading_confirms_a_heading_and_finds_its_larger_line(models, tmp_path):
    frames, picture = StreamFrames(Recording(Archive(tmp_path), "tv")), grass()
    strap(picture, "Storm closes bridge", "Ferries are still running")
    frames.keep(1, to_jpeg(picture.resize((768, 432))))
    lines = ["Storm closes bridge", "Ferries are still running"]
    text = ScreenText(0, 2, 1, lines, (0.06, 0.72, 0.37, 0.85), moving=False, vector=None)
    checks = KeyframeChecks(frames, models.ocr)
    headline, below = checks.confirmed_sizes(text)
    assert below < 0.8 * headline
    assert checks.confirmed_sizes(replace(text, lines=["Stonn closes bridge", lines[1]])) is None


@pytest.mark.parametrize(
    ("said", "is_pitch"),
    [
        (["Alle Sofas zum halben Preis, nur bis Samstag.", "Besuchen Sie uns im Internet."], True),
        (["Der Minister ist gestern zurückgetreten.", "Die Gründe sind unklar."], False),
    ],
)
def test_sales_talk_is_recognised_in_another_language(models, said, is_pitch):
    assert SalesPitches(models.text).is_pitch(list(map(models.text.embed, said))) == is_pitch
