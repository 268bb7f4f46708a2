"""The archive's key layout."""

from hashlib import sha256
from unicodedata import normalize

from longtake.core.schema.base import time_key


def entry_key(name: str) -> str:
    # macOS gives file names with their accents apart, and keyboards type them joined.
    return f"catalog/{sha256(normalize('NFC', name).encode(errors='replace')).hexdigest()}.json"


def name_key(stream_id: str) -> str:
    """Return the key of a second copy of a stream's name, which outlasts its entry."""
    return f"{stream_prefix(stream_id)}/name"


PER_FOLDER = 1000


def number_path(number: int) -> str:
    return f"{number // PER_FOLDER:06d}/{number % PER_FOLDER:03d}"


def stream_prefix(stream: str) -> str:
    return f"streams/{stream}"


def time_path(time: float) -> str:
    """Spread things that are named by their time over folders of a thousand seconds."""
    key = time_key(time)
    return f"{key[:-6]}/{key[-6:]}"


def alerts_prefix(stream_id: str) -> str:
    return f"{stream_prefix(stream_id)}/alerts"


def damage_key(folder: str) -> str:
    return f"{folder}/damaged"
