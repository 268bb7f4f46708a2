"""Deletes the files and index items that the journal says have expired. It is safe to repeat."""

from longtake.core.index import Index
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.keys import number_path, stream_prefix, time_path
from longtake.core.storage.recording import RecordingReader
from longtake.indexer.state.contents import MAX_SCENE_SECONDS
from longtake.indexer.state.stream_state import StreamState


def sweep(recording: RecordingReader, index: Index, state: StreamState) -> None:
    archive, stream = recording.archive, recording.stream
    prefix = stream_prefix(stream)

    def delete(folder: str, start: str, end: str, suffix: str = "") -> None:
        _delete_between(archive, f"{prefix}/{folder}", start, end, suffix)

    video = number_path(state.swept.video.clip), number_path(state.expired.video.clip)
    delete("clips", *video, ".mkv")
    old, new = state.swept.everything, state.expired.everything
    if new == old:
        return
    index.drop(stream, until=new.time)
    Catalog(archive).erase_alerts(stream, new.time)
    # The newest manifest stays, since ingest goes on from it.
    first_manifest = min(new.clip, state.clips_cut - 1)
    recording.start_at(first_manifest)
    delete("clips", number_path(old.clip), number_path(first_manifest))
    delete("keyframes", time_path(old.time), time_path(new.time))
    # A caption is stored under its scene's start, and that scene may run on past the horizon.
    nothing_is_left = new.clip == state.clips_cut
    scenes_start = new.time if nothing_is_left else max(0, new.time - MAX_SCENE_SECONDS)
    for recipe in archive.folders(f"{prefix}/results"):
        if recipe.startswith("scan-"):
            delete(f"results/{recipe}", number_path(old.clip), number_path(new.clip))
        else:
            delete(f"results/{recipe}", time_path(old.time), time_path(scenes_start))
    delete("journal", number_path(old.entry), number_path(new.entry))


def _delete_between(archive: Archive, prefix: str, start: str, end: str, suffix: str) -> None:
    """Delete a range of numbered keys. Start a folder early, to catch what a late job wrote."""
    first, last = (int(name.partition("/")[0]) for name in (start, end))
    for number in range(max(0, first - 1), last + 1):
        folder = f"{prefix}/{number:06d}"
        if number < last and not suffix:
            archive.delete_under(folder)
        else:
            keys = archive.keys(folder)
            archive.delete_all([k for k in keys if k < f"{prefix}/{end}" and k.endswith(suffix)])
