"""Joins an HLS rendition of sound to the pictures that it belongs with."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import av

from longtake.core.errors import LongtakeError, Stopped
from longtake.core.schema.base import Note
from longtake.core.telemetry.logs import get_logger
from longtake.ingest.demux.audio_clock import AUDIO_MOVED, FURTHEST_FROM_PICTURES, WRAP_SECONDS
from longtake.ingest.network.connection import SourceConnection, decode_time

AUDIO_LOST = Note(
    kind="sound_track", text="some of its sound could not be fetched, and is not heard"
)
# A smaller step back is the order in which packets are stored.
_RESET_SECONDS = 1.0

log = get_logger()


def with_separate_audio(
    pictures: SourceConnection,
    open_sound: Callable[[], tuple[SourceConnection, float]],
    on_loss: Callable[[], None] | None,
) -> SourceConnection:
    """With `on_loss`, which is for a live source, the pictures go on when the sound fails.

    `open_sound` also gives how many seconds before the pictures its playlist has it begin.
    """
    met: list[Note] = []

    def lose(error: LongtakeError) -> None:
        if on_loss is None or isinstance(error, Stopped):
            raise error
        log.warning("sound_lost", cause=str(error))
        met.append(AUDIO_LOST)
        on_loss()

    try:
        sound, lead = open_sound()
    except LongtakeError as error:
        lose(error)
        return replace(pictures, notes=[*pictures.notes, *met])
    if not (pictures.video and sound.audio):
        return pictures
    shift = _start_of(pictures.video) - lead - _start_of(sound.audio)
    wraps = round(shift / WRAP_SECONDS) * WRAP_SECONDS
    # Bare sound with no tags has no clock, and so begins where its playlist says.
    if sound.audio.container.format.name.startswith(("mpegts", "mov")):
        if abs(shift - wraps) <= FURTHEST_FROM_PICTURES + sound.slack:
            shift = wraps
        else:
            met.append(AUDIO_MOVED)

    def shifted() -> "Iterator[av.Packet[Any]]":
        try:
            for packet in sound.packets:
                if packet.pts is not None and packet.stream.type == "audio":
                    packet.pts = packet.dts = packet.pts + round(shift / packet.time_base)
                    yield packet
        except LongtakeError as error:
            lose(error)

    seen = (each for each in pictures.packets if each.stream.type == "video")
    return replace(
        pictures,
        audio=sound.audio,
        other_audio=sound.other_audio,
        packets=_merged(seen, shifted(), to_the_end=on_loss is None),
        notes=[*pictures.notes, *sound.notes],
        later_notes=lambda: [*met, *sound.later_notes()],
        problem=sound.problem,
    )


def _start_of(track: av.VideoStream | av.AudioStream) -> float:
    return float((track.start_time or 0) * (track.time_base or 0))


class _MergeClock:
    """How far one side has got, on a clock that goes on when its own is reset."""

    def __init__(self) -> None:
        self.resets, self.offset = 0, 0.0
        self._stamp = float("-inf")

    def follow(self, packet: "av.Packet[Any]") -> None:
        if (stamp := decode_time(packet)) is not None:
            if stamp < self._stamp - _RESET_SECONDS:
                self.resets, self.offset = self.resets + 1, self.offset + self._stamp - stamp
            self._stamp = stamp

    def is_behind(self, other: "_MergeClock") -> bool:
        if self.resets == other.resets:
            return self._stamp <= other._stamp
        return self._stamp + self.offset <= other._stamp + other.offset


def _merged(
    pictures: "Iterator[av.Packet[Any]]", sounds: "Iterator[av.Packet[Any]]", *, to_the_end: bool
) -> "Iterator[av.Packet[Any]]":
    """Unless the sound is read `to_the_end`, the pictures decide when it ends."""
    seen, heard = _MergeClock(), _MergeClock()

    def next_sound() -> "av.Packet[Any] | None":
        if (sound := next(sounds, None)) is not None:
            heard.follow(sound)
        return sound

    waiting = next_sound()
    for picture in pictures:
        seen.follow(picture)
        if heard.resets == seen.resets:
            heard.offset = seen.offset
        while waiting is not None and heard.is_behind(seen):
            yield waiting
            waiting = next_sound()
        yield picture
    if to_the_end and waiting is not None:
        yield waiting
        yield from sounds
