"""The columns of a results table: SI-SDR, Hu and Loizou's measures, and PESQ."""

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

import streamndr
from streamndr.dsp.trimmed_mean import TrimmedMean
from tests import reference, signals

RATE = 16_000
PLAIN, COMPOSITES = ["si_sdr", "segsnr", "llr", "wss"], ["csig", "cbak", "covl"]


def score(clean, processed, rate=RATE, measures=PLAIN):
    return dict(streamndr.score(clean, processed, rate, delay=0, measures=measures))


@pytest.fixture
def pesq():
    return pytest.importorskip("pesq")


@pytest.mark.parametrize("rates", [(8000, 8000), (16_000, 16_000), (11_025, 11_025), (44_100, 48_000), (48_000, 8001)])
def test_each_equals_the_reference_through_silence_in_either_signal(rates):
    clean, processed = (
        signals.mix(signals.speech(1.503, rate), snr_db) for rate, snr_db in zip(rates, (40, 10), strict=True)
    )
    clean, processed = signals.mute(clean, rates[0], 0.4, 0.6), signals.mute(processed, rates[1], 1, 1.2)
    slow = reference.Pair(clean, processed, rates)
    assert score(clean, processed, rates) == pytest.approx({name: slow.summary(name) for name in PLAIN}, rel=1e-4)


def test_a_copy_a_quieter_copy_and_a_mute():
    clean = signals.speech(2)
    assert score(clean, clean) == {"si_sdr": 100, "segsnr": 35, "llr": 0, "wss": 0}
    assert score(clean, clean / 2) == pytest.approx({"si_sdr": 100, "segsnr": 6.0206, "llr": 0, "wss": 0}, abs=1e-4)
    muted = score(clean, 0 * clean)
    assert (muted["si_sdr"], muted["segsnr"]) == (-100, 0)
    assert muted["llr"] > 1.5 and muted["wss"] > 30


def test_si_sdr_is_the_snr_at_any_level_and_counts_the_highest_band():
    clean = signals.speech(2, 48_000)
    whistle = np.sqrt(2 * np.mean(clean**2) / 100) * np.sin(2 * np.pi * 20_000 * np.arange(len(clean)) / 48_000)
    assert score(clean, -3 * (clean + whistle), 48_000)["si_sdr"] == pytest.approx(20, abs=1e-3)


def test_llr_is_sound_on_a_signal_that_can_be_predicted_exactly():
    steady = np.full(RATE, 0.5)
    assert score(steady, steady + signals.noise(RATE))["llr"] == 2


@given(st.lists(st.floats(0, 1000), min_size=1, max_size=200), st.sampled_from([2, np.inf]))
def test_the_trimmed_mean_is_within_a_bin_of_sorting(values, cap):
    histogram = TrimmedMean()
    for value in values:
        histogram.add(value)
    expected = reference.mean_of_lowest(np.minimum(values, cap))
    assert histogram.of_lowest(0.95, cap) == pytest.approx(expected, rel=2e-3, abs=1e-4)


def test_pesq_runs_once_however_many_measures_need_it(pesq, monkeypatch):
    modes, real = [], pesq.pesq
    monkeypatch.setattr(pesq, "pesq", lambda *given, **named: modes.append(given[3]) or real(*given, **named))
    pair = signals.speech(2), signals.mix(signals.speech(2), 25)
    together = score(*pair, measures=[*COMPOSITES, "pesq_wb"])
    assert modes == ["wb"]
    assert together == {name: score(*pair, measures=name)[name] for name in together}


def test_at_8_khz_the_composites_take_the_raw_narrow_band_score_and_the_uncapped_llr(pesq):
    clean = signals.speech(3, 8000)
    processed = signals.mix(clean, 15)
    frames, opinion = reference.Pair(clean, processed, 8000).quality_frames, pesq.pesq(8000, clean, processed, "nb")
    scale = np.linspace(-0.5, 4.5, 10_000)
    raw = np.interp(opinion, 0.999 + 4 / (1 + np.exp(4.6607 - 1.4945 * scale)), scale)
    expected = 3.093 - 1.029 * reference.llr(*frames, cap=np.inf) + 0.603 * raw - 0.009 * reference.wss(*frames)
    assert score(clean, processed, 8000, "csig")["csig"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.usefixtures("pesq")
def test_the_composites_stop_at_5_and_are_undefined_where_pesq_is():
    clean = signals.speech(2)
    assert list(score(clean, clean, measures=COMPOSITES).values()) == [5, 5, 5]
    assert np.isnan(list(score(clean, 0 * clean, measures=COMPOSITES).values())).all()


def test_pesq_is_the_packages_own_where_the_delay_varies(pesq):
    clean = signals.speech(8, 8000)
    stalled = np.insert(signals.mix(clean, 25), np.repeat([20_000, 41_000], 800), 0)
    expected = pesq.pesq(8000, clean, stalled, "nb")
    assert streamndr.score(clean, stalled, 8000, measures="pesq")["pesq"] == pytest.approx(expected, abs=1e-5)


def words(count):
    word = signals.noise(1800) * scipy.signal.windows.tukey(1800, 0.05)
    return np.tile(np.r_[word, np.zeros(1800)], count)


@pytest.mark.usefixtures("pesq")
def test_pesq_refuses_more_utterances_than_the_package_has_room_for():
    assert score(words(50), words(50), 8000, "pesq")["pesq"] > 4.5
    for name in "pesq", "pesq_wb", "covl":
        with pytest.raises(ValueError, match="over 50 separate utterances"):
            score(words(51), words(51), 8000, name)
