"""Push a day of audio through one monitor, and time a first run.

python bench/endurance.py [SPEECH_FILE...]

The same minute is pushed again and again, so the readings of the last lap must equal those of an early one.
"""

from common import BUNDLED_SPEECH, heading, pair, row  # isort: skip

import os
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np

import streamndr

RATE = 48_000
LAP, LAPS = 59.904, 1443  # A lap is a whole number of hops, and of the blocks in which a live STOI forgets.


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def a_day():
    signals, monitor = pair(LAP, RATE, delay=0.02), streamndr.Monitor(RATE, measures="all")
    for _ in range(3):
        early = monitor.push(*signals)
    before, start = peak_megabytes(), time.perf_counter()
    for _ in range(LAPS):
        late = monitor.push(*signals)
    seconds, growth = time.perf_counter() - start, peak_megabytes() - before

    heading("A day at 48 kHz, every streaming measure", "Figure")
    row("Seconds taken", seconds)
    row("Growth of peak memory, MB", growth)
    row("Error of `time`, s", abs(late["time"][-1] - early["time"][-1] - LAP * LAPS))
    windowed = [name for name in monitor.names if not name.startswith("c_time")]
    changes = [np.nan_to_num(late[name], nan=9) - np.nan_to_num(early[name], nan=9) for name in windowed]
    row("Largest change in any windowed measure", float(np.abs(changes).max()))


def first_runs():
    heading("First run, with an empty cache", "s")
    for options in [], ["-m", "all"]:
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-m", "streamndr", "score", BUNDLED_SPEECH, BUNDLED_SPEECH, *options]
            start = time.perf_counter()
            subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True, capture_output=True)
            row(" ".join(["`streamndr score", *options]) + "`", time.perf_counter() - start)


if __name__ == "__main__":
    a_day()
    first_runs()
