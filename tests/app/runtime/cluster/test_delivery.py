from hypothesis import given
from hypothesis import strategies as st

from longtake.app.runtime.cluster.kafka.consumer import CommitGuard


@given(st.permutations(range(8)))
def test_a_commit_reaches_the_oldest_open_message_and_never_passes_it(order):
    guard = CommitGuard()
    deliveries = [guard.open("scan", 0, offset, b"") for offset in range(8)]
    guard.open("scan", 1, 40, b"")
    for done, offset in enumerate(order):
        assert guard.committable() == {0: min(order[done:]), 1: 40}
        deliveries[offset].done()
    assert guard.committable() == {0: 8, 1: 40}
