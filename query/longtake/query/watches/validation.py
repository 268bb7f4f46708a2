"""Validates a request for a watch, and builds and names the watch."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from itertools import count
from unicodedata import normalize
from uuid import uuid4

from longtake.core.errors import InputError
from longtake.core.media.frames import PICTURE_SIDE
from longtake.core.media.pictures import from_upload, to_jpeg
from longtake.core.schema.speech import MAX_PHRASE_WORDS
from longtake.core.text.folding import folded_words
from longtake.core.text.stream_names import check_name, is_printable
from longtake.query.schemas.watches import MAX_WATCH_NAME_LENGTH, WatchKind
from longtake.query.watches.storage.records import Watch

WATCH_ID = re.compile("[0-9a-f]{12}")
_DEFAULT_NAME_LENGTH = 60


def new_watch(
    kind: WatchKind, text: str | None, image: bytes | None, streams: Sequence[str]
) -> Watch:
    if kind == "image" and (image is None or text is not None):
        raise InputError("an image watch takes an image, and no text")
    if kind != "image" and (text is None or image is not None):
        raise InputError(f"a watch of the kind {kind} takes some text, and no image")
    if text is not None and not folded_words(text):
        raise InputError("there is no word to watch for; give some")
    if kind == "phrase" and len(folded_words(text or "")) > MAX_PHRASE_WORDS:
        raise InputError(f"a phrase can have {MAX_PHRASE_WORDS} words; watch for a part of it")
    for stream in streams:
        check_name(stream)
    return Watch(
        id=uuid4().hex[:12],
        name=_name_from(text or kind),
        kind=kind,
        text=text,
        image=None if image is None else _keyframe_sized(image),
        streams=list(dict.fromkeys(normalize("NFC", name) for name in streams)),
        created=datetime.now(UTC),
    )


def choose_name(given: str | None, default: str, taken: Collection[str]) -> str:
    """Validate the given name, or else return the default, with a suffix if it is taken."""
    if given is None:
        names = (default if number == 1 else f"{default}-{number}" for number in count(1))
        return next(name for name in names if name not in taken)
    is_plain = is_printable(given) and "/" not in given and given.strip(".")
    if not is_plain or len(given) > MAX_WATCH_NAME_LENGTH:
        raise InputError(
            f"{given[:40]!r} cannot name a watch; use 1 to {MAX_WATCH_NAME_LENGTH} printable "
            "characters, with no slash"
        )
    return normalize("NFC", given)


def _name_from(text: str) -> str:
    words = "".join(char if is_printable(char) and char != "/" else " " for char in text).split()
    return normalize("NFC", " ".join(words))[:_DEFAULT_NAME_LENGTH].strip(". ") or "watch"


def _keyframe_sized(upload: bytes) -> bytes:
    (picture := from_upload(upload)).thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    return to_jpeg(picture)
