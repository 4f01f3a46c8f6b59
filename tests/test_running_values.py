"""Every reading and every summary equals the float64 reference."""

import numpy as np
import pytest

import streamndr
from streamndr.offline.scoring import score_with_ndr_grid
from tests import reference, signals, streams
from tests.streams import STREAMING


def assert_follows_reference(clean, processed, rate, measures=STREAMING, **options):
    slow = reference.Pair(clean, processed, rate, **options)
    monitor = streamndr.Monitor(rate, delay=0, gain_db=0, measures=measures, **options)
    readings = streams.run(monitor, clean, processed)
    np.testing.assert_allclose(readings["time"], slow.time, rtol=0, atol=1e-12)
    streams.assert_close(readings, {name: slow.running(name) for name in measures}, measures)
    streams.assert_close(monitor.summary(), {name: slow.summary(name) for name in measures}, measures)


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 44_100, 48_000, 96_000])
def test_at_common_rates(rate):
    assert_follows_reference(*signals.pair(2.2, rate), rate)


@pytest.mark.parametrize("rate", [8001, 10_000, 22_050, 47_999, 384_000])
def test_at_unusual_rates(rate):
    assert_follows_reference(*signals.pair(0.8, rate, start=1), rate, l_frames=48)


@pytest.mark.parametrize("rates", [(48_000, 16_000), (8000, 44_100)])
def test_at_two_different_rates(rates):
    assert_follows_reference(signals.speech(2, rates[0]), signals.pair(2, rates[1])[1], rates)


@pytest.mark.parametrize("snr_u_db", [0.25, 4, 15])
@pytest.mark.parametrize("k_frames", [1, 2, 7, 48, 191, 256])
def test_for_any_k_and_snr_u(k_frames, snr_u_db):
    clean, processed = signals.pair(4.5, 8000)
    assert_follows_reference(clean, processed / 8, 8000, ["ndr"], k_frames=k_frames, snr_u_db=snr_u_db)


def test_a_grid_of_k_and_snr_u_from_one_pass():
    clean, processed = signals.pair(3, 8000)
    k_grid, snr_u_grid = [1, 48, 256], [0.25, 15]
    _, grid = score_with_ndr_grid(clean, processed / 8, k_grid, snr_u_grid, 8000, delay=0, gain_db=0)
    expected = [
        [reference.Pair(clean, processed / 8, 8000, k, snr_u_db=top).summary("ndr") for top in snr_u_grid]
        for k in k_grid
    ]
    np.testing.assert_allclose(grid, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("l_frames", [1, 5, 31, 256, 4096])
def test_for_any_l(l_frames):
    assert_follows_reference(*signals.pair(2.5, 8000), 8000, l_frames=l_frames)


def test_through_digital_silence_in_either_stream():
    clean, processed = signals.pair(4, 8000)
    clean = signals.mute(signals.mute(clean, 8000, 0, 0.3), 8000, 1.2, 2.0)
    assert_follows_reference(clean, signals.mute(processed, 8000, 2.6, 3.4), 8000, l_frames=48, k_frames=32)


def test_live_stoi_forgets_a_loud_passage_after_half_a_minute():
    clean, processed = signals.pair(36, 10_000)
    level = np.where(np.arange(len(clean)) < 20_000, 1, 1e-3)
    assert_follows_reference(clean * level, processed * level, 10_000, ["stoi_live", "estoi_live"])


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
def test_whole_signal_measures(rate):
    measures = ["csii", "fwsnrseg", "snrloss", "stoi", "estoi"]
    clean, processed = signals.pair(3, rate)
    clean, processed = signals.mute(clean, rate, 1, 1.4), signals.mute(processed, rate, 2, 2.2)
    slow = reference.Pair(clean, processed, rate)
    scores = streamndr.score(clean, processed, rate, delay=0, measures=measures)
    streams.assert_close(scores, {name: slow.summary(name) for name in measures}, measures)


@pytest.mark.parametrize("k_frames", [48, 192])
def test_speech_activity(k_frames):
    room = signals.noise(24_000, level_db=-60)
    clean = np.concatenate([np.zeros(4000), room, signals.speech(3, 8000), room, signals.speech(1, 8000)])
    active = streamndr.trace(clean, clean, 8000, delay=0, k_frames=k_frames)["active"]
    np.testing.assert_array_equal(active, reference.Pair(clean, clean, 8000, k_frames=k_frames).active)
    assert not active[:400].any()
    assert active[600:800].all()


def test_each_bands_values():
    clean, processed = signals.pair(2)
    slow = reference.Pair(clean, processed, 16_000)
    traced = streamndr.trace(clean, processed, 16_000, delay=0, gain_db=0, bands=True)
    streams.assert_close(traced, {"q": slow.q, "r2": slow.r2}, ["q", "r2"], tolerance=1e-3)

    monitor = streamndr.Monitor(16_000, delay=0, gain_db=0)
    streams.run(monitor, clean, processed)
    expected = {"centre": reference.CENTRES, "q": slow.q[-1], "r2": slow.r2[-1]}
    streams.assert_close(monitor.bands(), expected, expected)


@pytest.mark.parametrize("before", [0.0, 0.1], ids=["after a dropout", "after quieter noise"])
def test_room_noise_that_sets_in_is_active_for_less_than_an_alarms_hold(before):
    room = signals.noise(160_000, level_db=-60)
    clean = np.concatenate([room / 10, before * room[:800], room])
    assert streamndr.trace(clean, np.zeros_like(clean), 16_000, delay=0)["active"].sum() * 0.008 < 0.35
