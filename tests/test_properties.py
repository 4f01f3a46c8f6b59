"""What the measures say about damage whose effect is known."""

import numpy as np
import pytest

import streamndr
from streamndr import catalogue
from tests import signals, streams

RATE = 16_000
CORRELATIONS = ["c_short", "c_short_lp", "c_time", "c_time_lp", "esc", "ncm"]
COHERENCES = ["msc", "csii", "csii_live"]
STOIS = ["stoi", "estoi", "stoi_live", "estoi_live"]


@pytest.fixture(scope="module")
def clean():
    return signals.speech(5)


def score(clean, processed, **options):
    return streamndr.score(clean, processed, RATE, **{"delay": 0, "gain_db": 0} | options)


def bands(clean, processed):
    monitor = streamndr.Monitor(RATE, delay=0, gain_db=0)
    streams.run(monitor, clean, processed)
    return monitor.bands()


def test_identical_signals_get_the_best_score_of_every_measure(clean):
    scores = score(clean, clean, measures="all")
    best = {name: catalogue.MEASURES[name].best for name in scores} | {"si_sdr": 100}
    assert scores["noise_db"] < -25  # Clean's own room tone.
    assert dict(scores) == pytest.approx(best | {"noise_db": scores["noise_db"]}, abs=1e-6)
    assert scores.level_db == pytest.approx(0, abs=1e-9)


def test_muted_output_gets_a_valid_bad_score(clean):
    expected = dict.fromkeys(["ndr", "fwsnrseg", "segsnr", *CORRELATIONS, *COHERENCES, *STOIS], 0)
    expected |= {"snr": 0.5, "snrloss": 1, "lost": 1, "noise_db": -100, "si_sdr": -100}
    scores = dict(score(clean, 0 * clean, measures="all"))
    assert scores.pop("llr") > 1.5 and scores.pop("wss") > 30
    assert scores == pytest.approx(expected, abs=1e-6)


def test_partly_muted_output_scores_lower_and_the_same_every_time(clean):
    first, second = (score(clean, signals.mute(clean, RATE, 2, 4), measures="all") for _ in range(2))
    streams.assert_same_scores(first, second)
    assert all(0 < first[name] < 0.9 for name in ["ndr", "c_short", "stoi", "estoi"])


def test_added_noise_leaves_ndr_at_one_and_suppressing_it_does_not(clean):
    noisy = signals.mix(clean, snr_db=0)
    assert score(clean, noisy)["ndr"] == pytest.approx(1, abs=5e-4)
    gentle, harsh = (score(clean, signals.suppress(noisy, RATE, s))["ndr"] for s in (40, 400))
    assert harsh < gentle < 0.999


def test_a_quarter_of_the_level_lowers_ndr_but_not_c_short(clean):
    scores = score(clean, clean / 4)
    assert dict(scores) == pytest.approx({"ndr": 0.6247, "c_short": 1}, abs=5e-5)
    assert scores.level_db == pytest.approx(-12.0412, abs=1e-3)


def test_gain_db_undoes_a_known_gain(clean):
    scores = score(clean, clean / 10, gain_db=20, measures="ndr,snr")
    assert [scores["ndr"], scores["snr"], scores.level_db] == pytest.approx([1, 1, 0], abs=1e-4)


def test_ndr_sees_only_losses_over_8_66_db(clean):
    assert score(clean, clean * 10 ** (-8.6 / 20))["ndr"] == pytest.approx(1, abs=1e-9)
    assert score(clean, clean * 10 ** (-8.7 / 20))["ndr"] < 0.999


def test_removing_a_band_lowers_only_its_q(clean):
    removed = bands(clean, signals.scale_band(clean, RATE, 1800, 2200))
    assert removed["q"][np.argmin(abs(removed["centre"] - 2000))] < 0.2
    np.testing.assert_allclose(removed["q"][abs(removed["centre"] - 2000) > 350], 1)


def test_c_short_does_not_see_a_band_turned_down(clean):
    quieter = bands(clean, signals.scale_band(clean, RATE, 1700, 2350, gain=0.2))
    band = quieter[np.argmin(abs(quieter["centre"] - 2000))]
    assert band["q"] < 0.6
    # Not quite 1, since the Hamming window leaks a little from the loud bands that were left alone.
    assert band["r2"] > 0.98


def test_gating_only_the_room_tone_costs_ndr_almost_nothing():
    room, words = signals.noise(8000, level_db=-60), signals.speech(2.5, start=0.2)
    gated = np.concatenate([0 * room, words, 0 * room])
    assert score(np.concatenate([room, words, room]), gated)["ndr"] > 0.98


def test_loud_noise_in_place_of_speech_fools_ndr_but_not_its_partner(clean):
    scores = score(clean, signals.noise(len(clean), level_db=-6))
    assert scores["ndr"] == pytest.approx(1, abs=1e-6)
    assert scores["c_short"] < 0.1


def test_long_pauses_lower_c_short_unless_only_speech_is_scored(clean):
    paused = np.concatenate([clean, signals.noise(10 * RATE, level_db=-60), clean])
    hiss = signals.noise(len(paused), seed=1, level_db=-40)
    continuous = score(clean, clean + hiss[: len(clean)])["c_short"]
    whole = score(paused, paused + hiss)
    assert whole["c_short"] < continuous - 0.2
    assert 0.4 < whole.speech < 0.65
    assert score(paused, paused + hiss, speech_only=True)["c_short"] == pytest.approx(continuous, abs=0.05)


def test_live_stoi_is_close_to_the_two_pass_one_on_continuous_speech():
    scores = score(*signals.pair(20), measures=STOIS)
    assert scores["stoi_live"] == pytest.approx(scores["stoi"], abs=0.05)
    assert scores["estoi_live"] == pytest.approx(scores["estoi"], abs=0.05)


@pytest.mark.parametrize("name", catalogue.select("all", streaming=False))
def test_a_measure_does_not_depend_on_which_others_are_on(name):
    clean, processed = signals.pair(2)
    alone = score(clean, processed, measures=[name])
    assert dict(alone) == {name: pytest.approx(score(clean, processed, measures="all")[name], abs=1e-12)}
