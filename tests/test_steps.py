"""A delay that steps, and audio that goes missing: every moment of speech is judged, once."""

import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

import streamndr
from streamndr import realtime
from streamndr.kernel import entry
from tests import chains, signals, streams

RATE = 16_000
THREE = "ndr,c_short,stoi"


def monitored(clean, processed, sizes=(4096,), **options):
    monitor = streamndr.Monitor(RATE, **options)
    return monitor, streams.run(monitor, clean, processed, sizes)


def with_a_pause(seconds=3):
    """Speech with room tone put in at 7 s."""
    return np.insert(signals.speech(12), 7 * RATE, signals.noise(seconds * RATE, level_db=-65))


@pytest.mark.parametrize("by", [-0.5, -0.04, -0.014, -0.005, 0.002, 0.01, 0.016, 0.024, 0.3])
def test_a_step_is_found_within_two_seconds_and_restarts_nothing(by):
    clean = signals.speech(14)
    monitor, readings = monitored(clean, chains.edited(signals.mix(clean, 5), RATE, [(0, 0.02), (6, by)])[0])
    assert set(np.round(readings["delay"][readings["time"] > 8], 6)) == {round(0.02 + by, 6)}
    assert readings["ready"][191:].all()
    np.testing.assert_allclose(np.diff(readings["time"]), 0.008, atol=1e-9)
    scores = monitor.summary()
    assert (scores.skipped, scores.inserted, scores.judged) == pytest.approx((max(-by, 0), max(by, 0), 1), abs=2e-4)


@pytest.mark.parametrize("by", [-0.1, 0.005, 0.25])
def test_whole_signals_place_a_step_where_it_happened(by):
    clean = signals.speech(14)
    readings = streamndr.trace(clean, chains.edited(signals.mix(clean, 5), RATE, [(6, by)])[0], RATE)
    assert readings["time"][readings["delay"] != 0][0] == pytest.approx(6, abs=0.1 if abs(by) > 0.008 else 0.5)


@pytest.mark.parametrize("stall", [0.05, 3, 9.9])
def test_the_windows_and_the_summary_are_mended_as_if_there_had_been_no_stall(stall):
    clean = signals.speech(22)
    steady = signals.suppress(signals.mix(clean, 10), RATE)
    before, expected = monitored(clean, steady, measures="all")
    after, readings = monitored(clean, chains.edited(steady, RATE, [(6, stall)])[0], measures="all")
    later = readings["time"] > 6.5 + stall
    for name in after.names:
        tolerance = 1 if name == "noise_db" else 0.03
        np.testing.assert_allclose(readings[name][later], expected[name][later], atol=tolerance, err_msg=name)
        for speech_only in False, True:
            mended, true = (monitor.summary(speech_only=speech_only)[name] for monitor in (after, before))
            assert mended == pytest.approx(true, abs=tolerance / 3), name


@pytest.mark.parametrize("cuts", [[(0, -1.2)], [(3, -0.3), (8, -1.8)], [(4, -9.9)], [(25.2, -0.8)]], ids=str)
def test_speech_that_was_dropped_scores_as_if_muted(cuts):
    clean = signals.speech(26, start=0.3)
    processed, delays = chains.edited(clean, RATE, cuts)
    muted = np.where(np.isnan(delays) & (np.arange(len(clean)) < 25.9 * RATE), 0, clean)
    scores, expected = (streamndr.score(clean, y, RATE, measures=f"{THREE},lost") for y in (processed, muted))
    assert dict(scores) == pytest.approx(dict(expected), abs=0.03)
    assert scores["lost"] > 0.02
    assert scores.skipped == pytest.approx(np.sum(muted != clean) / RATE, abs=0.11)
    if cuts[0][0]:
        live, steady = (monitored(clean, y, measures="ndr,c_short,lost")[0].summary() for y in (processed, muted))
        assert dict(live) == pytest.approx(dict(steady), abs=0.03)


def test_a_given_delay_gives_no_pass_for_missing_ends_either():
    clean = signals.speech(5, start=0.3)
    chopped = clean[RATE // 2 : -RATE // 2]
    scores = streamndr.score(clean, chopped, RATE, delay=-0.5, measures="stoi")
    assert scores["stoi"] < 0.9 and scores.skipped == pytest.approx(0.9)
    trimmed = streamndr.score(clean, chopped, RATE, delay=-0.5, measures="stoi", trim=True)
    assert (trimmed["stoi"], trimmed.skipped, trimmed.judged) == pytest.approx((1, 0, 0.8), abs=0.05)


@pytest.mark.parametrize("where", ["start", "middle", "end"])
def test_pauses_that_were_dropped_count_in_no_measure(where):
    clean = with_a_pause()
    cuts = {"start": (clean[7 * RATE :], 0, 2.7), "middle": (clean, 7.25, 2.5), "end": (clean[: 8 * RATE], 7.3, 0.7)}
    clean, start, seconds = cuts[where]
    scores = streamndr.score(clean, chains.edited(clean, RATE, [(start, -seconds)])[0], RATE, measures=f"{THREE},lost")
    assert dict(scores) == pytest.approx({"ndr": 1, "c_short": 1, "stoi": 1, "lost": 0}, abs=2e-3)
    assert (scores.skipped, scores.judged) == pytest.approx((seconds - 0.1 * (where == "end"), 1), abs=0.01)


def test_the_end_is_excused_for_as_long_as_the_delay():
    clean = signals.speech(10)
    late = signals.delayed(clean, 3 * RATE)[: len(clean)]
    for scores in streamndr.score(clean, late, RATE), monitored(clean, late)[0].summary():
        assert (scores["ndr"], scores["c_short"], scores.skipped) == pytest.approx((1, 1, 0), abs=1e-6)
        assert scores.judged == pytest.approx(0.7, abs=0.05)
    with pytest.raises(ValueError, match=r"ends 4\.10 s before"):
        streamndr.score(clean, late[: round(8.9 * RATE)], RATE)


def test_a_monitors_streams_may_begin_apart():
    clean = signals.speech(10)
    scores = monitored(clean, clean[2 * RATE :])[0].summary()
    assert (scores["ndr"], scores["c_short"], scores.skipped) == pytest.approx((1, 1, 0), abs=1e-3)
    assert scores.judged == pytest.approx(0.8, abs=0.05)


def test_inserted_noise_is_counted_and_inserted_silence_or_concealment_is_not():
    clean, at = signals.speech(12), 6 * RATE
    fillings = signals.noise(RATE, level_db=-10), np.zeros(RATE), np.tile(clean[at - 160 : at], 12)
    noise, silence, concealment = (
        streamndr.score(clean, np.insert(clean, at, filling), RATE, measures="noise_db") for filling in fillings
    )
    plain = streamndr.score(clean, clean, RATE, measures="noise_db")["noise_db"]
    assert (noise.inserted, silence.inserted, concealment.inserted) == pytest.approx((1, 1, 0.12))
    assert noise["noise_db"] > 0
    assert [silence["noise_db"], concealment["noise_db"]] == pytest.approx([plain, plain], abs=0.1)


@pytest.mark.parametrize("factor", [0.98, 1.02])
def test_time_stretching_is_no_damage(factor):
    clean = signals.speech(15)
    processed = chains.stretched(clean, RATE, factor)
    readings = monitored(clean, processed)[1]
    assert streamndr.score(clean, processed, RATE)["c_short"] > 0.95
    assert readings["c_short"][readings["ready"] & readings["active"]].mean() > 0.9


@pytest.mark.parametrize("percent", [-2, -1, 1, 2])
def test_speech_at_another_speed_is_followed_as_a_line_and_counted(percent):
    clean = signals.speech(12)
    processed = scipy.signal.resample_poly(clean, 100 + percent, 100)
    readings, scores = streamndr.trace(clean, processed, RATE), streamndr.score(clean, processed, RATE)
    np.testing.assert_allclose(readings["delay"], percent / 100 * (readings["time"] - 0.016), atol=0.006)
    assert scores.inserted - scores.skipped == pytest.approx(0.12 * percent, abs=0.015)


def test_a_cut_in_speech_at_another_speed_is_still_a_cut():
    clean = signals.speech(16)
    processed = scipy.signal.resample_poly(chains.edited(clean, RATE, [(8, -0.1)])[0], 102, 100)
    assert streamndr.score(clean, processed, RATE).skipped > 0.07


def test_a_lock_that_is_lost_stays_lost_in_speech_at_another_speed():
    clean = signals.speech(20)
    processed = scipy.signal.resample_poly(clean, 101, 100)
    processed[12 * RATE :] = signals.noise(len(processed) - 12 * RATE, level_db=-25)
    assert not streamndr.score(clean, processed, RATE).locked


def test_regular_stalls_stay_steps():
    clean = signals.speech(12)
    processed = chains.edited(clean, RATE, [(time, 0.025) for time in range(1, 12)])[0]
    assert len(set(streamndr.trace(clean, processed, RATE)["delay"].round(3))) < 30


def test_a_jitter_buffer_in_noise_is_followed():
    clean = signals.speech(20)
    processed, delays = chains.edited(signals.mix(clean, 5), RATE, chains.jitter(20, 0.7, np.random.default_rng(0)))
    readings = streamndr.trace(clean, processed, RATE)
    truth = delays[np.round((readings["time"] - 0.016) * RATE).astype(int)]
    level = np.convolve(clean**2, np.ones(512), "same")[np.round((readings["time"] - 0.016) * RATE).astype(int)]
    is_speech = (level > np.percentile(level, 95) / 100) & ~np.isnan(truth)
    assert np.mean(abs(readings["delay"] - truth)[is_speech] <= 0.008) > 0.94
    assert monitored(clean, processed)[1]["ready"][191:].all()


def test_a_delay_that_keeps_growing_is_followed_until_memory_is_full_and_is_then_an_error():
    clean = signals.speech(60)
    processed = chains.edited(signals.mute(clean, RATE, 20, 23), RATE, [(time, 0.8) for time in range(2, 58, 2)])[0]
    monitor, rows = streamndr.Monitor(RATE), []
    with pytest.raises(ValueError, match=r"delay has grown to 1\d\.\d s.*max_delay"):
        for at in range(0, len(clean), 1600):
            rows.append(monitor.push(clean[at : at + 1600], processed[at : at + 1600]))
    readings = np.concatenate(rows)
    assert readings["delay"].max() > 12 and readings["ready"][191:].all()
    assert readings["ndr"][readings["time"] > 20].min() == 0
    assert readings["c_short"][readings["time"] > 26].max() > 0.95
    assert realtime.push(monitor.state, *np.zeros((2, 1), np.float32), monitor.allocate(1)) == realtime.OUTGROWN


def test_the_push_that_outgrows_a_monitor_returns_its_rows_even_if_they_fill_their_array(monkeypatch):
    clean, monitor = signals.speech(2)[: 131 * 128 + 32], streamndr.Monitor(RATE, delay=0)

    def push_and_outgrow(*arguments):
        count = entry.push(*arguments)
        monitor._engine.is_outgrown = True
        return count

    monkeypatch.setattr("streamndr.monitor.push", push_and_outgrow)
    assert len(monitor.push(clean, clean)) == len(monitor._rows)


def test_the_latest_reading_is_the_last_row_while_frames_are_scored_again():
    clean = signals.speech(10).astype(np.float32)
    processed = chains.edited(signals.mix(clean, 10), RATE, [(3, 0.2), (6, 0.3)])[0].astype(np.float32)
    monitor = streamndr.Monitor(RATE)
    out, last = monitor.allocate(256), None
    for at in range(0, len(clean), 256):
        if count := realtime.push(monitor.state, clean[at:][:256], processed[at:][:256], out):
            last = out[count - 1].tolist()
        if last:
            np.testing.assert_equal(monitor.latest().tolist(), last)


def test_a_step_from_further_back_than_the_rings_reach_is_mended_as_far_as_they_do():
    clean = signals.speech(30)
    processed = signals.mute(chains.edited(clean, RATE, [(0, 0.1)])[0], RATE, 0, 20)
    monitor, readings = monitored(clean, processed, max_delay=1)
    assert readings["c_short"][readings["time"] > 22.5].min() > 0.999
    assert monitor.summary()["ndr"] == pytest.approx(streamndr.score(clean, processed, RATE)["ndr"], abs=0.03)


def test_audio_that_has_been_overwritten_is_not_scored_again():
    clean = np.r_[signals.speech(22), np.zeros(10 * RATE)]
    processed = signals.mute(signals.delayed(clean, 1600), RATE, 0, 20)
    monitor = streamndr.Monitor(RATE)
    monitor.push(clean, processed[: 21 * RATE])  # The lock comes while clean is not yet far ahead.
    ahead = streamndr.Monitor(RATE)
    ahead.push(clean[: 30 * RATE], processed[: 19 * RATE])
    ahead.push(clean[30 * RATE :], processed[19 * RATE : 21 * RATE])
    assert ahead.summary().locked
    assert ahead.summary()["ndr"] == pytest.approx(monitor.summary()["ndr"], abs=0.02)


def test_rows_that_a_cut_sets_free_wait_for_room_and_are_the_same():
    clean = signals.speech(16).astype(np.float32)
    processed = chains.edited(clean, RATE, [(3, 2), (7, -2)])[0].astype(np.float32)
    monitor, rows = streamndr.Monitor(RATE), []
    out = monitor.allocate(128)
    for at in range(0, len(clean), 128):
        count = realtime.push(monitor.state, clean[at : at + 128], processed[at : at + 128], out)
        assert count >= 0
        rows.append(out[:count].copy())
    streams.assert_same_bits(np.concatenate([*rows, monitor.finish()]), monitored(clean, processed, [len(clean)])[1])


def test_lost_audio_stays_distrusted_when_its_frames_are_scored_again():
    clean, at = signals.speech(10), 5 * RATE
    judged = []
    for processed in clean, chains.edited(clean, RATE, [(4.5, 0.6)])[0]:
        monitor = streamndr.Monitor(RATE)
        monitor.push(clean[:at], processed[:at])
        monitor.mark_gap()
        streams.run(monitor, clean[at:], processed[at:])
        judged.append(monitor.summary(speech_only=True).seconds)
    assert judged[0] == judged[1] < 7


# The first second is left alone, as a monitor excuses a start that is missing.
EDITS = st.lists(st.tuples(st.floats(1.5, 10), st.floats(-1, 1) | st.floats(-0.02, 0.02)), max_size=6).map(sorted)
DAMAGE = st.lists(st.tuples(st.floats(1, 11), st.floats(0.1, 4), st.sampled_from([0, 0.03, 0.2])), max_size=3)


@settings(max_examples=60)
@given(EDITS, DAMAGE, st.sampled_from([0, 10, 40]), st.sampled_from([0, 8, 100]), st.floats(0, 10))
def test_no_stall_slip_or_cut_improves_a_score(edits, damage, snr_db, strength, start):
    clean = signals.speech(12, start=start)
    damaged = signals.suppress(signals.mix(clean, snr_db), RATE, strength)
    for time, seconds, gain in damage:
        damaged[round(time * RATE) : round((time + seconds) * RATE)] *= gain
    moving = chains.edited(damaged, RATE, edits)[0]
    try:
        moved, steady = (dict(streamndr.score(clean, y, RATE, measures=THREE)) for y in (moving, damaged))
    except ValueError as error:  # A cut that nothing after it can place looks like an early end.
        assert "before clean does" in str(error)
        return
    live = [monitored(clean, y)[0].summary(speech_only=True) for y in (moving, damaged)]
    for worse, better in (moved, steady), live:
        assert all(worse[name] <= better[name] + 0.02 for name in worse), (worse, better)
