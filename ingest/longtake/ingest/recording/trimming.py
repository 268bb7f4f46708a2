"""Takes off the start of a clip, where that has been stored already."""

import io
from dataclasses import replace

import av

from longtake.core.telemetry.heartbeat import beat
from longtake.ingest.clips.cutter import Place, cut_clips
from longtake.ingest.clips.feed import feed_of
from longtake.ingest.demux.packets import milliseconds
from longtake.ingest.live.runs import Piece
from longtake.ingest.sources.container import packets_of
from longtake.ingest.sources.selection import Tracks
from longtake.ingest.sources.video_info import survey_packets


def without_start(piece: Piece, seconds: float) -> list[Piece]:
    """Return what follows those seconds. The pictures up to its next keyframe are encoded anew."""
    whole = piece.clip
    with av.open(io.BytesIO(piece.video), "r", "matroska") as container:
        packets = list(packets_of(container))
        video, sounds = next(iter(container.streams.video), None), container.streams.audio
        tracks = Tracks(video, next(iter(sounds), None), None, sounds[1:])
        main = video or sounds[0]
        times = (float((each.pts or 0) * each.time_base) for each in packets if each.stream is main)
        start = milliseconds(min(times, key=lambda time: abs(time - seconds)))
        surveyed = survey_packets(video, iter(packets), "a clip", beat) if video else None
        feed = feed_of(iter(packets), tracks, surveyed, beat)
        cuts = list(cut_clips(feed, whole.end - whole.start, Place(0, start, 0)))
    pieces = []
    for cut, content in cuts:
        end = whole.end if cut is cuts[-1][0] else round(whole.start + cut.end, 3)
        source_time = None if whole.source_time is None else whole.source_time + cut.start
        changed = {
            "start": round(whole.start + cut.start, 3),
            "end": end,
            "copied": whole.copied and cut.copied,
            "source_time": source_time,
            "cues": [each.moved(-cut.start) for each in whole.cues if each.end > cut.start],
            "open_cue": whole.open_cue and whole.open_cue.moved(-cut.start),
        }
        if not cut.copied:
            changed |= {"width": cut.width, "height": cut.height}
        clip = whole.model_copy(update=changed)
        pieces.append(replace(piece, clip=clip, video=content, aired=piece.aired + cut.start))
    return pieces
