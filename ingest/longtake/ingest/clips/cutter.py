"""Cut a feed into clips, copying where the source allows and making a proxy where it does not."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from longtake.core.errors import InputError
from longtake.core.ranges import Ranges
from longtake.core.schema.clips import Clip
from longtake.ingest.clips.cut_points import CutChooser
from longtake.ingest.clips.decoding import DecodedFrame, FrameSize, FrameSizes, VideoDecoder
from longtake.ingest.clips.feed import PacketFeed, VideoFeed
from longtake.ingest.clips.packet_buffer import SOUND_LAG_MS, PacketBuffer
from longtake.ingest.clips.writer import ClipWriter, open_clip_writer
from longtake.ingest.demux.packets import AudioPacket, VideoPacket
from longtake.ingest.sources.video_info import SHORTEST_SOUND_ALONE_MS


def _audio_only_clips(
    feed: PacketFeed,
    sounds: Iterable[AudioPacket],
    clip_seconds: float,
    *,
    number: int,
    start: int,
    end: int | None = None,
) -> Iterator[tuple[Clip, bytes]]:
    """Cut from `start` to `end`, or to the last sound. A clip runs on through a hole."""
    held: list[AudioPacket] = []
    for sound in sounds:
        if sound.time < start or (end is not None and sound.time >= end):
            continue
        if held and sound.time >= start + clip_seconds * 1000:
            yield _clip(feed, held, number, start, sound.time)
            number, start, held = number + 1, sound.time, []
        held.append(sound)
    if held:
        yield _clip(feed, held, number, start, end or max(sound.until for sound in held))


def _clip(
    feed: PacketFeed, sounds: list[AudioPacket], number: int, start: int, end: int
) -> tuple[Clip, bytes]:
    with open_clip_writer(feed, start) as file:
        content = file.finish(sounds)
    clip = Clip(number=number, start=start / 1000, end=end / 1000, width=0, height=0, copied=False)
    return clip, content


# How much is held at a time while decoding up to the place of a resume.
CATCH_UP_STEP_MS = 2000
# A picture may stand in for a few lost before it. A longer loss is recorded as a gap.
LONGEST_STAND_IN_MS = 500


@dataclass(frozen=True)
class ResumePoint:
    """Where cutting begins."""

    clip_number: int = 0
    time: int = 0
    entry_number: int = 0
    """The packet from which to decode in order to reach `time`."""
    damage_so_far: Ranges = field(default_factory=list)


def find_resume_point(feed: PacketFeed, last: Clip) -> ResumePoint:
    """Find where to go on after a clip. This uses the feed up, but decodes nothing."""
    time, entry = round(last.end * 1000), 0
    stamp = None
    for item in feed.items if isinstance(feed, VideoFeed) else ():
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
    feed: PacketFeed, clip_seconds: float, place: ResumePoint, *, on_air: bool = False
) -> Iterator[tuple[Clip, bytes]]:
    feed.undecodable.resume(place.time, place.damage_so_far)
    if isinstance(feed, VideoFeed):
        clips = ClipCutter(feed, clip_seconds, on_air=on_air).clips(place)
    else:
        sounds = (item for item in feed.items if isinstance(item, AudioPacket))
        clips = _audio_only_clips(
            feed, sounds, clip_seconds, number=place.clip_number, start=place.time
        )
    for clip, video in clips:
        filled = feed.notes.fill(feed.subtitles.fill(clip))
        yield feed.undecodable.fill(filled, on_air=on_air), video


class ClipCutter:
    def __init__(self, feed: VideoFeed, clip_seconds: float, *, on_air: bool) -> None:
        self._feed = feed
        self._clip_seconds = clip_seconds
        sent = (place for place, track in enumerate(feed.sounds) if track.sample_rate)
        self._reel = PacketBuffer(feed.items, sent)
        self._shapes = FrameSizes(feed)
        self._cuts = CutChooser(feed, self._reel, self._shapes, clip_seconds, on_air=on_air)
        self._decoder: VideoDecoder | None = None

    def clips(self, place: ResumePoint) -> Iterator[tuple[Clip, bytes]]:
        number, start = place.clip_number, place.time
        self._catch_up(place)
        if start < (lead := self._feed.survey.lead):
            self._reel.read_until(lead + SOUND_LAG_MS)
            for sound_clip in self._sound_alone(number, start, lead):
                yield sound_clip
                number += 1
            start = lead
        while first := self._reel.shown_at(start):
            if first.closed:
                self._decoder = None
                self._reel.forget_pictures(before=start + 1, number=first.number)
            cut = self._cuts.after(first)
            with open_clip_writer(self._feed, start) as file:
                if cut.copies and (shape := self._shapes.of(first)):
                    file.copy(cut.copies, shape)
                    end = cut.end
                    self._reel.forget_pictures(before=end, number=cut.copies[-1].number + 1)
                else:
                    shape, end = self._encode(file, first, cut.end)
                video = self._finish(file, start, end) if shape else None
            self._reel.forget_sounds(before=end)
            if shape and video:
                yield self._manifest(number, first, end, shape, copied=bool(cut.copies)), video
                number += 1
            else:
                self._feed.undecodable.note(start, end)
            start = end
        heard_until = max((sound.until for sound in self._reel.sounds), default=0)
        if heard_until - (self._reel.end or start) >= SHORTEST_SOUND_ALONE_MS:
            yield from self._sound_alone(number, start, None)

    def _sound_alone(
        self, number: int, start: int, end: int | None
    ) -> Iterator[tuple[Clip, bytes]]:
        sounds = sorted(self._reel.sounds, key=lambda sound: sound.time)
        return _audio_only_clips(
            self._feed, sounds, self._clip_seconds, number=number, start=start, end=end
        )

    def _catch_up(self, place: ResumePoint) -> None:
        self._reel.forget_sounds(before=place.time)
        self._reel.skip_to(place.entry_number)
        if not self._reel.pictures:
            return
        reached = self._reel.pictures[0].time
        while reached < place.time:
            reached = min(place.time, reached + CATCH_UP_STEP_MS)
            self._reel.read_until(reached)
            if self._reel.end is not None and self._reel.end <= place.time:
                return
            decoder = self._open_decoder()
            for _ in decoder.frames_until(reached):
                pass
            self._reel.forget_pictures(before=reached, number=decoder.next_number)

    def _open_decoder(self) -> VideoDecoder:
        if self._decoder is None:
            self._decoder = VideoDecoder(self._feed, self._reel, self._reel.pictures[0])
        return self._decoder

    def _encode(
        self, file: ClipWriter, opening: VideoPacket, end: int
    ) -> tuple[FrameSize | None, int]:
        """Encode up to `end` or a change of size. A stretch with no picture has no shape."""
        start = opening.time
        decoder = self._open_decoder()
        # Where frames are reordered, a new aspect ratio shows early, so `CutChooser` looks for that.
        all_keyframes = opening.setup.header.codec_context.codec.intra_only
        first = next(decoder.frames_until(end), None)

        def same_size(shape: FrameSize) -> Iterator[DecodedFrame]:
            nonlocal end
            for frame in decoder.frames_until(end):
                size = (frame.shape.width, frame.shape.height)
                if size != (shape.width, shape.height) or (all_keyframes and frame.shape != shape):
                    end = frame.time
                    return
                yield frame

        if first and first.time - start > LONGEST_STAND_IN_MS:
            end, first = first.time, None
        if first:
            file.encode(self._feed.survey, first, same_size(first.shape))
        self._reel.forget_pictures(before=end, number=decoder.next_number)
        return first.shape if first else None, end

    def _finish(self, file: ClipWriter, start: int, end: int) -> bytes:
        self._reel.read_sound_until(end)
        sounds = [sound for sound in self._reel.sounds if start <= sound.time < end]
        return file.finish(sorted(sounds, key=lambda sound: sound.time))

    def _manifest(
        self, number: int, first: VideoPacket, end: int, shape: FrameSize, *, copied: bool
    ) -> Clip:
        survey = self._feed.survey
        return Clip(
            number=number,
            start=first.time / 1000,
            end=end / 1000,
            width=shape.shown_width,
            height=shape.height,
            rotation=survey.rotation,
            mirrored=survey.mirrored,
            copied=copied,
            source_time=first.source_time,
            frame_rate=f"{survey.rate.numerator}/{survey.rate.denominator}",
            timecode=survey.timecode,
        )
