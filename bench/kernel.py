"""Time NDR and Cshort-time per hop, beside NumPy, plain Numba and the cost of the FFTs alone.

python bench/kernel.py [SPEECH_FILE...]
"""

from common import heading, pair, quickest, row  # isort: skip

import numpy as np
import scipy.fft
from plain_numba import plain_hops

import streamndr
from streamndr.dsp.frame import FILTERS, FRAME, HOP

WINDOW = 192
HAMMING, BANK = np.hamming(FRAME).astype(np.float32), FILTERS.T.astype(np.float32)


def frames(signal):
    return np.lib.stride_tricks.sliding_window_view(signal, FRAME)[::HOP] * HAMMING


def from_sums(x, y, xx, yy, xy, count):
    r2 = (xy - x * y / count) ** 2 / ((xx - x * x / count) * (yy - y * y / count) + 1e-300)
    return np.minimum(-5 * np.log10(np.maximum(1 - y / x, 1e-300)), 1).mean(-1), r2.mean(-1)


def hop_by_hop(clean, processed):
    ring, readings = np.zeros((2, WINDOW, BANK.shape[1])), []
    for hop, start in enumerate(range(0, len(clean) - FRAME + 1, HOP)):
        for side, signal in enumerate((clean, processed)):
            ring[side, hop % WINDOW] = abs(np.fft.rfft(signal[start : start + FRAME] * HAMMING)[:-1]) @ BANK
        x, y = ring
        readings.append(from_sums(*(v.sum(0) for v in (x, y, x * x, y * y, x * y)), min(hop + 1, WINDOW)))
    return np.transpose(readings)


def vectorised(clean, processed):
    x, y = ((abs(scipy.fft.rfft(frames(s))[:, :-1]) @ BANK).astype(float) for s in (clean, processed))
    sums = np.cumsum([x, y, x * x, y * y, x * y], axis=1)
    sums[:, WINDOW:] -= sums[:, :-WINDOW].copy()
    return from_sums(*sums, np.minimum(np.arange(1, len(x) + 1), WINDOW)[:, None])


def plain(clean, processed):
    return plain_hops(clean, processed, WINDOW)


def long_blocks():
    clean, processed = pair(10, 8_000)
    both, monitor = np.concatenate([frames(clean), frames(processed)]), streamndr.Monitor(8_000, delay=0)
    readings = monitor.push(clean, processed)
    for peer in hop_by_hop, vectorised, plain:
        np.testing.assert_allclose(peer(clean, processed)[1][WINDOW:], readings["c_short"][WINDOW:], atol=1e-4)
    jobs = {
        "`scipy.fft.rfft` of both streams' frames": lambda: scipy.fft.rfft(both),
        "`Monitor.push`": lambda: monitor.push(clean, processed),
        "Plain `@njit` loops": lambda: plain(clean, processed),
        "NumPy, vectorised": lambda: vectorised(clean, processed),
        "NumPy, hop by hop": lambda: hop_by_hop(clean, processed),
    }
    times = quickest(*jobs.values(), budget=4)
    heading("8 kHz, `delay=0`, 10 s blocks", "us per hop", "Times the floor")
    for name, seconds in zip(jobs, times, strict=True):
        row(name, 1e6 * seconds / len(readings), seconds / times[0])


def single_hops():
    blocks = list(zip(*(signal.reshape(-1, 384) for signal in pair(12, 48_000, delay=0.02)), strict=True))
    unrelated = list(zip((clean for clean, _ in blocks), (late for _, late in reversed(blocks)), strict=True))
    monitor, searching, frame = streamndr.Monitor(48_000), streamndr.Monitor(48_000), np.ones(FRAME)

    def transforms():
        for _ in blocks:
            np.fft.rfft(frame)

    def pushes(monitor, blocks):
        for clean, processed in blocks:
            monitor.push(clean, processed)

    jobs = {
        "`numpy.fft.rfft` of 256 points": transforms,
        "`Monitor.push`, locked": lambda: pushes(monitor, blocks),
        "`Monitor.push`, never finding a lock": lambda: pushes(searching, unrelated),
    }
    times = quickest(*jobs.values(), budget=3)
    assert monitor.summary().locked and not searching.summary().locked
    heading("48 kHz, default options, one hop", "us per call", "Times one rfft")
    for name, seconds in zip(jobs, times, strict=True):
        row(name, 1e6 * seconds / len(blocks), seconds / times[0])


def alignment():
    heading("`score` of a 3 s pair", "`delay=0`, us", "Default, us", "Ratio")
    for rate in 8_000, 16_000, 48_000:
        signals = pair(3, rate, delay=0.02)
        fixed, found = quickest(
            lambda s=signals, r=rate: streamndr.score(*s, r, delay=0),
            lambda s=signals, r=rate: streamndr.score(*s, r),
        )
        row(f"{rate / 1000:g} kHz", round(1e6 * fixed), round(1e6 * found), found / fixed)


if __name__ == "__main__":
    long_blocks()
    single_hops()
    alignment()
