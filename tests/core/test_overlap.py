import time

import pytest

from longtake.core.overlap import map_on_two_cores


def test_two_cores_give_results_in_order():
    def late(number):
        time.sleep(0.002 * (number % 3))
        return number

    assert map_on_two_cores(late, range(20)) == list(range(20))
    assert map_on_two_cores(late, []) == []


@pytest.mark.parametrize("failing", range(4))
def test_a_failure_on_either_core_is_raised(failing):
    def divide(number):
        time.sleep(0.002)
        return 1 / (number - failing)

    with pytest.raises(ZeroDivisionError):
        map_on_two_cores(divide, range(4))
