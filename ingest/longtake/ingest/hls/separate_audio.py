"""Merges a separate HLS audio rendition into the connection that carries the video."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from longtake.core.errors import LongtakeError, Stopped
from longtake.core.schema.base import Note
from longtake.core.telemetry.logs import log
from longtake.ingest.demux.timeline import AUDIO_MOVED, FURTHEST_FROM_PICTURES, whole_wraps
from longtake.ingest.network.connection import SourceConnection, decode_time
from longtake.ingest.sources.container import RawPacket
from longtake.ingest.sources.tracks import Track

AUDIO_LOST = Note(
    kind="sound_track", text="some of its sound could not be fetched, and is not heard"
)
# A smaller step back in timestamps is only packets out of order, and not a clock reset.
_RESET_SECONDS = 1.0


def with_separate_audio(
    pictures: SourceConnection,
    open_sound: Callable[[], tuple[SourceConnection, float]],
    on_loss: Callable[[], None] | None,
) -> SourceConnection:
    """Return the video connection with the audio's packets interleaved and in step.

    `open_sound` returns the audio connection, and how many seconds before the video it begins. If
    the audio fails, a live source's `on_loss` is called and the video goes on; else it is an error.
    """
    notes: list[Note] = []

    def report_loss(error: LongtakeError) -> None:
        if on_loss is None or isinstance(error, Stopped):
            raise error
        log.warning("sound_lost", cause=str(error))
        notes.append(AUDIO_LOST)
        on_loss()

    try:
        sound, lead = open_sound()
    except LongtakeError as error:
        report_loss(error)
        return pictures.with_notes(notes)
    video, audio = pictures.tracks.video, sound.tracks.audio
    if not (video and audio):
        return pictures
    shift = _start_of(video) - lead - _start_of(audio)
    wraps = whole_wraps(shift)
    # Raw audio with no ID3 timestamps has no clock, and so begins where its playlist says.
    if audio.container.format.name.startswith(("mpegts", "mov")):
        if abs(shift - wraps) <= FURTHEST_FROM_PICTURES + sound.slack:
            shift = wraps
        else:
            notes.append(AUDIO_MOVED)

    def shifted() -> Iterator[RawPacket]:
        try:
            for packet in sound.packets:
                if packet.pts is not None and packet.stream.type == "audio":
                    packet.pts = packet.dts = packet.pts + round(shift / packet.time_base)
                    yield packet
        except LongtakeError as error:
            report_loss(error)

    seen = (packet for packet in pictures.packets if packet.stream.type == "video")
    return replace(
        pictures,
        tracks=replace(pictures.tracks, sounds=sound.tracks.sounds),
        packets=_merged(seen, shifted(), to_the_end=on_loss is None),
        later_notes=lambda: [*notes, *sound.later_notes()],
        problem=sound.problem,
    ).with_notes(sound.tracks.notes)


def _start_of(track: Track) -> float:
    return float((track.start_time or 0) * (track.time_base or 0))


class _MergeClock:
    """How far the audio or the video has been read, on a clock that continues through resets."""

    def __init__(self) -> None:
        self.resets, self.offset = 0, 0.0
        self._stamp = float("-inf")

    def follow(self, packet: RawPacket) -> None:
        if (stamp := decode_time(packet)) is not None:
            if stamp < self._stamp - _RESET_SECONDS:
                self.resets, self.offset = self.resets + 1, self.offset + self._stamp - stamp
            self._stamp = stamp

    def is_behind(self, other: "_MergeClock") -> bool:
        if self.resets == other.resets:
            return self._stamp <= other._stamp
        return self._stamp + self.offset <= other._stamp + other.offset


def _merged(
    pictures: Iterator[RawPacket], sounds: Iterator[RawPacket], *, to_the_end: bool
) -> Iterator[RawPacket]:
    """Interleave video and audio by time. Audio after the video is dropped unless `to_the_end`."""
    seen, heard = _MergeClock(), _MergeClock()

    def next_sound() -> "RawPacket | None":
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
