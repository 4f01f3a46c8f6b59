"""Time STOI against pystoi, the quality measures and the commands' against their FFTs, and each measure on its own.

python bench/measures.py [SPEECH_FILE...]
"""

from common import heading, pair, quickest, row  # isort: skip

from functools import partial

import numpy as np
import pystoi
import scipy.fft

import streamndr
from streamndr.catalogue import COMMAND_MEASURES, select


def against_pystoi():
    heading("float64 arrays", "STOI, ms", "pystoi, ms", "Speed-up", "ESTOI, ms", "pystoi, ms", "Speed-up")
    for rate in 8_000, 16_000, 44_100, 48_000:
        for seconds in 3, 30:
            cells = []
            for extended in False, True:
                jobs = [partial(f, *pair(seconds, rate, float), rate, extended) for f in (streamndr.stoi, pystoi.stoi)]
                assert abs(jobs[0]() - jobs[1]()) < 1e-4
                ours, theirs = quickest(*jobs, budget=0.7)
                cells += [1e3 * ours, 1e3 * theirs, theirs / ours]
            row(f"{seconds} s at {rate / 1000:g} kHz", *cells)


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


def commands_measures():
    blocks = list(zip(*(signal.reshape(-1, 384) for signal in pair(12, 48_000, delay=0.02)), strict=True))
    monitor, frame = streamndr.Monitor(48_000, measures=COMMAND_MEASURES["clean"]), np.ones(256)

    def transforms():
        for _ in blocks:
            np.fft.rfft(frame)

    def pushes():
        for clean, processed in blocks:
            monitor.push(clean, processed)

    floor, time = quickest(transforms, pushes)
    heading("48 kHz, one hop", "us per call", "Times one rfft of 256 points")
    row("`Monitor.push` with the commands' four measures", 1e6 * time / len(blocks), time / floor)


def each_measure(rate=48_000, seconds=10):
    signals, live = pair(seconds, rate, delay=0.02), select("all", streaming=True)
    heading("48 kHz, 10 s, `delay=0.02`", "Through", "us per hop", "% of real time")
    for name in select("all", streaming=False):
        if name in live:
            job = partial(streamndr.Monitor(rate, measures=name, delay=0.02).push, *signals)
        else:
            job = partial(streamndr.score, *signals, rate, measures=name, delay=0.02)
        (time,) = quickest(job, budget=0.3)
        row(f"`{name}`", "`push`" if name in live else "`score`", 8e3 * time / seconds, 100 * time / seconds)

    monitor = streamndr.Monitor(rate, measures="all")
    blocks = list(zip(*(np.reshape(signal, (-1, 384)) for signal in signals), strict=True))
    (time,) = quickest(lambda: [monitor.push(*block) for block in blocks])
    row(f'All {len(live)} streaming, `delay="auto"`', "one-hop `push`", 8e3 * time / seconds, 100 * time / seconds)


if __name__ == "__main__":
    against_pystoi()
    quality()
    commands_measures()
    each_measure()
