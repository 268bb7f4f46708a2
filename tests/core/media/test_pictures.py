import io

import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from longtake.core.errors import InputError
from longtake.core.media import pictures


def saved(picture, kind, **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def test_a_phone_photograph_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert pictures.from_upload(saved(Image.new("RGB", (40, 20)), "JPEG", exif=exif)).size == (
        20,
        40,
    )


def test_what_is_transparent_is_white():
    upload = saved(Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "PNG")
    assert pictures.from_upload(upload).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    "content",
    [b"", b"text", saved(Image.effect_noise((64, 64), 9), "PNG")[:99]],
    ids=["empty", "text", "cut short"],
)
def test_what_is_not_a_whole_image_is_refused(content):
    with pytest.raises(InputError, match="cannot be read"):
        pictures.from_upload(content)


def test_a_png_that_is_damaged_past_its_header_is_refused():
    png = saved(Image.effect_noise((400, 400), 64), "PNG")
    second = png.index(b"IDAT", png.index(b"IDAT") + 1)
    with pytest.raises(InputError, match="cannot be read"):
        pictures.from_upload(png[:second] + bytes(4) + png[second + 4 :])


def test_a_png_whose_text_unpacks_to_too_much_is_refused():
    notes = PngInfo()
    notes.add_text("note", "a" * 2_000_000, zip=True)
    with pytest.raises(InputError, match="cannot be read"):
        pictures.from_upload(saved(Image.new("RGB", (4, 4)), "PNG", pnginfo=notes))


def test_too_many_pixels_are_refused_before_decoding(monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 100)
    with pytest.raises(InputError, match="scale it down"):
        pictures.from_upload(saved(Image.effect_noise((64, 64), 9), "PNG")[:99])
