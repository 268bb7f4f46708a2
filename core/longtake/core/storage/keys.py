"""Builds the archive's keys that more than one module uses.

A class with keys of its own, such as `Journal`, builds them from these prefixes.
docs/internals/storage.md lists every key.
"""

from hashlib import sha256
from unicodedata import normalize

from longtake.core.schema.base import time_key

PER_FOLDER = 1000
ENDED_SESSIONS_PREFIX = "ended-sessions"


def number_path(number: int) -> str:
    """Return the path of a numbered file, in folders of a thousand: 1234 is `000001/234`."""
    return f"{number // PER_FOLDER:06d}/{number % PER_FOLDER:03d}"


def time_path(time: float) -> str:
    """Return the path of a file that is named by its time, in folders of a thousand seconds."""
    key = time_key(time)
    return f"{key[:-6]}/{key[-6:]}"


def entry_key(name: str) -> str:
    """Return the key of the catalog entry for a stream's name."""
    # macOS gives file names with decomposed accents, and keyboards type them composed.
    return f"catalog/{sha256(normalize('NFC', name).encode(errors='replace')).hexdigest()}.json"


def tombstone_key(stream: str) -> str:
    return f"tombstones/{stream}"


def stream_prefix(stream: str) -> str:
    return f"streams/{stream}"


def name_key(stream: str) -> str:
    """Return the key of a second copy of a stream's name, for when its catalog entry is damaged."""
    return f"{stream_prefix(stream)}/name"


def alerts_prefix(stream: str) -> str:
    return f"{stream_prefix(stream)}/alerts"


def prints_prefix(stream: str) -> str:
    return f"{stream_prefix(stream)}/prints"


def erased_prefix(stream: str) -> str:
    """Return the prefix of the places in a stream at which no print may be stored again."""
    return f"{stream_prefix(stream)}/erased"


def results_prefix(stream: str) -> str:
    return f"{stream_prefix(stream)}/results"


def result_key(stream: str, recipe: str, name: str) -> str:
    """Return the key of a job's result. `name` begins with a `number_path` or a `time_path`."""
    return f"{results_prefix(stream)}/{recipe}/{name}.json"


def query_cache_prefix(stream: str) -> str:
    """Return the prefix of the outline, and of the model replies that have been cached."""
    return f"{results_prefix(stream)}/queries"


def damage_key(prefix: str) -> str:
    """Return the key that marks the stream under this prefix as damaged."""
    return f"{prefix}/damaged"
