"""Opens a connection to a live source: a pipe, a growing file, HTTP, HLS, RTSP, RTMP or UDP."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from itertools import chain
from pathlib import Path

from longtake.core.errors import Unavailable
from longtake.core.schema.base import Note
from longtake.core.schema.streams import Address, Source
from longtake.ingest.hls.playlists import choose_renditions, looks_like_playlist
from longtake.ingest.hls.rendition import PlaylistCursor, RenditionReader
from longtake.ingest.hls.separate_audio import AUDIO_LOST, with_separate_audio
from longtake.ingest.live import local
from longtake.ingest.live.opener import ConnectionOpener
from longtake.ingest.network.connection import EndOfStream, SourceConnection
from longtake.ingest.network.web import WebClient, first_response
from longtake.ingest.sources.container import RawPacket
from longtake.ingest.subtitles.external import FinishedSubtitles, LiveSubtitles

LEFT_OUT = Note(
    kind="sound_track",
    text="sound that began after the pictures is left out (to index it, convert the file to MP4)",
)
# The framing of one FLV tag, and room for its codec's header.
_FRAMING_BYTES = 32
_PICTURES_WATCHED = 20
# A growing file has ended after this many stall timeouts, since a recorder may pause for long.
GROWTH_STALLS = 3


def watch_for_late_audio(
    connection: SourceConnection, name: str, claim_reconnect: Callable[[], bool]
) -> SourceConnection:
    """Make an FLV connection reconnect, or add a note, if audio starts that its demuxer missed."""
    if connection.tracks.audio or "flv" not in connection.tracks.main.container.format.name:
        return connection
    notes: list[Note] = []

    def packets() -> Iterator[RawPacket]:
        has_more_between: deque[bool] = deque(maxlen=_PICTURES_WATCHED)
        read_to, was_alone = None, False
        for packet in connection.packets:
            yield packet
            if packet.pos is None:
                continue
            has_more_between.append(packet.pos - (read_to or packet.pos) > _FRAMING_BYTES)
            read_to = packet.pos + packet.size
            # Bytes between pictures from the very start are not audio, or FFmpeg would list it.
            was_alone |= has_more_between.count(False) == _PICTURES_WATCHED
            if was_alone and not notes and sum(has_more_between) >= _PICTURES_WATCHED // 2:
                if claim_reconnect():
                    raise Unavailable(
                        f"{name} has begun to send sound, and is dialled again for it"
                    )
                notes.append(LEFT_OUT)

    return replace(
        connection, packets=packets(), later_notes=lambda: [*connection.later_notes(), *notes]
    )


@dataclass
class Connector:
    """Opens each connection to one source, and remembers between them where to resume."""

    source: Source
    stall_seconds: float
    is_file: bool = False
    """True once a URL that was taken for a live source has proved to serve a file."""
    _cursor: PlaylistCursor = field(default_factory=PlaylistCursor)
    _last_content: bytes | None = None
    _has_connected: bool = False
    _has_reconnected: bool = False

    @contextmanager
    def connect(
        self, closed: threading.Event, since: float | None = None
    ) -> Iterator[SourceConnection]:
        """Open a connection. A live playlist is joined at the wall-clock time `since`, if given."""
        source, is_first = self.source, not self._has_connected
        with ExitStack() as stack:
            opener = ConnectionOpener(
                source, self.stall_seconds, stack, closed, source.audio_track, is_first
            )
            if source.address is None:
                connection = self._local(opener)
            elif source.address.url.lower().startswith("http"):
                connection = self._web(opener, source.address, since)
            else:
                connection = opener.network(source.address)
            self._has_connected = True
            self._has_reconnected &= connection.tracks.audio is None
            yield watch_for_late_audio(connection, source.path, self._claim_reconnect)

    def _claim_reconnect(self) -> bool:
        """Allow one reconnect for late audio. With more, a file would be recorded repeatedly."""
        may = self.source.kind == "feed" and not self._has_reconnected
        self._has_reconnected = True
        return may

    def _local(self, opener: ConnectionOpener) -> SourceConnection:
        source, closed, patience = self.source, opener.closed, GROWTH_STALLS * self.stall_seconds
        if source.pipe:
            chunks = local.pipe(Path(source.pipe), closed)
        else:
            chunks = local.growing_file(Path(source.path), source.fingerprint, closed, patience)
        if not (first := next(chunks, None)):
            raise EndOfStream(f"{source.path} gave nothing")
        connection = opener.demuxed(chain([first], chunks))
        return replace(connection, has_ended=lambda: not closed.is_set())

    def _web(
        self, opener: ConnectionOpener, address: Address, since: float | None
    ) -> SourceConnection:
        response = opener.stack.enter_context(closing(first_response(address, self.stall_seconds)))
        web, closed = response.web, opener.closed
        if not looks_like_playlist(response.head):
            return opener.demuxed(self._noting_repeats(response.content(), web))
        response.close_body()
        chosen = choose_renditions(web, self.source.audio_track)
        opener, sound_url = replace(opener, track=chosen.track), chosen.sound
        follow = partial(RenditionReader, web, closed, self.stall_seconds)
        main = follow(chosen.main, self._cursor)
        is_whole, aired = self.source.kind == "playlist", None
        if not is_whole and (aired := main.join(since)) is None:
            raise EndOfStream(f"{web.name} has ended")
        pictures = replace(opener, track=None) if sound_url else opener
        connection = pictures.demuxed(main.whole() if is_whole else main.run())
        if sound_url and connection.tracks.video:

            def open_sound() -> tuple[SourceConnection, float]:
                sound = follow(sound_url, PlaylistCursor())
                lead = 0 if aired is None else sound.join_beside(main, aired)
                return replace(
                    opener.demuxed(sound.whole() if aired is None else sound.run(main)),
                    slack=0 if aired is None else 2 * sound.segment_seconds,
                    problem=lambda: sound.missing.describe("playlist of the sound"),
                    later_notes=lambda: [AUDIO_LOST] if sound.has_skipped else [],
                ), lead

            on_loss = None if is_whole else main.end_soon
            connection = with_separate_audio(connection, open_sound, on_loss)
        with_subtitles = connection.with_subtitles
        if chosen.subtitles and aired is None:
            with_subtitles = FinishedSubtitles(web, chosen.subtitles).fill
        elif chosen.subtitles and aired:
            own = WebClient(address, self.stall_seconds)
            with_subtitles = LiveSubtitles(own, chosen.subtitles, aired, main.section, closed).fill
        return replace(
            connection.with_notes(chosen.notes),
            is_new=main.goes_on,
            patience=main.patience + self.stall_seconds,
            aired=aired,
            slack=2 * main.segment_seconds,
            has_ended=lambda: main.has_ended,
            problem=lambda: main.missing.describe("playlist") or connection.problem(),
            with_subtitles=with_subtitles,
        )

    def _noting_repeats(self, chunks: Iterator[bytes], web: WebClient) -> Iterator[bytes]:
        """Yield an HTTP body's chunks, then raise `EndOfStream` if it was a file and not live."""
        digest = sha256()
        for chunk in chunks:
            digest.update(chunk)
            yield chunk
        if web.states_length or digest.digest() == self._last_content:
            self.is_file = True
            raise EndOfStream(f"{web.name} is a file, and has ended")
        self._last_content = digest.digest()
