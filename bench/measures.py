"""Time STOI against pystoi, the quality measures against their FFTs, and each measure on its own.

python bench/measures.py [SPEECH_FILE...]
"""

from common import heading, in_both_builds, pair, quickest, row  # isort: skip

from functools import partial

import numpy as np
import pystoi
import scipy.fft

import streamndr
from streamndr.catalogue import select

CLIPS = [("STOI", 3, rate) for rate in (8_000, 16_000, 44_100, 48_000)]
CLIPS += [("STOI", 30, 16_000), ("STOI", 30, 48_000), ("ESTOI", 3, 16_000), ("ESTOI", 30, 16_000)]


def against_pystoi():
    heading("float64 arrays", "ms", "pystoi, ms", "Speed-up")
    for name, seconds, rate in CLIPS:
        jobs = [partial(f, *pair(seconds, rate, float), rate, name == "ESTOI") for f in (streamndr.stoi, pystoi.stoi)]
        assert abs(jobs[0]() - jobs[1]()) < 1e-4
        ours, theirs = quickest(*jobs, budget=0.5)
        row(f"{name}, {seconds} s at {rate / 1000:g} kHz", 1e3 * ours, 1e3 * theirs, theirs / ours)


def quality(rate=16_000, seconds=10):
    signals, window = pair(seconds, rate, float), np.hanning(482)[1:-1]
    frames = np.concatenate([np.lib.stride_tricks.sliding_window_view(s, 480)[::120] * window for s in signals])
    single = frames.astype(np.float32)
    jobs = {
        "`scipy.fft.rfft` of WSS's frames": lambda: scipy.fft.rfft(frames, 1024),
        "The same in float32": lambda: scipy.fft.rfft(single, 1024),
        "`score` of `llr`, `wss` and `segsnr`": partial(
            streamndr.score, *signals, rate, measures="llr,wss,segsnr", delay=0
        ),
    }
    times = quickest(*jobs.values())
    heading("16 kHz, 10 s, float64, `delay=0`", "ms", "Times the FFTs")
    for name, time in zip(jobs, times, strict=True):
        row(name, 1e3 * time, time / times[0])


def each_measure(rate=48_000, seconds=10):
    signals, live = pair(seconds, rate, delay=0.02), select("all", streaming=True)
    heading("48 kHz, 10 s, `delay=0.02`", "Through", "µs per hop", "% of real time")
    for name in select("all", streaming=False):
        if name in live:
            job = partial(streamndr.Monitor(rate, measures=name, delay=0.02).push, *signals)
        else:
            job = partial(streamndr.score, *signals, rate, measures=name, delay=0.02)
        (time,) = quickest(job, budget=0.1)
        row(f"`{name}`", "`push`" if name in live else "`score`", 8e3 * time / seconds, 100 * time / seconds)

    monitor = streamndr.Monitor(rate, measures="all")
    blocks = list(zip(*(np.reshape(signal, (-1, 384)) for signal in signals), strict=True))
    (time,) = quickest(lambda: [monitor.push(*block) for block in blocks])
    row(f'All {len(live)} streaming, `delay="auto"`', "one-hop `push`", 8e3 * time / seconds, 100 * time / seconds)


if __name__ == "__main__":
    in_both_builds(against_pystoi)
    quality()
    each_measure()
