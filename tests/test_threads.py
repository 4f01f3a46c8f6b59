"""Monitors beside other threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import streamndr
from tests import gil, signals, streams


def band_bits(bands):
    return np.float32([bands["q"], bands["r2"]]).tobytes()


def test_a_reader_never_sees_half_an_update():
    clean = signals.speech(60, 8000).astype(np.float32)
    processed = signals.mix(clean).astype(np.float32) / 8
    options = {"delay": 0, "gain_db": 0, "k_frames": 4, "l_frames": 8}
    expected = streamndr.trace(clean, processed, 8000, bands=True, **options)
    rows = {row.tolist() for row in streamndr.trace(clean, processed, 8000, **options)[8:]}
    bands = set(map(band_bits, expected))

    monitor, seen, enough = streamndr.Monitor(8000, **options), [], threading.Event()

    def push_again_and_again():
        while not enough.is_set():
            monitor.reset()
            monitor.push(clean, processed)

    with ThreadPoolExecutor(1) as pool:
        pusher = pool.submit(push_again_and_again)
        while len(seen) < 2000 and not pusher.done():
            row, band = monitor.latest(), monitor.bands()
            if row is not None and row["ready"] and not np.isnan(band["r2"]).any():
                seen.append((row.tolist(), band))
        enough.set()
        pusher.result()

    assert {row for row, _ in seen} <= rows
    assert {band_bits(band) for _, band in seen} <= bands


def test_monitors_and_scores_on_several_threads_are_independent():
    pairs = [signals.pair(3, seed=seed, start=seed) for seed in range(4)]

    def work(pair):
        readings = streams.run(streamndr.Monitor(16_000, measures="all"), *pair)
        return readings, streamndr.score(*pair, 16_000, measures="all")

    expected = [work(pair) for pair in pairs]
    with ThreadPoolExecutor(4) as pool:
        for (readings, scores), alone in zip(pool.map(work, pairs * 5), expected * 5, strict=True):
            streams.assert_same_bits(readings, alone[0])
            streams.assert_same_scores(scores, alone[1])


def test_a_long_push_lets_other_threads_run():
    monitor, samples = streamndr.Monitor(8000, delay=0), signals.speech(60, 8000).astype(np.float32)
    assert gil.is_released_by(lambda: monitor.push(samples, samples))


def test_a_short_push_keeps_the_gil_rather_than_wait_to_get_it_back():
    monitor, samples = streamndr.Monitor(48_000), signals.speech(0.008, 48_000).astype(np.float32)
    monitor.push(samples, samples)
    assert not gil.is_released_by(lambda: monitor.push(samples, samples), attempts=1000)
