"""Detects audio that starts partway through an FLV stream, which an open demuxer ignores."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import av

from longtake.core.errors import Unavailable
from longtake.core.schema.base import Note
from longtake.ingest.network.connection import SourceConnection

LEFT_OUT = Note(
    kind="sound_track",
    text="sound that began after the pictures is left out (to index it, convert the file to MP4)",
)
# The framing of one FLV tag, and room for its codec's header.
_FRAMING_BYTES = 32
_PICTURES_WATCHED = 20


def watch_for_late_audio(
    connection: SourceConnection, name: str, claim_reconnect: Callable[[], bool]
) -> SourceConnection:
    """Make the connection end when audio starts, so that the next has it. Otherwise add a note."""
    if connection.tracks.audio or "flv" not in connection.tracks.main.container.format.name:
        return connection
    notes: list[Note] = []

    def packets() -> "Iterator[av.Packet[Any]]":
        has_more_between: deque[bool] = deque(maxlen=_PICTURES_WATCHED)
        read_to, was_alone = None, False
        for packet in connection.packets:
            yield packet
            if packet.pos is None:
                continue
            has_more_between.append(packet.pos - (read_to or packet.pos) > _FRAMING_BYTES)
            read_to = packet.pos + packet.size
            # What has been there from the start is not sound, or it would have been found.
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
