"""Finds the name to show for a stream that other records know by its URL's key."""

from longtake.core.errors import NotFound
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.text.stream_names import may_be_a_key


def current_name(archive: Archive, name: str) -> str:
    if not may_be_a_key(name):
        return name
    try:
        return Catalog(archive).named(name).name
    except NotFound:
        return name
