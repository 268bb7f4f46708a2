"""Opens the archive, the source of clips and the index that the settings name."""

from longtake.app.resources.home import Home
from longtake.core.config.settings import Settings
from longtake.core.index import Index
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import ArchiveClipSource, ClipSource


def open_archive(settings: Settings) -> Archive:
    return Archive(settings.archive_url or settings.archive_folder, settings.min_free_gigabytes)


def open_clip_source(archive: Archive) -> ClipSource:
    """Return the `ClipSource` from which the indexer and queries read clips: the archive's."""
    return ArchiveClipSource(archive)


def open_index(settings: Settings) -> Index:
    # Each adapter is slow to import.
    if settings.qdrant_url:
        from longtake.core.index.server import ServerIndex

        key = settings.qdrant_key.get_secret_value() if settings.qdrant_key else None
        return ServerIndex(settings.qdrant_url, key, settings.qdrant_collection)
    from longtake.core.index.edge.embedded import EmbeddedIndex

    return EmbeddedIndex(Home(settings.home).index)
