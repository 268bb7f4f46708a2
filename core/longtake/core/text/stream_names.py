"""Validates and chooses streams' names, and makes names safe to print."""

import re
from pathlib import Path
from unicodedata import category
from urllib.parse import unquote

from longtake.core.errors import InputError, Unavailable
from longtake.core.text import urls

# As long as any file name, which is where default names come from.
MAX_NAME_LENGTH = 255
# Persian, the scripts of India and emoji are spelt with these.
_JOINERS = "\u200c\u200d"
_SHORTEST_RTMP_KEY = 8


def check_name(name: str) -> None:
    if not _is_usable(name):
        raise InputError(
            f"{name[:40]!r} cannot name a stream; use 1 to {MAX_NAME_LENGTH} printable characters, "
            "with no slash and no space at either end"
        )


def is_printable(text: str) -> bool:
    """Say whether text is one visible line. Unlike `str.isprintable`, it allows any space."""
    return all(c.isprintable() or c in _JOINERS or category(c) == "Zs" for c in text)


def _is_usable(name: str) -> bool:
    plain = is_printable(name) and name == name.strip() and "/" not in name
    is_visible = bool(name.strip(_JOINERS))
    return plain and is_visible and name not in (".", "..") and len(name) <= MAX_NAME_LENGTH


def default_name(path: str) -> str:
    plain = _name_from_url(path) if urls.is_url(path) else Path(path).stem
    stem = "".join(c if is_printable(c) else " " for c in plain).strip()
    return stem if _is_usable(stem) else "stream"


def _name_from_url(url: str) -> str:
    """Name a stream after its URL's path or host. For RTMP, whose path is secret, use the host."""
    scheme, host, path = urls.split(url)
    return (None if scheme.startswith("rtmp") else urls.name_in(path)) or host


def is_secret_from(url: str, name: str) -> bool:
    """Say whether a stream's name was taken from a part of its URL that looks like a secret key."""
    scheme, _, path = urls.split(url)
    stems = {Path(unquote(part)).stem.strip() for part in path.split("/")}
    stem = next((form for form in (name, re.sub(r"-\d+$", "", name)) if form in stems), None)
    if not stem:
        return False
    return may_be_a_key(stem) if scheme.startswith("rtmp") else not urls.reads_as_words(stem)


def may_be_a_key(name: str) -> bool:
    return len(name) >= _SHORTEST_RTMP_KEY or not urls.reads_as_words(name)


def printable(path: object) -> str:
    """Escape a name's control characters, so that a message that quotes it stays on one line."""
    return "".join(c if is_printable(c) else ascii(c)[1:-1] for c in str(path))


def read_failure(path: object, error: OSError) -> Unavailable:
    return Unavailable(
        f"{printable(path)} could not be read ({error.strerror}); check its storage and try again"
    )
