"""Tabulate `streamndr latency`, with default options at 48 kHz and one hop to a push.

python bench/latency.py [SECONDS]
"""

from common import heading, row  # isort: skip

import json
import subprocess
import sys
from time import perf_counter_ns

import numpy as np

from streamndr.latency.material import Material
from streamndr.latency.timing import Timing


def one_rfft(clean, _):
    start = perf_counter_ns()
    np.fft.rfft(clean[:256])
    return perf_counter_ns() - start


if __name__ == "__main__":
    seconds = sys.argv[1] if sys.argv[1:] else "60"
    command = [sys.executable, "-m", "streamndr", "latency", "--seconds", seconds, "--format", "json"]
    (result,) = json.loads(subprocess.check_output(command))
    floor = Timing.measure("One `numpy.fft.rfft`", one_rfft, Material(48_000), 384, float(seconds), paced=True)
    heading("Call", "Median, µs", "p99", "p99.9", "Worst", "p99.9 of the hop")
    for timing in [*result["timings"], floor.as_dict()]:
        name = f"{timing['caller']}, {'paced' if timing['paced'] else 'back to back'}"
        times = (f"{1e6 * timing[key]:.1f}" for key in ("median", "p99", "p99_9", "worst"))
        row(name, *times, f"{timing['budget_share']:.2%}")
