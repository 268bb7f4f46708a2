"""Decodes the sound of stored clips into continuous samples on the stream's timeline."""

import io
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

import av
import numpy as np
from av.audio.codeccontext import AudioCodecContext
from numpy.typing import NDArray

from longtake.core.schema.clips import Clip
from longtake.core.storage.recording import RecordingReader

SAMPLE_RATE = 16_000
# A decoder needs a few packets before its output is right.
LEAD_IN_SECONDS = 0.5
# A smaller step between packets is the jitter of their times, not a hole in the sound.
MIN_GAP_SECONDS = 0.03
# A clip that was encoded alone starts with this much that overlaps the clip before it.
ENCODER_LEAD_IN_SECONDS = 0.02
# Packets' times are rounded to the millisecond. Averaging this many gives a run's start to about a
# sample, so that separately read ranges join without a click.
_PACKETS_TO_PLACE_BY = 24
# A mix of tracks is unchanged up to this level, and is soft-clipped above it.
_LIMITER_KNEE = 0.7
# Two tracks count as copies if, once aligned, they correlate this well in every second.
_COPY_CORRELATION = 0.9
_MAX_DELAY_SECONDS = 0.25
# A second that is 40 dB below the loudest is hum or a codec's noise.
_QUIET_SHARE = 1e-4

Samples = NDArray[np.float32]
_Piece = tuple[int, Samples]
"""A block of sound: the number of its first sample, and its samples, one row per channel."""


def read_tracks(recording: RecordingReader, start: float, end: float) -> list[Samples]:
    """Return each sound track from `start` to `end`, with a row for each of its channels.

    Whatever is missing or damaged is silence.
    """
    count = max(0, round((end - start) * SAMPLE_RATE))
    tracks: dict[str, Samples] = {}
    for pieces, _ in _decoded(recording, start, end, SAMPLE_RATE, None):
        for key, (first, piece) in pieces:
            track = tracks.setdefault(key, np.zeros((1, count), np.float32))
            if len(piece) > len(track):
                track = tracks[key] = np.pad(track, ((0, len(piece) - len(track)), (0, 0)))
            inside = piece[:, max(0, -first) : max(0, count - first)]
            track[: len(piece), max(0, first) :][:, : inside.shape[1]] = inside
    return [tracks[key] for key in sorted(tracks)]


def stream_sound(
    recording: RecordingReader, start: float, count: int, rate: int, layout: str
) -> Iterator[Samples]:
    """Mix all sound tracks, and yield exactly `count` samples in blocks, one row per channel."""
    channels, done = av.AudioLayout(layout).nb_channels, 0
    waiting: list[_Piece] = []
    reached: defaultdict[str, int] = defaultdict(int)

    def mixed(until: int) -> Iterator[Samples]:
        nonlocal done
        while (size := min(until - done, count - done, rate)) > 0:
            block = np.zeros((channels, size), np.float32)
            for first, piece in waiting:
                inside = piece[:, max(0, done - first) : max(0, done + size - first)]
                block[:, max(0, first - done) :][:, : inside.shape[1]] += inside
            done += size
            waiting[:] = [(at, piece) for at, piece in waiting if at + piece.shape[1] > done]
            yield _limited(block) if len(reached) > 1 else block.clip(-1, 1)

    for pieces, settled in _decoded(recording, start, start + count / rate, rate, layout):
        for key, (first, piece) in _without_copies(pieces, rate):
            overlap = max(0, reached[key] - first)
            waiting.append((first + overlap, piece[:, overlap:]))
            reached[key] = max(reached[key], first + piece.shape[1])
        yield from mixed(round((settled - start) * rate))
    yield from mixed(count)


def _without_copies(pieces: list[tuple[str, _Piece]], rate: int) -> list[tuple[str, _Piece]]:
    """Drop the sound of any track that duplicates an earlier one, since a mix would echo."""
    if len(keys := sorted({key for key, _ in pieces})) <= 1:
        return pieces
    origin = min(first for _, (first, _) in pieces)
    size = max(first + piece.shape[1] for _, (first, piece) in pieces) - origin
    sounds = {key: np.zeros(size, np.float32) for key in keys}
    for key, (first, piece) in pieces:
        sounds[key][first - origin :][: piece.shape[1]] = piece.mean(axis=0)
    kept: list[str] = []
    for key in keys:
        if not any(is_copy(sounds[key], sounds[other], rate) for other in kept):
            kept.append(key)
    return [(key, piece) for key, piece in pieces if key in kept]


def best_delay(one: Samples, other: Samples, most: int) -> tuple[int, float]:
    """Return how many samples `one` lags `other` by, and their correlation at that lag (0 to 1)."""
    size = 1 << (len(one) + 2 * most).bit_length()
    products = np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other, size).conj())
    near = np.abs(np.roll(products, most)[: 2 * most])
    scale = float(np.linalg.norm(one) * np.linalg.norm(other))
    return int(near.argmax()) - most, float(near.max()) / scale if scale else 0


def is_copy(one: Samples, other: Samples, rate: int) -> bool:
    """Say whether two tracks of equal length have the same sound, as stereo and 5.1 mixes do."""
    if not (one.any() and other.any()):
        return False
    delay, _ = best_delay(one, other, round(_MAX_DELAY_SECONDS * rate))
    if (shared := len(one) - abs(delay)) <= 0:
        return False
    one, other = one[max(0, delay) :][:shared], other[max(0, -delay) :][:shared]
    starts = np.arange(0, shared, rate)
    own, theirs, both = (
        np.add.reduceat(product, starts) for product in (one * one, other * other, one * other)
    )
    is_alike = np.abs(both) >= _COPY_CORRELATION * np.sqrt(own * theirs)
    return bool(((is_alike & (theirs > 0)) | (own <= own.max() * _QUIET_SHARE)).all())


def _limited(samples: Samples) -> Samples:
    """Soft-clip samples to below full scale. It is stateless, so ranges read apart still join."""
    plain, room = samples.clip(-_LIMITER_KNEE, _LIMITER_KNEE), 1 - _LIMITER_KNEE
    return np.asarray(plain + room * np.tanh((samples - plain) / room), np.float32)


def _decoded(
    recording: RecordingReader, start: float, end: float, rate: int, layout: str | None
) -> Iterator[tuple[list[tuple[str, _Piece]], float]]:
    """Decode sound clip by clip. Yield (track, block) pairs, and the time it is complete up to.

    Samples are counted from `start`. With no `layout`, each track keeps its own channels.
    """
    tracks = defaultdict[str, _TrackDecoder](lambda: _TrackDecoder(start, rate, layout))
    for clip in recording.between(start - LEAD_IN_SECONDS, end):
        if clip.start >= end or not recording.has_video(clip):
            continue
        pieces, present = [], set()
        for key, time, packet in _packets(clip, recording.video(clip)):
            if start - LEAD_IN_SECONDS <= time < end:
                present.add(key)
                pieces += [(key, piece) for piece in tracks[key].add(time, packet)]
        if present:
            for key in sorted(tracks.keys() - present):
                pieces += [(key, piece) for piece in tracks[key].finish()]
        settled = min([clip.end, *(track.held_from for track in tracks.values())])
        yield pieces, settled - LEAD_IN_SECONDS
    yield [(key, piece) for key, track in tracks.items() for piece in track.finish()], end


def _packets(clip: Clip, video: bytes) -> "Iterator[tuple[str, float, av.Packet[av.AudioStream]]]":
    """Yield a clip's sound packets, with their track's tag and their time.

    Tracks are identified by tag and not by index, since a clip omits a track that has no packets.
    """
    try:
        with av.open(io.BytesIO(video), "r", format="matroska") as container:
            tracks = container.streams.audio
            keys = {track.index: track.metadata.get("SOURCE_TRACK", "") for track in tracks}
            for packet in container.demux(tracks) if keys else ():
                if packet.size and packet.stream.codec_context and packet.pts is not None:
                    time = round(clip.start + float(packet.pts * packet.time_base), 3)
                    yield keys[packet.stream_index], time, packet
    except av.FFmpegError:
        return  # SCAN reports a clip that cannot be read. The sound around it is still good.


def _setup_of(context: AudioCodecContext) -> tuple[object, ...]:
    return context.name, context.extradata, context.sample_rate, context.layout.nb_channels


class _TrackDecoder:
    """Decodes one sound track across clips with one decoder: a packet needs the one before."""

    def __init__(self, origin: float, rate: int, layout: str | None) -> None:
        self._output = origin, rate, layout
        self._decoder: AudioCodecContext | None = None
        self._setup: tuple[object, ...] = ()
        self._reached = origin - LEAD_IN_SECONDS
        self._run: _ResampledRun | None = None

    @property
    def held_from(self) -> float:
        return self._run.held_from if self._run else float("inf")

    def add(self, time: float, packet: "av.Packet[av.AudioStream]") -> Iterator[_Piece]:
        own = packet.stream.codec_context
        if self._decoder is None or (self._decoder is not own and _setup_of(own) != self._setup):
            self._decoder, self._setup = own, _setup_of(own)
            # Each copied clip repeats its source's instruction to skip the first samples.
            own.options = {"flags2": "+skip_manual"}
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            yield from self.finish()
            return
        is_early = time < self._reached - ENCODER_LEAD_IN_SECONDS / 2
        if is_early and packet.has_sidedata("skip_samples"):  # A clip that was encoded alone.
            yield from self.finish()
            return
        self._reached = time
        for frame in frames:
            if self._run and not self._run.is_continued_by(self._reached, frame):
                yield from self.finish()
            self._run = self._run or _ResampledRun(self._reached, frame, *self._output)
            yield from self._run.add(self._reached, frame)
            self._reached += frame.samples / frame.rate

    def finish(self) -> Iterator[_Piece]:
        run, self._run = self._run, None
        return run.finish() if run else iter(())


class _ResampledRun:
    """Resamples a gapless run of audio frames, timing it by sample count: pts are too coarse."""

    def __init__(
        self, time: float, first: av.AudioFrame, origin: float, rate: int, layout: str | None
    ) -> None:
        self._start = self._end = time
        self._frame_format = _frame_format(first)
        is_unlabelled = first.layout.nb_channels > 2 and first.layout.name.endswith("channels")
        self._downmix_to = av.AudioLayout(layout).nb_channels if layout and is_unlabelled else 0
        self._resampler = av.AudioResampler("flt", None if is_unlabelled else layout, rate)
        self._rate = rate
        self._offset = time - origin
        self._roundings: list[float] = []
        self._held: list[av.AudioFrame] = []
        self._samples_released = 0

    @property
    def held_from(self) -> float:
        return self._start + self._samples_released / self._rate

    def is_continued_by(self, time: float, frame: av.AudioFrame) -> bool:
        follows = abs(time - self._end) < MIN_GAP_SECONDS
        return follows and _frame_format(frame) == self._frame_format

    def add(self, time: float, frame: av.AudioFrame) -> Iterator[_Piece]:
        if len(self._roundings) < _PACKETS_TO_PLACE_BY:
            self._roundings.append(time - self._end)
        self._end += frame.samples / frame.rate
        frame.pts = None
        self._held += self._resampler.resample(frame)
        if len(self._roundings) == _PACKETS_TO_PLACE_BY:
            yield from self._release()

    def finish(self) -> Iterator[_Piece]:
        self._held += self._resampler.resample(None)
        return self._release()

    def _release(self) -> Iterator[_Piece]:
        first = round((self._offset + fmean(self._roundings)) * self._rate)
        for part in self._held:
            rows = np.asarray(part.to_ndarray(), np.float32).reshape(part.samples, -1).T
            rows = np.nan_to_num(rows, posinf=0, neginf=0)
            if self._downmix_to:
                rows = _downmixed(rows, self._downmix_to)
            yield first + self._samples_released, rows
            self._samples_released += part.samples
        self._held.clear()


def _downmixed(rows: Samples, channels: int) -> Samples:
    """Downmix sound with no channel layout. FFmpeg would drop the fourth channel as the LFE."""
    pair = _limited(rows[:2] + rows[2:].sum(axis=0) * 0.5**0.5)
    if channels == 1:
        return np.asarray(pair.mean(axis=0, keepdims=True), np.float32)
    return np.pad(pair, ((0, channels - 2), (0, 0)))


def _frame_format(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.rate
