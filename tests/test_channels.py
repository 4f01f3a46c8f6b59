"""Whole signals with several channels, which are scored apart."""

import numpy as np
import pytest
import soundfile

import streamndr
from streamndr.audio.recorded_gain import as_comment
from streamndr.offline.scoring import score_with_ndr_grid
from tests import signals, streams

RATE = 16_000


@pytest.fixture(scope="module")
def clips():
    """Clean and processed, each with three channels that hold different words."""
    pairs = [signals.pair(3, seed=seed, start=4 * seed) for seed in range(3)]
    return [np.stack(side, axis=1) for side in zip(*pairs, strict=True)]


def test_each_channel_is_scored_against_its_own_and_the_result_is_the_mean(clips):
    alone = [streamndr.score(x, y, RATE) for x, y in zip(clips[0].T, clips[1].T, strict=True)]
    scores = streamndr.score(*clips, RATE)
    assert [dict(one) for one in scores.channels.values()] == [dict(one) for one in alone]
    assert scores["ndr"] == pytest.approx(np.mean([one["ndr"] for one in alone]))
    assert dict(streamndr.score(*clips, RATE, channel=1)) == dict(alone[1])
    with_grid, grid = score_with_ndr_grid(*clips, [192], [4], RATE)
    assert grid.item() == pytest.approx(scores["ndr"]) == with_grid["ndr"]


def test_where_the_counts_differ_each_is_scored_against_cleans_average():
    clean, processed = signals.pair(3)
    scores = streamndr.score(np.c_[2 * clean, 0 * clean], np.c_[processed, clean, clean], RATE, delay=0)
    assert dict(scores.channels[0]) == pytest.approx(dict(streamndr.score(clean, processed, RATE, delay=0)))
    assert list(scores.channels) == [0, 1, 2]


def test_a_dead_ear_halves_each_measure_and_an_inverted_one_does_no_harm():
    clean = signals.speech(5)
    dead = streamndr.score(clean, np.c_[clean, 0 * clean], RATE)
    assert dict(dead) == pytest.approx({"ndr": 0.5, "c_short": 0.5}, abs=0.01)
    assert dead.channels[1]["ndr"] == 0
    assert dict(streamndr.score(clean, np.c_[clean, -clean], RATE)) == pytest.approx({"ndr": 1, "c_short": 1})


def test_stoi_of_a_transposed_batch_is_the_mean_of_its_clips():
    batch = [signals.pair(2, seed=seed, start=seed) for seed in range(16)]
    clean, processed = map(np.array, zip(*batch, strict=True))
    with pytest.raises(ValueError, match=r"Transpose.*score_many"):
        streamndr.stoi(clean, processed, RATE)
    expected = np.mean([streamndr.stoi(*pair, RATE) for pair in batch])
    assert streamndr.stoi(clean.T, processed.T, RATE) == pytest.approx(expected)


@pytest.mark.parametrize("level_db", [-np.inf, -96])
def test_a_channel_whose_clean_is_silent_is_left_out(level_db):
    clean, processed = signals.pair(3)
    both = np.c_[signals.noise(len(clean), level_db=level_db), clean], np.c_[0 * processed, processed]
    assert dict(streamndr.score(*both, RATE)) == dict(streamndr.score(clean, processed, RATE))
    assert streamndr.stoi(*both, RATE) == streamndr.stoi(clean, processed, RATE)
    streams.assert_same_bits(streamndr.trace(*both, RATE), streamndr.trace(clean, processed, RATE))


def test_clean_that_is_silent_throughout_is_refused(clips):
    with pytest.raises(ValueError, match="silent"):
        streamndr.score(0 * clips[0], clips[1], RATE)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e12])
def test_a_bad_sample_is_refused_with_its_channel(clips, bad):
    clean = clips[0].copy()
    clean[8000, 1] = bad
    with pytest.raises(ValueError, match="channel 2 of 3 of clean"):
        streamndr.score(clean, clips[1], RATE)


def test_a_trace_is_the_mean_of_the_channels_that_are_in_speech(clips):
    clean, processed = (np.tile(side[:, :2], (7, 1)) for side in clips)
    clean[5 * RATE : 12 * RATE, 1] = processed[5 * RATE : 12 * RATE, 1] = 0
    left, right = (streamndr.trace(clean, processed, RATE, delay=0, channel=one, bands=True) for one in (0, 1))
    mean = streamndr.trace(clean, processed, RATE, delay=0, bands=True)
    speaking = [one["ready"] & one["active"] for one in (left, right)]
    both, only_left = speaking[0] & speaking[1], speaking[0] & ~speaking[1]
    assert min(both.sum(), only_left.sum()) > 500
    np.testing.assert_array_equal(mean["ready"] & mean["active"], speaking[0] | speaking[1])
    for name in "time", "ndr", "q":
        np.testing.assert_allclose(mean[name][both], (left[name] + right[name])[both] / 2)
        np.testing.assert_allclose(mean[name][only_left], left[name][only_left])
    thinned = streamndr.trace(clean, processed, RATE, delay=0, bands=True, thin=lambda rows: rows[rows["ndr"] < 0.5])
    np.testing.assert_array_equal(thinned["time"], mean["time"][mean["ndr"] < 0.5])


def test_a_trace_joins_channels_whose_rows_come_at_different_times():
    clean = signals.speech(6)
    early = np.r_[clean[1_664:], np.zeros(1_664)]
    earlier = np.r_[clean[3_264:], np.zeros(3_264)]  # Half a hop from a row of the others.
    readings = streamndr.trace(clean, np.c_[early, earlier, 0 * clean], RATE)
    assert np.all(np.abs(np.diff(readings["time"]) - 0.008) < 0.005)
    speech = readings[readings["ready"] & readings["active"] & (readings["time"] > 2.5) & (readings["time"] < 5.5)]
    assert len(speech) > 300
    np.testing.assert_allclose(speech["ndr"], 2 / 3, atol=0.01)
    np.testing.assert_allclose(speech["delay"], -0.154, atol=0.001)
    assert not speech["locked"].any()


def test_a_recording_replays_with_the_gain_of_its_run_unless_one_is_given(tmp_path):
    clean, processed = signals.pair(3)
    with soundfile.SoundFile(path := tmp_path / "run.wav", "w", RATE, 2, "FLOAT") as file:
        file.comment = as_comment(7.5)
        file.write(np.c_[clean, processed])
    assert streamndr.score(path).gain_db == pytest.approx(7.5)
    assert streamndr.score(path, gain_db=0).gain_db == 0
    np.testing.assert_array_equal(streamndr.trace(path)["ndr"], streamndr.trace(path, gain_db=7.5)["ndr"])
