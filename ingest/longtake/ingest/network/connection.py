"""One open connection to a live source, whatever its protocol, and the errors that end it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from longtake.core.errors import AccessDenied, LongtakeError, Unavailable
from longtake.core.schema.base import Note
from longtake.core.schema.clips import Clip
from longtake.ingest.sources.container import RawPacket
from longtake.ingest.sources.tracks import SelectedTracks


@dataclass(frozen=True)
class SourceConnection:
    """The tracks and packets of one connection, and what is known about its clock."""

    tracks: SelectedTracks
    packets: Iterator[RawPacket]
    """Iterating raises if the connection breaks."""
    patience: float
    """After this many seconds with no packet, the source counts as stalled."""
    keeps_clock: bool = True
    """Its timestamps go on from one connection to the next."""
    drops_packets: bool = False
    aired: float | None = None
    """When its first packet was broadcast, in seconds since the epoch, if the source says."""
    slack: float = 0
    """The possible error of `aired`, in seconds."""
    is_new: bool = False
    """It repeats nothing that the previous connection gave, whatever its timestamps say."""
    has_ended: Callable[[], bool] = lambda: False
    """Says, once the packets have run out, that there will never be more."""

    problem: Callable[[], str | None] = lambda: None
    successor: "Callable[[], SourceConnection | None]" = lambda: None
    """Opens what follows a change of tracks, once the packets have run out."""
    later_notes: Callable[[], Sequence[Note]] = tuple
    """Returns the notes that were found after it was opened."""
    with_subtitles: Callable[[Clip], Clip] = lambda clip: clip
    """Gives each clip in turn the subtitles that are not among the packets."""

    def with_notes(self, notes: Sequence[Note]) -> "SourceConnection":
        return replace(self, tracks=replace(self.tracks, notes=[*self.tracks.notes, *notes]))


class EndOfStream(LongtakeError):
    """The source has ended, and holds nothing new."""


def silence_error(name: str, seconds: float) -> Unavailable:
    return Unavailable(f"{name} sent nothing for {seconds:g} s; check its publisher")


def unreadable_error(name: str, cause: str | None) -> Unavailable:
    return Unavailable(f"{name} cannot be read ({cause}); check its address and its publisher")


def host_not_allowed(name: str, host: str | None) -> AccessDenied:
    return AccessDenied(
        f"{name} leads to {host}, which is not in the service's source_hosts; add it there"
    )


def decode_time(packet: RawPacket) -> float | None:
    """Return a packet's decoding time, in seconds on the source's clock."""
    ticks = packet.pts if packet.dts is None else packet.dts
    return None if ticks is None else float(ticks * packet.time_base)
