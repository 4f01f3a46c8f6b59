"""Time NDR and Cshort-time per hop, beside NumPy, plain Numba and the cost of the FFTs alone.

python bench/kernel.py [SPEECH_FILE...]
"""

from common import heading, in_both_builds, pair, quickest, row, with_steps  # isort: skip

from functools import partial

import numpy as np
import scipy.fft
from plain_numba import plain_hops

import streamndr
from streamndr.catalogue import COMMAND_MEASURES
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
    times = quickest(*jobs.values(), budget=2)
    heading("8 kHz, `delay=0`, 10 s blocks", "µs per hop", "Times the floor")
    for name, seconds in zip(jobs, times, strict=True):
        row(name, 1e6 * seconds / len(readings), seconds / times[0])


def single_hops(rate=48_000, hops=3000):
    clean, late = pair(hops * HOP / 8_000, rate, delay=0.02)
    backwards, frame = late.reshape(hops, -1)[::-1].ravel(), np.ones(FRAME)
    cases = {
        "`Monitor.push`, a steady delay": (late, {}),
        "A step in the delay every 0.7 s": (with_steps(late, rate), {}),
        "Never finding a lock": (backwards, {}),
        "The commands' four measures": (late, {"measures": COMMAND_MEASURES["clean"]}),
        '`reference="noisy"`': (late, {"reference": "noisy"}),
    }

    def transforms():
        for _ in range(hops):
            np.fft.rfft(frame)

    def pushes(monitor, blocks):
        for first, second in blocks:
            monitor.push(first, second)

    jobs = [transforms]
    for processed, options in cases.values():
        monitor = streamndr.Monitor(rate, **options)
        jobs.append(partial(pushes, monitor, [*zip(clean.reshape(hops, -1), processed.reshape(hops, -1), strict=True)]))
        jobs[-1]()
        assert monitor.summary().locked == (processed is not backwards)
    times = quickest(*jobs, budget=2)
    heading("48 kHz, default options, one hop", "µs per call", "Times one rfft")
    for name, seconds in zip(["`numpy.fft.rfft` of 256 points", *cases], times, strict=True):
        row(name, 1e6 * seconds / hops, seconds / times[0])


def alignment():
    heading("`score` at 16 kHz", "`delay=0`, µs", "Default, µs", "Ratio")
    for name, seconds, boost in ("3 s", 3, 2), ("30 s", 30, 2), ("3 s, with a volume to undo", 3, 1):
        clean, quieter = pair(seconds, 16_000, delay=0.02)
        signals = clean, boost * quieter, 16_000
        fixed, found = quickest(
            lambda s=signals: streamndr.score(*s, delay=0), lambda s=signals: streamndr.score(*s), budget=0.4
        )
        row(name, round(1e6 * fixed), round(1e6 * found), found / fixed)


if __name__ == "__main__":
    for table in long_blocks, single_hops, alignment:
        in_both_builds(table)
