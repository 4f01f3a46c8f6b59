"""Time every way in, at each rate, type and size, beside its floor.

python bench/interfaces.py [SPEECH_FILE...]

For arrays the floor is `scipy.fft.rfft` of both streams' 8 kHz frames, and for files it is decoding them.
"""

from common import heading, pair, quickest, row, with_steps  # isort: skip

import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import scipy.fft
import soundfile

import streamndr
from streamndr import realtime
from streamndr.catalogue import COMMAND_MEASURES

RATES = 8_000, 16_000, 44_100, 48_000
KHZ = [f"{rate / 1000:g} kHz" for rate in RATES]
TYPES = np.float32, np.float64, np.int16
LONG = 600  # Seconds.
FRAMES = np.ones((250, 256), np.float32)


@cache
def floor_per_second():
    return quickest(partial(scipy.fft.rfft, FRAMES), budget=0.3)[0]


def push_all(push, blocks):
    for clean, processed in blocks:
        push(clean, processed)


def time_pushes(rate, size, way):
    signals = pair(4 if size else 60, rate, way if way in TYPES else np.float32, delay=0.02)
    if way == "stereo columns":
        signals = np.column_stack(signals).T
    total, monitor = len(signals[0]), streamndr.Monitor(rate)
    blocks = [[signal[at : at + (size or total)] for signal in signals] for at in range(0, total, size or total)]
    out = monitor.allocate(size or total)
    push = (lambda x, y: realtime.push(monitor.state, x, y, out)) if way == "realtime.push" else monitor.push
    (time,) = quickest(partial(push_all, push, blocks), budget=0.04)
    return f"{1e6 * time / len(blocks):,.{2 if size else 0}f} ({time / floor_per_second() / (total / rate):.1f})"


def pushes():
    heading("Default options: µs per call (times the floor)", *KHZ)
    for size in 16, 128, 4096, None:
        for way in (*TYPES, "stereo columns", "realtime.push"):
            name = f"{size} samples" if size else "A minute"
            row(f"{name}, {getattr(way, '__name__', way)}", *(time_pushes(rate, size, way) for rate in RATES))


def whole_arrays():
    heading("Default options: ms (times the floor)", *KHZ)
    for function in streamndr.score, streamndr.trace, streamndr.stoi:
        for seconds, dtypes in (1, TYPES), (60, TYPES), (LONG, TYPES[:1]):
            for dtype in dtypes:
                cells = []
                for rate in RATES:
                    signals = [np.tile(s, max(seconds // 60, 1)) for s in pair(min(seconds, 60), rate, dtype)]
                    (time,) = quickest(partial(function, *signals, rate), budget=0.04)
                    cells.append(f"{1e3 * time:.3g} ({time / floor_per_second() / seconds:.1f})")
                row(f"`{function.__name__}`, {seconds} s, {dtype.__name__}", *cells)


def feature_jobs(seconds, rate):
    """Return each feature's job, and how many channels or clips it scores."""
    (clean, processed), four = pair(seconds, rate, delay=0.02), COMMAND_MEASURES["clean"]
    stereo, clips = ([join([signal] * 2) for signal in (clean, processed)] for join in (np.column_stack, np.stack))
    score = partial(streamndr.score, sample_rate=rate)
    return {
        "Default options": (partial(score, clean, processed), 1),
        "The commands' four measures": (partial(score, clean, processed, measures=four), 1),
        "A step in the delay every 0.7 s": (partial(score, clean, with_steps(processed, rate)), 1),
        "Turned down by 20 dB": (partial(score, clean, clean / 10), 1),
        "Two channels": (partial(score, *stereo), 2),
        '`reference="noisy"`': (partial(score, clean, processed, reference="noisy"), 1),
        "`score_many`, two clips on two threads": (partial(streamndr.score_many, *clips, rate), 2),
    }


def features():
    sizes = [(3, 16_000), (120, 48_000)]
    heading("`score`: ms (times the floor)", *(f"{seconds} s at {rate // 1000} kHz" for seconds, rate in sizes))
    columns = [feature_jobs(*size) for size in sizes]
    for name in columns[0]:
        cells = []
        for (seconds, _), (job, count) in zip(sizes, (jobs[name] for jobs in columns), strict=True):
            (time,) = quickest(job, budget=0.1)
            cells.append(f"{1e3 * time:.3g} ({time / floor_per_second() / seconds / count:.1f})")
        row(name, *cells)


def decode(paths):
    for path in paths:
        for _ in soundfile.blocks(path, 1 << 18, dtype="float32"):
            pass


def command(*arguments):
    subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def write(folder, seconds, rate, suffix):
    paths = [folder / f"{name}.{suffix}" for name in ("clean", "processed")]
    for path, signal in zip(paths, pair(min(seconds, 60), rate, delay=0.02), strict=True):
        soundfile.write(path, np.tile(signal, max(seconds // 60, 1)), rate, "PCM_16")
    return paths


def files(folder):
    heading("Files: ms (times decoding)", "Decoding", "`score`", "`trace`", "`score`, all measures")
    for seconds, rate in (4, 16_000), (60, 48_000), (LONG, 48_000):
        for suffix in "wav", "flac":
            paths = write(folder, seconds, rate, suffix)
            jobs = decode, lambda p: streamndr.score(*p), lambda p: streamndr.trace(*p)
            jobs += (lambda p: streamndr.score(*p, measures="all"),)
            floor, *times = quickest(*(partial(job, paths) for job in jobs), budget=0.3)
            cells = (f"{1e3 * time:.4g} ({time / floor:.1f})" for time in times)
            row(f"{seconds} s at {rate // 1000} kHz, {suffix}", f"{1e3 * floor:.4g}", *cells)


def commands(folder):
    heading("A fresh process", "s", "Times `import numba`")
    for seconds, rate in (4, 16_000), (LONG, 48_000):
        paths, about = write(folder, seconds, rate, "wav"), f"{seconds} s at {rate // 1000} kHz"
        jobs = {f"`{name}`, {about}": [name, *paths] for name in ("score", "watch")}
        if seconds < 60:
            jobs = {"`--help`": ["--help"], **jobs, "`demo`, piped": ["demo"]}
        runs = (partial(command, "-m", "streamndr", *arguments) for arguments in jobs.values())
        floor, *times = quickest(partial(command, "-c", "import numba"), *runs, budget=2)
        for name, time in zip(jobs, times, strict=True):
            row(name, time, time / floor)


if __name__ == "__main__":
    pushes()
    whole_arrays()
    features()
    with tempfile.TemporaryDirectory() as scratch:
        files(Path(scratch))
        commands(Path(scratch))
