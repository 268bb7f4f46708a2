"""Finds the current name of a stream that format 2 named after the secret key in its URL."""

from longtake.core.errors import NotFound
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.text.stream_names import may_be_a_key


def current_name(archive: Archive, name: str) -> str:
    """Return a stream's name now, given one that format 2 may have taken from its URL's key."""
    if not may_be_a_key(name):
        return name
    try:
        return Catalog(archive).named(name).name
    except NotFound:
        return name
