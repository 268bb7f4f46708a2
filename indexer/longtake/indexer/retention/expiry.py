"""Decides what of a stream is past its limits, journals that, and then has it deleted."""

import math
from collections.abc import Callable
from contextlib import suppress

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.schema.journal import ClipReduced, Expired, Horizon, Swept
from longtake.core.schema.retention import Limit, Retention
from longtake.core.schema.streams import Stream
from longtake.core.stages import WINDOWED
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.progress import read_progress
from longtake.core.storage.recording import ClipSource
from longtake.core.telemetry import metrics
from longtake.core.telemetry.logs import get_logger
from longtake.core.text.ages import FOREVER
from longtake.indexer.journal.writer import JournalWriter
from longtake.indexer.retention.ageing import FootageAge
from longtake.indexer.retention.notices import LimitEffect, give_notice
from longtake.indexer.retention.sweep import sweep
from longtake.indexer.stages.registry import WINDOWED_STAGES


def oldest_elsewhere(archive: Archive, clips: ClipSource, index: Index, stream: str) -> float:
    """Return the Unix time at which the oldest video that another stream can spare was stored."""
    oldest = math.inf
    for other in Catalog(archive).streams():
        if other.created.timestamp() > oldest:
            break
        if other.id != stream and other.keep != FOREVER:
            with suppress(UnreadableRecord):  # It gives up nothing, and `streams` says why.
                oldest = min(oldest, _oldest_of(clips, index, other))
    return oldest


def _oldest_of(clips: ClipSource, index: Index, stream: Stream) -> float:
    progress, recording = read_progress(index, stream.id), clips.open(stream.id)
    number = progress.expired.video.clip
    scanned = progress.done.of("searchable", "scan_failed", "sound_only")
    if (clip := recording.clip(number)) and ranges.covers(scanned, clip.start, clip.end):
        return recording.stored_at(number) or math.inf
    return math.inf


# Footage goes in batches: once it is this share past its limit, or at most a minute past.
_SLACK = 0.05
_MOST_SLACK_SECONDS = 60
# Keeps a step to seconds when retention is first set on a long stream.
CLIPS_PER_STEP = 250
# A stage may be down, or its stream stopped. This is twice HEAR's longest backlog.
_LIVE_WAIT_SECONDS = 3600
# Streams that were recorded together would otherwise take turns at a clip each.
TURN_SECONDS = 60

log = get_logger()

_IsDue = Callable[[Horizon, float], bool]
"""Given a horizon and the end of the clip after it, says whether that clip goes too."""


class Expiry:
    """Only reduced clips expire, and only by limits of which notice has been given."""

    def __init__(
        self,
        archive: Archive,
        clips: ClipSource,
        index: Index,
        stream: Stream,
        writer: JournalWriter,
        retention: Retention,
        *,
        is_at_rest: bool = False,
    ) -> None:
        self._archive = archive
        self._clips = clips
        self._index = index
        self._stream = stream
        self._writer = writer
        self._state = writer.state
        self._limits = retention.of(stream)
        self._is_at_rest = is_at_rest
        self._had_footage = writer.state.clips_cut > 0
        self._recording = clips.open(stream.id)
        self._ageing = FootageAge(stream, self._recording, writer, is_at_rest=is_at_rest)

    def step(self) -> bool:
        """Give notice of a change of limits, or delete one batch. Say whether there was either."""
        state = self._state
        if state.swept == state.expired:
            if not (state.plan and (due := self._announcement() or self._due())):
                return False
            if not self._writer.commit(due):
                return True
        swept, expired = state.swept, state.expired
        if expired.everything != swept.everything:
            self._writer.checkpoint()
        if (expired.video, expired.everything) != (swept.video, swept.everything):
            sweep(self._recording, self._index, state)
            _report(self._stream, swept, expired)
        self._writer.commit(Swept())
        return True

    def _announcement(self) -> Expired | None:
        """The line is logged before the entry is written, so no crash can delete without it."""
        expired, limits = self._state.expired, self._limits
        old = expired.notice
        told = old.limits if old else Retention()
        if told == limits or not (told or limits):
            return None
        if not limits:
            log.info("limits_lifted", stream=self._stream.name)
            return expired.model_copy(update={"notice": None})
        is_news = limits.is_tighter_than(told) or bool(old and old.is_pending)
        wait = self._had_footage and is_news and bool(limits.video or limits.everything)
        notice = give_notice(limits, self._effects(), wait=wait)
        if wait:
            log.warning("deletion_announced", stream=self._stream.name, cause=notice.text)
        else:
            log.info("limits_set", stream=self._stream.name, cause=notice.text)
        return expired.model_copy(update={"notice": notice})

    def _effects(self) -> list[LimitEffect]:
        limits, progress = self._limits, self._state.progress()
        end = progress.done.recorded[-1][1] if progress.done.recorded else 0

        def too_old(limit: Limit, horizon: Horizon) -> ranges.Range:
            return horizon.time, min(end, self._ageing.older_than(limit.seconds))

        return [
            LimitEffect(
                self._video_setting,
                "its video",
                limits.video,
                too_old(limits.video, progress.expired.video),
                progress.kept_video_bytes,
            ),
            LimitEffect(
                "keep_all",
                "its video and all that is indexed",
                limits.everything,
                too_old(limits.everything, progress.expired.everything),
                progress.kept_video_bytes + progress.kept_other_bytes,
            ),
        ]

    @property
    def _video_setting(self) -> str:
        return "the stream's keep" if self._stream.keep else "keep_video"

    def _due(self) -> Expired | None:
        old = self._state.expired
        if not (old.notice and self._state.clips_cut):
            return None
        due = None if old.notice.is_pending else self._past_limits()
        return due or self._overwritten()

    def _past_limits(self) -> Expired | None:
        state, limits, old = self._state, self._limits, self._state.expired

        def video_kept(horizon: Horizon) -> int:
            return state.video_bytes - horizon.video_bytes

        video = self._within(limits.video, old.video, video_kept, self._unsensed_from)

        def all_kept(horizon: Horizon) -> int:
            other = state.other_bytes - horizon.other_bytes
            return other + min(video_kept(horizon), video_kept(video))

        everything = self._within(limits.everything, old.everything, all_kept, self._unindexed_from)
        causes = [
            *(limits.video.worded(self._video_setting) if video != old.video else ()),
            *(limits.everything.worded("keep_all") if everything != old.everything else ()),
        ]
        if not causes:
            return None
        video = max(video, everything, key=lambda each: each.clip)
        return Expired(
            video=video, everything=everything, cause=", ".join(causes), notice=old.notice
        )

    def _overwritten(self) -> Expired | None:
        """Give up video for as long as it is the library's oldest, and room is short."""
        old, floor = self._state.expired, self._archive.floor
        has_video = old.video.clip < self._state.clips_cut
        if not (
            self._limits.overwrite and has_video and floor and (short := floor.bytes_to_free())
        ):
            return None
        others = oldest_elsewhere(self._archive, self._clips, self._index, self._stream.id)

        def is_due(horizon: Horizon, _: float) -> bool:
            is_needed = horizon.video_bytes < old.video.video_bytes + short
            return (
                is_needed
                and (self._recording.stored_at(horizon.clip) or 0) <= others + TURN_SECONDS
            )

        if (video := self._walk(old.video, is_due)) == old.video:
            return None
        return old.model_copy(update={"video": video, "cause": "overwrite_oldest_video"})

    def _unsensed_from(self) -> float:
        """HEAR and READ need the video itself."""
        waiting = self._state.awaiting(*WINDOWED)
        margin = max(stage.margin_seconds for stage in WINDOWED_STAGES.values())
        needed_from = waiting[0][0] - margin if waiting else math.inf
        return needed_from if self._state.ending else self._bounded(needed_from)

    def _unindexed_from(self) -> float:
        state = self._state
        if self._is_at_rest:
            return math.inf
        uncaptioned = math.inf
        if state.plan and state.plan.caption:
            waiting = ranges.minus(state.done.in_scenes, state.captions_settled())
            uncaptioned = waiting[0][0] if waiting else state.uncut_from()
        return self._bounded(min(self._unsensed_from(), uncaptioned))

    def _bounded(self, needed_from: float) -> float:
        if self._stream.live:
            return max(needed_from, self._ageing.older_than(_LIVE_WAIT_SECONDS))
        return needed_from

    def _within(
        self,
        limit: Limit,
        start: Horizon,
        kept: Callable[[Horizon], int],
        needed_from: Callable[[], float],
    ) -> Horizon:
        seconds = limit.seconds
        cutoff = self._ageing.older_than(seconds)
        is_too_old = start.time < cutoff - min(seconds * _SLACK, _MOST_SLACK_SECONDS)
        is_too_big = kept(start) > limit.most_bytes
        if not (is_too_old or is_too_big):
            return start
        most = limit.most_bytes * (1 - _SLACK) if is_too_big else math.inf
        latest = needed_from()

        def is_due(horizon: Horizon, end: float) -> bool:
            has_aged = end <= cutoff and not self._ageing.came_in_within(seconds, horizon.clip)
            return end <= latest and (has_aged or kept(horizon) > most)

        return self._walk(start, is_due)

    def _walk(self, start: Horizon, is_due: _IsDue) -> Horizon:
        horizon, position = start, start.entry
        last = min(self._state.clips_cut, start.clip + CLIPS_PER_STEP)
        if start.clip >= last:
            return start
        while position < self._state.position:
            clip = self._writer.journal.at(position)
            if isinstance(clip, ClipReduced) and clip.number == horizon.clip:
                # A retry or a new model may have it scanned again.
                wanted = self._state.awaits_scan(clip.start, clip.end)
                if wanted or clip.number >= last or not is_due(horizon, clip.end):
                    break
                horizon = Horizon(
                    time=clip.end,
                    clip=clip.number + 1,
                    video_bytes=horizon.video_bytes + clip.video_bytes,
                    other_bytes=horizon.other_bytes + clip.other_bytes,
                )
            position += 1
        return start if horizon is start else horizon.model_copy(update={"entry": position})


def expire_idle_stream(
    archive: Archive, clips: ClipSource, index: Index, stream: Stream, retention: Retention
) -> bool:
    """Take one step for a stream that has no reducer, and say whether there may be more."""
    if not (retention.of(stream) or read_progress(index, stream.id).expired.notice):
        return False
    writer = JournalWriter(archive, index, stream.id)
    return Expiry(archive, clips, index, stream, writer, retention, is_at_rest=True).step()


def _report(stream: Stream, before: Expired, after: Expired) -> None:
    freed = {
        "video": after.video.video_bytes - before.video.video_bytes,
        "other": after.everything.other_bytes - before.everything.other_bytes,
    }
    for kind, count in freed.items():
        metrics.expired_bytes.labels(kind).inc(count)
    log.info(
        "footage_expired",
        stream=stream.name,
        cause=f"deleted by {after.cause or 'retention'}",
        video_until=after.video.time,
        all_until=after.everything.time,
        bytes=sum(freed.values()),
    )
