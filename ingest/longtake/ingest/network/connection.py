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
    """The demuxed packets. Iterating over them raises if the connection breaks."""
    patience: float
    """After this many seconds with no packet, the source counts as stalled."""
    keeps_clock: bool = True
    """True if the source's timestamps continue from one connection to the next."""
    drops_packets: bool = False
    aired: float | None = None
    """When the first packet was broadcast, in seconds since the epoch, if the source says."""
    slack: float = 0
    """By how many seconds the broadcast time `aired` may be wrong."""
    is_new: bool = False
    """True if no footage of the previous connection is repeated, whatever the timestamps say."""
    has_ended: Callable[[], bool] = lambda: False
    """Says, once the packets have run out, whether the source has ended for good."""

    problem: Callable[[], str | None] = lambda: None
    successor: "Callable[[], SourceConnection | None]" = lambda: None
    """Opens the next connection, if the packets ran out because the tracks changed."""
    later_notes: Callable[[], Sequence[Note]] = tuple
    """Returns the notes about the source that were found after the connection was opened."""
    with_subtitles: Callable[[Clip], Clip] = lambda clip: clip
    """Adds subtitles from a separate playlist to a clip. Call it on each clip in order."""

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
