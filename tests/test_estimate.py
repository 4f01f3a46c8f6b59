"""`ndr_estimate`: NDR from an enhancer's input and output, with no clean signal."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import streamndr
from streamndr.dsp.bands import BANDS
from streamndr.dsp.frame import FRAME, HOP, RATE, WINDOW
from streamndr.measures.estimate_network import WEIGHTS
from streamndr.options import resolve
from streamndr.readings import in_speech
from streamndr.report.remarks import remarks
from tests import commands, signals, streams
from training.features import bands, features

NOISY = {"reference": "noisy", "delay": 0}


def slow_network(shown):
    with np.load(WEIGHTS) as stored:
        first, gates, last = (stored[name].astype(float) for name in ("first", "gates", "last"))
    hidden = cells = np.zeros(first.shape[1])
    for row in shown:
        present = np.maximum(np.r_[row, 1] @ first, 0)
        taken, kept, offered, given_out = np.split(np.r_[present, hidden, 1] @ gates, 4)
        cells = expit(kept) * cells + expit(taken) * np.tanh(offered)
        hidden = expit(given_out) * np.tanh(cells)
        yield expit(np.r_[present, hidden, 1] @ last)


def slow_estimate(noisy, processed, k_frames, snr_u_db):
    """Return each band's Q and `active`, in float64, for signals at 8 kHz."""

    def magnitudes(signal):
        return abs(np.fft.rfft(np.lib.stride_tricks.sliding_window_view(signal, FRAME)[::HOP] * WINDOW))[:, :-1]

    def sums(values):
        return np.array([values[max(end - k_frames, 0) : end].sum(0) for end in range(1, len(values) + 1)])

    spectra = magnitudes(noisy)
    outputs = np.repeat(list(slow_network(features(spectra[::2]))), 2, axis=0)[: len(spectra)]
    clean = sums(outputs[:, :BANDS] * bands(spectra))
    removed = np.maximum(clean - sums(bands(magnitudes(processed))), 1e-100)
    likely, certain = (sums(outputs[:, BANDS] > chance) >= k_frames / 5 for chance in (0.5, 0.9))
    level, fading = clean[:, 2:].sum(1), np.exp(-np.arange(len(clean)) * 0.008 / 30)
    talker = np.maximum.accumulate(certain * level / fading) * fading
    active = certain | (likely & (talker > 0) & (level > talker / 2))
    return np.minimum(20 * np.log10(clean / removed) / snr_u_db, 1), active


def rumble(count, seed=0):
    """Noise that falls with frequency, as traffic does."""
    white = np.fft.rfft(signals.noise(count, seed))
    return np.fft.irfft(white / np.sqrt(np.arange(len(white)) + count / 80), count)


def call(seconds=8, snr_db=10, start=0.0):
    clean = signals.speech(seconds, RATE, start)
    noise = rumble(len(clean))
    return clean, clean + noise * clean.std() / noise.std() * 10 ** (-snr_db / 20)


@pytest.mark.parametrize(("snr_db", "k_frames", "snr_u_db"), [(0, 192, 4), (10, 192, 4), (30, 51, 9)])
def test_the_kernel_equals_its_twin_in_numpy(snr_db, k_frames, snr_u_db):
    _, noisy = call(6, snr_db)
    processed = 0.4 * signals.suppress(noisy, RATE)
    readings = streamndr.trace(noisy, processed, RATE, bands=True, k_frames=k_frames, snr_u_db=snr_u_db, **NOISY)
    quality, active = slow_estimate(noisy, processed, k_frames, snr_u_db)
    np.testing.assert_allclose(readings["q"], quality, atol=2e-3)
    np.testing.assert_allclose(readings["ndr_estimate"], quality.mean(1), atol=2e-4)
    assert np.mean(readings["active"] != active) < 0.005 < active.mean()


def running_error(clean, noisy, processed):
    true = streamndr.trace(clean, processed, RATE, delay=0, gain_db=0)
    estimate = streamndr.trace(noisy, processed, RATE, **NOISY)
    return np.abs(estimate["ndr_estimate"] - true["ndr"])[in_speech(true)].mean()


def test_where_ndr_is_steepest_the_estimate_is_within_a_decibel():
    """Output at 0.3 of clean has Q = 0.77, and 1 dB of error in the estimate moves that by 0.1."""
    clean, noisy = call(20, 15)
    assert running_error(clean, noisy, 0.3 * signals.suppress(noisy, RATE)) < 0.1


def test_it_follows_the_true_ndr_where_taking_the_input_as_clean_does_not():
    clean, noisy = call(20, 5)
    outputs = clean, noisy, 0.2 * noisy, signals.mute(clean, RATE, 9, 12)
    errors = [running_error(clean, noisy, processed) for processed in outputs]
    assert np.mean(errors) < 0.03
    assert max(errors) < 0.05
    assert streamndr.score(noisy, clean, RATE, **NOISY)["ndr_estimate"] > 0.98
    assert streamndr.score(noisy, clean, RATE, delay=0, gain_db=0)["ndr"] < 0.93


@given(st.floats(-100, 100))
def test_the_level_of_the_call_does_not_matter(level_db):
    _, noisy = call(2.5)
    usual, scaled = (streamndr.trace(k * noisy, k * noisy / 5, RATE, **NOISY) for k in (1, 10 ** (level_db / 20)))
    np.testing.assert_allclose(scaled["ndr_estimate"], usual["ndr_estimate"], atol=1e-3)


def test_no_gain_is_undone_unless_it_is_given():
    _, noisy = call()
    assert streamndr.score(noisy, noisy / 20, RATE, reference="noisy")["ndr_estimate"] < 0.7
    assert streamndr.score(noisy, noisy / 20, RATE, reference="noisy", gain_db=26)["ndr_estimate"] == 1


def test_noise_alone_is_not_judged_and_has_no_summary():
    noise = rumble(6 * RATE)
    assert not streamndr.trace(noise, 0 * noise, RATE, **NOISY)["active"].any()
    assert np.isnan(streamndr.score(noise, noise, RATE, **NOISY)["ndr_estimate"])


def test_the_summary_leaves_out_the_pauses():
    clean, noisy = call(16)
    noisy = noisy - clean + (clean := signals.mute(clean, RATE, 3, 13))
    readings = streamndr.trace(noisy, clean, RATE, **NOISY)
    summary = streamndr.score(noisy, clean, RATE, **NOISY)["ndr_estimate"]
    assert summary == pytest.approx(readings["ndr_estimate"][in_speech(readings)].mean())
    assert readings["ndr_estimate"].mean() < 0.7 < 0.98 < summary


def test_after_a_muted_microphone_it_starts_afresh():
    _, noisy = call(4)
    later = np.r_[rumble(3 * RATE, seed=1) * noisy.std() * 300, noisy]
    whole = np.r_[noisy, np.zeros(RATE), later]
    readings = streamndr.trace(whole, whole / 5, RATE, **NOISY)
    fresh = streamndr.trace(later, later / 5, RATE, **NOISY)
    assert not readings["active"][(readings["time"] > 5.6) & (readings["time"] < 8)].any()
    np.testing.assert_allclose(readings["ndr_estimate"][-300:], fresh["ndr_estimate"][-300:], atol=0.02)


def test_readings_are_the_same_bits_for_any_blocks_and_across_a_pickle():
    clean, noisy = call(4)
    whole = streams.run(streamndr.Monitor(RATE, reference="noisy"), noisy, clean)
    monitor, rows = streamndr.Monitor(RATE, reference="noisy"), []
    for start in range(0, len(clean), 97):
        rows.append(monitor.push(noisy[start : start + 97], clean[start : start + 97]))
        if start == 97 * 150:
            monitor = pickle.loads(pickle.dumps(monitor))
    streams.assert_same_bits(np.concatenate([*rows, monitor.finish()]), whole)


def test_measures_that_need_the_clean_signal_are_refused():
    with pytest.raises(ValueError, match="needs a clean reference"):
        streamndr.Monitor(RATE, reference="noisy", measures="c_short")
    with pytest.raises(ValueError, match="needs a noisy reference"):
        streamndr.Monitor(RATE, measures="ndr_estimate")


def test_a_talker_who_turns_quiet_is_still_judged():
    clean = signals.speech(16, RATE) * np.repeat([1, 0.1], 8 * RATE)
    readings = streamndr.trace(clean + rumble(len(clean)) / 30, clean, RATE, **NOISY)
    assert readings["active"][readings["time"] > 10].mean() > 0.7


@pytest.mark.parametrize("command", ["score", "watch"])
def test_at_0_db_a_late_perfect_enhancer_passes_and_a_muted_one_fails(command, tmp_path):
    clean, noisy = call(14, 0)
    given = signals.write(tmp_path / "input.wav", noisy, RATE)
    for output, status in (signals.delayed(clean, 240), 0), (0 * clean, 1):
        path = signals.write(tmp_path / "output.wav", output, RATE)
        assert commands.run(command, given, path, "--reference", "noisy", "--min", "ndr_estimate=0.7").status == status


def test_a_late_output_is_aligned_at_0_db():
    clean, noisy = call(10, 0)
    late, monitor = signals.delayed(clean, 240), streamndr.Monitor(RATE, reference="noisy")
    streams.run(monitor, noisy, late[: len(noisy)])
    for scores in streamndr.score(noisy, late, RATE, reference="noisy"), monitor.summary():
        assert scores.locked
        assert scores.delay == pytest.approx(0.03, abs=1e-3)


@pytest.mark.parametrize(
    ("seconds", "snr_db", "is_said"), [(12, 5, True), (12, 25, False), (12, 99, False), (4, 99, False)]
)
def test_a_noisy_reference_that_was_given_as_clean_gets_a_remark(seconds, snr_db, is_said):
    clean, noisy = call(seconds, snr_db)
    assert (
        any(
            "--reference noisy" in line
            for line in remarks(streamndr.score(noisy, clean, RATE), resolve({}, streaming=False))
        )
        == is_said
    )


def test_a_knock_on_the_microphone_does_not_hide_the_speech_after_it():
    clean, noisy = call(12, 15)
    noisy[4 * RATE : 4 * RATE + 800] += rumble(800, seed=2) / rumble(800, seed=2).std() * 30 * clean.std()
    readings = streamndr.trace(noisy, clean, RATE, **NOISY)
    assert readings["active"][readings["time"] > 6].mean() > 0.7


def test_a_stall_is_mended_in_a_monitors_summary():
    clean, noisy = call(12)
    output = 0.3 * clean
    stalled, monitor = np.insert(output, 6 * RATE, np.zeros(800)), streamndr.Monitor(RATE, reference="noisy")
    monitor.push(noisy, stalled)
    monitor.finish()
    assert monitor.summary().inserted == pytest.approx(0.1, abs=0.01)
    expected = streamndr.score(noisy, output, RATE, **NOISY)["ndr_estimate"]
    assert monitor.summary()["ndr_estimate"] == pytest.approx(expected, abs=0.005)


def test_speech_that_is_heard_but_not_trusted_lowers_judged():
    loud, quiet = (streamndr.score(call(12, snr_db)[1], call(12)[0], RATE, **NOISY) for snr_db in (-6, 20))
    assert loud.judged < 0.9 < 0.95 < quiet.judged
