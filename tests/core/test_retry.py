from longtake.core.errors import RateLimited, Unavailable
from longtake.core.retry import Backoff, Retry

BACKOFF = Backoff(first=1, longest=10, longest_asked=60)


def test_delays_double_up_to_the_limit():
    assert [BACKOFF.after_attempts(count) for count in (1, 2, 3, 4, 5, 5000)] == [
        1,
        2,
        4,
        8,
        10,
        10,
    ]


def test_delays_grow_with_an_outage_and_start_again_after_it():
    delays = []
    retry = Retry(BACKOFF, clock=lambda: 100 + sum(delays))
    for _ in range(7):
        delays.append(retry.record_failure(Unavailable("down")))
    assert (delays, retry.since, str(retry.error)) == ([1, 1, 2, 4, 8, 10, 10], 100, "down")
    retry.reset()
    assert retry.error is None
    assert (retry.record_failure(Unavailable("down again")), retry.since) == (1, 136)


def test_a_server_may_lengthen_a_delay_up_to_a_limit_and_never_shorten_it():
    delays = [BACKOFF.after_seconds(5, RateLimited("slow down", asked)) for asked in (2, 40, 9000)]
    assert delays == [5, 40, 60]
