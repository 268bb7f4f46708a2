"""Decides which footage of a stream is past its limits, journals that, and then deletes it.

A horizon is the point before which footage has expired. There is one for video alone, and one for
everything, including what is indexed.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.schema.journal import ClipReduced, Expired, Horizon, Swept
from longtake.core.schema.retention import Limit, Retention, RetentionNotice, size_setting
from longtake.core.schema.scans import MAX_SCENE_SECONDS
from longtake.core.schema.streams import Stream
from longtake.core.stages import WINDOWED, Stage
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.keys import number_path, stream_prefix, time_path
from longtake.core.storage.prints import PrintStore
from longtake.core.storage.progress import read_progress
from longtake.core.storage.recording import ClipSource, RecordingReader
from longtake.core.telemetry import metrics
from longtake.core.telemetry.logs import log
from longtake.core.text.ages import FOREVER, in_words
from longtake.core.text.times import clock_range
from longtake.indexer.journal.writer import JournalWriter
from longtake.indexer.retention.ageing import FootageAge
from longtake.indexer.stages.registry import WINDOWED_STAGES
from longtake.indexer.state.stream_state import StreamState

# Footage is deleted in batches: once it is this share past its limit, or at most a minute past.
_SLACK = 0.05
_MOST_SLACK_SECONDS = 60
# Keeps one step down to a few seconds when a limit is first set on a long stream.
CLIPS_PER_STEP = 250
# How long a live stream's footage is held for a stage that is down: twice HEAR's longest backlog.
_LIVE_WAIT_SECONDS = 3600
# How far a stream overwrites past the others' oldest video. Without it, streams that were recorded
# together would alternate, one clip each.
TURN_SECONDS = 60
# A new limit has a grace period as long as the age that it sets, within these bounds.
SHORTEST_NOTICE_SECONDS, LONGEST_NOTICE_SECONDS = 60.0, 600.0
_OVERWRITE_CLAUSE = "overwrite_oldest_video will delete the oldest video when the disk is full"


@dataclass
class Expiry:
    """Announces a stream's retention limits, and then deletes the footage that is past them."""

    clips: ClipSource
    stream: Stream
    writer: JournalWriter
    limits: Retention
    is_idle: bool = False
    """No reducer is running for the stream, so `keep_all` does not wait for unfinished stages."""

    def __post_init__(self) -> None:
        self._state = self.writer.state
        self._video_setting = "the stream's keep" if self.stream.keep else "keep_video"
        self._had_footage = self._state.clips_cut > 0
        self._recording = self.clips.open(self.stream.id)
        self._age = FootageAge(self.stream, self._recording, self.writer, self.is_idle)

    def step(self) -> bool:
        """Announce a change of limits, or delete one batch. Return False if neither was due."""
        state = self._state
        if state.swept == state.expired:
            if not (state.plan and (due := self._announcement() or self._due())):
                return False
            if not self.writer.commit(due):
                return True
        swept, expired = state.swept, state.expired
        if expired.everything != swept.everything:
            self.writer.checkpoint()
        if (expired.video, expired.everything) != (swept.video, swept.everything):
            sweep(self._recording, self.writer.index, state)
            _report(self.stream, swept, expired)
        self.writer.commit(Swept())
        return True

    def _announcement(self) -> Expired | None:
        """Return the entry for any change of limits, logging it first so no crash can hide it."""
        expired, limits = self._state.expired, self.limits
        old = expired.notice
        announced = old.limits if old else Retention()
        if announced == limits or not (announced or limits):
            return None
        if not limits:
            log.info("limits_lifted", stream=self.stream.name)
            return expired.model_copy(update={"notice": None})
        needs_warning = limits.is_tighter_than(announced) or bool(old and old.is_pending)
        wait = self._had_footage and needs_warning and bool(limits.video or limits.everything)
        notice = self._notice(wait=wait)
        if wait:
            log.warning("deletion_announced", stream=self.stream.name, cause=notice.text)
        else:
            log.info("limits_set", stream=self.stream.name, cause=notice.text)
        return expired.model_copy(update={"notice": notice})

    def _notice(self, *, wait: bool) -> RetentionNotice:
        """Build the notice of what the limits delete. `wait` adds a grace period to object in."""
        limits, progress = self.limits, self._state.progress()
        expired, size = progress.expired, progress.kept_video_bytes
        whole, whole_size = "its video and all that is indexed", size + progress.kept_other_bytes
        clauses = [
            *self._effects(self._video_setting, "its video", limits.video, expired.video, size),
            *self._effects("keep_all", whole, limits.everything, expired.everything, whole_size),
        ]
        if limits.overwrite:
            clauses.append(_OVERWRITE_CLAUSE)
        if not wait:
            return RetentionNotice(limits=limits, text="; ".join(clauses))
        shortest = min(limits.video.seconds, limits.everything.seconds)
        starts = time.time() + min(max(shortest, SHORTEST_NOTICE_SECONDS), LONGEST_NOTICE_SECONDS)
        when = f"{datetime.fromtimestamp(starts, UTC).astimezone():%H:%M %Z}"
        clauses.append(f"nothing goes before {when}, so raise or remove the limit to keep it")
        return RetentionNotice(limits=limits, text="; ".join(clauses), starts=starts)

    def _effects(
        self, setting: str, what: str, limit: Limit, horizon: Horizon, kept_bytes: int
    ) -> Iterator[str]:
        """Say in words what one limit will delete, by age and by size."""
        if limit.age and limit.seconds < math.inf:
            recorded = self._state.done.recorded
            end = min(recorded[-1][1] if recorded else 0, self._age.older_than(limit.seconds))
            now = f", which is now {clock_range(horizon.time, end)}" if end > horizon.time else ""
            yield f"{setting} will delete {what} once it is {in_words(limit.age)} old{now}"
        if limit.gigabytes:
            over = kept_bytes - limit.most_bytes
            now = f", which is now the oldest {over / 1e9:.3g} GB" if over > 0 else ""
            yield f"{size_setting(setting)} will delete {what} past {limit.gigabytes:g} GB{now}"

    def _due(self) -> Expired | None:
        old = self._state.expired
        if not (old.notice and self._state.clips_cut):
            return None
        due = None if old.notice.is_pending else self._past_limits()
        return due or self._overwritten()

    def _past_limits(self) -> Expired | None:
        state, limits, old = self._state, self.limits, self._state.expired

        def video_kept(horizon: Horizon) -> int:
            return state.video_bytes - horizon.video_bytes

        video = self._horizon(limits.video, old.video, video_kept, self._video_needed_from)

        def all_kept(horizon: Horizon) -> int:
            other = state.other_bytes - horizon.other_bytes
            return other + min(video_kept(horizon), video_kept(video))

        everything = self._horizon(limits.everything, old.everything, all_kept, self._needed_from)
        causes = [
            *(limits.video.worded(self._video_setting) if video != old.video else ()),
            *(limits.everything.worded("keep_all") if everything != old.everything else ()),
        ]
        if not causes:
            return None
        video = max(video, everything, key=lambda horizon: horizon.clip)
        return Expired(
            video=video, everything=everything, cause=", ".join(causes), notice=old.notice
        )

    def _overwritten(self) -> Expired | None:
        """Return an entry that expires video to free the disk, if this stream's is the oldest."""
        old, floor = self._state.expired, self._recording.archive.floor
        has_video = old.video.clip < self._state.clips_cut
        may_overwrite = self.limits.overwrite and has_video
        if not (may_overwrite and floor and (short := floor.bytes_to_free())):
            return None
        latest = self._oldest_elsewhere() + TURN_SECONDS

        def is_due(horizon: Horizon, _: float) -> bool:
            is_needed = horizon.video_bytes < old.video.video_bytes + short
            return is_needed and (self._recording.stored_at(horizon.clip) or 0) <= latest

        if (video := self._advance(old.video, is_due)) == old.video:
            return None
        return old.model_copy(update={"video": video, "cause": "overwrite_oldest_video"})

    def _oldest_elsewhere(self) -> float:
        """Return the Unix time at which the oldest deletable video of other streams was stored."""
        oldest = math.inf
        for other in Catalog(self._recording.archive).streams():
            if other.created.timestamp() > oldest:
                break
            if other.id != self.stream.id and other.keep != FOREVER:
                with suppress(UnreadableRecord):  # A damaged stream is passed over.
                    oldest = min(oldest, self._oldest_of(other.id))
        return oldest

    def _oldest_of(self, stream: str) -> float:
        progress, recording = read_progress(self.writer.index, stream), self.clips.open(stream)
        number = progress.expired.video.clip
        scanned = progress.done.of("searchable", "scan_failed", "sound_only")
        if (clip := recording.clip(number)) and ranges.covers(scanned, clip.start, clip.end):
            return recording.stored_at(number) or math.inf
        return math.inf

    def _video_needed_from(self) -> float:
        """Return the time from which a windowed stage still needs the video."""
        waiting = self._state.awaiting(*WINDOWED)
        margin = max(WINDOWED_STAGES[s.name].margin_seconds for s in WINDOWED if self._may_run(s))
        needed_from = waiting[0][0] - margin if waiting else math.inf
        return needed_from if self._state.ending else self._with_live_timeout(needed_from)

    def _may_run(self, stage: Stage) -> bool:
        return not stage.opt_in or stage.name in self._state.sensed_with

    def _needed_from(self) -> float:
        state = self._state
        if self.is_idle:
            return math.inf
        uncaptioned = math.inf
        if state.plan and state.plan.caption:
            waiting = ranges.minus(state.done.in_scenes, state.captions_settled())
            uncaptioned = waiting[0][0] if waiting else state.uncut_from()
        return self._with_live_timeout(min(self._video_needed_from(), uncaptioned))

    def _with_live_timeout(self, needed_from: float) -> float:
        if self.stream.live:
            return max(needed_from, self._age.older_than(_LIVE_WAIT_SECONDS))
        return needed_from

    def _horizon(
        self,
        limit: Limit,
        start: Horizon,
        kept: Callable[[Horizon], int],
        needed_from: Callable[[], float],
    ) -> Horizon:
        seconds = limit.seconds
        cutoff = self._age.older_than(seconds)
        is_too_old = start.time < cutoff - min(seconds * _SLACK, _MOST_SLACK_SECONDS)
        is_too_big = kept(start) > limit.most_bytes
        if not (is_too_old or is_too_big):
            return start
        most = limit.most_bytes * (1 - _SLACK) if is_too_big else math.inf
        latest = needed_from()

        def is_due(horizon: Horizon, end: float) -> bool:
            has_aged = end <= cutoff and not self._age.arrived_within(seconds, horizon.clip)
            return end <= latest and (has_aged or kept(horizon) > most)

        return self._advance(start, is_due)

    def _advance(self, start: Horizon, is_due: Callable[[Horizon, float], bool]) -> Horizon:
        """Move a horizon past each clip for which `is_due(horizon, the clip's end)` holds."""
        horizon, position = start, start.entry
        last = min(self._state.clips_cut, start.clip + CLIPS_PER_STEP)
        if start.clip >= last:
            return start
        while position < self._state.position:
            clip = self.writer.journal.at(position)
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
    """Run one step of expiry for a stream that has no reducer. Return True if more may be due."""
    if not (retention.of(stream) or read_progress(index, stream.id).expired.notice):
        return False
    writer = JournalWriter(archive, index, stream.id)
    return Expiry(clips, stream, writer, retention.of(stream), is_idle=True).step()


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


def sweep(recording: RecordingReader, index: Index, state: StreamState) -> None:
    """Delete the files and index items that the journal says have expired. It is safe to repeat."""
    archive, stream = recording.archive, recording.stream
    prefix = stream_prefix(stream)

    def delete(folder: str, start: str, end: str, suffix: str = "") -> None:
        """Delete a folder's keys before `end`. Start a subfolder early, to catch late writes."""
        first, last = (int(name.partition("/")[0]) for name in (start, end))
        for number in range(max(0, first - 1), last + 1):
            subfolder = f"{prefix}/{folder}/{number:06d}"
            if number < last and not suffix:
                archive.delete_under(subfolder)
            else:
                earlier = (k for k in archive.keys(subfolder) if k < f"{prefix}/{folder}/{end}")
                archive.delete_all([key for key in earlier if key.endswith(suffix)])

    video = number_path(state.swept.video.clip), number_path(state.expired.video.clip)
    delete("clips", *video, ".mkv")
    old, new = state.swept.everything, state.expired.everything
    if new == old:
        return
    index.drop(stream, until=new.time)
    Catalog(archive).erase_alerts(stream, new.time)
    # The newest manifest stays, since ingest goes on from it.
    first_manifest = min(new.clip, state.clips_cut - 1)
    recording.start_at(first_manifest)
    delete("clips", number_path(old.clip), number_path(first_manifest))
    delete("keyframes", time_path(old.time), time_path(new.time))
    if state.corrections:
        delete("corrected", time_path(old.time), time_path(new.time + 0.001))
    if state.plan and state.plan.people is not None:
        PrintStore(archive, stream).refuse_until(new.time)
        # These are named by their end. Like sightings in the index, one at the horizon goes too.
        for folder in ("prints", "erased"):
            delete(folder, time_path(old.time), time_path(new.time + 0.001))
    # A caption is stored under its scene's start, and that scene may run on past the horizon.
    nothing_is_left = new.clip == state.clips_cut
    scenes_start = new.time if nothing_is_left else max(0, new.time - MAX_SCENE_SECONDS)
    for recipe in archive.folders(f"{prefix}/results"):
        if recipe.startswith("scan-"):
            delete(f"results/{recipe}", number_path(old.clip), number_path(new.clip))
        else:
            delete(f"results/{recipe}", time_path(old.time), time_path(scenes_start))
    delete("journal", number_path(old.entry), number_path(new.entry))
