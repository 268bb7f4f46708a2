import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from longtake.core.errors import Stopped
from longtake.core.models import scheduler
from longtake.core.models.scheduler import (
    compute_slot,
    has_all_cores,
    interruptible_sleep,
    model_priority,
    preemption_point,
    sole_use,
)
from longtake.core.priority import Priority


def endless_call(started, stop, priority=Priority.FILE_CAPTION):
    with model_priority(priority, stop), compute_slot():
        started.set()
        while True:
            interruptible_sleep(0.001)
            preemption_point()


def test_a_search_runs_in_the_middle_of_a_caption_which_stops_when_told():
    started, stop = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        caption = pool.submit(endless_call, started, stop)
        started.wait()
        with model_priority(Priority.SEARCH, threading.Event()), compute_slot():
            assert caption.running()
        stop.set()
        with pytest.raises(Stopped):
            caption.result()


@contextmanager
def holding(*priorities):
    """Start a call of each priority in turn. Yields an event for each, set once it computes."""
    stop, started = threading.Event(), [threading.Event() for _ in priorities]
    with ThreadPoolExecutor() as pool:
        try:
            for priority, each in zip(priorities, started, strict=True):
                pool.submit(endless_call, each, stop, priority)
                each.wait(0.1)
            yield started
        finally:
            stop.set()


@pytest.mark.parametrize(
    "priorities",
    [
        (Priority.FILE_SCAN, Priority.FILE_CAPTION),
        (Priority.LIVE_SCAN, Priority.LIVE_SCAN),
        (Priority.ASK, Priority.LIVE_SCAN),
    ],
    ids=["indexing", "two live streams", "a question and a live stream"],
)
def test_two_calls_compute_at_once(priorities):
    with holding(*priorities) as started:
        assert all(each.wait(60) for each in started)


@pytest.mark.parametrize(
    ("ahead", "behind"),
    [
        ((Priority.LIVE_HEAR, Priority.FILE_SCAN), Priority.FILE_CAPTION),
        ((Priority.LIVE_SCAN,), Priority.LIVE_HEAR),
        ((Priority.SEARCH,), Priority.LIVE_SCAN),
        ((Priority.ASK,), Priority.FILE_SCAN),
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


def test_a_slot_within_a_slot_does_not_wait_for_itself():
    with compute_slot(), compute_slot():
        assert has_all_cores()
    with model_priority(Priority.FILE_SCAN, threading.Event()), compute_slot():
        assert not has_all_cores()


def test_a_live_scan_has_all_cores_until_another_begins():
    with model_priority(Priority.LIVE_SCAN, threading.Event()), compute_slot():
        assert has_all_cores()
        with holding(Priority.LIVE_SCAN) as (other,):
            assert other.wait(60)
            assert not has_all_cores()


def test_a_call_that_waits_for_a_model_lends_its_priority_to_the_one_that_holds_it():
    model, events = object(), []
    started, may_end, stop = threading.Event(), threading.Event(), threading.Event()

    def caption():
        with model_priority(Priority.FILE_CAPTION, stop), sole_use(model):
            started.set()
            may_end.wait()
            preemption_point()
            events.append("caption")

    def question():
        with model_priority(Priority.ASK, stop), sole_use(model):
            events.append("question")

    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(caption)
            started.wait()
            # These two would keep the caption paused, and so the question waiting, for ever.
            with holding(Priority.FILE_SCAN, Priority.FILE_SCAN):
                asked = pool.submit(question)
                may_end.set()
                asked.result(30)
        finally:
            may_end.set()
            stop.set()
    assert events == ["caption", "question"]


def test_a_call_that_waits_for_a_model_stops_when_told():
    model, stop = object(), threading.Event()

    def waiting():
        with model_priority(Priority.SEARCH, stop), sole_use(model):
            raise AssertionError("two calls have the model")

    with ThreadPoolExecutor() as pool, sole_use(model):
        call = pool.submit(waiting)
        threading.Timer(0.05, stop.set).start()
        with pytest.raises(Stopped):
            call.result(30)


def test_a_caption_does_not_take_a_model_between_two_calls_of_a_question(monkeypatch):
    monkeypatch.setattr(scheduler, "_KEEP_SECONDS", 60)
    model, started, stop = object(), threading.Event(), threading.Event()

    def caption():
        with model_priority(Priority.FILE_CAPTION, stop), sole_use(model):
            started.set()

    with ThreadPoolExecutor() as pool:
        try:
            with model_priority(Priority.ASK, stop):
                with sole_use(model):
                    pool.submit(caption)
                assert not started.wait(0.1)
                with sole_use(model):
                    pass
            assert started.wait(30)
            started.clear()
            monkeypatch.setattr(scheduler, "_KEEP_SECONDS", 0.01)
            with model_priority(Priority.ASK, stop):  # This one goes on with other work.
                with sole_use(model):
                    pool.submit(caption)
                assert started.wait(30)
        finally:
            stop.set()
