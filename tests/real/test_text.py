"""READ with the real models, on footage lettered in the font that comes with Pillow."""

from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.indexer.bench import Bench
from tests.indexer.stages.ocr.studio import Studio
from tests.support.media.news import NAVY, RED, WHITE, film, font, grass, plate, strap, ticker

pytestmark = pytest.mark.real_models

HEADLINES = [
    "Storm closes the northern bridge",
    "Oil falls to a little under $71",
    "The museum on the harbour front reopens in the spring after two years of work on its roof",
]


def bulletin(time):
    picture = grass()
    plate(picture, "NEWS 24", (1110, 30), 28, RED)
    plate(picture, f"18:04:{int(time):02d}", (1120, 80), 24)
    plate(picture, f"ROV {1 if time < 5 else 2}-0 UTD", (60, 40), 28)
    if 7 <= time < 12:
        strap(picture, "Maria Okafor", "Harbour master")
    ticker(picture, "  |  ".join(HEADLINES), 160 * time)
    return picture


@pytest.fixture
def shown(models, tmp_path):
    bench = Bench(tmp_path)
    studio = Studio(bench, tmp_path, models.ocr)
    with closing(bench.index):
        yield lambda seconds, paint: studio.record(film(studio.path, seconds, paint)).showings()


def test_a_bulletin_gives_each_thing_once_and_no_clock(shown):
    found = shown(14, bulletin)
    assert [each.text for each in found if each.moving] == HEADLINES
    standing = [
        (each.text.replace(" ", ""), each.start, each.end) for each in found if not each.moving
    ]
    assert sorted(standing) == [
        ("LATEST", 0, 14),
        ("MariaOkafor\nHarbourmaster", 7, 12),
        ("NEWS24", 0, 14),
        ("ROV1-0UTD", 0, 5),
        ("ROV2-0UTD", 5, 14),
    ]


def test_texture_gives_no_text(shown):
    assert shown(4, lambda time: grass(int(time))) == []


def test_a_script_that_the_model_lacks_is_unread_and_gives_no_lookalikes(models, tmp_path):
    def slide(time):
        picture = Image.new("RGB", (960, 360), WHITE)
        if time < 3:
            picture.paste(cyrillic("Расписание поездов на завтра"), (60, 150))
        else:
            ImageDraw.Draw(picture).text((60, 150), "Train times", NAVY, font(44))
        return picture

    with closing((bench := Bench(tmp_path)).index):
        studio = Studio(bench, tmp_path, models.ocr).record(film(tmp_path / "slides.mp4", 6, slide))
        reading = studio.read(0, 6)
    assert ([each.text for each in reading.showings], reading.unread) == (["Train times"], [(0, 3)])


def cyrillic(text):
    """Pillow's own font has no such letters, and OpenCV's has."""
    pixels = np.full((60, 840, 3), WHITE, np.uint8)
    cv2.putText(pixels, text, (0, 42), cv2.FONT_HERSHEY_COMPLEX, 1.3, NAVY, 2, cv2.LINE_AA)
    return Image.fromarray(pixels)


def test_a_title_that_is_up_for_a_second_over_a_moving_picture_is_read(shown):
    def paint(time):
        picture = grass(round(5 * time)).resize((640, 360))
        for number, start in enumerate((0.6, 3.6)):
            if start <= time < start + 1:
                plate(picture, ("Coming soon", "In cinemas")[number], (200, 150), 36)
        return picture

    found = [(each.text, each.start, each.end) for each in shown(7, paint)]
    assert found == [("Coming soon", 0.6, 1.6), ("In cinemas", 3.6, 4.6)]


def test_condensed_type_keeps_its_letters(models):
    line = Image.new("RGB", (480, 80), WHITE)
    ImageDraw.Draw(line).text((10, 8), "little village fields", NAVY, font(54))
    assert models.ocr.read(line.resize((280, 80))).text == "little village fields"
