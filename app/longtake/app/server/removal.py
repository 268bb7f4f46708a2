"""Removes a stream from a library that cannot be opened, as on a disk with no room left."""

from longtake.app.resources.home import Home
from longtake.app.resources.stores import open_archive
from longtake.core.config.settings import Settings
from longtake.core.storage.catalog import Catalog


def remove_unopened(settings: Settings, name: str) -> bool:
    """Delete the stream's files, and leave its index entries to whoever next opens the library.

    Returns False if the library is a service, or another process has it.
    """
    home = Home(settings.home)
    if settings.url or settings.kafka_brokers or not home.try_to_own():
        return False
    try:
        catalog = Catalog(open_archive(settings))
        stream = catalog.named(name)
        catalog.mark_removed(stream)
        catalog.delete_files(stream)
    finally:
        home.disown()
    return True
