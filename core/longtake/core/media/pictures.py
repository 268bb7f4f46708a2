"""Converts pictures to and from JPEG, crops them, and opens those that users send."""

import io

from PIL import Image, ImageOps

from longtake.core.errors import InputError
from longtake.core.schema.base import Box

_QUALITY = 80
# Above a 100-megapixel camera, and still a few hundred megabytes once decoded.
MAX_PIXELS = 120_000_000


def to_jpeg(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=_QUALITY)
    return buffer.getvalue()


def from_jpeg(jpeg: bytes) -> Image.Image:
    return Image.open(io.BytesIO(jpeg)).convert("RGB")


def from_upload(content: bytes) -> Image.Image:
    """Open a picture that a user sent: upright, and with any transparency on white."""
    try:
        picture = Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "WEBP", "GIF", "BMP"))
        if picture.width * picture.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        layered = ImageOps.exif_transpose(picture).convert("RGBA")
    except Image.DecompressionBombError as error:
        raise InputError(f"the image has over {MAX_PIXELS:,} pixels; scale it down") from error
    except (OSError, SyntaxError, ValueError) as error:  # Pillow raises each for a bad PNG.
        raise InputError("the image cannot be read; use JPEG, PNG, WebP, GIF or BMP") from error
    return Image.alpha_composite(Image.new("RGBA", layered.size, "white"), layered).convert("RGB")


def crop(picture: Image.Image, box: Box) -> Image.Image:
    left, top = int(box[0] * picture.width), int(box[1] * picture.height)
    right, bottom = int(box[2] * picture.width), int(box[3] * picture.height)
    return picture.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
