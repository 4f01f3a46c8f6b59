"""A noise vocoder leaves neither the waveform nor the harmonics to align by."""

import numpy as np
import pytest

import streamndr
from tests import chains, signals


@pytest.mark.parametrize("bands", [8, 16])
def test_its_delay_is_found(bands):
    clean = signals.speech(8)
    processed = signals.delayed(chains.vocoded(clean, 16_000, bands, np.random.default_rng(0)), 3200)
    monitor = streamndr.Monitor(16_000)
    monitor.push(clean, processed)
    for scores in streamndr.score(clean, processed, 16_000), monitor.summary():
        assert scores.locked
        assert scores.delay == pytest.approx(0.208, abs=0.008)  # Its filters take about 8 ms.
