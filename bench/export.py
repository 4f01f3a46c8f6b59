"""Measure the exported library from C, on Linux: its size, its start and its paced pushes.

python bench/export.py [SPEECH_FILE...]
"""

from common import heading, pair, row  # isort: skip

import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from streamndr.dsp.frame import HOP_SECONDS
from streamndr.export.library import export_library

RATES, SECONDS = [16_000, 48_000], 20
SETTLING = 5
"""Seconds. Finding the delay and the gain each scores the opening again, in a few long pushes."""


def timed(folder, rate, hops):
    """Return the seconds that a new process took to be ready, and those of each push."""
    audio = np.column_stack(pair(hops * HOP_SECONDS, rate, delay=0.02)).tobytes()
    command = [folder / "paced", folder / "libstreamndr.so", str(rate), str(hops)]
    times = np.array(subprocess.run(command, input=audio, capture_output=True, check=True).stdout.split(), float) / 1e9
    return times[0], times[1:]


def main(folder):
    exported = export_library(folder, RATES, None, {}, "0")
    source = Path(__file__).with_name("paced.c")
    subprocess.run(["cc", "-O2", source, "-I", folder, "-o", folder / "paced", "-ldl"], check=True)
    heading(
        "Exported, default options", "Library, kB", "State, MB", "Ready, ms", "Median, µs", "p99", "p99.9", "Settled"
    )
    starts = [np.median([timed(folder, rate, 1)[0] for _ in range(21)]) for rate in RATES]
    with ThreadPoolExecutor() as pool:  # Each is asleep nearly all the time.
        runs = pool.map(lambda rate: timed(folder, rate, round(SECONDS / HOP_SECONDS))[1], RATES)
    for rate, start, run in zip(RATES, starts, runs, strict=True):
        pushes, state = np.percentile(run, [50, 99, 99.9], method="higher"), exported.state_bytes[rate]
        settled = np.percentile(run[round(SETTLING / HOP_SECONDS) :], 99.9, method="higher")
        row(
            f"{rate / 1000:g} kHz",
            round(exported.files[0].stat().st_size / 1e3),
            state / 1e6,
            1e3 * start,
            *1e6 * pushes,
            1e6 * settled,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        main(Path(work))
