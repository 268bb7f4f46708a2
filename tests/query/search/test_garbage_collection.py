import gc

import pytest

from longtake.query.search.searcher import collector_paused


def test_the_collector_resumes_after_a_failure():
    with pytest.raises(ZeroDivisionError), collector_paused():
        _ = 1 / gc.isenabled()
    assert gc.isenabled()


def test_a_later_search_does_not_prolong_the_pause():
    first = collector_paused()
    first.__enter__()
    with collector_paused():
        first.__exit__(None, None, None)
        assert gc.isenabled()
    assert gc.isenabled()


def test_a_collector_that_the_program_turned_off_stays_off():
    gc.disable()
    try:
        with collector_paused():
            pass
        assert not gc.isenabled()
    finally:
        gc.enable()
