"""Joins an HLS rendition of sound to the pictures that it belongs with."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import av

from longtake.core.errors import LongtakeError, Stopped
from longtake.core.logs import get_logger
from longtake.ingest.live.links import Link, stamp_of

# Sound that comes apart, and starts further than this from its pictures, has a clock of its own.
_SAME_CLOCK_SECONDS = 60

log = get_logger()


def with_sound(
    pictures: Link, open_sound: Callable[[], Link], on_loss: Callable[[], None] | None
) -> Link:
    """With `on_loss`, the pictures go on when the sound fails."""

    def lose(error: LongtakeError) -> None:
        if on_loss is None or isinstance(error, Stopped):
            raise error
        log.warning("sound_lost", cause=str(error))
        on_loss()

    try:
        sound = open_sound()
    except LongtakeError as error:
        lose(error)
        return pictures
    if not (pictures.video and sound.audio):
        return pictures
    starts = [
        float((each.start_time or 0) * (each.time_base or 0))
        for each in (pictures.video, sound.audio)
    ]
    shift = starts[0] - starts[1] if abs(starts[0] - starts[1]) > _SAME_CLOCK_SECONDS else 0

    def shifted() -> "Iterator[av.Packet[Any]]":
        try:
            for packet in sound.packets:
                if packet.pts is not None and packet.stream.type == "audio":
                    packet.pts = packet.dts = packet.pts + round(shift / packet.time_base)
                    yield packet
        except LongtakeError as error:
            lose(error)

    def merged() -> "Iterator[av.Packet[Any]]":
        """The pictures decide when it ends."""
        sounds = shifted()
        waiting = next(sounds, None)
        for packet in (each for each in pictures.packets if each.stream.type == "video"):
            while waiting is not None and (stamp_of(waiting) or 0) <= (stamp_of(packet) or 0):
                yield waiting
                waiting = next(sounds, None)
            yield packet

    return replace(
        pictures,
        audio=sound.audio,
        other_audio=sound.other_audio,
        notes=[*pictures.notes, *sound.notes],
        packets=merged(),
    )
