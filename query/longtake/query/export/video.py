"""Writes ranges of footage as one MP4, re-encoded since they seldom begin on an I-frame."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path

import av

from longtake.core.errors import BadMedia, InputError, NotFound
from longtake.core.media.encoding import (
    DEFAULT_SAMPLE_RATE,
    add_aac,
    add_h264,
    encode_pictures,
    encode_sound,
)
from longtake.core.media.rendering import BLACK_RATE, HD, UHD, FrameRenderer, Size, upright_size
from longtake.core.media.sound import Samples, stream_sound
from longtake.core.text.times import clock
from longtake.query.export.cuts import ExportCut
from longtake.query.schemas.search import MAX_HITS

MAX_SECONDS = 2 * 3600
# A frame of any usual rate, 23.976 and 29.97 among them, lasts a whole number of these.
_TICK = Fraction(1, 120_000)
# The largest error in the difference of two times that are rounded to milliseconds.
_ROUNDING_SECONDS = 0.00105
_X264_OPTIONS = {"preset": "veryfast", "crf": "20"}


def check_video(cuts: Sequence[ExportCut]) -> None:
    """Raise if the cuts are too many, too long or expired. No clip is read."""
    if len(cuts) > MAX_HITS:
        raise InputError(f"a reel takes at most {MAX_HITS:,} hits; ask for fewer")
    for cut in cuts:
        if cut.start < (kept := cut.window.progress.expired.video.time):
            remedy = f"what is kept starts at {kept:.3f} s" if kept < cut.window.newest else None
            raise NotFound(f"video of {cut} has expired; {remedy or 'none of it is kept'}")
    if (seconds := sum(cut.seconds for cut in cuts)) > MAX_SECONDS:
        raise InputError(
            f"an MP4 lasts at most {clock(MAX_SECONDS)}, and this would last {clock(seconds)}; "
            "export it in parts"
        )


def write_video(cuts: Sequence[ExportCut], path: Path, check_stop: Callable[[], None]) -> None:
    size, rate = _size_and_rate(cuts, check_stop)
    edges = list(accumulate((cut.seconds for cut in cuts), initial=0.0))
    try:
        with av.open(str(path), "w", "mp4", container_options={"movflags": "faststart"}) as output:
            video = add_h264(output, size, rate, _TICK, _X264_OPTIONS)
            audio = add_aac(output, DEFAULT_SAMPLE_RATE, "stereo")
            output.start_encoding()
            frames = _frames(cuts, edges, FrameRenderer(size))
            for packet in heapq.merge(
                encode_pictures(video, frames, round(edges[-1] / _TICK)),
                encode_sound(audio, _sound(cuts, edges)),
                key=lambda packet: (packet.dts or 0) * packet.time_base,
            ):
                check_stop()
                output.mux(packet)
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise BadMedia(f"the footage cannot be encoded ({error.strerror})") from error


def _size_and_rate(
    cuts: Sequence[ExportCut], check_stop: Callable[[], None]
) -> tuple[Size, Fraction]:
    """Return the footage's commonest size and frame rate. Proxy-only footage is capped at HD."""
    lengths: Counter[tuple[Size, Size, Fraction]] = Counter()
    copied: set[Size] = set()
    for cut in cuts:
        check_stop()
        clip = None
        for clip in cut.clips():
            if not clip.is_sound_only:
                full, rate = upright_size(clip, UHD), Fraction(clip.frame_rate or 25)
                seconds = min(clip.end, cut.end) - max(clip.start, cut.start)
                lengths[full, upright_size(clip, HD), rate] += round(seconds * 1000)
                copied |= {full} if clip.copied else set()
        if clip is None:
            raise cut.not_recorded_error()
    if clip and not lengths:
        return upright_size(clip, HD), BLACK_RATE
    ((full, proxy, rate), _), *_ = lengths.most_common(1)
    return full if full in copied else proxy, rate


def _frames(
    cuts: Sequence[ExportCut], edges: list[float], screen: FrameRenderer
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Yield (timestamp, frame) for the output, evening out times rounded to milliseconds."""
    latest = -1
    for cut, (edge, next_edge) in zip(cuts, pairwise(edges), strict=True):
        anchor, last_tick = -math.inf, round(next_edge / _TICK) - 1
        for shown in screen.play(cut.window.recording, cut.start, cut.end):
            steps = round((shown.time - anchor) * shown.rate) if anchor >= 0 else 0
            time = anchor + steps / shown.rate
            if abs(time - shown.time) > _ROUNDING_SECONDS:
                time = anchor = shown.time
            tick = round((edge + max(0, time - cut.start)) / _TICK)
            latest = max(latest + 1, min(tick, last_tick))
            yield latest, shown.frame


def _sound(cuts: Sequence[ExportCut], edges: list[float]) -> Iterator[Samples]:
    samples = [round(edge * DEFAULT_SAMPLE_RATE) for edge in edges]
    for cut, (first, stop) in zip(cuts, pairwise(samples), strict=True):
        yield from stream_sound(
            cut.window.recording, cut.start, stop - first, DEFAULT_SAMPLE_RATE, "stereo"
        )
