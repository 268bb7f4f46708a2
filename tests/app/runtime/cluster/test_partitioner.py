from collections import Counter

from longtake.app.runtime.cluster.roles.reduce import CaptionPartitioner
from longtake.indexer.jobs.messages import ScanJob

WORKERS = [[0, 1, 2, 3], [4], [5, 6]]


def job(number, stream="a"):
    return ScanJob(stream=stream, recipe="r", clip=number)


def worker_of(partition):
    return next(number for number, each in enumerate(WORKERS) if partition in each)


def test_workers_get_even_shares_whatever_their_partitions():
    spread = CaptionPartitioner()
    jobs = [job(number, stream) for number in range(6) for stream in "ab"]
    assert Counter(worker_of(spread.place(each, WORKERS)) for each in jobs) == {0: 4, 1: 4, 2: 4}


def test_a_new_job_goes_to_the_worker_that_has_just_finished():
    spread = CaptionPartitioner()
    places = [spread.place(job(number), WORKERS) for number in range(3)]
    spread.prune("a", lambda each: each.clip != 1)
    assert worker_of(spread.place(job(3), WORKERS)) == worker_of(places[1])


def test_a_repeat_goes_where_the_job_went():
    spread = CaptionPartitioner()
    places = [spread.place(job(number), WORKERS) for number in range(5)]
    assert [spread.place(job(number), WORKERS) for number in reversed(range(5))] == places[::-1]
