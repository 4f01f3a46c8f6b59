"""`delay="auto"`: finding the delay, following its drift, and not finding one that is not there."""

import csv

import numpy as np
import pytest
import scipy.interpolate
import scipy.signal
import soundfile

import streamndr
from tests import chains, signals

RATE = 16_000
COHERENCES = ["msc", "csii_live"]
PAIRS = "rnnoise webrtc webrtc_agc speex noisereduce afftdn mp3 codec2 cmgan noisy mpsenet".split()  # noqa: SIM905


@pytest.fixture(params=PAIRS)
def real_pair(request, shared):
    folder = shared / "audio" / "pairs"
    with (folder / "expected.csv").open() as file:
        (expected,) = (row for row in csv.DictReader(file) if row["pair"] == request.param)
    clean, rate = soundfile.read(folder / f"{request.param}_clean.flac")
    processed, _ = soundfile.read(folder / f"{request.param}_processed.flac")
    is_vocoder = request.param == "codec2"
    tolerances = (0.006, 0.03) if is_vocoder else (1 / 8_000, 0.005)
    return clean, processed, rate, expected, int(expected["delay_samples"]) / rate, tolerances


def monitored(clean, processed, rate=RATE, **options):
    monitor, length = streamndr.Monitor(rate, **options), min(len(clean), len(processed))
    return monitor, np.concatenate([monitor.push(clean[:length], processed[:length]), monitor.finish()])


def drifted(samples, ppm):
    """The same sound on a clock that makes it `ppm` microseconds later every second."""
    dense = scipy.signal.resample_poly(samples, 8, 1, window=("kaiser", 10))
    positions = 8 * np.arange(len(samples)) * (1 - 1e-6 * ppm)
    return scipy.interpolate.CubicSpline(np.arange(len(dense)), dense)(positions[positions < len(dense) - 1])


def restarts(readings):
    return int((np.diff(readings["ready"].astype(int)) < 0).sum())


def test_real_enhancers_score_as_if_aligned_by_hand(real_pair):
    clean, processed, rate, expected, delay, (seconds, score) = real_pair
    scores = streamndr.score(clean, processed, rate, gain_db=0)
    assert scores.locked
    assert scores.delay == pytest.approx(delay, abs=seconds)
    assert dict(scores) == pytest.approx({name: float(expected[name]) for name in scores}, abs=score)


@pytest.mark.parametrize("offset", [-9.5, -0.7, 0.5, 9.9])
def test_it_finds_early_late_and_inverted_output(real_pair, offset):
    clean, processed, rate, _, delay, (seconds, _) = real_pair
    lead = np.zeros(round(abs(offset) * rate))
    shifted = (clean, -np.r_[lead, processed]) if offset > 0 else (np.r_[lead, clean], -processed)
    assert streamndr.score(*shifted, rate).delay == pytest.approx(delay + offset, abs=seconds)


def test_a_monitor_locks_within_two_seconds_of_speech_and_stays(real_pair):
    clean, processed, rate, _, delay, (seconds, _) = real_pair
    _, readings = monitored(clean, processed, rate)
    locked = readings[readings["locked"]]
    assert locked["time"][0] - readings["time"][readings["active"]][0] < 2
    np.testing.assert_allclose(locked["delay"], delay, atol=seconds)
    assert restarts(readings) == 0


def test_it_finds_most_short_clips_in_loud_babble(shared):
    babble, _ = soundfile.read(shared / "audio" / "noise" / "babble12_librispeech.flac")
    random, found = np.random.default_rng(0), []
    for path in sorted((shared / "audio" / "speech").glob("libri_*.flac")):
        speech, _ = soundfile.read(path)
        for start in range(4_000, len(speech) - 28_000, 12_000):
            delay = random.integers(-1_600, 3_200)
            clean, late = speech[start : start + 24_000], speech[start - delay : start - delay + 24_000]
            noise = np.roll(babble, random.integers(len(babble)))[:24_000]
            scores = streamndr.score(clean, late + noise * late.std() / noise.std() * 10 ** (5 / 20), RATE)
            assert not scores.locked or abs(scores.delay * RATE - delay) <= 2
            found.append(scores.locked)
    assert np.mean(found) >= 0.95


@pytest.mark.parametrize("rates", [(8_000, 8_000), (44_100, 44_100), (48_000, 48_000), (48_000, 16_000)])
def test_the_delay_is_right_to_an_input_sample(rates):
    clean, processed = signals.speech(4, rates[0]), signals.mix(signals.speech(4, rates[1]), 10)
    scores = streamndr.score(clean, signals.delayed(processed, 331), rates)
    assert scores.delay == 331 / rates[1]


def test_it_looks_no_further_than_max_delay():
    clean, processed = signals.pair(5)
    late = signals.delayed(processed, RATE // 2)
    assert streamndr.score(clean, late, RATE, max_delay=0.5).delay == 0.5
    assert not streamndr.score(clean, late, RATE, max_delay=0.4).locked


@pytest.mark.parametrize("is_related", [True, False])
def test_no_delay_and_no_lock_both_give_the_very_scores_of_delay_zero(is_related):
    clean, processed = signals.pair(5)
    processed = processed if is_related else signals.noise(len(clean))
    for options in {"measures": "all"}, {"measures": "all", "speech_only": True}:
        found, given = (streamndr.score(clean, processed, RATE, delay=d, **options) for d in ("auto", 0))
        assert (dict(found), found.locked) == (dict(given), is_related)
    found, given = (monitored(clean, processed, measures="all", delay=d)[0].summary() for d in ("auto", 0))
    assert dict(found) == dict(given)


def test_frames_before_the_lock_are_scored_again_at_the_delay_that_was_found():
    clean = signals.speech(6)
    monitor, readings = monitored(clean, signals.delayed(clean, 480), measures=["c_short", "c_time", "msc"])
    assert dict(monitor.summary()) == pytest.approx({"c_short": 1, "c_time": 1, "msc": 1})
    assert monitor.summary().seconds == pytest.approx(5.97, abs=0.008)
    assert readings["ready"].argmax() == 191


def test_dead_output_becomes_ready_without_a_lock_and_stays_in_the_summary():
    clean = signals.speech(12)
    monitor, readings = monitored(clean, signals.mute(signals.delayed(clean, 480), RATE, 0, 7))
    first = readings[readings["ready"]][0]
    assert not first["locked"] and first["ndr"] == 0
    assert readings["active"][: readings["ready"].argmax() + 1].sum() == 375
    assert monitor.summary().delay == 0.03 and monitor.summary()["ndr"] < 0.5


@pytest.mark.parametrize(("rate", "ppm"), [(8_000, 200), (16_000, -200), (48_000, 200), (16_000, 20)])
def test_drift_is_followed_without_a_restart_and_does_not_pass_for_distortion(rate, ppm):
    clean = signals.speech(20, rate)
    steady = signals.delayed(signals.mix(clean, 20), rate // 50)
    drifting = drifted(steady, ppm)
    (before, still), (after, moving) = (monitored(clean, y, rate, measures=COHERENCES) for y in (steady, drifting))

    for readings in moving[moving["locked"]], streamndr.trace(clean, drifting, rate):
        np.testing.assert_allclose(readings["delay"], 0.02 + 1e-6 * ppm * readings["time"], atol=1e-3)
        assert restarts(readings) == 0
    ready = moving[moving["ready"]]
    np.testing.assert_allclose(ready["msc"], np.interp(ready["time"], still["time"], still["msc"]), atol=0.05)
    assert dict(after.summary()) == pytest.approx(dict(before.summary()), abs=0.05)
    whole = [dict(streamndr.score(clean, y, rate, measures=[*COHERENCES, "csii"])) for y in (steady, drifting)]
    assert whole[1] == pytest.approx(whole[0], abs=0.05)


@pytest.mark.parametrize("trouble", ["pause", "muted", "noise", "other speech"])
def test_the_delay_is_kept_and_readings_stay_ready_through(trouble):
    clean = np.tile(signals.speech(4), 6)  # Looped, so that it also matches itself 4 s away.
    processed, stretch = signals.mix(clean, 10), slice(6 * RATE, 16 * RATE)
    others = {"noise": signals.noise(10 * RATE), "other speech": signals.speech(10, start=4.5)}
    processed[stretch] = others.get(trouble, 0)
    clean[stretch] *= trouble != "pause"
    processed = signals.delayed(processed, 200)

    for readings in monitored(clean, processed)[1], streamndr.trace(clean, processed, RATE):
        later = readings[readings["time"] > 4]
        assert later["ready"].all() and set(later["delay"]) == {200 / RATE}


TIME = np.arange(8 * RATE) / RATE
UNRELATED = {
    "other speech": lambda: (signals.speech(7), signals.speech(7)[::-1]),
    "speech and noise": lambda: (signals.speech(8), signals.noise(8 * RATE)),
    "noises": lambda: (signals.noise(8 * RATE, 1), signals.noise(8 * RATE, 2)),
    "a tone": lambda: (np.sin(2000 * TIME), np.sin(2000 * TIME + 1)),
    "beating tones": lambda: [np.sin(2000 * TIME + phase) + np.sin(2020 * TIME + 2 * phase) for phase in (0, 1)],
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_there_is_no_false_lock_on(kind):
    clean, processed = UNRELATED[kind]()
    assert not streamndr.score(clean, processed, RATE).locked
    assert not monitored(clean, processed)[1]["locked"].any()


def test_no_reader_locks_on_another(shared):
    readers = [soundfile.read(path)[0] for path in sorted((shared / "audio" / "speech").glob("libri_*.flac"))]
    for index, clean in enumerate(readers):
        for processed in readers[:index]:
            assert not streamndr.score(clean, processed, RATE, trim=True).locked


@pytest.mark.parametrize("muted_at", np.arange(6, 9, 0.25))
def test_a_mute_in_a_looped_recording_is_not_a_jump_of_one_loop(muted_at):
    clean = np.tile(signals.speech(3, start=1), 7)
    processed = signals.mute(signals.delayed(signals.mix(clean, 15), 320), RATE, muted_at, muted_at + 5)
    assert set(streamndr.trace(clean, processed, RATE)["delay"]) == {0.02}


@pytest.mark.parametrize("delay", [0.006, 0.01, 0.2])
def test_crosstalk_does_not_stand_in_for_muted_output(delay):
    clean = signals.speech(20)
    late = signals.delayed(signals.mix(clean, 15), round(delay * RATE))[: len(clean)]
    processed = signals.mute(late, RATE, 6, 14) + clean / 1000
    for readings in monitored(clean, processed)[1], streamndr.trace(clean, processed, RATE):
        assert set(readings["delay"][readings["locked"]]) == {delay}


def test_crosstalk_that_comes_long_before_the_output_is_not_the_first_delay():
    clean = signals.speech(10)
    processed = signals.delayed(clean, 2 * RATE) + np.pad(clean, (0, 2 * RATE)) / 1000
    for scores in (
        streamndr.score(clean, processed, RATE),
        monitored(np.pad(clean, (0, 2 * RATE)), processed)[0].summary(),
    ):
        assert (scores.delay, scores.inserted) == (2, 0)


def test_an_echo_as_loud_as_the_speech_is_not_taken_for_the_delay():
    clean = signals.speech(10)
    direct = signals.delayed(signals.mix(clean, 10), 4_800)
    processed = direct + np.roll(direct, 960)
    for readings in monitored(clean, processed)[1], streamndr.trace(clean, processed, RATE):
        assert set(readings["delay"][readings["time"] > 3]) == {0.3}


@pytest.mark.parametrize("direct_db", [0, -6, -10])
@pytest.mark.parametrize("t60", [0.3, 0.8])
def test_in_a_room_the_delay_is_that_of_the_direct_sound(t60, direct_db):
    clean = signals.speech(10)
    processed = signals.delayed(chains.in_a_room(clean, RATE, t60, direct_db, np.random.default_rng(1)), 320)
    found, given = (
        streamndr.score(clean, processed, RATE, delay=d, measures="ndr,c_short,stoi") for d in ("auto", 0.02)
    )
    assert (found.delay, found.skipped, found.inserted) == (0.02, 0, 0)
    assert dict(found) == pytest.approx(dict(given), abs=0.005)


@pytest.mark.parametrize("snr_db", [-10, -20])
def test_the_search_does_not_flatter_speech_that_is_buried_in_babble(snr_db):
    clean = signals.speech(10)
    babble = sum(signals.speech(10, start=start)[::-1] for start in range(1, 9))
    processed = clean + babble * clean.std() / babble.std() * 10 ** (-snr_db / 20)
    found, given = (streamndr.score(clean, processed, RATE, delay=d, measures="ndr,c_short,stoi") for d in ("auto", 0))
    assert dict(found) == pytest.approx(dict(given), abs=0.005)


def test_the_lock_is_lost_while_the_output_is_other_sound_but_not_while_it_is_silent():
    clean, stretch = signals.speech(20), slice(5 * RATE, 13 * RATE)
    other, silent = clean.copy(), clean.copy()
    other[stretch], silent[stretch] = signals.noise(8 * RATE), 0
    for readings in monitored(clean, other)[1], streamndr.trace(clean, other, RATE):
        lost = readings["time"][~readings["locked"] & (readings["time"] > 2)]
        assert 8 < lost[0] < 10.5 and 12.5 < lost[-1] < 14
    assert not streamndr.score(clean[: 12 * RATE], other[: 12 * RATE], RATE).locked
    assert streamndr.trace(clean, silent, RATE)["locked"].all()
