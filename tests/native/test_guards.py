"""Guards that change no reading, and so that no other test would miss."""

import ctypes
from concurrent.futures import ThreadPoolExecutor, wait

import numba
import numpy as np
import pytest

import streamndr
from streamndr import realtime
from streamndr.dsp.lowpass import EnvelopeLowPass
from streamndr.dsp.stream import Stream
from streamndr.kernel.readings import LatestReading, Rows
from streamndr.measures.results import VALUES
from streamndr.native import plugins
from streamndr.native.entries import load_c_function
from streamndr.native.foreign import doubles_at, struct_at
from streamndr.native.memory import Blueprint
from streamndr.native.structs import WORD, Struct, fields
from streamndr.native.vectors import count, largest, load, smallest, total
from tests import signals


class Shared(Struct):
    rows: Rows
    spare: float
    latest: LatestReading

    def __init__(self):
        self.rows, self.spare, self.latest = Rows([0]), 0.0, LatestReading()


shared_at = struct_at(Shared)


def read(state, values, row):
    shared = shared_at(state)
    return shared.latest.read(doubles_at(values, VALUES), shared.rows, row)


@pytest.fixture
def reader():
    """Return a sequence lock's version, and a function that reads through it to an address, without the GIL."""
    blueprint, values = Blueprint(Shared()), np.zeros(VALUES)
    state = blueprint.build()
    address = load_c_function(read, numba.int64(*[numba.int64] * 3))
    function = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 3)(address)
    blueprint.view_root(state).latest.version = mark = 0x5EED
    (word,) = np.flatnonzero(state[: state.size // WORD * WORD].view(np.int64) == mark)
    version = state[WORD * word : WORD * (word + 1)].view(np.int64)
    return version, lambda row: function(state.ctypes.data, values.ctypes.data, row)


def test_a_reader_waits_while_the_writer_is_at_work(reader):
    (version, read_to), row = reader, np.zeros(2)
    version[0] = 1
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read_to, row.ctypes.data)
        returned_early = wait([reading], timeout=0.2).done
        version[0] = 2
    assert not returned_early
    assert reading.result() == 1


def test_a_reader_tries_again_if_the_version_moved_while_it_read(reader):
    version, read_to = reader
    version[0] = 2
    # The row's flags land on the version and make it 0, as a writer might in mid-read. Only a second try can see that.
    assert read_to(version.ctypes.data - WORD) == 0


def parts(monitor, kind):
    """Return each struct of a kind, as it now is in a monitor's state."""
    blueprint, found, waiting = monitor._blueprint, {}, [monitor._blueprint.root]
    while waiting:
        part = waiting.pop()
        if isinstance(part, list):
            waiting += part
        elif isinstance(part, Struct) and id(part) not in found:
            found[id(part)] = part
            waiting += [getattr(part, name) for name in fields(type(part))]
    return [blueprint.view(monitor.state, part) for part in found.values() if isinstance(part, kind)]


def test_samples_whose_squares_would_be_denormal_are_stored_as_zero():
    for level, is_kept in (1e-20, False), (1e-16, True):
        monitor, block = streamndr.Monitor(16_000, delay=0), np.full(100, level, np.float32)
        monitor.push(block, block)
        streams = parts(monitor, Stream)
        assert [stream.ring.samples.any() for stream in streams] == [is_kept] * 2


def test_the_envelope_filter_comes_to_rest_in_silence():
    monitor, speech = streamndr.Monitor(8000, measures="c_short_lp", delay=0), signals.speech(1, 8000)
    (low_pass,) = parts(monitor, EnvelopeLowPass)
    monitor.push(speech, speech)
    assert low_pass.memory.any()
    monitor.push(np.zeros(3 * 8000), np.zeros(3 * 8000))
    assert not low_pass.memory.any()


def test_a_state_that_names_a_plugin_this_process_lacks_is_refused():
    for plugin in range(len(parts(streamndr.Monitor(16_000), plugins.Plugin))):
        monitor, block = streamndr.Monitor(16_000), np.zeros(1, np.float32)
        parts(monitor, plugins.Plugin)[plugin].slot = min(set(range(plugins.TABLE_SLOTS)) - set(plugins.loaded))
        assert realtime.push(monitor.state, block, block, monitor.allocate(1)) == realtime.BAD_STATE


@pytest.mark.parametrize("lanes", [1, 3, 25, 70])
def test_reductions_take_any_number_of_lanes(lanes):
    @numba.njit
    def reduced(values):
        vector = load(values, 0, lanes)
        return total(vector), smallest(vector), largest(vector), count(vector > 0)

    values = np.random.default_rng(lanes).integers(-99, 99, lanes).astype(float)
    for _ in range(lanes):
        values = np.roll(values, 1)
        assert reduced(values) == (values.sum(), values.min(), values.max(), (values > 0).sum())
