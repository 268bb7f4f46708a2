"""Choose where a clip ends, and whether it can be copied.

The choice depends only on where the clip starts and on the packets from there on. That is what
lets a resumed ingest cut where an undisturbed one would have.
"""

import math
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from longtake.ingest.clips.decoding import FrameSizes
from longtake.ingest.clips.feed import VideoFeed
from longtake.ingest.clips.packet_buffer import PacketBuffer
from longtake.ingest.demux.packets import VideoPacket
from longtake.ingest.sources.video_info import TimestampKind

# Each clip costs a manifest and a job, however short it is.
SHORTEST_MS = 1000
_READ_STEP_MS = 250
# Holds x264's default GOP of 250 frames at 24 a second, so that most files are copied.
LONGEST_COPY_MS = 12_000
# Above any delivery format or phone. More than this is a master, whatever its codec.
HEAVIEST_COPY_BITS_PER_MS = 120_000


@dataclass(frozen=True)
class CutPoint:
    end: int
    copies: list[VideoPacket]
    """The packets to copy, or none if the clip has to be re-encoded."""


class CutChooser:
    def __init__(
        self,
        feed: VideoFeed,
        reel: PacketBuffer,
        shapes: FrameSizes,
        clip_seconds: float,
        *,
        on_air: bool,
    ) -> None:
        self._reel = reel
        self._shapes = shapes
        self._is_timed = feed.survey.stamps is TimestampKind.SHOWN
        self._target = max(SHORTEST_MS, round(clip_seconds * 1000))
        # Looking out for a change of size saves a rare short clip, and would make every one late.
        self._lookout = 0 if on_air else SHORTEST_MS

    def after(self, first: VideoPacket) -> CutPoint:
        copyable = self._is_timed and first.setup.copyable
        if copyable and first.closed and self._shapes.of(first):
            longest = max(LONGEST_COPY_MS, 2 * self._target)
            if clean := self._clean_ends(first, longest):
                end = self._nearest_target(first, clean)
                if copies := self._copies(first, end):
                    return CutPoint(end, copies)
        # Ending at a keyframe lets the next clip be copied.
        clean, anywhere = self._ends(first, self._target + SHORTEST_MS)
        if copyable and clean:
            return CutPoint(self._nearest_target(first, clean), [])
        aim = first.time + self._target
        return CutPoint(next((end for end in anywhere if end >= aim), anywhere[-1]), [])

    def _clean_ends(self, first: VideoPacket, longest: int) -> list[int]:
        """Read no further than the first at or past the target, since a live source is waiting."""
        for reach in (*range(self._target, longest, _READ_STEP_MS), longest):
            clean = self._ends(first, reach)[0]
            if clean and clean[-1] >= first.time + self._target:
                break
        return clean

    def _ends(self, first: VideoPacket, longest: int) -> tuple[list[int], list[int]]:
        """Return the clean ends no further than `longest`, and all possible ends, in order."""
        start = first.time
        known = self._reel.horizon(start + longest + self._lookout)
        later = [p for p in self._reel.pictures if p.shown and start < p.time <= known]
        change = self._change(first, later)
        latest = change.time - SHORTEST_MS if change else known
        ends = {p.time: p.closed for p in later if start + SHORTEST_MS <= p.time <= latest}
        if change:
            ends[change.time] = change.closed
        elif known == self._reel.end:
            ends[known] = True
        clean = [end for end, closed in ends.items() if closed and end <= start + longest]
        return sorted(clean), sorted(ends)

    def _change(self, first: VideoPacket, later: list[VideoPacket]) -> VideoPacket | None:
        """Find the first keyframe that cannot share a clip with what comes before it."""
        if first.setup.header.codec_context.codec.intra_only:
            # Measuring would decode everything twice. The proxy stops at a change by itself.
            return None
        keyframes = [p for p in self._reel.pictures if p.packet.is_keyframe]
        passed = [p for p in keyframes if p.time <= first.time and p.number <= first.number]
        current = passed[-1] if passed else self._reel.keyframe
        if current is None:
            return None
        shape = self._shapes.of(current)
        for picture in later:
            # Only a closed keyframe is sure to decode alone, if it can be decoded at all.
            alike = (shape,) if picture.closed else (shape, None)
            if picture.entry and (
                picture.setup.out_of_band != current.setup.out_of_band
                or not _shares_a_track(picture, current)
                or (shape and self._shapes.of(picture) not in alike)
            ):
                return picture
        return None

    def _nearest_target(self, first: VideoPacket, ends: list[int]) -> int:
        return min(ends, key=lambda end: abs(math.log((end - first.time) / self._target)))

    def _copies(self, first: VideoPacket, end: int) -> list[VideoPacket]:
        onward = dropwhile(lambda picture: picture is not first, self._reel.pictures)
        pictures = list(takewhile(lambda p: not (p.closed and p.time >= end), onward))
        whole = all(p.shown and not p.damaged and first.time <= p.time < end for p in pictures)
        whole = whole and all(_shares_a_track(picture, first) for picture in pictures)
        bits = 8 * sum(picture.packet.size for picture in pictures)
        light = bits <= HEAVIEST_COPY_BITS_PER_MS * max(SHORTEST_MS, end - first.time)
        return pictures if whole and light else []


def _shares_a_track(picture: VideoPacket, other: VideoPacket) -> bool:
    ours, theirs = picture.setup, other.setup
    return ours.header is theirs.header and ours.copyable == theirs.copyable
