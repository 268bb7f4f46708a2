"""Places a live source's clips on its stream's timeline, leaving a gap for what was missed."""

import io
import time
from collections import deque
from datetime import UTC, datetime

import av

from longtake.core.schema.clips import Clip
from longtake.core.telemetry.heartbeat import beat
from longtake.ingest.clips.cutter import ResumePoint, cut_clips
from longtake.ingest.clips.feed import PacketFeed
from longtake.ingest.demux.packets import milliseconds
from longtake.ingest.demux.timeline import LONGEST_BROADCAST_STEP
from longtake.ingest.live.runs import RunClip
from longtake.ingest.network.connection import SourceConnection
from longtake.ingest.recording.store import ClipStore, RecordOptions, add_retrying
from longtake.ingest.sources.container import demux_packets
from longtake.ingest.sources.tracks import SelectedTracks
from longtake.ingest.sources.video_info import inspect_packets

# A shorter gap is taken for an error of measurement.
SHORTEST_GAP_SECONDS = 0.5
# How far a packet's arrival may be from the time that it was broadcast.
_SLACK_SECONDS = 3.0
# If the last stored clip is older than this, no rival recorder is running.
_RIVAL_IS_GONE_SECONDS = 60.0


def _without_start(run_clip: RunClip, seconds: float) -> list[RunClip]:
    """Cut `seconds` off the start of a clip. The video up to its next keyframe is re-encoded."""
    whole = run_clip.clip
    with av.open(io.BytesIO(run_clip.video), "r", "matroska") as container:
        packets = list(demux_packets(container))
        video, sounds = next(iter(container.streams.video), None), container.streams.audio
        tracks = SelectedTracks(video, sounds)
        own = (packet for packet in packets if packet.stream is tracks.main)
        times = (float((packet.pts or 0) * packet.time_base) for packet in own)
        start = milliseconds(min(times, key=lambda time: abs(time - seconds)))
        info = inspect_packets(video, iter(packets), "a clip", beat) if video else None
        feed = PacketFeed([tracks, *packets], tracks, info, beat)
        cuts = list(cut_clips(feed, whole.end - whole.start, ResumePoint(0, start, 0)))
    run_clips = []
    for cut, content in cuts:
        end = whole.end if cut is cuts[-1][0] else round(whole.start + cut.end, 3)
        source_time = None if whole.source_time is None else whole.source_time + cut.start
        changed = {
            "start": round(whole.start + cut.start, 3),
            "end": end,
            "copied": whole.copied and cut.copied,
            "source_time": source_time,
            "cues": [cue.moved(-cut.start) for cue in whole.cues if cue.end > cut.start],
            "open_cue": whole.open_cue and whole.open_cue.moved(-cut.start),
        }
        if not cut.copied:
            changed |= {"width": cut.width, "height": cut.height}
        clip = whole.model_copy(update=changed)
        run_clips.append(RunClip(clip, content, run_clip.aired + cut.start, run_clip.run))
    return run_clips


class Splicer:
    """Numbers, times and stores the clips of successive runs and connections.

    While another recorder (a rival) is storing the same source, this one holds its clips back. It
    takes over when the rival has been quiet for `rival_seconds`, so a handover misses nothing.
    """

    def __init__(self, store: ClipStore, options: RecordOptions, *, may_repeat: bool) -> None:
        """Set `may_repeat` for a live URL, which may resend old footage to a new connection."""
        self._store = store
        self._options = options
        self._last = store.last()
        self._last_own: RunClip | None = None
        """The run clip from which the last stored clip was made, if this recorder stored it."""
        self._held: deque[tuple[RunClip, SourceConnection, RunClip | None]] = deque()
        is_recent = may_repeat and time.time() - (self.aired_until or 0) < _RIVAL_IS_GONE_SECONDS
        self._rival_seen = time.monotonic() if is_recent else None
        self._follows_a_rival = is_recent
        """True if another recorder, running or not, stored the last clip, so ours may overlap."""

    @property
    def aired_until(self) -> float | None:
        last = self._last
        return last.wall_clock.timestamp() + _length(last) if last and last.wall_clock else None

    def add(self, run_clip: RunClip, connection: SourceConnection, after: RunClip | None) -> None:
        """Store a clip, or hold it while another recorder is active. It follows clip `after`."""
        self._held.append((run_clip, connection, after))
        while self._held and not self._poll_rival():
            self._store_next()

    def flush(self) -> None:
        """Store all held clips. Call it when a connection ends, as more may not come for long."""
        self._poll_rival()
        while self._held:
            self._store_next()

    def gap_before(self, aired: float, stamp: float | None, connection: SourceConnection) -> float:
        """Return the seconds from the last stored clip's end to `aired`. Overlap is negative."""
        last, until = self._last, self.aired_until
        if last is None or until is None:
            return 0
        by_wall, slack = aired - until, _SLACK_SECONDS + connection.slack
        if connection.keeps_clock and stamp is not None and last.source_time is not None:
            by_source = stamp - last.source_time - _length(last)
            longest = max(LONGEST_BROADCAST_STEP, by_wall + slack)
            goes_on = -SHORTEST_GAP_SECONDS < by_source <= longest
            clocks_agree = abs(by_source - by_wall) <= slack
            if goes_on or (clocks_agree and (by_source > 0 or not connection.is_new)):
                return by_source
        return by_wall

    def _poll_rival(self) -> bool:
        """Drop held clips that another recorder has stored, and say whether to keep waiting."""
        if self._rival_seen is None:
            return False
        if (last := self._store.last()) != self._last:
            self._last, self._last_own, self._rival_seen = last, None, time.monotonic()
            self._follows_a_rival = True
        while self._held and self._is_covered(*self._held[0][:2]):
            self._held.popleft()
        if time.monotonic() - self._rival_seen >= self._options.rival_seconds:
            self._rival_seen = None
        return self._rival_seen is not None or not self._held

    def _is_covered(self, run_clip: RunClip, connection: SourceConnection) -> bool:
        gap = self.gap_before(run_clip.aired, run_clip.clip.source_time, connection)
        return gap + _length(run_clip.clip) < SHORTEST_GAP_SECONDS

    def _store_next(self) -> None:
        run_clip, connection, after = self._held[0]
        clip, last, last_own = run_clip.clip, self._last, self._last_own
        if after and last_own and (after.run, after.clip.end) == (last_own.run, last_own.clip.end):
            gap = clip.start - after.clip.end
        else:
            gap = self.gap_before(run_clip.aired, clip.source_time, connection)
            # A longer overlap means that a clock has been changed.
            overlaps = SHORTEST_GAP_SECONDS <= -gap < _RIVAL_IS_GONE_SECONDS
            if overlaps and self._follows_a_rival and not connection.is_new:
                self._trim_next(-gap)
                return
            gap = gap if gap >= SHORTEST_GAP_SECONDS else 0
        start = round(last.end + gap, 3) if last else 0
        # Wall-clock times stay in order, since they are searched by bisection.
        earliest = last.wall_clock.timestamp() + 0.001 if last and last.wall_clock else 0
        wall_clock = datetime.fromtimestamp(max(run_clip.aired, earliest), UTC)
        times = {"start": start, "end": round(start + _length(clip), 3), "wall_clock": wall_clock}
        placed = clip.model_copy(update={"number": last.number + 1 if last else 0, **times})
        if add_retrying(self._store, self._options, placed, run_clip.video):
            self._last, self._last_own = placed, self._held.popleft()[0]
            self._follows_a_rival = False
        else:
            self._rival_seen = time.monotonic()
            self._poll_rival()

    def _trim_next(self, seconds: float) -> None:
        run_clip, connection, _ = self._held.popleft()
        if _length(run_clip.clip) - seconds < SHORTEST_GAP_SECONDS:
            return
        rest, self._follows_a_rival = _without_start(run_clip, seconds), False
        held = [(cut, connection, before) for before, cut in zip([None, *rest], rest, strict=False)]
        self._held.extendleft(reversed(held))


def _length(clip: Clip) -> float:
    return clip.end - clip.start
