"""One connection to a source, whatever its protocol, as tracks and packets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import av
from av.subtitles.stream import SubtitleStream

from longtake.core.errors import AccessDenied, LongtakeError, Unavailable
from longtake.core.schema.base import Note
from longtake.core.schema.clips import Clip


@dataclass(frozen=True)
class SourceConnection:
    video: av.VideoStream | None
    audio: av.AudioStream | None
    packets: "Iterator[av.Packet[Any]]"
    """Of its tracks. It raises if the connection breaks."""
    patience: float
    """How many seconds of silence mean trouble."""
    keeps_clock: bool = True
    """Its timestamps go on from one connection to the next."""
    drops_packets: bool = False
    aired: float | None = None
    """When its first packet went out, if the source can say."""
    slack: float = 0
    """By how many seconds that may be out."""
    is_new: bool = False
    """It begins after all that the connection before it gave, whatever its timestamps say."""
    has_ended: Callable[[], bool] = lambda: False
    """Says, once the packets have run out, that there will never be more."""

    problem: Callable[[], str | None] = lambda: None
    successor: "Callable[[], SourceConnection | None]" = lambda: None
    """Opens what follows a change of tracks, once the packets have run out."""
    text: SubtitleStream | None = None
    other_audio: Sequence[av.AudioStream] = ()
    notes: Sequence[Note] = ()
    """What is left out, or has been put right."""
    later_notes: Callable[[], Sequence[Note]] = tuple
    """What has come to light since it was opened."""
    with_subtitles: Callable[[Clip], Clip] = lambda clip: clip
    """Gives each clip in turn the subtitles that come apart from the packets."""

    @property
    def main(self) -> av.VideoStream | av.AudioStream:
        main = self.video or self.audio
        assert main
        return main


class EndOfStream(LongtakeError):
    """The source has ended, and holds nothing new."""


def silence_error(name: str, seconds: float) -> Unavailable:
    return Unavailable(f"{name} sent nothing for {seconds:g} s; check its publisher")


def host_not_allowed(name: str, host: str | None) -> AccessDenied:
    return AccessDenied(
        f"{name} leads to {host}, which is not in the service's source_hosts; add it there"
    )


def decode_time(packet: "av.Packet[Any]") -> float | None:
    """Return when it is decoded, in seconds on the source's clock."""
    ticks = packet.pts if packet.dts is None else packet.dts
    return None if ticks is None else float(ticks * packet.time_base)
