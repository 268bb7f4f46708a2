"""Cuts a `PacketFeed` into clips, copying the video if it can and else encoding a proxy."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

from longtake.core.errors import InputError
from longtake.core.ranges import Ranges
from longtake.core.schema.clips import Clip
from longtake.ingest.clips.decoding import DecodedFrame, FrameSize, FrameSizes, VideoDecoder
from longtake.ingest.clips.feed import PacketFeed
from longtake.ingest.clips.packet_buffer import SOUND_LAG_MS, PacketBuffer
from longtake.ingest.clips.writer import ClipWriter, open_clip_writer
from longtake.ingest.demux.packets import AudioPacket, MediaPacket, VideoPacket
from longtake.ingest.sources.video_info import SHORTEST_SOUND_ALONE_MS, VideoInfo

# Each clip costs a manifest and a job, however short it is.
SHORTEST_MS = 1000
_READ_STEP_MS = 250
# Holds x264's default GOP of 250 frames at 24 a second, so that most files are copied.
LONGEST_COPY_MS = 12_000
# Above any delivery format or phone. A higher bit rate is re-encoded, whatever its codec.
HEAVIEST_COPY_BITS_PER_MS = 120_000
# How much video is buffered at a time while decoding up to the point of a resume.
CATCH_UP_STEP_MS = 2000
# A clip's first picture is repeated over lost ones for up to this long. A longer loss is a gap.
LONGEST_STAND_IN_MS = 500


@dataclass
class CutChooser:
    """Chooses where each clip ends, and whether it can be copied.

    The choice depends only on where the clip starts and on the packets from there on, so a resumed
    recording cuts exactly where an uninterrupted one would.
    """

    buffer: PacketBuffer
    sizes: FrameSizes
    target: int
    """The clip length to aim at, in milliseconds."""
    may_copy: bool
    lookout: int
    """How many milliseconds past a clip's end to look for a change of frame size."""

    def after(self, first: VideoPacket) -> tuple[int, list[VideoPacket]]:
        """Return where the clip from `first` ends, and its packets if they can be copied."""
        copyable = self.may_copy and first.setup.copyable
        if copyable and first.closed and self.sizes.of(first):
            longest = max(LONGEST_COPY_MS, 2 * self.target)
            if clean := self._clean_ends(first, longest):
                end = self._nearest_target(first, clean)
                if copies := self._copies(first, end):
                    return end, copies
        # Ending at a keyframe lets the next clip be copied.
        clean, anywhere = self._ends(first, self.target + SHORTEST_MS)
        if copyable and clean:
            return self._nearest_target(first, clean), []
        aim = first.time + self.target
        return next((end for end in anywhere if end >= aim), anywhere[-1]), []

    def _clean_ends(self, first: VideoPacket, longest: int) -> list[int]:
        """Return the times of closed keyframes, reading no more than needed, for low delay."""
        for reach in (*range(self.target, longest, _READ_STEP_MS), longest):
            clean = self._ends(first, reach)[0]
            if clean and clean[-1] >= first.time + self.target:
                break
        return clean

    def _ends(self, first: VideoPacket, longest: int) -> tuple[list[int], list[int]]:
        """Return a clip's possible end times: at closed keyframes within `longest`, and all."""
        start = first.time
        known = self.buffer.horizon(start + longest + self.lookout)
        later = [p for p in self.buffer.pictures if p.shown and start < p.time <= known]
        change = self._change(first, later)
        latest = change.time - SHORTEST_MS if change else known
        ends = {p.time: p.closed for p in later if start + SHORTEST_MS <= p.time <= latest}
        if change:
            ends[change.time] = change.closed
        elif known == self.buffer.end:
            ends[known] = True
        clean = [end for end, closed in ends.items() if closed and end <= start + longest]
        return sorted(clean), sorted(ends)

    def _change(self, first: VideoPacket, later: list[VideoPacket]) -> VideoPacket | None:
        """Find the first keyframe whose frame size or codec setup calls for a new clip."""
        if first.setup.header.codec_context.codec.intra_only:
            # Measuring would decode every frame twice, and `_encode` stops at a change anyway.
            return None
        keyframes = [p for p in self.buffer.pictures if p.packet.is_keyframe]
        passed = [p for p in keyframes if p.time <= first.time and p.number <= first.number]
        current = passed[-1] if passed else self.buffer.keyframe
        if current is None:
            return None
        size = self.sizes.of(current)
        for picture in later:
            # Only a closed keyframe is sure to decode alone, if it can be decoded at all.
            alike = (size,) if picture.closed else (size, None)
            if picture.entry and (
                picture.setup.out_of_band != current.setup.out_of_band
                or not _shares_a_track(picture, current)
                or (size and self.sizes.of(picture) not in alike)
            ):
                return picture
        return None

    def _nearest_target(self, first: VideoPacket, ends: list[int]) -> int:
        return min(ends, key=lambda end: abs(math.log((end - first.time) / self.target)))

    def _copies(self, first: VideoPacket, end: int) -> list[VideoPacket]:
        onward = dropwhile(lambda picture: picture is not first, self.buffer.pictures)
        pictures = list(takewhile(lambda p: not (p.closed and p.time >= end), onward))
        whole = all(p.shown and not p.damaged and first.time <= p.time < end for p in pictures)
        whole = whole and all(_shares_a_track(picture, first) for picture in pictures)
        bits = 8 * sum(picture.packet.size for picture in pictures)
        light = bits <= HEAVIEST_COPY_BITS_PER_MS * max(SHORTEST_MS, end - first.time)
        return pictures if whole and light else []


def _shares_a_track(picture: VideoPacket, other: VideoPacket) -> bool:
    ours, theirs = picture.setup, other.setup
    return ours.header is theirs.header and ours.copyable == theirs.copyable


def _audio_only_clips(
    feed: PacketFeed, sounds: Iterable[MediaPacket], seconds: float, start: int, end: int | None
) -> Iterator[tuple[Clip, bytes]]:
    """Cut audio into clips from `start` to `end` or its last packet. A clip may span a hole."""
    held: list[AudioPacket] = []

    def clip_until(time: int) -> tuple[Clip, bytes]:
        clip = Clip(number=0, start=start / 1000, end=time / 1000, width=0, height=0, copied=False)
        with open_clip_writer(feed, start) as file:
            return clip, file.finish(held)

    for sound in sounds:
        if isinstance(sound, AudioPacket) and start <= sound.time < (end or math.inf):
            if held and sound.time >= start + seconds * 1000:
                yield clip_until(sound.time)
                start, held = sound.time, []
            held.append(sound)
    if held:
        yield clip_until(end or max(sound.until for sound in held))


@dataclass(frozen=True)
class ResumePoint:
    """The clip number and time at which cutting begins. The default is the source's start."""

    clip_number: int = 0
    time: int = 0
    entry_number: int = 0
    """The number of the video packet at which decoding must start in order to reach `time`."""
    damage_so_far: Ranges = field(default_factory=list)


def find_resume_point(feed: PacketFeed, last: Clip) -> ResumePoint:
    """Find where to resume after the clip `last`. This consumes `feed`, but decodes nothing."""
    time, entry = round(last.end * 1000), 0
    stamp = None
    for item in feed.items if feed.info else ():
        if isinstance(item, VideoPacket):
            if item.shown and item.time == round(last.start * 1000):
                stamp = item.source_time
            if item.settled > time:
                break
            if item.entry and item.time <= time:
                entry = item.number
    if last.source_time not in (None, stamp):
        raise InputError(
            "an earlier version of longtake began this stream on another timeline, so it cannot "
            "go on; remove it, and index its source again"
        )
    return ResumePoint(last.number + 1, time, entry, last.damage_so_far)


def cut_clips(
    feed: PacketFeed, clip_seconds: float, resume: ResumePoint, *, on_air: bool = False
) -> Iterator[tuple[Clip, bytes]]:
    """Yield each clip's manifest and bytes from `resume` on. Set `on_air` for a live source."""
    feed.decode_failures.resume(resume.time, resume.damage_so_far)
    if feed.info:
        clips = ClipCutter(feed, feed.info, clip_seconds, on_air).clips(resume)
    else:
        clips = _audio_only_clips(feed, feed.items, clip_seconds, resume.time, None)
    for number, (clip, video) in enumerate(clips, resume.clip_number):
        yield feed.fill(clip.model_copy(update={"number": number}), on_air=on_air), video


class ClipCutter:
    """Cuts a source that has video. Audio before or after the video becomes clips of its own."""

    def __init__(self, feed: PacketFeed, info: VideoInfo, seconds: float, on_air: bool) -> None:
        self._feed = feed
        self._info = info
        self._clip_seconds = seconds
        sent = (place for place, track in enumerate(feed.sounds) if track.sample_rate)
        self._buffer = PacketBuffer(feed.items, sent)
        self._sizes = FrameSizes(feed)
        target = max(SHORTEST_MS, round(seconds * 1000))
        # Reading ahead for a change of size avoids a rare short clip, but would delay live ones.
        lookout = 0 if on_air else SHORTEST_MS
        self._cuts = CutChooser(self._buffer, self._sizes, target, feed.has_display_times, lookout)
        self._decoder: VideoDecoder | None = None

    def clips(self, resume: ResumePoint) -> Iterator[tuple[Clip, bytes]]:
        start = resume.time
        self._catch_up(resume)
        if start < (lead := self._info.lead):
            self._buffer.read_until(lead + SOUND_LAG_MS)
            yield from self._sound_alone(start, lead)
            start = lead
        while first := self._buffer.shown_at(start):
            if first.closed:
                self._decoder = None
                self._buffer.forget_pictures(before=start + 1, number=first.number)
            end, copies = self._cuts.after(first)
            with open_clip_writer(self._feed, start) as file:
                if copies and (size := self._sizes.of(first)):
                    file.copy(copies, size)
                    self._buffer.forget_pictures(before=end, number=copies[-1].number + 1)
                else:
                    size, end = self._encode(file, first, end)
                video = file.finish(self._buffer.sounds_between(start, end)) if size else None
            self._buffer.forget_sounds(before=end)
            if size and video:
                yield self._manifest(first, end, size, copied=bool(copies)), video
            else:
                self._feed.decode_failures.note(start, end)
            start = end
        heard_until = max((sound.until for sound in self._buffer.sounds), default=0)
        if heard_until - (self._buffer.end or start) >= SHORTEST_SOUND_ALONE_MS:
            yield from self._sound_alone(start, None)

    def _sound_alone(self, start: int, end: int | None) -> Iterator[tuple[Clip, bytes]]:
        sounds = sorted(self._buffer.sounds, key=lambda sound: sound.time)
        return _audio_only_clips(self._feed, sounds, self._clip_seconds, start, end)

    def _catch_up(self, resume: ResumePoint) -> None:
        self._buffer.forget_sounds(before=resume.time)
        self._buffer.skip_to(resume.entry_number)
        if not self._buffer.pictures:
            return
        reached = self._buffer.pictures[0].time
        while reached < resume.time:
            reached = min(resume.time, reached + CATCH_UP_STEP_MS)
            self._buffer.read_until(reached)
            if self._buffer.end is not None and self._buffer.end <= resume.time:
                return
            decoder = self._open_decoder()
            for _ in decoder.frames_until(reached):
                pass
            self._buffer.forget_pictures(before=reached, number=decoder.next_number)

    def _open_decoder(self) -> VideoDecoder:
        if self._decoder is None:
            self._decoder = VideoDecoder(self._feed, self._buffer, self._buffer.pictures[0])
        return self._decoder

    def _encode(
        self, file: ClipWriter, opening: VideoPacket, end: int
    ) -> tuple[FrameSize | None, int]:
        """Encode a proxy up to `end` or a resize. Return its frame size, if any, and its end."""
        start = opening.time
        decoder = self._open_decoder()
        # With reordered frames a new aspect ratio shows early, so `CutChooser` looks for that.
        all_keyframes = opening.setup.header.codec_context.codec.intra_only
        first = next(decoder.frames_until(end), None)

        def same_size(size: FrameSize) -> Iterator[DecodedFrame]:
            nonlocal end
            for frame in decoder.frames_until(end):
                is_resized = (frame.size.width, frame.size.height) != (size.width, size.height)
                if is_resized or (all_keyframes and frame.size != size):
                    end = frame.time
                    return
                yield frame

        if first and first.time - start > LONGEST_STAND_IN_MS:
            end, first = first.time, None
        if first:
            file.encode(self._info, first, same_size(first.size))
        self._buffer.forget_pictures(before=end, number=decoder.next_number)
        return first.size if first else None, end

    def _manifest(self, first: VideoPacket, end: int, size: FrameSize, *, copied: bool) -> Clip:
        info = self._info
        return Clip(
            number=0,
            start=first.time / 1000,
            end=end / 1000,
            width=size.shown_width,
            height=size.height,
            rotation=info.rotation,
            mirrored=info.mirrored,
            copied=copied,
            source_time=first.source_time,
            frame_rate=f"{info.rate.numerator}/{info.rate.denominator}",
            timecode=info.timecode,
        )
