"""Reads subtitles from outside a file: from a sidecar file, or a local playlist's rendition."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from longtake.core.errors import LongtakeError, NotFound
from longtake.core.schema.base import Note
from longtake.core.schema.clips import Clip
from longtake.core.schema.streams import Sidecar, Source
from longtake.core.subtitles.sidecars import recorded_cues
from longtake.core.telemetry.logs import get_logger
from longtake.core.text.stream_names import printable
from longtake.ingest.hls.playlists import choose_renditions
from longtake.ingest.sources.container import MediaFile, playlist_at
from longtake.ingest.sources.local_playlist import LocalPlaylist
from longtake.ingest.sources.video_info import VideoInfo
from longtake.ingest.subtitles.cue_buffer import CueBuffer, with_notes
from longtake.ingest.subtitles.renditions import UNREAD_SEGMENTS, FinishedSubtitles

log = get_logger()


def external_subtitles(
    source: Source, path: MediaFile, video_info: VideoInfo | None
) -> Callable[[Clip], Clip]:
    """Return a function that gives each clip in turn these subtitles, in place of its own."""
    if source.sidecar:
        unshown = video_info.unshown if video_info else 0
        cues, notes = recorded_cues(path, source.sidecar)
        cue_buffer = CueBuffer(cue.moved(-unshown) for cue in cues)
        return partial(_from_file, cue_buffer, notes, source.sidecar)
    if playlist := playlist_at(path):
        folder = _FolderFetcher(playlist, printable(path))
        try:
            if rendition := choose_renditions(folder, source.audio_track).subtitles:
                return FinishedSubtitles(folder, rendition).fill
        except LongtakeError as error:
            log.warning("subtitles_left_out", cause=str(error))
            return lambda clip: with_notes(clip, [UNREAD_SEGMENTS])
    return lambda clip: clip


def _from_file(cue_buffer: CueBuffer, notes: list[Note], file: Sidecar, clip: Clip) -> Clip:
    replaced = {cue.language for cue in clip.cues} - {None, file.language}
    text = "its own subtitles ({}) are left out, since a subtitle file is read in their place"
    own = [Note(kind="subtitles", text=text.format(language)) for language in replaced]
    return with_notes(cue_buffer.fill(clip), notes + own)


@dataclass
class _FolderFetcher:
    """A `PlaylistFetcher` that reads from a local playlist's folder."""

    playlist: LocalPlaylist
    name: str
    url: str = ""

    def read(self, url: str, limit: int, byte_range: str | None = None) -> tuple[bytes, str]:
        if url == self.url:
            return self.playlist.text.encode(), url
        missing = NotFound(f"{self.name} names subtitles that are not in its folder; copy them")
        if not (path := self.playlist.file_named(url)):
            raise missing
        first, last = map(int, byte_range.split("-")) if byte_range else (0, limit)
        try:
            with path.open("rb") as file:
                file.seek(first)
                return file.read(min(last - first, limit) + 1), url
        except OSError as error:
            raise missing from error
