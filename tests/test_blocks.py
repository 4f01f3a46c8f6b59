"""Readings are the same bits however the two streams are cut into blocks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamndr
from streamndr import catalogue
from tests import signals, streams

RATES = st.sampled_from([8000, 10_000, 11_025, 16_000, 22_050, 44_100, 48_000])
SIZES = st.lists(st.integers(0, 130) | st.integers(0, 4000), min_size=1, max_size=6).filter(
    lambda sizes: sum(sizes) >= 20 * len(sizes)
)
OPTIONS = st.fixed_dictionaries(
    {"measures": st.just("all") | st.lists(st.sampled_from(streams.STREAMING), min_size=1, unique=True)},
    optional={
        "delay": st.floats(-0.3, 0.3),
        "max_delay": st.floats(0.05, 2),
        "gain_db": st.floats(-40, 40),
        "k_frames": st.integers(1, 300),
        "l_frames": st.integers(1, 300),
        "snr_u_db": st.floats(0.25, 15),
    },
)
FILLINGS = st.sampled_from([0.0, 1.0, 1e-42, 1e-20, 9e9, 1e11, np.nan, np.inf, -np.inf])
DAMAGE = st.lists(st.tuples(st.floats(0, 3), st.floats(0, 1), FILLINGS), max_size=3)


def damaged(samples, rate, damage):
    for start, seconds, filling in damage:
        samples[round(start * rate) : round((start + seconds) * rate) + 1] = filling
    return samples


@pytest.mark.parametrize("delay", [0, "auto"])
@pytest.mark.parametrize("sizes", [(1,), (16,), (127,), (128,), (129,), (480,), (0, 1000, 1)])
def test_fixed_block_sizes_give_the_bits_of_one_long_push(sizes, delay):
    clean, processed = (samples.astype(np.float32) for samples in signals.pair(2))
    whole, cut = (streamndr.Monitor(16_000, measures="all", delay=delay) for _ in range(2))
    expected = streams.run(whole, clean, processed, [len(clean)])
    streams.assert_same_bits(streams.run(cut, clean, processed, sizes), expected)
    streams.assert_same_scores(cut.summary(), whole.summary())


@settings(max_examples=15)
@given(SIZES, SIZES, st.floats(-0.4, 0.4), st.floats(-0.5, 0.5), st.floats(-2e-4, 2e-4))
def test_any_cutting_gives_the_same_bits_while_the_delay_is_followed(clean_sizes, processed_sizes, delay, jump, drift):
    clean, time = signals.speech(8), np.arange(8 * 16_000) / 16_000
    processed = np.interp(time - delay - drift * time - jump * (time > 3), time, signals.mix(clean))
    whole, cut = (streamndr.Monitor(16_000, measures="all") for _ in range(2))
    expected = streams.run(whole, clean, processed, [len(clean)], [len(processed)])
    streams.assert_same_bits(streams.run(cut, clean, processed, clean_sizes, processed_sizes), expected)
    assert cut.summary().locked


@settings(max_examples=100)
@given(st.tuples(RATES, RATES), OPTIONS, st.tuples(DAMAGE, DAMAGE), st.tuples(SIZES, SIZES))
def test_any_monitor_stays_in_range_and_ignores_the_blocks(rates, options, damage, sizes):
    clean = damaged(signals.speech(3, rates[0]), rates[0], damage[0])
    processed = damaged(signals.mix(signals.speech(3, rates[1])) / 4, rates[1], damage[1])
    whole, cut = (streamndr.Monitor(rates, **options) for _ in range(2))
    readings = streams.run(whole, clean, processed, [len(clean)], [len(processed)])
    streams.assert_same_bits(streams.run(cut, clean, processed, *sizes), readings)
    streams.assert_same_scores(cut.summary(), whole.summary())

    assert len(readings) > 100
    assert (np.diff(readings["time"]) > 0).all()
    assert whole.summary().bad_samples == sum(np.sum(~(abs(s) <= 1e10)) for s in (clean, processed))
    for name in whole.names:
        values = np.append(readings[name], whole.summary()[name])
        # STOI and ESTOI are plain correlations, which can be negative.
        lowest, highest = (-1 if "stoi" in name else 0, 1) if catalogue.MEASURES[name].bounded else (-100, np.inf)
        assert not ((values < lowest) | (values > highest)).any(), name
