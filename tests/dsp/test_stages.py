"""Each vector stage on its own, against the library or the loop that it replaces."""

import tracemalloc

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from streamndr.dsp.fft import ROW, Fft
from streamndr.dsp.levels import RecentLevels
from streamndr.dsp.polyphase import TO_8_KHZ, TO_10_KHZ, TO_16_KHZ, Polyphase
from streamndr.dsp.ring import Ring
from streamndr.dsp.window import WindowSums
from streamndr.kernel.assembly import assemble, lay_out
from streamndr.measures.quality import PowerBands
from streamndr.native.foreign import struct_at
from streamndr.native.memory import Blueprint
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import LANES, largest, load, log10, log10_of_ratio, smallest, store, totals
from streamndr.offline.passes import Pass
from streamndr.options import resolve

RANDOM = np.random.default_rng(0)
fft_at, window_sums_at = struct_at(Fft), struct_at(WindowSums)


@njit
def _transform(address, first, second):
    fft_at(address).transform(first, 0, second, 0)


@pytest.mark.parametrize(("length", "size"), [(256, 256), (160, 512), (256, 512), (512, 512), (480, 1024), (512, 1024)])
def test_the_fft_equals_numpys_and_keeps_the_signals_apart(length, size):
    loud, blueprint = RANDOM.standard_normal(512).astype(np.float32), Blueprint(Fft(np.ones(length), size))
    state = blueprint.build()
    _transform(state.ctypes.data, loud, np.zeros_like(loud))

    out = blueprint.view_root(state).spectra
    real, imag = out.reshape(-1, 2, 2, ROW).transpose(1, 2, 0, 3).reshape(2, 2, -1)
    np.testing.assert_allclose(real[0] + 1j * imag[0], np.fft.rfft(loud[:length].astype(float), size)[:-1], atol=2e-5)
    assert not real[1].any() and not imag[1].any()


@pytest.mark.parametrize(
    ("length", "size"), [(128, 128), (256, 384), (256, 1024), (512, 256), (512, 2048), (513, 1024)]
)
def test_the_fft_refuses_other_sizes(length, size):
    with pytest.raises(ValueError, match=f"No {size}-point DFT of {length} samples"):
        Fft(np.ones(length), size)


def test_a_front_end_refuses_filters_on_more_bins_than_it_has():
    with pytest.raises(ValueError, match="too few bins"):
        PowerBands(None, TO_8_KHZ, np.ones(256), 256)


@pytest.mark.parametrize("rate", [8_000, 8_001, 11_025, 16_000, 44_100, 48_000, 384_000])
def test_the_resampler_equals_resample_poly(rate):
    signals = RANDOM.standard_normal((2, rate // 17 + 7))
    settings = resolve({"measures": "ndr", "delay": 0, "gain_db": 0}, streaming=True)
    this = Pass(lay_out(assemble((rate, rate), settings, None)))
    this.run([iter([signal]) for signal in signals])

    resampler = this.engine.frame.resampler
    for signal, channel in zip(signals, (resampler.clean, resampler.processed), strict=True):
        expected = scipy.signal.resample_poly(signal, 8_000, rate)
        assert resampler.final_length() == len(expected)
        np.testing.assert_allclose(channel.output.samples[:448], expected[:448], atol=2e-6)


@given(st.integers(1, 96).map(lambda step: 4_000 + 4_000 * step) | st.sampled_from([11_025, 22_050, 44_100]))
def test_a_rings_margin_covers_every_filter(rate):
    filters = [Polyphase(rate, to) for to in (TO_8_KHZ, TO_10_KHZ, TO_16_KHZ)]
    assert max(filter.mirrored_length or filter.span for filter in filters) <= TO_10_KHZ.reach(rate)


def test_the_longest_filter_is_designed_in_ordinary_memory_and_a_longer_one_is_refused():
    tracemalloc.start()
    try:
        Polyphase(383_999, TO_8_KHZ), Polyphase(383_999, TO_16_KHZ)
        with pytest.raises(ValueError, match="383999 Hz to 10000 Hz"):
            Polyphase(383_999, TO_10_KHZ)
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


@njit
def _sum_windows(address, values, ages):
    window, sums = window_sums_at(address), np.empty_like(values)
    for frame in range(len(values)):
        window.advance(ages[frame])
        store(sums, frame, window.add(0, load(values, frame, 1)))
    return sums


@given(st.integers(1, 40), st.lists(st.integers(1, 130), min_size=1, max_size=4))
def test_window_sums_forget_restarts_and_loud_frames_exactly(length, stretches):
    ages = np.concatenate([np.arange(frames) for frames in stretches])
    values = 10.0 ** np.random.default_rng(length).integers(-20, 20, len(ages))
    state = Blueprint(WindowSums(length, 1)).build()

    expected = [values[frame - min(age, length - 1) : frame + 1].sum() for frame, age in enumerate(ages)]
    np.testing.assert_allclose(_sum_windows(state.ctypes.data, values, ages), expected, rtol=1e-14)


def test_the_logarithm_is_good_to_float32_and_exact_at_one():
    values = np.r_[1.0, 10 ** RANDOM.uniform(-30, 30, 31), RANDOM.uniform(0.5, 2, 32)]
    out = np.empty_like(values)
    njit(lambda values, out: store(out, 0, log10(load(values, 0, 64))))(values, out)
    assert out[0] == 0
    np.testing.assert_allclose(out, np.log10(values), rtol=2e-7, atol=1e-7)


def test_the_logarithm_of_a_ratio_is_as_good_and_exact_where_they_are_equal():
    above = (10 ** RANDOM.uniform(-15, 15, 64)).astype(np.float32)
    below = (above * np.r_[1.0, 10 ** RANDOM.uniform(-15, 15, 23), RANDOM.uniform(0.5, 2, 40)]).astype(np.float32)
    out = np.empty_like(above)
    njit(lambda a, b, out: store(out, 0, log10_of_ratio(load(a, 0, 64), load(b, 0, 64))))(above, below, out)
    assert out[0] == 0
    np.testing.assert_allclose(out, np.log10(above / below.astype(float)), rtol=2e-7, atol=1e-7)


ring_at = struct_at(Ring)


@njit
def _put_in_fives(address, samples):
    for position in range(0, len(samples), 5):
        ring_at(address).put(position, load(samples, position, 5))


def test_a_ring_takes_vectors_that_straddle_its_end():
    blueprint, samples = Blueprint(Ring(64, 16)), np.arange(1, 76, dtype=np.float32)
    state = blueprint.build()
    _put_in_fives(state.ctypes.data, samples)
    np.testing.assert_array_equal(blueprint.view_root(state).samples[:80], np.resize(np.roll(samples[11:], 11), 80))


levels_at = struct_at(RecentLevels)


@njit
def _follow_levels(address, levels, out):
    recent = levels_at(address)
    for index in range(len(levels)):
        recent.add(levels[index])
        out[index, 0], out[index, 1] = smallest(recent.lowest()), largest(recent.highest())


@given(st.sampled_from([16, 64, 192]), st.lists(st.floats(0, 2**30, width=32), min_size=1, max_size=50))
def test_recent_levels_give_the_extremes_of_exactly_their_frames(frames, values):
    levels = np.random.default_rng(0).permutation(np.resize(values, 500) * np.arange(500)).astype(np.float32)
    state, out = Blueprint(RecentLevels(frames, 0)).build(), np.empty((500, 2), np.float32)
    _follow_levels(state.ctypes.data, levels, out)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(levels, (frames - 1, 0)), frames)
    np.testing.assert_array_equal(out.T, [windows.min(axis=1), windows.max(axis=1)])


@pytest.mark.parametrize("count", [1, 4, 5, 8, 11, 16])
def test_totals_come_in_order(count):
    @unrolled
    def sum_rows(rows, out):
        store(out, 0, totals([load(rows, LANES * row, LANES) for row in range(count)]))

    rows, out = RANDOM.integers(99, size=(count, LANES)).astype(np.float32), np.zeros(count, np.float32)
    njit(lambda rows, out: sum_rows(rows, out))(rows.ravel(), out)
    np.testing.assert_array_equal(out, rows.sum(axis=1))
