"""Turn a source's packets into pictures and sounds that have no times yet."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import av

from longtake.ingest.demux.audio_formats import AudioFormatParser
from longtake.ingest.demux.bitstream import BitstreamParser
from longtake.ingest.demux.file_reader import DemuxItem
from longtake.ingest.demux.packets import AudioPacket, VideoPacket
from longtake.ingest.sources.selection import SelectedTracks

# Matroska's demuxer skips damage in silence. Its own framing between packets is far smaller.
MOST_FRAMING_BYTES = 1024


class Unpacker:
    def __init__(
        self,
        *,
        has_pictures: bool,
        is_file: bool,
        on_tracks: Callable[[SelectedTracks], None] = lambda _: None,
        on_subtitle: "Callable[[av.Packet[Any], int], None]" = lambda *_: None,
    ) -> None:
        """`on_subtitle` is also given the number of the next picture."""
        self._has_pictures = has_pictures
        self._is_file = is_file
        self._on_tracks = on_tracks
        self._on_subtitle = on_subtitle
        self._video: av.VideoStream | None = None
        self._bitstream: BitstreamParser | None = None
        self._sounds: dict[av.AudioStream, tuple[int, AudioFormatParser]] = {}
        self._format = ""
        self._read_to: int | None = None
        self._furthest: defaultdict[object, int] = defaultdict(int)
        self.ended_badly = False

    def items(self, reads: Iterable[DemuxItem]) -> Iterator[VideoPacket | AudioPacket]:
        number = 0
        lost = skipped = torn = False
        for packet in reads:
            if isinstance(packet, SelectedTracks):
                self._take(packet)
                continue
            if packet is None:
                lost = True
                continue
            if self._is_left_over(packet):
                continue
            skipped |= self._skipped_before(packet)
            torn, track = packet.is_corrupt, packet.stream
            if track.type == "subtitle":
                self._on_subtitle(packet, number)
            elif track in self._sounds:
                place, formats = self._sounds[track]
                if formats.is_padding(packet):
                    continue
                damaged = not self._has_pictures and (lost or skipped)
                yield AudioPacket(packet, place, track, formats.follow(packet), damaged)
                if not self._has_pictures:
                    lost = skipped = False
            elif self._video and track is self._video and (self._bitstream or packet.is_keyframe):
                bitstream = self._bitstream = self._bitstream or BitstreamParser(self._video)
                access = bitstream.follow(packet)
                damaged = lost or bitstream.is_torn(packet)
                yield VideoPacket(packet, number, access, bitstream.setup, damaged, skipped)
                number += 1
                lost = skipped = False
        # A whole WAV file may end in a short packet too.
        self.ended_badly = lost or (torn and self._has_pictures)

    def _take(self, tracks: SelectedTracks) -> None:
        if self._has_pictures and tracks.video is not self._video:
            self._video, self._bitstream = tracks.video, None
        self._sounds = {
            each: self._sounds.get(each) or (place, AudioFormatParser(each))
            for place, each in enumerate(tracks.sounds)
        }
        self._format, self._read_to = tracks.main.container.format.name, None
        self._furthest.clear()
        self._on_tracks(tracks)

    def _is_left_over(self, packet: "av.Packet[Any]") -> bool:
        """A renumbered track's last packet under its old number comes out at the very end."""
        if packet.pos is None or not (self._is_file and self._format in ("mpegts", "hls")):
            return False
        furthest = self._furthest[packet.stream]
        self._furthest[packet.stream] = max(furthest, packet.pos)
        return packet.pos < furthest

    def _skipped_before(self, packet: "av.Packet[Any]") -> bool:
        if packet.pos is None or "matroska" not in self._format:
            return False
        # Packets that share a block share its position.
        before = self._read_to or packet.pos
        self._read_to = max(before, packet.pos) + packet.size
        return packet.pos - before > MOST_FRAMING_BYTES
