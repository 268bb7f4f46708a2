"""Record a stream's source into the archive, from wherever an earlier run got to."""

import threading
from collections.abc import Callable
from datetime import datetime
from functools import partial

from longtake.core.errors import Stopped
from longtake.core.schema.streams import Clip, Ending, Stream
from longtake.core.telemetry.heartbeat import beat
from longtake.ingest.clips.cutter import Place, cut_clips, find_place
from longtake.ingest.clips.feed import open_feed
from longtake.ingest.demux.inspection import survey
from longtake.ingest.recording.change_check import ChangeCheck
from longtake.ingest.recording.pacing import Broadcast
from longtake.ingest.recording.store import ClipStore
from longtake.ingest.sources.container import MediaFile
from longtake.ingest.subtitles.external import outside_subtitles


def record(
    stream: Stream,
    path: MediaFile,
    store: ClipStore,
    *,
    stop: threading.Event,
    admit: Callable[[Clip], None],
    on_air_since: datetime | None = None,
) -> None:
    """Store the clips that the recording lacks, and then its ending.

    `admit` is called just before each new clip is stored, and may block or raise. A live stream
    whose last clip went out after `on_air_since` has played on meanwhile, which leaves a gap.
    Raises `Stopped` soon after `stop` is set.
    """

    def check_stop() -> None:
        beat()
        if stop.is_set():
            raise Stopped(f"recording of {stream.name} was stopped")

    if store.ending() is not None:
        return
    check_stop()
    broadcast, track, programme = None, stream.source.audio_track, stream.source.programme
    changes = ChangeCheck(stream, path, check_stop)
    while store.ending() is None:
        check_stop()
        with changes.around_reading():
            surveyed = survey(path, track, check_stop, programme)
            with_subtitles = outside_subtitles(stream.source, path, surveyed)
            opened = partial(open_feed, path, track, surveyed, check_stop, programme)
            place = Place()
            if last := store.last():
                with opened() as feed:
                    place = find_place(feed, last)
            if stream.live and broadcast is None:
                broadcast = Broadcast.after(last, on_air_since, stop)
            with opened() as feed:
                bare = cut_clips(feed, stream.clip_seconds, place)
                cuts = ((with_subtitles(clip), video) for clip, video in bare)
                for cut, video in broadcast.heard(cuts) if broadcast else cuts:
                    clip = broadcast.air(cut) if broadcast else cut
                    check_stop()
                    admit(clip)
                    changes.before_clip(clip.number)
                    if not (store.add(clip, video) or _ends_alike(clip, store.last())):
                        break
                else:
                    changes.now()
                    store.finish(Ending(clips=store.count(), problem=feed.damage.describe()))


def _ends_alike(ours: Clip, winners: Clip | None) -> bool:
    """Say whether our next clip follows the winner's, which saves reading from the start."""
    return winners is not None and (winners.number, winners.end) == (ours.number, ours.end)
