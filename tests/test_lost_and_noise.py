"""`lost` and `noise_db`, on damage whose effect is known."""

import numpy as np
import pytest

import streamndr
from tests import reference, signals, streams

RATE = 16_000
BOTH = ["lost", "noise_db"]


def score(clean, processed, rate=RATE, **options):
    return streamndr.score(clean, processed, rate, measures=BOTH, **{"delay": 0, "gain_db": 0} | options)


def trace(clean, processed):
    return streamndr.trace(clean, processed, RATE, measures=BOTH, delay=0, gain_db=0)


def tone(count, hertz, level_db):
    return np.sqrt(2) * 10 ** (level_db / 20) * np.sin(2 * np.pi * hertz * np.arange(count) / RATE)


def bursts(seconds, level_db=-20.0, dips_db=-80.0):
    """A 1 kHz tone that is on for 0.3 s in every 0.6, so that its power in speech is known."""
    count = round(seconds * RATE)
    return np.where(np.arange(count) % 9600 >= 4800, tone(count, 1000, level_db), tone(count, 1000, dips_db))


@pytest.fixture(scope="module")
def clean():
    return signals.speech(12)


def test_nothing_is_lost_from_a_copy_or_to_added_noise(clean):
    assert score(clean, clean)["lost"] == 0
    assert score(clean, signals.mix(clean, 0))["lost"] < 0.002


@pytest.mark.parametrize(("zeroed", "expected"), [(0.25, 0.23), (0.5, 0.47), (1, 1)])
def test_lost_is_the_share_that_was_zeroed(clean, zeroed, expected):
    kept = np.arange(len(clean)) / RATE % 0.8 >= 0.8 * zeroed
    assert score(clean, clean * kept)["lost"] == pytest.approx(expected, abs=0.05)


def test_a_loss_counts_from_15_db(clean):
    assert [score(clean, clean * 10 ** (-loss / 20))["lost"] for loss in (14.9, 15.1)] == [0, 1]


def test_lost_sees_the_band_above_4_khz_only_if_both_rates_have_it(clean):
    assert 0.04 < score(clean, signals.scale_band(clean, RATE, 4300, 8000))["lost"] < 0.11
    assert score(clean, signals.speech(12, 8000), (RATE, 8000))["lost"] == 0


def test_a_band_that_clean_never_had_cannot_be_lost(clean):
    narrow = signals.scale_band(clean, RATE, 3500, 8000)
    assert score(narrow + signals.noise(len(clean), level_db=-100), narrow)["lost"] == 0


def test_a_breath_before_the_first_word_may_be_removed():
    room, breath = signals.noise(4000, level_db=-80), signals.noise(6000, level_db=-55)
    words = signals.speech(2.5, start=0.2)
    clean, gated = np.r_[room, breath, room, words], np.r_[room, 0 * breath, room, words]
    assert score(clean, gated)["lost"] == 0
    assert trace(clean, gated)["lost"][150:].max() == 0


def test_a_loud_sound_later_on_does_not_wipe_out_a_loss(clean):
    slam = signals.noise(1600, level_db=10)
    assert score(np.r_[clean, slam], np.r_[0 * clean, slam])["lost"] > 0.9


@pytest.mark.parametrize("hertz", [150, 2000, 6000, 7900])
def test_noise_db_is_the_power_in_the_pauses_over_the_power_of_speech(hertz):
    clean = bursts(6)
    assert score(clean, clean + tone(len(clean), hertz, -45))["noise_db"] == pytest.approx(-25, abs=0.6)


def test_noise_db_follows_the_snr_and_stops_at_its_floor(clean):
    copy, at_20, at_10 = (score(clean, y)["noise_db"] for y in (clean, signals.mix(clean, 20), signals.mix(clean, 10)))
    assert copy < -30
    assert (at_20, at_10) == pytest.approx((-22, -12), abs=1.5)
    assert score(clean, 0 * clean)["noise_db"] == -100


def test_a_fricative_is_not_a_pause():
    clean = bursts(6)
    clean += np.where(np.arange(len(clean)) % 19_200 < 4800, tone(len(clean), 6000, -30), 0)
    assert score(clean, clean)["noise_db"] < -50


@pytest.mark.parametrize("speech_only", [False, True])
def test_a_howl_in_a_pause_shows(clean, speech_only):
    room = signals.noise(3 * RATE, level_db=-70)
    paused = np.r_[clean[: 4 * RATE], room, room, room, clean[: 4 * RATE]]
    howling = np.r_[clean[: 4 * RATE], room, tone(len(room), 2000, -6), room, clean[: 4 * RATE]]
    assert score(paused, howling, speech_only=speech_only)["noise_db"] > 0
    readings = trace(paused, howling)
    before, during, after = np.interp([6.9, 7.5, 10.7], readings["time"], readings["noise_db"])
    assert max(before, after) < -40 < 0 < during


def test_the_words_after_a_bump_of_the_microphone_are_not_a_pause(clean):
    bumped = clean.copy()
    bumped[8 * RATE : 9 * RATE] += signals.noise(RATE, level_db=6) * np.exp(-np.arange(RATE) / 800)
    assert np.nanmax(trace(bumped, bumped)["noise_db"][200:]) < -18


def test_noise_before_the_first_word_shows():
    room, words = signals.noise(RATE, level_db=-70), bursts(3)[4800:]
    assert score(np.r_[room, words], np.r_[tone(RATE, 2000, -20), words])["noise_db"] > -10


def test_the_quietest_frames_stand_in_where_clean_has_no_pause_and_are_renewed():
    clean = bursts(20, dips_db=-40)
    processed = clean + signals.mute(tone(len(clean), 3000, -25), RATE, 0, 8.1)
    assert score(clean[: 4 * RATE], processed[: 4 * RATE])["noise_db"] == pytest.approx(-20, abs=0.6)
    readings = trace(clean, processed)
    assert readings["noise_db"][-1] == pytest.approx(-5, abs=0.6)
    slow = reference.Pair(clean, processed, RATE)
    streams.assert_close(readings, {name: slow.running(name) for name in BOTH}, BOTH)


def test_both_are_undefined_without_speech():
    room = signals.noise(2 * RATE)
    assert np.isnan(list(score(room, room).values())).all()


def test_what_was_scored_before_the_delay_was_found_is_forgotten(clean):
    monitor = streamndr.Monitor(RATE, measures=BOTH)
    streams.run(monitor, clean, signals.delayed(clean, 4000))
    assert monitor.summary()["lost"] == 0
    assert monitor.summary()["noise_db"] < -30


def live(clean, processed, **options):
    monitor = streamndr.Monitor(RATE, measures=BOTH, **options)
    streams.run(monitor, clean, processed)
    return monitor.summary()


def whole(clean, processed, **options):
    return streamndr.score(clean, processed, RATE, measures=BOTH, **options)


@pytest.mark.parametrize("judge", [live, whole])
@pytest.mark.parametrize("gain", [0.1, 4])
def test_a_volume_setting_changes_neither(clean, judge, gain):
    noisy = signals.mix(clean, 20)
    assert dict(judge(clean, gain * noisy)) == pytest.approx(dict(score(clean, noisy)), rel=0.01, abs=1e-3)


@pytest.mark.parametrize("judge", [live, whole])
def test_inserted_noise_counts_as_a_pause_and_inserted_silence_does_not(clean, judge):
    stalled, spliced = (np.insert(clean, 6 * RATE, signals.noise(RATE // 2, level_db=level)) for level in (-300, -10))
    assert dict(judge(clean, stalled)) == pytest.approx(dict(score(clean, clean)), rel=0.03, abs=0.01)
    assert judge(clean, spliced)["noise_db"] > 0
