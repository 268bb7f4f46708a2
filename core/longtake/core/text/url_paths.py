"""Decides which parts of a URL's path are safe to show.

Nothing marks a stream key or a password in a path, so a part is hidden unless it is known to be
harmless: it is one of the words that servers commonly use, or it is the stream's name.
"""

import re
from urllib.parse import unquote

HIDDEN = "***"
_GENERIC_NAMES = ("index", "master", "playlist", "main")
_USUAL_WORDS = (
    "api|audio|axis|cam|camera|cgi|bin|ch|channel|chunklist|feed|h26[45]|hls|index|live|main|"
    "manifest|master|media|mjpe?g|playlist|preview|profile|stream|streaming|sub|track|tv|video|vod"
)
_USUAL = re.compile(rf"(?:(?:{_USUAL_WORDS})s?\d{{0,3}}[-_]?)+|[a-z]\d?|\d{{1,4}}", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,5}$")
_CODEC_OR_SIZE = re.compile(r"h26[45]|\d{3,4}[pi]|4k", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_SIGN_OF_A_KEY = re.compile(
    r"secret|token|passw|\bkey|key\b|[^\w .+'()-]|\d{5}|\d[a-z]|[a-z]\d{3}|(\w{4}-){3}|[a-z]{17}",
    re.IGNORECASE,
)
# A file's name may be almost anything but a long run of letters among digits, or a UUID.
_KEY_IN_A_FILE_NAME = re.compile(
    r"(?=[a-z\d]{16})[a-z\d]*?(?:\d+[a-z]+){3}|[\da-f]{8}(-[\da-f]{4}){3}|=", re.IGNORECASE
)
_LONGEST_PART = 64


def without_secrets(path: str, name: str | None, *, ends_in_a_key: bool) -> str:
    """Hide each unknown part of a path. Hide later parts too: a password may follow a user name."""
    parts, is_hiding, shown = _parts_of(path), False, []
    for number, part in enumerate(parts, 1):
        is_last, stem = number == len(parts), _stem(part)
        is_usual = _is_usual(stem) and not (ends_in_a_key and (is_last or number > 2))
        is_harmless = is_usual and (not is_hiding or (is_last and _is_file(part)))
        is_name = name is not None and stem in (name, re.sub(r"-\d+$", "", name))
        shown.append(part if is_harmless or is_name or not part else HIDDEN)
        is_hiding |= bool(part) and not is_usual
    return "/".join(shown)


def name_in(path: str) -> str | None:
    """Return the last descriptive part of a path, unless it could be a key or a password."""
    parts = [part for part in _parts_of(path) if part]
    while parts and _stem(parts[-1]) in _GENERIC_NAMES:
        parts.pop()
    if not parts:
        return None
    *folders, last = parts
    may_follow_a_user = not _is_file(last) and not all(_is_usual(_stem(part)) for part in folders)
    return _stem(last) if reads_as_words(_stem(last)) and not may_follow_a_user else None


def file_name_in(path: str) -> str | None:
    """Return the name of a file that is downloaded, unless it could be a key."""
    last = _parts_of(path)[-1]
    if not _is_file(last):
        return name_in(path)
    name = unquote(last)
    return None if _KEY_IN_A_FILE_NAME.search(name[:255]) else name


def reads_as_words(text: str) -> bool:
    """Say whether text looks like ordinary words, as opposed to a random key."""
    if _is_usual(text):
        return True
    spaced = _CODEC_OR_SIZE.sub(" ", text.replace("_", " "))
    if len(text) > _LONGEST_PART or _SIGN_OF_A_KEY.search(spaced):
        return False
    words = [word for word in _WORD.findall(spaced) if word.isascii()]
    # One may be initials.
    odd = [word for word in words if len(word) < 3 or not re.search("[aeiouy]", word.lower())]
    return len(odd) < 2 and all(len(word) < 5 for word in odd)


def _parts_of(path: str) -> list[str]:
    """Split a path, dropping each part's `;parameters`, which may hold a session's id."""
    return [part.partition(";")[0] for part in path.split("/")]


def _stem(part: str) -> str:
    return _EXTENSION.sub("", unquote(part))


def _is_file(part: str) -> bool:
    return bool(_EXTENSION.search(part))


def _is_usual(stem: str) -> bool:
    return len(stem) <= _LONGEST_PART and bool(_USUAL.fullmatch(stem))
