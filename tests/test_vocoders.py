"""A noise vocoder leaves neither the waveform nor the harmonics to align by."""

import numpy as np
import pytest
import scipy.signal
import soundfile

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


@pytest.mark.parametrize(("bands", "seconds"), [(4, 8), (8, 8), (16, 3)])
def test_nearly_every_reader_locks_and_stays_locked(shared, bands, seconds):
    locks = []
    for seed, path in enumerate(sorted((shared / "audio" / "training").glob("*.flac"))[:16]):
        clean = scipy.signal.resample_poly(soundfile.read(path)[0], 2, 1)[: seconds * 16_000]
        processed = signals.delayed(chains.vocoded(clean, 16_000, bands, np.random.default_rng(seed)), 800)
        scores = streamndr.score(clean, processed, 16_000)
        locks.append(scores.locked and abs(scores.delay - 0.058) < 0.01)
    assert sum(locks) >= 15


def test_other_words_through_a_vocoder_do_not_lock():
    clean, other = signals.speech(6), signals.speech(6, start=7)
    processed = chains.vocoded(other, 16_000, 8, np.random.default_rng(0))
    assert not streamndr.score(clean, processed, 16_000, max_delay=0.5).locked


@pytest.mark.parametrize("step", [-0.3, 0.3])
def test_a_step_is_found_through_it(step):
    clean = signals.speech(12)
    processed = chains.vocoded(chains.edited(clean, 16_000, [(5, step)])[0], 16_000, 4, np.random.default_rng(0))
    scores = streamndr.score(clean, processed, 16_000)
    assert (scores.locked, scores.delay) == (True, pytest.approx(step + 0.008, abs=0.015))
