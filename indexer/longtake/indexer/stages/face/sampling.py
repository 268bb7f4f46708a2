"""Chooses the frames in which to look for faces: SCAN's keyframes, and a few decoded ones."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median

from PIL.Image import Image

from longtake.core.errors import BadMedia
from longtake.core.media.frames import PICTURE_SIDE, StreamFrames, decode_clip, display_picture
from longtake.core.media.pictures import from_jpeg
from longtake.core.schema.clips import Clip
from longtake.core.schema.journal import OpenScene
from longtake.core.schema.scans import FrameChange
from longtake.core.storage.recording import RecordingReader
from longtake.core.telemetry.logs import log
from longtake.indexer.jobs.messages import WindowJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.scan import cuts
from longtake.indexer.stages.scan.changes import joined_scores

MARGIN_SECONDS = 2
_STEP_SECONDS = 1.0
# Up to this many pixels a second, decoding costs less than searching for faces does.
_CHEAP_PIXEL_RATE = 640 * 480 * 30
# A change that is too small for a cut may still swap two people before one backdrop. An intra
# frame's new noise stays below it.
_MIN_JUMP, _JUMP_CONTRAST = 0.9, 3.0
# The changes between two samples of a still picture add up to less than this.
_MIN_MOTION = 0.5


@dataclass(frozen=True)
class Sample:
    """A frame, which stands for the footage from `start` to `end`."""

    clip: Clip
    time: float
    start: float
    end: float
    picture: Image
    follows_jump: bool
    """The picture changed abruptly at `start`."""
    is_still: bool
    """Nothing has moved since the sample before."""


@dataclass(frozen=True)
class _Shot:
    start: float
    end: float
    clips: list[Clip]
    changes: list[FrameChange]


def sample_shots(
    job: WindowJob, recording: RecordingReader, results: ResultStore
) -> list[list[Sample]]:
    """Return each shot's samples in the window, and the nearest one beyond either edge.

    Two windows thus share the samples on both sides of their edge, and agree on who is there.
    """
    frames = StreamFrames(recording)
    shots = [
        shot
        for run in _unbroken(job, recording)
        for shot in _shots(run, results, job.until)
        if shot.start < job.end and shot.end > job.start
    ]
    kept = {
        clip.number: frames.keyframe_times(clip)
        for clip in {clip.number: clip for shot in shots for clip in shot.clips}.values()
    }
    chosen = [_times(shot, kept, job) for shot in shots]
    wanted = [place for places in chosen for place in places]
    pictures = {time: from_jpeg(jpeg) for _, time in wanted if (jpeg := frames.kept(time))}
    pictures |= decoded(recording, [place for place in wanted if place[1] not in pictures])
    return [
        list(_samples(shot, [place for place in places if place[1] in pictures], pictures))
        for shot, places in zip(shots, chosen, strict=True)
    ]


def decoded(
    recording: RecordingReader, wanted: Sequence[tuple[Clip, float]], side: int = PICTURE_SIDE
) -> dict[float, Image]:
    """Return the picture at each time of a clip, by time, as far as the video remains."""
    pictures: dict[float, Image] = {}
    for clip, places in groupby(sorted(wanted, key=lambda at: at[1]), lambda at: at[0]):
        times = [time for _, time in places]
        try:
            for time, frame in decode_clip(clip, recording.video(clip), hasty=True):
                while times and times[0] <= time:
                    pictures[times.pop(0)] = display_picture(clip, frame, side)
                if not times:
                    break
        except BadMedia as error:
            # Expired or damaged. Coverage says so already, and the keyframes may be there.
            log.debug("faces_from_keyframes_only", clip=clip.number, cause=str(error))
    return pictures


def _unbroken(job: WindowJob, recording: RecordingReader) -> list[list[Clip]]:
    """Return the runs of clips with pictures that lie in the window or its margins."""
    runs: list[list[Clip]] = []
    for clip in recording.between(max(0, job.start - MARGIN_SECONDS), job.until):
        if clip.start < job.until and not clip.is_sound_only:
            if not runs or runs[-1][-1].end != clip.start:
                runs.append([])
            runs[-1].append(clip)
    return runs


def _shots(clips: list[Clip], results: ResultStore, until: float) -> Iterator[_Shot]:
    scans = [results.scan_with_changes(clip.number) for clip in clips]
    changes = [
        change
        for previous, scan in pairwise([None, *scans])
        for change in (joined_scores(previous, scan) if scan else [])
        if change.time < until
    ]
    start, end = clips[0].start, min(clips[-1].end, until)
    closed, last = cuts.extend(OpenScene(start=start - cuts.MIN_SHOT_SECONDS, cut=False), changes)
    edges = [scene.start for scene in (*closed, *cuts.close(last, end)) if scene.cut]
    for first, after in pairwise([start, *edges, end]):
        yield _Shot(
            first,
            after,
            [clip for clip in clips if clip.start < after and clip.end > first],
            [change for change in changes if first <= change.time < after],
        )


def _times(shot: _Shot, kept: dict[int, list[float]], job: WindowJob) -> list[tuple[Clip, float]]:
    found: list[tuple[Clip, float]] = []
    for clip in shot.clips:
        first, last = max(shot.start, clip.start), min(shot.end, clip.end)
        times = [time for time in kept[clip.number] if first <= time < last]
        if not times and (not found or not kept[clip.number]):
            times = [round(first + min(_STEP_SECONDS, last - first) / 4, 3)]
        if not kept[clip.number] or _is_cheap(clip, shot):
            times = sorted([*times, *_between([*times, last], shot)])
        found += ((clip, time) for time in times)
    times = [time for _, time in found]
    before = max(0, bisect_right(times, job.start) - 1)
    return found[before : bisect_right(times, job.end - 0.001) + 1]


def _is_cheap(clip: Clip, shot: _Shot) -> bool:
    rate = len(shot.changes) / (shot.end - shot.start)
    return clip.width * clip.height * rate <= _CHEAP_PIXEL_RATE * 1.05


def _between(stops: list[float], shot: _Shot) -> Iterator[float]:
    """Yield a time for each second between two stops, if anything moves there."""
    for time, following in pairwise(stops):
        if not _is_still(_during(shot, time, following)):
            steps = math.floor((following - time) / _STEP_SECONDS + 0.5)
            yield from (round(time + step * _STEP_SECONDS, 3) for step in range(1, steps))


def _samples(
    shot: _Shot, places: list[tuple[Clip, float]], pictures: dict[float, Image]
) -> Iterator[Sample]:
    gaps = list(pairwise(time for _, time in places))
    changes = [_during(shot, *gap) for gap in gaps]
    jumps = [_jump(each) for each in changes]
    middles = (jump or round(sum(gap) / 2, 3) for jump, gap in zip(jumps, gaps, strict=True))
    edges = [shot.start, *middles, shot.end]
    for number, (clip, time) in enumerate(places):
        yield Sample(
            clip,
            time,
            edges[number],
            edges[number + 1],
            pictures[time],
            follows_jump=number > 0 and jumps[number - 1] is not None,
            is_still=number > 0 and _is_still(changes[number - 1]),
        )


def _during(shot: _Shot, after: float, until: float) -> list[FrameChange]:
    return [change for change in shot.changes if after < change.time <= until]


def _is_still(changes: list[FrameChange]) -> bool:
    return bool(changes) and sum(change.step for change in changes) < _MIN_MOTION


def _jump(changes: list[FrameChange]) -> float | None:
    """Return the time of the one change that stands out from these, if any does."""
    if len(changes) < 2:
        return None
    *others, largest = sorted(changes, key=lambda change: change.step)
    # The upper half, since a source may repeat each frame.
    usual = median(change.step for change in others[len(others) // 2 :])
    return largest.time if largest.step >= max(_MIN_JUMP, _JUMP_CONTRAST * usual) else None
