"""What a monitor promises about its readings, its summary and its life cycle."""

import copy
import pickle
from collections.abc import Mapping

import numpy as np
import pytest

import streamndr
from streamndr.model import Model
from tests import chains, processes, reference, signals, streams

RATE = 16_000


@pytest.fixture(scope="module")
def pair():
    return signals.pair(4)


def test_readings_have_the_documented_fields(pair):
    readings = streamndr.Monitor(RATE, measures=["esc", "ndr"]).push(*pair)
    assert readings.dtype.names == ("time", "esc", "ndr", "delay", "locked", "ready", "active")
    assert [readings[name].dtype for name in readings.dtype.names] == [np.float64] * 4 + [np.bool_] * 3


def test_there_is_no_reading_before_the_first_frame():
    monitor, clean = streamndr.Monitor(8000, delay=0), signals.speech(1, 8000)
    assert len(monitor.push([], [])) == len(monitor.push(clean[:255], clean[:255])) == 0
    assert monitor.latest() is None
    assert np.isnan(list(monitor.summary().values())).all()
    assert monitor.summary().seconds == 0
    assert monitor.push(clean[255:256], clean[255:256])["time"].tolist() == [0.032]


@pytest.mark.parametrize("measures", ["ndr", "all"])
@pytest.mark.parametrize("rate", [8000, 16_000, 44_100, 48_000])
def test_a_reading_comes_within_1_5_ms_of_its_frames_end(rate, measures):
    monitor, clean = streamndr.Monitor(rate, measures=measures), signals.speech(0.2, rate)
    waits = [
        (i + 1) / rate - time
        for i in range(len(clean))
        for time in monitor.push(clean[i : i + 1], clean[i : i + 1])["time"]
    ]
    assert len(waits) >= 20
    assert max(waits) <= 0.0015


def test_later_pushes_leave_earlier_readings_alone(pair):
    monitor = streamndr.Monitor(RATE)
    readings = monitor.push(pair[0][:2000], pair[1][:2000])
    latest = monitor.latest()
    before = readings.copy()
    monitor.push(pair[0][2000:4000], pair[1][2000:4000])
    streams.assert_same_bits(readings, before)
    assert latest.tolist() == before[-1].tolist()


@pytest.mark.parametrize(("k_frames", "l_frames"), [(192, 192), (48, 100), (100, 48)])
def test_readings_are_ready_once_the_windows_are_full(pair, k_frames, l_frames):
    readings = streamndr.Monitor(RATE, delay=0, k_frames=k_frames, l_frames=l_frames).push(*pair)
    assert readings["locked"].all()
    np.testing.assert_array_equal(readings["ready"], np.arange(len(readings)) >= max(k_frames, l_frames) - 1)


def test_readings_are_not_ready_for_a_window_after_lost_audio(pair):
    monitor = streamndr.Monitor(RATE, delay=0)
    assert monitor.push(*pair)["ready"][-1]
    monitor.mark_gap()
    ready = monitor.push(*pair)["ready"]
    assert not ready[:191].any()
    assert ready[200:].all()


@pytest.mark.parametrize("lag", [-801, -1, 1, 333, 40_000])
def test_a_given_delay_is_taken_out_to_the_sample(pair, lag):
    clean, processed = pair
    monitor = streamndr.Monitor(RATE, delay=lag / RATE, gain_db=0, measures="ndr,c_short,msc")
    late = signals.delayed(processed, lag)
    readings = streams.run(monitor, clean, late, [len(clean)], [len(late)])
    start = max(0, -lag)
    slow = reference.Pair(clean[start:], processed[start:], RATE)
    streams.assert_close(monitor.summary(), {name: slow.summary(name) for name in monitor.names}, monitor.names)
    np.testing.assert_allclose(readings["delay"], lag / RATE)
    np.testing.assert_allclose(readings["time"], slow.time + start / RATE)


@pytest.mark.parametrize("speech_only", [False, True])
@pytest.mark.parametrize("delay", [0, 0.02])
def test_with_a_fixed_delay_the_monitor_score_and_trace_agree(pair, delay, speech_only):
    clean, processed = pair[0], signals.delayed(pair[1], round(delay * RATE))
    options = {"delay": delay, "gain_db": 0, "measures": streams.STREAMING}
    monitor = streamndr.Monitor(RATE, **options)
    readings = streams.run(monitor, clean, processed)
    streams.assert_same_bits(streamndr.trace(clean, processed, RATE, **options), readings)
    scores = streamndr.score(clean, processed, RATE, speech_only=speech_only, **options)
    streams.assert_same_scores(monitor.summary(speech_only=speech_only), scores)


def test_speech_only_is_the_mean_of_the_ready_active_readings(pair):
    clean, processed = (np.concatenate([s, signals.noise(4 * RATE, level_db=-60), s]) for s in pair)
    monitor = streamndr.Monitor(RATE, delay=0, gain_db=0, measures="all")
    readings = streams.run(monitor, clean, processed)
    counted = readings[readings["ready"] & readings["active"]]
    expected = {name: np.nanmean(counted[name]) for name in monitor.names}
    expected["noise_db"] = monitor.summary()["noise_db"]  # It judges the pauses.
    assert dict(monitor.summary(speech_only=True)) == pytest.approx(expected, abs=1e-9)


def test_scores_are_a_read_only_mapping_with_attributes(pair):
    scores = streamndr.score(*pair, RATE, delay=0)
    assert isinstance(scores, Mapping)
    assert list(scores) == ["ndr", "c_short"]
    with pytest.raises(TypeError):
        scores["ndr"] = 1
    with pytest.raises(AttributeError):
        scores.delay = 1
    assert (scores.delay, scores.locked, scores.bad_samples) == (0, True, 0)
    assert scores.seconds == pytest.approx(4, abs=0.032)
    assert scores.speech > 0.8
    assert scores.level_db == pytest.approx(10 * np.log10(np.sum(pair[1] ** 2) / np.sum(pair[0] ** 2)), abs=0.2)
    streams.assert_same_scores(pickle.loads(pickle.dumps(scores)), scores)


def test_looking_at_a_monitor_does_not_disturb_it(pair):
    watched, alone = (streamndr.Monitor(RATE, measures="all") for _ in range(2))
    for blocks in zip(np.split(pair[0], 40), np.split(pair[1], 40), strict=True):
        readings = watched.push(*blocks)
        streams.assert_same_bits(readings, alone.push(*blocks))
        np.testing.assert_equal(watched.latest().tolist(), readings[-1].tolist())
        assert np.mean(watched.bands()["q"]) == pytest.approx(readings["ndr"][-1], abs=1e-6)
        watched.summary()


def test_bands_are_undefined_for_a_measure_that_is_off(pair):
    monitor = streamndr.Monitor(RATE, measures="ndr")
    monitor.push(*pair)
    assert np.isfinite(monitor.bands()["q"]).all()
    assert np.isnan(monitor.bands()["r2"]).all()


def test_a_finished_monitor_refuses_audio_until_it_is_reset(pair):
    monitor = streamndr.Monitor(RATE, measures="all")
    first, summary = streams.run(monitor, *pair), monitor.summary()
    with pytest.raises(ValueError, match="reset"):
        monitor.push(*pair)
    assert len(monitor.finish()) == 0
    monitor.reset()
    assert monitor.latest() is None
    streams.assert_same_bits(streams.run(monitor, *pair), first)
    streams.assert_same_scores(monitor.summary(), summary)


@pytest.mark.parametrize("ahead", [0, 1])
def test_one_stream_may_wait_for_2_s_plus_max_delay_and_no_more(pair, ahead):
    def blocks(leading, other):
        return (other, leading) if ahead else (leading, other)

    monitor, leading, other = streamndr.Monitor(RATE, max_delay=0.5), pair[ahead], pair[1 - ahead]
    assert len(monitor.push(*blocks(leading[:40_000], []))) == 0
    before = monitor.state.copy()
    with pytest.raises(ValueError, match="ahead"):
        monitor.push(*blocks(leading[40_000:], []))
    np.testing.assert_array_equal(monitor.state, before)
    readings = monitor.push(*blocks(leading[40_000:], other))
    streams.assert_same_bits(readings, streamndr.Monitor(RATE, max_delay=0.5).push(*pair))


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
@pytest.mark.parametrize("cut", [5001, 40_001])
def test_a_copy_made_mid_stream_goes_on_with_the_same_bits(pair, clone, cut):
    clean, processed = pair[0], signals.delayed(pair[1], 300)
    original = streamndr.Monitor(RATE, measures="all")
    original.push(clean[:cut], processed[: cut - 700])
    twin = clone(original)
    expected = streams.run(original, clean[cut:], processed[cut - 700 :])
    streams.assert_same_bits(streams.run(twin, clean[cut:], processed[cut - 700 :]), expected)
    streams.assert_same_scores(twin.summary(), original.summary())


def test_a_pickled_monitor_goes_on_in_another_process(pair, tmp_path):
    monitor, path = streamndr.Monitor(RATE, measures="all"), tmp_path / "saved"
    monitor.push(*pair)
    path.write_bytes(pickle.dumps((monitor, pair)))
    script = (
        "import pathlib, pickle, sys; path = pathlib.Path(sys.argv[1]);"
        "monitor, pair = pickle.loads(path.read_bytes()); path.write_bytes(pickle.dumps(monitor.push(*pair)))"
    )
    processes.python("-c", script, path)
    streams.assert_same_bits(pickle.loads(path.read_bytes()), monitor.push(*pair))


def test_a_model_adds_its_prediction_to_readings_and_summaries(pair):
    model = Model(("ndr", "esc"), (4.0, -2.0, -3.0), k_frames=48)
    monitor = streamndr.Monitor(RATE, measures="c_short", model=model)
    assert (monitor.names, monitor.settings.k_frames) == (("c_short", "ndr", "esc", "predicted"), 48)
    for values in monitor.push(*pair), monitor.summary(), streamndr.score(*pair, RATE, model=model):
        expected = 1 / (1 + np.exp(4 - 2 * values["ndr"] - 3 * values["esc"]))
        np.testing.assert_allclose(values["predicted"], expected, rtol=1e-6)


@pytest.mark.parametrize("name", streams.WHOLE_SIGNAL)
def test_whole_signal_measures_are_refused_where_running_values_are_needed(pair, name):
    message = f"{name}_live" if f"{name}_live" in streams.STREAMING else "whole signals"
    with pytest.raises(ValueError, match=message):
        streamndr.Monitor(RATE, measures=[name])
    with pytest.raises(ValueError, match=message):
        streamndr.trace(*pair, RATE, measures=[name])
    with pytest.raises(ValueError, match=message):
        streamndr.score(*pair, RATE, measures=[name], speech_only=True)


def test_the_level_over_speech_leaves_out_the_noise_of_a_pause():
    clean = np.concatenate([signals.speech(1.6), signals.noise(48_000, level_db=-70)])
    scores = streamndr.score(clean, signals.mix(clean, 10), 16_000, delay=0, speech_only=True)
    assert scores.level_db == pytest.approx(0, abs=0.3)


@pytest.mark.parametrize("block", [128, 1_000, 8_000, 15_000])
def test_rows_that_a_cut_sets_free_all_come_with_the_push_that_finds_it(block):
    clean = signals.speech(10, RATE)
    processed = np.pad(chains.edited(clean, RATE, [(0, 2), (4, -1.9)])[0], (0, RATE))
    monitor, counts = streamndr.Monitor(RATE), []
    for start in range(0, len(clean), block):
        counts.append(len(monitor.push(clean[start : start + block], processed[start : start + block])))
        assert not len(monitor.push([], []))
    assert max(counts) > 200


@pytest.mark.parametrize("channels", [2, 3, 300])
def test_columns_give_the_same_bits_as_copies_of_them(pair, channels):
    block = np.ones((RATE, channels), np.float32)
    block[:, 0], block[:, -1] = (signal[:RATE] for signal in pair)
    block[[5, 700, 9_000], [0, -1, -1]] = np.nan, np.inf, 1e12
    direct, copied = streamndr.Monitor(RATE, gain_db=6), streamndr.Monitor(RATE, gain_db=6)
    readings = direct.push(block[:, 0], block[:, -1])
    assert readings.tobytes() == copied.push(block[:, 0].copy(), block[:, -1].copy()).tobytes()
    assert (len(readings), direct.summary().bad_samples) == (121, 3)
