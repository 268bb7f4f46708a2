from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longtake.core.errors import InputError
from longtake.core.text.times import clock, parse_time


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("90", 90),
        (" 1:30 ", 90),
        ("90:00", 5400),
        ("1:02:03.5", 3723.5),
        ("1h30M", 5400),
        (0.1 + 0.2, 0.1 + 0.2),
        ("-10m", timedelta(minutes=10)),
        ("-1:30", timedelta(seconds=90)),
        ("2026-12-25T18:00Z", datetime(2026, 12, 25, 18, tzinfo=UTC)),
    ],
)
def test_times_as_people_type_them(typed, meant):
    assert parse_time(typed) == meant


@pytest.mark.parametrize("typed", ["", "-", "1:75", "1:75:00", "1:2", "nan", "inf", "soon", "1,5"])
def test_anything_else_is_refused_with_examples(typed):
    with pytest.raises(InputError, match="1:30"):
        parse_time(typed)


@given(st.integers(0, 10**7))
def test_a_printed_time_can_be_typed_back(seconds):
    assert parse_time(clock(seconds)) == seconds
