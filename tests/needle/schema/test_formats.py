from datetime import timedelta

from hypothesis import example, given
from hypothesis import strategies as st

from needle.inspection import encode


@given(st.timedeltas())
@example(timedelta())
def test_a_duration_survives_the_way_there_and_back(probe, duration):
    assert probe(timedelta).convert(encode(duration)) == duration
