"""Reads a vocabulary: the names and terms whose spelling speech recognition is to use."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256

from longtake.core.paths import absolute
from longtake.core.text.charsets import decode_text

MAX_TERMS, MAX_TERM_LENGTH = 1000, 60
# With this limit the terms fit in an upload's address, even if every byte is escaped.
MAX_BYTES = 15_000
_MAX_FILE_BYTES = 1_000_000
# With the commas and semicolons of Chinese, Japanese and Arabic.
_SEPARATOR = re.compile("[,;\t|\uff0c\uff1b\u3001\u060c\u061b]")
_BULLET = re.compile(r"^(?:[-*\u2022\u2013]|\d{1,4}[.)])\s+")
_AROUND = " \"'[]\u201c\u201d\u201e\u2018\u2019\u00ab\u00bb\ufeff\u200b"
_FILE_NAME = re.compile(r"(?:[/~]|\.\.?[/\\]|[A-Za-z]:\\).*|.*\.(?:txt|[ct]sv|json|md)", re.I)


def parse_terms(given: object) -> list[str]:
    """Return the distinct terms in a text or a list of texts. Errors quote none of them."""
    texts = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("it must be text, or a list of texts")
    terms = distinct(term for text in texts for term in _split(str(text)))
    for number, term in enumerate(terms, 1):
        if len(term) > MAX_TERM_LENGTH:
            raise ValueError(
                f"its term {number} has {len(term)} characters, and the most is {MAX_TERM_LENGTH}; "
                "put commas or line breaks between terms"
            )
        if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in term):
            raise ValueError(f"its term {number} is not plain text; save it as UTF-8")
    if len(terms) > MAX_TERMS:
        raise ValueError(f"it has {len(terms):,} terms, and the most is {MAX_TERMS:,}")
    if (size := len("".join(terms).encode())) > MAX_BYTES:
        raise ValueError(f"its terms take {size:,} bytes, and the most is {MAX_BYTES:,}")
    return terms


def read_terms(given: object) -> list[str]:
    """Like `parse_terms`, but read each path among the texts. It is not for a remote caller's."""
    parts = given if isinstance(given, list | tuple) else [given]
    return parse_terms([_file_or_text(part) for part in parts])


def distinct(terms: Iterable[str]) -> list[str]:
    """Drop each term that differs from an earlier one only by case."""
    firsts: dict[str, str] = {}
    for term in terms:
        firsts.setdefault(term.casefold(), term)
    return list(firsts.values())


def digest_of(terms: Iterable[str]) -> str:
    """Return a hash of the terms that ignores their order, or nothing if there are none."""
    joined = "\n".join(sorted(terms))
    return joined and sha256(joined.encode()).hexdigest()[:12]


def _split(text: str) -> Iterator[str]:
    with suppress(ValueError, RecursionError):  # What is not JSON is split as it is.
        if isinstance(listed := json.loads(text), list):
            text = "\n".join(map(str, listed))
    for line in unicodedata.normalize("NFC", text).splitlines():
        if not re.match(r"\s*#(?:[\s#]|$)", line):
            for part in _SEPARATOR.split(line):
                term = _BULLET.sub("", " ".join(part.split())).strip(_AROUND)
                if any(map(str.isalnum, term)):
                    yield term


def _file_or_text(part: object) -> object:
    if isinstance(part, str):
        looks_like_file = _FILE_NAME.fullmatch(name := part.strip()) and not _SEPARATOR.search(name)
        if not (looks_like_file or os.path.isfile(name)):  # noqa: PTH113
            return part
        part = name
    elif not isinstance(part, os.PathLike):
        return part
    path = absolute(part)
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}; check the path") from None
    # Word and Excel save ZIP files, and TextEdit saves RTF.
    if len(content) <= _MAX_FILE_BYTES and not content.startswith((b"PK\3", b"{\\rtf", b"%PDF")):
        with suppress(UnicodeDecodeError):  # The error below names the remedy.
            return _decoded(content)
    raise ValueError(f"{path} is not a short text file; save its terms as plain text or CSV")


def _decoded(content: bytes) -> str:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        return decode_text(content)
    return text
