"""The delays that are counted in audio."""

import math

import numpy as np
import pytest

from streamndr.audio.enhancer import load_enhancer
from streamndr.audio.wiener import WienerFilter
from streamndr.latency import response
from streamndr.latency.material import Material
from tests import reference, signals

RATE = 16_000


@pytest.fixture(scope="module")
def material():
    return Material(RATE)


@pytest.mark.parametrize("options", [{}, {"delay": 0.5}, {"delay": -0.5}])
def test_the_look_ahead_is_half_the_resamplers_filter(material, options):
    assert response.look_ahead(material, **options) == pytest.approx(10 / 8000, abs=1.01 / RATE)


def test_there_is_no_look_ahead_at_8_khz():
    assert response.look_ahead(Material(8000)) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("delay", [0, -0.48])
def test_reactions_are_those_of_the_reference(material, delay):
    times = []
    for loss in 2.3 * np.arange(2, 10):
        start = math.floor((loss - 1) * 125) / 125
        clean = signals.speech(3, RATE, start)
        slow = reference.Pair(clean, signals.mute(clean, RATE, loss - start), RATE, k_frames=48)
        times.append(start + slow.time[slow.running("ndr") < 0.7][0] - loss)
    reactions = response.reactions(material, measures="ndr", k_frames=48, delay=delay, gain_db=-30)
    assert reactions == {"ndr": pytest.approx({"median": np.median(times), "worst": max(times)})}


def test_a_measure_that_never_reacts_says_so(material):
    assert response.reactions(material, measures="ndr", snr_u_db=4)["ndr"]["worst"] < 2
    assert response.reactions(material, measures="c_time")["c_time"]["worst"] == math.inf


class DelayLine:
    """It returns the same buffer every time, as real-time code does."""

    def __init__(self):
        self.memory = np.zeros(100 + 160, np.float32)

    def __call__(self, block):
        self.memory[:] = np.concatenate([self.memory[160:], block])
        return self.memory[:160]


@pytest.mark.parametrize(
    ("enhancer", "delay", "buffering"),
    [(lambda block: block, 0, 0), (DelayLine, 100, 0), (WienerFilter, 256, 224), (np.zeros_like, math.nan, 0)],
)
def test_an_enhancers_delay_and_buffering(material, enhancer, delay, buffering):
    found = response.enhancer_delay(load_enhancer(enhancer, RATE), material, 160)
    assert RATE * found.delay == pytest.approx(delay, abs=1, nan_ok=True)
    assert RATE * found.buffering == pytest.approx(buffering)


def test_an_enhancer_that_changes_the_rate_is_refused(material):
    with pytest.raises(ValueError, match="same rate"):
        response.enhancer_delay(load_enhancer(lambda block: block[::2], RATE), material, 160)


def test_a_measure_that_rises_with_harm_reacts_as_it_rises(material):
    reactions = response.reactions(material, measures="lost,noise_db", delay=0)
    assert list(reactions) == ["lost"]
    assert 0.2 < reactions["lost"]["median"] <= reactions["lost"]["worst"] < 1.536
