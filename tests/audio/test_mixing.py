import numpy as np
import pytest

from streamndr.audio import mixing
from streamndr.audio.mixing import Mixer, NoiseSource
from streamndr.audio.mono_files import level_of
from tests import signals

RATE = 16_000


def added_to(speech, noise, snr_db=0.0):
    clean, noisy = Mixer(NoiseSource(noise, snr_db, RATE), RATE, level_of([speech], "speech")).mix(speech)
    return clean, noisy - clean


@pytest.fixture
def swelling(tmp_path):
    """Noise that rises by 40 dB in 20 s."""
    return signals.write(tmp_path / "swell.wav", signals.noise(20 * RATE) * np.geomspace(0.01, 1, 20 * RATE))


@pytest.mark.parametrize("snr_db", [-10, 15])
@pytest.mark.parametrize("start", [0, 3, 6])
def test_the_snr_holds_for_each_file_however_the_noise_varies(swelling, start, snr_db):
    clean, noise = added_to(signals.speech(2, start=start), swelling, snr_db)
    assert 10 * np.log10(np.sum(clean**2) / np.sum(noise**2)) == pytest.approx(snr_db, abs=0.01)


def test_each_file_gets_its_own_part_of_the_noise_and_always_the_same(swelling):
    first, again, other = (added_to(signals.speech(2, start=start), swelling)[1] for start in (0, 0, 3))
    assert np.array_equal(first, again)
    assert abs(np.corrcoef(first, other)[0, 1]) < 0.1


def test_noise_past_what_is_kept_in_memory_follows_on_and_then_repeats(tmp_path, monkeypatch):
    monkeypatch.setattr(mixing, "KEPT_SECONDS", 5)
    samples = signals.noise(11 * RATE + 7).astype(np.float32)
    blocks, level = NoiseSource(signals.write(tmp_path / "long.wav", samples), 0, RATE).under(None)
    heard = np.concatenate([next(blocks) for _ in range(60)])
    assert len(heard) > len(samples) == level.frames
    assert np.array_equal(heard, np.resize(samples, len(heard)))


def test_a_silent_noise_is_refused(tmp_path):
    with pytest.raises(ValueError, match="empty or silent"):
        NoiseSource(signals.write(tmp_path / "none.wav", np.zeros(0)), 0, RATE)
