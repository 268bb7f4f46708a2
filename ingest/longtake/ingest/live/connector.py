"""Connects to a source, whatever its kind."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import chain
from pathlib import Path

from longtake.core.schema.streams import Address, Source
from longtake.ingest.hls.playlists import choose_renditions, looks_like_playlist
from longtake.ingest.hls.rendition import PlaylistCursor, RenditionReader
from longtake.ingest.hls.separate_audio import AUDIO_LOST, with_separate_audio
from longtake.ingest.live import local
from longtake.ingest.live.late_audio import watch_for_late_audio
from longtake.ingest.live.opener import ConnectionOpener
from longtake.ingest.network.connection import EndOfStream, SourceConnection
from longtake.ingest.network.web import WebClient, first_response
from longtake.ingest.subtitles.renditions import FinishedSubtitles, LiveSubtitles

# A recorder may pause for longer than a feed may.
GROWTH_STALLS = 3


@dataclass
class Connector:
    """Makes each connection to one source."""

    source: Source
    stall_seconds: float
    is_recording: bool = False
    """What was taken for a feed has proved to be a file."""
    _bookmark: PlaylistCursor = field(default_factory=PlaylistCursor)
    _last_content: bytes | None = None
    _has_connected: bool = False
    _has_redialled: bool = False

    @contextmanager
    def connect(
        self, closed: threading.Event, since: float | None = None
    ) -> Iterator[SourceConnection]:
        """`since` is when the footage that is wanted went out, for a source that keeps some."""
        source, insists = self.source, not self._has_connected
        with ExitStack() as stack:
            opener = ConnectionOpener(
                source.path,
                self.stall_seconds,
                stack,
                closed,
                source.audio_track,
                insists,
                source.programme,
            )
            if source.address is None:
                link = self._local(opener)
            elif source.address.url.lower().startswith("http"):
                link = self._web(opener, source.address, since)
            else:
                link = opener.network(source.address)
            self._has_connected = True
            self._has_redialled &= link.audio is None
            yield watch_for_late_audio(link, source.path, self._may_redial)

    def _may_redial(self) -> bool:
        """If that has brought no sound, this is a file, and would be recorded again and again."""
        may = self.source.kind == "feed" and not self._has_redialled
        self._has_redialled = True
        return may

    def _local(self, opener: ConnectionOpener) -> SourceConnection:
        closed = opener.closed
        source, patience = self.source, GROWTH_STALLS * self.stall_seconds
        if source.pipe:
            chunks = local.pipe(Path(source.pipe), closed)
        else:
            chunks = local.growing_file(Path(source.path), source.fingerprint, closed, patience)
        if not (first := next(chunks, None)):
            raise EndOfStream(f"{source.path} gave nothing")
        link = opener.demuxed(chain([first], chunks))
        return replace(link, has_ended=lambda: not closed.is_set())

    def _web(
        self, opener: ConnectionOpener, address: Address, since: float | None
    ) -> SourceConnection:
        stack, closed = opener.stack, opener.closed
        call = stack.enter_context(closing(first_response(address, self.stall_seconds)))
        web = call.web
        if not looks_like_playlist(call.head):
            return opener.demuxed(self._noting_repeats(call.content(), web))
        call.hang_up()
        chosen = choose_renditions(web, self.source.audio_track)
        opener, sound_url = replace(opener, track=chosen.track), chosen.sound
        main = RenditionReader(web, chosen.main, self._bookmark, closed, self.stall_seconds)
        is_whole, aired = self.source.kind == "playlist", None
        if not is_whole and (aired := main.join(since)) is None:
            raise EndOfStream(f"{web.name} has ended")
        pictures = replace(opener, track=None) if sound_url else opener
        link = pictures.demuxed(main.whole() if is_whole else main.run())
        if sound_url and link.video:

            def open_sound() -> tuple[SourceConnection, float]:
                sound = RenditionReader(
                    web, sound_url, PlaylistCursor(), closed, self.stall_seconds
                )
                lead = 0 if aired is None else sound.join_beside(main, aired)
                return replace(
                    opener.demuxed(sound.whole() if aired is None else sound.run(main)),
                    slack=0 if aired is None else 2 * sound.segment_seconds,
                    problem=lambda: sound.missing.describe("playlist of the sound"),
                    later_notes=lambda: [AUDIO_LOST] if sound.has_skipped else [],
                ), lead

            link = with_separate_audio(link, open_sound, None if is_whole else main.end_soon)
        if chosen.subtitles and aired is None:
            link = replace(link, with_subtitles=FinishedSubtitles(web, chosen.subtitles).fill)
        elif chosen.subtitles and aired:
            own_web = WebClient(address, self.stall_seconds)
            cues = LiveSubtitles(own_web, chosen.subtitles, aired, main.section, closed)
            link = replace(link, with_subtitles=cues.fill)
        sounds_problem = link.problem
        return replace(
            link,
            is_new=main.goes_on,
            patience=main.patience + self.stall_seconds,
            aired=aired,
            slack=2 * main.segment_seconds,
            has_ended=lambda: main.has_ended,
            notes=[*link.notes, *chosen.notes],
            problem=lambda: main.missing.describe("playlist") or sounds_problem(),
        )

    def _noting_repeats(self, chunks: Iterator[bytes], web: WebClient) -> Iterator[bytes]:
        """A file would otherwise be recorded again at each dial, until the disk was full."""
        digest = sha256()
        for chunk in chunks:
            digest.update(chunk)
            yield chunk
        if web.states_length or digest.digest() == self._last_content:
            self.is_recording = True
            raise EndOfStream(f"{web.name} is a file, and has ended")
        self._last_content = digest.digest()
