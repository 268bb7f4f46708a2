"""What is made of a feed's packets, given when each arrived."""

import threading
import time
from itertools import pairwise

import av
import pytest

from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import Recording
from longtake.ingest.live.opener import smooth_timestamps
from longtake.ingest.live.reader_thread import ReceivedPacket
from longtake.ingest.live.runs import RunCutter
from longtake.ingest.network.connection import SourceConnection, decode_time
from longtake.ingest.recording.splicer import Splicer
from longtake.ingest.recording.store import RecordOptions
from longtake.ingest.sources.container import demux_packets
from longtake.ingest.sources.tracks import choose_tracks
from tests.ingest.media import make_video
from tests.support.servers.camera import frames_in


@pytest.fixture
def recording(tmp_path):
    return Recording(Archive(tmp_path / "archive"), "feed")


def pieces(path, arrives, **traits):
    """`arrives` takes a packet's number and stamp, and gives its time, or None if it is lost."""
    with av.open(path) as container:
        link = SourceConnection(choose_tracks(container, "feed", None), iter(()), 10, **traits)
        timed = ((p, arrives(n, decode_time(p))) for n, p in enumerate(demux_packets(container)))
        runs = RunCutter(
            link,
            (ReceivedPacket(p, at, p.stream.type == "video") for p, at in timed if at is not None),
            "feed",
        )
        found = []
        while runs.find_start() is not None:
            before = None
            for piece in runs.cut(4, None, split=True):
                found.append((piece, link, before))
                before = piece
        return found


def splicer_for(recording, rival_seconds):
    options = RecordOptions(threading.Event(), lambda _: None, lambda _: None, 10, rival_seconds)
    return Splicer(recording, options, may_repeat=True)


def spans(recording):
    clips = [recording.clip(number) for number in range(recording.count())]
    gaps = [(a.end, b.start) for a, b in pairwise(clips) if a.end != b.start]
    return gaps, clips[-1].end


def twice(tmp_path):
    content = make_video(tmp_path / "once.ts", range(10, 110), x264="bframes=0").read_bytes()
    (tmp_path / "twice.ts").write_bytes(content * 2)
    return tmp_path / "twice.ts"


@pytest.mark.parametrize(("away", "expected"), [(0, ([], 20)), (3, ([(10, 13)], 23))])
def test_a_new_clock_is_a_gap_only_if_time_went_by(tmp_path, recording, away, expected):
    splicer = splicer_for(recording, 0)
    for each in pieces(twice(tmp_path), lambda n, _: 1e9 + n / 10 + away * (n >= 100)):
        splicer.add(*each)
    assert spans(recording) == expected


def test_a_clip_is_cut_as_soon_as_no_reordered_picture_can_be_missing(tmp_path):
    with av.open(make_video(tmp_path / "a.ts", range(10, 210), x264="bframes=0")) as file:
        packets = list(demux_packets(file))
        arrivals = (ReceivedPacket(packet, 1e9, is_main=True) for packet in packets)
        runs = RunCutter(
            SourceConnection(choose_tracks(file, "feed", None), iter(()), 10), arrivals, "feed"
        )
        runs.find_start()
        cuts = runs.cut(4, None, split=True)
        next(cuts)
        end, unread = next(cuts).clip.end, len(list(arrivals))
    # Two passes each look 16 pictures ahead, from the one that starts the next clip.
    assert (end, len(packets) - unread) == (8, 80 + 1 + 2 * 16)


def test_lost_packets_are_a_gap_up_to_the_next_keyframe(tmp_path, recording):
    path = make_video(tmp_path / "a.ts", range(10, 210), x264="bframes=0")
    splicer = splicer_for(recording, 0)
    for each in pieces(
        path, lambda n, stamp: None if 70 <= n < 105 else 1e9 + stamp, drops_packets=True
    ):
        splicer.add(*each)
    assert spans(recording) == ([(7, 12)], 20)


@pytest.mark.parametrize(
    ("sound", "gaps"), [(None, 0), ({}, 0), ({"hole": (7, 12)}, 1)], ids=["mute", "on", "off"]
)
def test_a_still_screen_is_no_gap_and_a_frozen_camera_is(tmp_path, recording, sound, gaps):
    ticks, audio = [*range(10, 75), *range(125, 210)], None if sound is None else "aac"
    path = make_video(tmp_path / "a.ts", ticks, x264="bframes=0", audio=audio, sound=sound)
    splicer = splicer_for(recording, 0)
    for each in pieces(path, lambda _, stamp: 1e9 + stamp):
        splicer.add(*each)
    found, end = spans(recording)
    assert (len(found), end) == (gaps, pytest.approx(20, abs=0.1))


def test_a_frame_that_was_in_hand_during_a_freeze_does_not_hide_the_gap(tmp_path, recording):
    path = make_video(tmp_path / "a.ts", [*range(10, 71), *range(150, 210)], gop=1)
    splicer = splicer_for(recording, 0)
    for each in pieces(path, lambda n, stamp: 1e9 + stamp if n < 60 else None):
        splicer.add(*each)
    for each in pieces(path, lambda n, stamp: 1e9 + max(stamp, 15) if n >= 60 else None):
        splicer.add(*each)
    assert spans(recording) == ([(6, 14)], 20)


@pytest.mark.parametrize(("waited", "kept"), [(0, 0.1), (9, 9.1)])
def test_a_jump_of_one_tracks_clock_is_kept_only_if_time_went_by(tmp_path, waited, kept):
    path = make_video(tmp_path / "a.mkv", [*range(20), *range(110, 130)], x264="bframes=0")
    arrivals = (n / 10 + waited * (n >= 20) for n in range(40))
    with av.open(path) as container:
        packets = list(demux_packets(container))
        packets[0].pts = packets[0].dts = None
        times = [
            float(p.pts * p.time_base) for p in smooth_timestamps(iter(packets), arrivals.__next__)
        ]
    assert [b - a for a, b in pairwise(times)] == pytest.approx([0.1] * 19 + [kept] + [0.1] * 19)


def test_a_delay_that_is_made_up_is_no_gap(tmp_path, recording):
    path = make_video(tmp_path / "a.ts", range(10, 210))
    splicer = splicer_for(recording, 0)
    for each in pieces(path, lambda n, _: 1e9 + (max(n, 150) if n > 70 else n) / 10):
        splicer.add(*each)
    assert spans(recording) == ([], 20)


def test_a_successor_waits_for_its_rival_and_then_goes_on_from_it(tmp_path, recording):
    path, now = make_video(tmp_path / "a.ts", range(10, 310)), time.time()
    early = pieces(path, lambda n, _: now + n / 10)
    late = pieces(path, lambda n, _: now + n / 10 if n >= 75 else None)
    leaver = splicer_for(recording, 0)
    leaver.add(*early[0])
    successor = splicer_for(recording, 60)
    successor.add(*late[0])
    assert recording.count() == 1
    for each in early[1:4]:
        leaver.add(*each)
    for each in late[1:]:
        successor.add(*each)
    assert recording.count() == 4
    successor.flush()
    assert spans(recording) == ([], 30)


def test_a_successor_whose_clips_are_cut_elsewhere_repeats_no_frame(tmp_path, recording):
    path, now = (
        make_video(tmp_path / "a.ts", range(10, 210), gop=30, audio="aac", x264="bframes=0"),
        time.time(),
    )
    early = pieces(path, lambda _, stamp: now + stamp if stamp < 8.4 else None)
    late = pieces(path, lambda _, stamp: now + stamp if stamp > 3 else None)
    leaver = splicer_for(recording, 0)
    leaver.add(*early[0])
    successor = splicer_for(recording, 60)
    for each in early[1:]:
        leaver.add(*each)
    for each in late:
        successor.add(*each)
    successor.flush()
    frames = [(round(at, 1), round(10 * taken)) for at, taken in frames_in(recording)]
    assert frames == [(number / 10, number) for number in range(200)]
