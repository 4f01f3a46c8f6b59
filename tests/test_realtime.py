"""`realtime.push`, from Python and from a user's compiled code."""

import tracemalloc

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamndr
from streamndr import realtime
from tests import gil, processes, signals, streams

RATE, BLOCK = 48_000, 512


@numba.njit
def push_compiled(state, clean, processed, out):
    return realtime.push(state, clean, processed, out)


@numba.njit(nogil=True)
def push_repeatedly(state, block, out, times):
    rows = 0
    for _ in range(times):
        rows += realtime.push(state, block, block, out)
    return rows


@pytest.fixture(params=["python", "compiled"])
def push(request):
    return realtime.push if request.param == "python" else push_compiled


@pytest.fixture(scope="module")
def speech():
    return signals.speech(6, RATE).astype(np.float32)


@pytest.fixture
def monitor(speech):
    monitor = streamndr.Monitor(RATE, measures="all")
    monitor.push(speech[:10_000], speech[:10_000])
    return monitor


def assert_refused(push, monitor, code, **changes):
    """The push must return `code`, and leave the state and `out` as they were."""
    block = np.ones(BLOCK, np.float32)
    arguments = {"state": monitor.state, "clean": block, "processed": block, "out": monitor.allocate(BLOCK)}
    arguments |= changes
    arrays = [a for a in (monitor.state, *arguments.values()) if isinstance(a, np.ndarray)]
    # A strided view's bytes would have undefined padding.
    arrays = [a.base if isinstance(a.base, np.ndarray) else a for a in arrays]
    before = [array.tobytes() for array in arrays]
    assert push(*arguments.values()) == code
    assert [array.tobytes() for array in arrays] == before


def test_the_error_codes_are_negative_and_distinct():
    names = ["BAD_STATE", "BAD_BLOCK", "BAD_OUT", "NO_ROOM", "TOO_FAR_AHEAD", "FINISHED"]
    codes = {getattr(realtime, name) for name in names}
    assert len(codes) == len(names)
    assert max(codes) < 0


@pytest.mark.parametrize("model", [None, "stoi-ieee"])
def test_it_gives_the_bits_of_monitor_push(push, speech, model):
    clean, processed = speech[: 400 * BLOCK], np.roll(speech, 700)[: 400 * BLOCK] / 4
    monitor, twin = (streamndr.Monitor(RATE, measures="all", model=model) for _ in range(2))
    out = monitor.allocate(BLOCK)
    blocks = zip(np.split(clean, 400), np.split(processed, 400), strict=True)
    readings = np.concatenate([out[: push(monitor.state, *pair, out)].copy() for pair in blocks])
    streams.assert_same_bits(readings, twin.push(clean, processed))
    streams.assert_same_scores(monitor.summary(), twin.summary())


def test_read_only_blocks_are_accepted(push, monitor, speech):
    block = np.frombuffer(speech[:BLOCK].tobytes(), np.float32)
    assert push(monitor.state, block, block, monitor.allocate(BLOCK)) > 0


@given(
    st.tuples(*[st.sampled_from([8000, 11_025, 48_000])] * 2),
    st.integers(40, 3000),
    st.integers(-4000, 4000),
    st.randoms(use_true_random=True),
)
def test_allocate_always_leaves_room_and_nothing_is_written_past_the_rows(rates, size, lag, random):
    clean = signals.speech(4, rates[0]).astype(np.float32)
    processed = signals.delayed(signals.speech(4, rates[1]), lag).astype(np.float32)
    monitor = streamndr.Monitor(rates)
    out, i, j = monitor.allocate(size), 0, 0
    raw = out.view(np.uint8).reshape(len(out), -1)
    while i < len(clean) and j < len(processed):
        lead = i / rates[0] - j / rates[1]
        a = 0 if lead > 0.5 else random.choice([size, random.randrange(size)])
        b = 0 if lead < -0.5 else random.choice([size, random.randrange(size)])
        raw[:] = 0xAB
        count = realtime.push(monitor.state, clean[i : i + a], processed[j : j + b], out)
        assert count >= 0
        assert (raw[count:] == 0xAB).all()
        i, j = i + a, j + b


def test_too_small_an_out_is_an_error(push, monitor, speech):
    out = monitor.allocate(len(speech))
    assert_refused(push, monitor, realtime.NO_ROOM, out=out[:0])
    assert_refused(push, monitor, realtime.NO_ROOM, clean=speech, processed=speech, out=out[:700])


def test_an_out_with_other_rows_is_an_error(push, monitor):
    assert_refused(push, monitor, realtime.BAD_OUT, out=streamndr.Monitor(RATE).allocate(100 * BLOCK))
    assert_refused(push, monitor, realtime.BAD_OUT, out=monitor.allocate(100 * BLOCK)[::2])
    assert_refused(push, monitor, realtime.BAD_OUT, out=np.zeros(1000))


def test_an_out_that_is_read_only_is_an_error(push, monitor):
    out = monitor.allocate(BLOCK)
    out.flags.writeable = False
    assert_refused(push, monitor, realtime.BAD_OUT, out=out)


def test_a_state_that_is_not_a_monitors_is_an_error(push, monitor):
    state = monitor.state
    random = np.random.default_rng(0).integers(0, 256, len(state), np.uint8)
    read_only = np.frombuffer(state.tobytes(), np.uint8)
    for wrong in state[:0], state[:7], state[:-8], state[8:], state[::2], 0 * state, random, read_only:
        assert_refused(push, monitor, realtime.BAD_STATE, state=wrong)


def test_blocks_that_are_not_contiguous_float32_are_an_error(push, monitor, speech):
    for wrong in np.ones(BLOCK), speech[:BLOCK:2], speech[:BLOCK].reshape(-1, 2):
        assert_refused(push, monitor, realtime.BAD_BLOCK, clean=wrong)
    assert_refused(push, monitor, realtime.BAD_BLOCK, processed=np.ones(BLOCK, np.int16))


@pytest.mark.parametrize("junk", [None, "text", 1.5, [0.0], b"bytes", np.float32(1), np.array([None] * 64)])
def test_python_objects_that_are_not_arrays_of_numbers_are_an_error(monitor, junk):
    assert_refused(realtime.push, monitor, realtime.BAD_STATE, state=junk)
    assert_refused(realtime.push, monitor, realtime.BAD_BLOCK, clean=junk)
    assert_refused(realtime.push, monitor, realtime.BAD_BLOCK, processed=junk)
    assert_refused(realtime.push, monitor, realtime.BAD_OUT, out=junk)


def test_byte_swapped_blocks_are_an_error(monitor):
    swapped = np.ones(BLOCK, np.dtype(np.float32).newbyteorder())
    assert_refused(realtime.push, monitor, realtime.BAD_BLOCK, clean=swapped)


@pytest.mark.parametrize("stream", ["clean", "processed"])
def test_a_stream_too_far_ahead_is_an_error(push, monitor, speech, stream):
    assert_refused(push, monitor, realtime.TOO_FAR_AHEAD, **{stream: np.resize(speech, 13 * monitor.sample_rates[0])})


def test_a_finished_monitor_is_an_error(push, monitor):
    monitor.finish()
    assert_refused(push, monitor, realtime.FINISHED)


def test_the_state_stays_valid_through_a_reset(push, monitor, speech):
    state, out = monitor.state, monitor.allocate(len(speech))
    monitor.reset()
    count = push(state, speech, speech, out)
    assert monitor.latest()["time"] == out["time"][count - 1] < 6


def test_from_python_it_allocates_nothing_where_monitor_push_does(monitor, speech):
    state, block, out = monitor.state, speech[:BLOCK], monitor.allocate(BLOCK)

    def peak_bytes(call):
        calls = iter([call] * 1000)
        tracemalloc.start()
        for call in calls:
            call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    push = realtime.push
    assert peak_bytes(lambda: push(state, block, block, out)) == 0
    assert peak_bytes(lambda: monitor.push(block, block)) > 0


COUNT_ALLOCATIONS = """
import numba, numpy as np, streamndr
from numba.core.runtime import rtsys
from tests.test_realtime import push_repeatedly

@numba.njit
def control(state, block, out, times):
    return sum([push_repeatedly(state, block.copy(), out, 1) for _ in range(times)])

monitor, block = streamndr.Monitor(8000, measures="all"), np.random.rand(100).astype(np.float32)
for function in push_repeatedly, control:
    function(monitor.state, block, monitor.allocate(100), 1)
    for times in 1, 1000:
        before = rtsys.get_allocation_stats().alloc
        assert function(monitor.state, block, monitor.allocate(100), times) >= 0
        print(rtsys.get_allocation_stats().alloc - before)
"""


def test_compiled_pushes_allocate_nothing_where_a_copy_does():
    output, _ = processes.python("-c", COUNT_ALLOCATIONS, NUMBA_NRT_STATS=1)
    one, thousand, one_copy, thousand_copies = map(int, output.split())
    assert thousand == one
    assert thousand_copies >= one_copy + 999


def test_compiled_pushes_run_without_the_gil_unless_their_caller_keeps_it(monitor, speech):
    arguments = monitor.state, speech[:BLOCK], monitor.allocate(BLOCK), 100
    keeping = numba.njit(push_repeatedly.py_func)
    assert min(push_repeatedly(*arguments), keeping(*arguments)) > 100
    assert gil.is_released_by(lambda: push_repeatedly(*arguments))
    assert not gil.is_released_by(lambda: keeping(*arguments), attempts=20)


CACHED_CHAIN = """
import numba, numpy as np, streamndr
from streamndr import realtime

@numba.njit(cache=True)
def chain(state, block, out):
    return realtime.push(state, block, block, out)

monitor = streamndr.Monitor(8000, delay=0)
print(chain(monitor.state, np.ones(320, np.float32), monitor.allocate(320)), len(chain.stats.cache_hits))
"""


def test_a_users_function_may_be_cached(tmp_path):
    (tmp_path / "chain.py").write_text(CACHED_CHAIN)
    assert [processes.python(tmp_path / "chain.py")[0] for _ in range(2)] == ["2 0\n", "2 1\n"]
