"""Decodes stored clips into frames, and stores and reads keyframes."""

import io
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator

import av
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import Interpolation
from PIL import Image, ImageOps

from longtake.core.errors import BadMedia
from longtake.core.media.filters import deinterlaced
from longtake.core.media.pictures import to_jpeg
from longtake.core.media.tonemap import tone_mapped
from longtake.core.schema.clips import Clip
from longtake.core.schema.scans import Scene
from longtake.core.storage.keys import stream_prefix, time_path
from longtake.core.storage.recording import RecordingReader

# Above the 512 px that SmolVLM2 reads, and small enough to store one a second for ever.
PICTURE_SIDE = 768
# Holds 8K cinema. A decoder keeps several frames, each of up to 200 MB at this size.
MAX_FRAME_PIXELS = 36_000_000


def prepare_decoder(context: VideoCodecContext) -> None:
    # Decoders count the padding of each row too.
    context.options = {"max_pixels": str(round(MAX_FRAME_PIXELS * 1.05))}
    if context.name == "h264":
        # With a thread for each slice, it neither conceals damage nor reports it.
        context.thread_type = "NONE"


def decode_clip(
    clip: Clip,
    video: bytes,
    on_damage: Callable[[float], None] = lambda _: None,
    *,
    hasty: bool = False,
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Yield each frame of a clip with its stream time. A damaged packet loses only its own frames.

    `hasty` skips the deblocking filter on frames that no other frame refers to.
    """
    latest = -1.0
    try:
        with av.open(io.BytesIO(video), "r", format="matroska") as container:
            track = container.streams.video[0]
            prepare_decoder(track.codec_context)
            if hasty:
                track.codec_context.options["skip_loop_filter"] = "noref"
            for packet in container.demux(track):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    on_damage(max(clip.start, latest))
                    continue
                for frame in frames:
                    time = round(clip.start + frame.time, 3)
                    if time > latest and clip.start <= time < clip.end:
                        latest = time
                        if frame.is_corrupt:
                            on_damage(time)
                        yield time, frame
    except av.FFmpegError as error:
        raise BadMedia(f"clip {clip.number} cannot be decoded: {error.strerror}") from error
    if latest < 0:
        raise BadMedia(f"clip {clip.number} holds no picture that can be decoded")


def display_picture(clip: Clip, frame: av.VideoFrame, side: int = PICTURE_SIDE) -> Image.Image:
    """Scale a frame down, and deinterlace, tone-map and rotate it as a player would."""
    if frame.interlaced_frame:
        frame = deinterlaced(frame)
    scale = min(1.0, side / max(clip.width, clip.height))
    scaled = frame.to_ndarray(
        format="rgb24",
        threads=1,
        width=max(1, round(clip.width * scale)),
        height=max(1, round(clip.height * scale)),
        interpolation=Interpolation.AREA,
    )
    picture = tone_mapped(Image.fromarray(scaled), frame)
    if clip.rotation:
        picture = picture.rotate(clip.rotation, expand=True)
    return ImageOps.mirror(picture) if clip.mirrored else picture


class StreamFrames:
    """Gets one stream's pictures as JPEG, from its stored keyframes or by decoding its clips."""

    def __init__(self, recording: RecordingReader) -> None:
        self._archive = recording.archive
        self._recording = recording
        self.keyframe_bytes = 0

    def keep(self, time: float, jpeg: bytes) -> None:
        """Store a keyframe."""
        self._archive.create(self._key(time), jpeg)
        self.keyframe_bytes += len(jpeg)

    def keyframe_times(self, part: Clip | Scene) -> list[float]:
        """Return the times of all keyframes in a clip or scene, including those with no vector."""
        folders = {self._key(time).rpartition("/")[0] for time in (part.start, part.end)}
        paths = (key.split("/") for folder in folders for key in self._archive.keys(folder))
        names = (folder + file.removesuffix(".jpg") for *_, folder, file in paths)
        times = (int(name) / 1000 for name in names if name.isdigit())
        return sorted(time for time in times if part.start <= time < part.end)

    def kept(self, time: float) -> bytes | None:
        """Return the keyframe stored for exactly this time, or None if it is absent or expired."""
        return self._archive.get(self._key(time))

    def at(self, time: float) -> bytes:
        """Return the picture on screen at this time."""
        return self.kept(time) or self.several([time])[0]

    def near(self, time: float) -> bytes:
        """Return the clip's last keyframe up to `time`, or its first. Decode if it has none."""
        clip = next(self._recording.between(time, time), None)
        kept = self.keyframe_times(clip) if clip else []
        return (kept and self.kept(_latest_keyframe(time, kept))) or self.at(time)

    def several(self, times: Iterable[float]) -> list[bytes]:
        """Return a picture for each time, in time order, decoding each clip once."""
        wanted = sorted(times)
        pictures: list[bytes] = []
        while len(pictures) < len(wanted):
            time = wanted[len(pictures)]
            clip = next(self._recording.between(time, time), None)
            if clip is None or clip.is_sound_only:
                raise BadMedia(f"no picture was recorded at {time:.1f} s")
            pictures += self._from_clip(clip, [t for t in wanted[len(pictures) :] if t < clip.end])
        return pictures

    def _from_clip(self, clip: Clip, times: list[float]) -> list[bytes]:
        if not self._recording.has_video(clip):
            return self._from_keyframes(clip, times)
        pictures: list[bytes] = []
        frames = decode_clip(clip, self._recording.video(clip))
        shown, coming = next(frames), next(frames, None)
        for time in times:
            while coming and coming[0] <= time:
                shown, coming = coming, next(frames, None)
            pictures.append(to_jpeg(display_picture(clip, shown[1])))
        return pictures

    def _from_keyframes(self, clip: Clip, times: list[float]) -> list[bytes]:
        kept = self.keyframe_times(clip)
        shown = (_latest_keyframe(time, kept) for time in times if kept)
        pictures = [jpeg for time in shown if (jpeg := self.kept(time))]
        if len(pictures) < len(times):
            raise BadMedia(f"the pictures at {times[0]:.1f} s have expired")
        return pictures

    def _key(self, time: float) -> str:
        return f"{stream_prefix(self._recording.stream)}/keyframes/{time_path(time)}.jpg"


def _latest_keyframe(time: float, kept: list[float]) -> float:
    """Return the last of the keyframes' times that is not after `time`, or else the first."""
    return kept[max(0, bisect_right(kept, time) - 1)]
