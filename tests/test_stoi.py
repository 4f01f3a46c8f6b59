"""`streamndr.stoi` replaces `pystoi.stoi`."""

import inspect

import numpy as np
import pystoi
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamndr
from tests import signals


def assert_equals_pystoi(clean, processed, rate):
    for extended in False, True:
        expected = pystoi.stoi(clean, processed, rate, extended)
        assert streamndr.stoi(clean, processed, rate, extended) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("rate", [8000, 10_000, 11_025, 16_000, 22_050, 44_100, 48_000, 96_000])
def test_equal_at_each_rate(rate):
    assert_equals_pystoi(*signals.pair(2, rate), rate)


@given(st.sampled_from([8000, 10_000, 16_000]), st.integers(0, 420), st.floats(0, 20))
def test_equal_wherever_the_last_frame_ends(rate, extra, start):
    clean = signals.speech(2, rate, start)[: rate + extra]
    assert_equals_pystoi(clean, signals.mix(clean, 0), rate)


@pytest.mark.parametrize("count", [128 * 40 - 1, 128 * 40, 128 * 40 + 1])
def test_equal_when_the_signal_ends_on_a_frame(count):
    clean = signals.speech(1, 10_000, start=1)[:count]
    assert_equals_pystoi(clean, signals.mix(clean, 0), 10_000)


def test_equal_with_pauses_to_remove():
    words, room = signals.speech(1), signals.noise(8000, level_db=-75)
    clean = np.concatenate([room, words / 10, 0 * room, words, room])
    assert_equals_pystoi(clean, signals.mix(clean), 16_000)


@pytest.mark.parametrize("scale", [1e-6, 32_768])
def test_equal_at_any_level(scale):
    assert_equals_pystoi(*(scale * samples for samples in signals.pair(1.5)), 16_000)


def test_it_never_aligns():
    clean = signals.speech(2)
    assert_equals_pystoi(clean, np.roll(clean, 800), 16_000)


def test_it_takes_the_same_arguments_and_returns_a_float():
    ours, theirs = (inspect.signature(function).parameters for function in (streamndr.stoi, pystoi.stoi))
    assert [(p.name, p.kind, p.default) for p in ours.values()] == [
        (p.name, p.kind, p.default) for p in theirs.values()
    ]
    assert isinstance(streamndr.stoi(*signals.pair(1), fs_sig=16_000), float)


def test_different_lengths_are_refused():
    clean = signals.speech(2)
    with pytest.raises(ValueError, match="length"):
        streamndr.stoi(clean, clean[:-1], 16_000)


def test_too_little_speech_raises_where_pystoi_returns_a_stand_in():
    clean = signals.mute(signals.speech(2, start=1), 16_000, 0.3)
    with pytest.warns(RuntimeWarning):
        assert pystoi.stoi(clean, clean, 16_000) == 1e-5
    with pytest.raises(ValueError, match="speech"):
        streamndr.stoi(clean, clean, 16_000)
    with pytest.raises(ValueError, match="speech"):
        streamndr.score(clean, clean, 16_000, measures="estoi")
