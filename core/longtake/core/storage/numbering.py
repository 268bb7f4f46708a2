"""Long sequences of numbered files, spread over folders of a thousand."""

from longtake.core.storage.archive import Archive

PER_FOLDER = 1000


def numbered(number: int) -> str:
    return f"{number // PER_FOLDER:06d}/{number % PER_FOLDER:03d}"


def numbers_in(archive: Archive, prefix: str, folder: int, suffix: str) -> set[int]:
    keys = (key for key in archive.keys(f"{prefix}/{folder:06d}") if key.endswith(suffix))
    names = (key.rpartition("/")[2][:3] for key in keys)
    return {folder * PER_FOLDER + int(name) for name in names if name.isdigit()}


def end_of(archive: Archive, prefix: str) -> int:
    """Return the number after the last record's, whatever holes there are before it."""
    folders = (int(name) for name in archive.folders(prefix) if name.isdigit())
    for folder in sorted(folders, reverse=True):
        if numbers := numbers_in(archive, prefix, folder, ".json"):
            return max(numbers) + 1
    return 0
