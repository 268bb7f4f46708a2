import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from longtake.core.errors import Stopped
from longtake.core.models.scheduler import Urgency, give_way, has_all_cores, pause, turn, working


def endless_call(started, stop, urgency=Urgency.FILE_CAPTION):
    with working(urgency, stop), turn():
        started.set()
        while True:
            pause(0.001)
            give_way()


def test_a_search_runs_in_the_middle_of_a_caption_which_stops_when_told():
    started, stop = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        caption = pool.submit(endless_call, started, stop)
        started.wait()
        with working(Urgency.SEARCH, threading.Event()), turn():
            assert caption.running()
        stop.set()
        with pytest.raises(Stopped):
            caption.result()


@contextmanager
def holding(*urgencies):
    """Start a call of each urgency in turn. Yields an event for each, set once it computes."""
    stop, started = threading.Event(), [threading.Event() for _ in urgencies]
    with ThreadPoolExecutor() as pool:
        try:
            for urgency, each in zip(urgencies, started, strict=True):
                pool.submit(endless_call, each, stop, urgency)
                each.wait(0.1)
            yield started
        finally:
            stop.set()


@pytest.mark.parametrize(
    "urgencies",
    [
        (Urgency.FILE_SCAN, Urgency.FILE_CAPTION),
        (Urgency.LIVE_SCAN, Urgency.LIVE_SCAN),
        (Urgency.ASK, Urgency.LIVE_SCAN),
    ],
    ids=["indexing", "two live streams", "a question and a live stream"],
)
def test_two_calls_compute_at_once(urgencies):
    with holding(*urgencies) as started:
        assert all(each.wait(60) for each in started)


@pytest.mark.parametrize(
    ("ahead", "behind"),
    [
        ((Urgency.LIVE_HEAR, Urgency.FILE_SCAN), Urgency.FILE_CAPTION),
        ((Urgency.LIVE_SCAN,), Urgency.LIVE_HEAR),
        ((Urgency.SEARCH,), Urgency.LIVE_SCAN),
        ((Urgency.ASK,), Urgency.FILE_SCAN),
    ],
)
def test_a_call_waits_until_those_that_it_cannot_share_with_are_over(ahead, behind):
    started, stop = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        try:
            with holding(*ahead) as others:
                assert all(each.wait(60) for each in others)
                pool.submit(endless_call, started, stop, behind)
                assert not started.wait(0.1)
            assert started.wait(60)
        finally:
            stop.set()


def test_a_turn_within_a_turn_does_not_wait_for_itself():
    with turn(), turn():
        assert has_all_cores()
    with working(Urgency.FILE_SCAN, threading.Event()), turn():
        assert not has_all_cores()


def test_a_live_scan_has_all_cores_until_another_begins():
    with working(Urgency.LIVE_SCAN, threading.Event()), turn():
        assert has_all_cores()
        with holding(Urgency.LIVE_SCAN) as (other,):
            assert other.wait(60)
            assert not has_all_cores()
