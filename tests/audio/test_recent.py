import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamndr.audio.recent import RecentAudio

RATE = 10
STREAM = np.arange(1, 61, dtype=np.float32)
positions = st.integers(-20, 80)


@given(st.lists(st.integers(0, 60), max_size=6), positions, positions, st.integers(0, 40))
def test_a_stretch_is_that_of_the_whole_stream_however_it_came(cuts, forgotten, first, count):
    recent = RecentAudio(RATE)
    for block in np.split(STREAM, sorted(cuts)):
        recent.add(block)
    recent.forget_before(min(forgotten, first) / RATE)
    padded = np.pad(STREAM, 100)[100 + first :][:count]
    np.testing.assert_array_equal(recent.cut(first / RATE, count / RATE), padded)
    np.testing.assert_array_equal(recent.held_between(first / RATE, (first + count) / RATE), padded[padded > 0])
