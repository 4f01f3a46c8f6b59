"""Time STOI against pystoi, and each measure on its own.

python bench/measures.py [SPEECH_FILE...]
"""

from common import heading, pair, quickest, row  # isort: skip

from functools import partial

import numpy as np
import pystoi

import streamndr
from streamndr.catalogue import MEASURES, select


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


def each_measure(rate=48_000, seconds=10):
    signals, live = pair(seconds, rate, delay=0.02), select("all", streaming=True)
    heading("48 kHz, 10 s, `delay=0.02`", "Through", "us per hop", "% of real time")
    for name in [name for name, measure in MEASURES.items() if not measure.extra]:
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
    each_measure()
