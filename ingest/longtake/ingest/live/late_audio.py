"""Notices sound that begins in the middle of FLV, which an open demuxer passes over in silence."""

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
# Those of one tag, and room for its codec's header.
_FRAMING_BYTES = 32
_PICTURES_WATCHED = 20


def watch_for_late_audio(
    link: SourceConnection, name: str, may_redial: Callable[[], bool]
) -> SourceConnection:
    """End the connection when sound begins, so that the next has it. Otherwise note it."""
    if link.audio or "flv" not in link.main.container.format.name:
        return link
    met: list[Note] = []

    def packets() -> "Iterator[av.Packet[Any]]":
        has_more_between: deque[bool] = deque(maxlen=_PICTURES_WATCHED)
        read_to, was_alone = None, False
        for packet in link.packets:
            yield packet
            if packet.pos is None:
                continue
            has_more_between.append(packet.pos - (read_to or packet.pos) > _FRAMING_BYTES)
            read_to = packet.pos + packet.size
            # What has been there from the start is not sound, or it would have been found.
            was_alone |= has_more_between.count(False) == _PICTURES_WATCHED
            if was_alone and not met and sum(has_more_between) >= _PICTURES_WATCHED // 2:
                if may_redial():
                    raise Unavailable(
                        f"{name} has begun to send sound, and is dialled again for it"
                    )
                met.append(LEFT_OUT)

    return replace(link, packets=packets(), later_notes=lambda: [*link.later_notes(), *met])
