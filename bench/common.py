"""What the benchmarks share: their audio, their clock and their tables."""

import argparse
import io
import math
import os
import subprocess
import sys
import time
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Every figure is for one thread.

import numpy as np
import scipy.signal
import soundfile

ROOT = Path(__file__).resolve().parents[1]
BUNDLED_SPEECH = ROOT / "streamndr" / "data" / "speech.flac"
AVX2 = {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2,+popcnt"}
"""The variables that make Numba compile as for a processor without AVX-512."""

sys.path.append(str(ROOT))  # For the tests' helpers.


@cache
def speech_files():
    parser = argparse.ArgumentParser()
    parser.add_argument("speech", nargs="*", type=Path, default=[BUNDLED_SPEECH], help="default: the bundled")
    return parser.parse_args().speech


def read(path, rate):
    audio, native_rate = soundfile.read(path, always_2d=True)
    return scipy.signal.resample_poly(audio.mean(axis=1), rate, native_rate)


@cache
def _speech(rate):
    return 0.5 * np.concatenate([read(path, rate) for path in speech_files()])


def pair(seconds, rate, dtype=np.float32, delay=0.0):
    """Return speech, and a quieter copy that is `delay` seconds late and has white noise at 5 dB."""
    clean = np.resize(_speech(rate), round(seconds * rate))
    noise = np.random.default_rng(0).standard_normal(len(clean)) * clean.std() * 10 ** (-5 / 20)
    processed = 0.5 * (np.roll(clean, round(delay * rate)) + noise)
    scale = 2**15 if dtype == np.int16 else 1
    return (scale * clean).astype(dtype), (scale * processed).astype(dtype)


def with_steps(signal, rate):
    """Return the signal with a step of 10 to 200 ms in its delay about every 0.7 s, and as long as it was."""
    from tests.chains import edited, jitter

    stepped, _ = edited(signal, rate, jitter(len(signal) / rate, 0.7, np.random.default_rng(0)))
    return np.pad(stepped, (0, len(signal)))[: len(signal)].astype(signal.dtype)


def quickest(*jobs, budget=1.5):
    """Return each job's least time. They take turns, so that a busy spell hits them all alike."""
    best, rounds, deadline = [math.inf] * len(jobs), 0, time.perf_counter() + budget
    while rounds < 3 or time.perf_counter() < deadline:
        for index, job in enumerate(jobs):
            # Up to three in a row, so that a short job is not timed in the cache that another left.
            for _ in range(3 if best[index] < 0.01 else 1):
                start = time.perf_counter()
                job()
                best[index] = min(best[index], time.perf_counter() - start)
        rounds += 1
    return best


def has_two_builds():
    from llvmlite import binding

    return "NUMBA_CPU_NAME" not in os.environ and binding.get_host_cpu_features().get("avx512f")


def in_both_builds(table):
    """Print a table. On a processor with AVX-512, add what its last column comes to with AVX2 alone."""
    if not has_two_builds():
        table()
        return
    with redirect_stdout(io.StringIO()) as native:
        table()
    script = f"import sys, runpy; sys.path.append({str(ROOT / 'bench')!r}); "
    script += f"runpy.run_path({table.__code__.co_filename!r})[{table.__name__!r}]()"
    narrow = subprocess.check_output([sys.executable, "-c", script, *sys.argv[1:]], env=os.environ | AVX2, text=True)
    _, titles, rule, *rows = native.getvalue().splitlines()
    print(f"\n{titles} With AVX2 |\n{rule}---|")
    for line, other in zip(rows, narrow.splitlines()[3:], strict=True):
        print(f"{line}{other.split('|')[-2]}|")


def heading(*columns):
    print("\n| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))


def row(*cells):
    print("| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")
