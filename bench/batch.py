"""Time the whole `streamndr batch -m stoi` command against a script that loops over pystoi, and a tuning run likewise.

    python bench/batch.py [--pairs 800] [--repeats 2] [SPEECH_FILE...]

The corpus is 4 s clips at 16 kHz in 16-bit WAV, cut from the given speech or the bundled reading, plus noise.
Each figure is for a fresh process, start-up included. The scripts run once, and ours is the quickest of its repeats.
"""

from common import AVX2, BUNDLED_SPEECH, ROOT, has_two_builds, heading, read, row  # isort: skip

import argparse
import csv
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

RATE, SECONDS = 16_000, 4

PYSTOI_LOOP = """
import os, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # More threads only slow pystoi's small products down.
from pathlib import Path
import soundfile
from pystoi import stoi
print("stoi")
for path in sorted(Path(sys.argv[1]).iterdir()):
    clean, rate = soundfile.read(path)
    processed, _ = soundfile.read(Path(sys.argv[2], path.name))
    print(stoi(clean, processed, rate))
"""

# The glue that a tuning run replaces, with an enhancer that costs next to nothing so that only the glue is timed.
ENHANCER = "def scaled(block, gain):\n    return gain * block\n"
GAINS, SNRS, TUNING_FILES = (0.9, 0.8, 0.7), (0, 10), 50
TUNING_LOOP = f"""
import os, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from pathlib import Path
import numpy as np, soundfile
from pystoi import stoi
{ENHANCER}
print("stoi")
for path in sorted(Path(sys.argv[1]).iterdir()):
    clean, rate = soundfile.read(path)
    noise = np.random.default_rng(0).standard_normal(len(clean)) * clean.std()
    for snr in {SNRS}:
        noisy = clean + noise * 10 ** (-snr / 20)
        print(stoi(clean, noisy, rate))
        for gain in {GAINS}:
            print(stoi(clean, np.concatenate([scaled(block, gain) for block in noisy.reshape(-1, rate // 100)]), rate))
"""


def write_corpus(root, speech_files, pairs):
    speech = np.concatenate([read(path, RATE) for path in speech_files])
    random = np.random.default_rng(0)
    folders = root / "clean", root / "noisy"
    for folder in folders:
        folder.mkdir(parents=True)
    for index in range(pairs):
        clean = 0.5 * speech.take(random.integers(len(speech)) + np.arange(SECONDS * RATE), mode="wrap")
        noise = random.standard_normal(len(clean)) * clean.std() * 10 ** (-random.uniform(0, 15) / 20)
        for folder, samples in zip(folders, (clean, clean + noise), strict=True):
            soundfile.write(folder / f"{index:06}.wav", samples, RATE, "PCM_16")
    return folders


def timed(arguments, repeats, variables=None):
    """Return the least time that Python takes on these arguments, and the STOI values that it prints."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        command, env = [sys.executable, *arguments], os.environ | (variables or {})
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=True)
        times.append(time.perf_counter() - start)
    return min(times), np.array([float(line["stoi"]) for line in csv.DictReader(io.StringIO(done.stdout))])


def time_tuning(root, speech_files, repeats):
    speech, _ = write_corpus(root, speech_files, TUNING_FILES)
    (root / "denoise.py").write_text(ENHANCER, encoding="utf-8")
    batch = ["-m", "streamndr", "batch", speech, "--noise=white", f"--snr={','.join(map(str, SNRS))}", "--format=csv"]
    batch += [f"--enhancer={root / 'denoise.py'}:scaled({gain})" for gain in GAINS]
    baseline, values = timed(["-c", TUNING_LOOP, speech], 1)
    heading(f"Tuning: {len(values)} combinations of {SECONDS} s", "s", "Speed-up")
    row("A script that mixes, enhances and calls pystoi", baseline, "")
    for title, measures in {"STOI": "stoi", "and the usual four": "stoi,ndr,c_short,lost,noise_db"}.items():
        seconds, _ = timed([*batch, "-m", measures], repeats + 1)
        row(f"`batch --enhancer`, {title}", seconds, baseline / seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", nargs="*", default=[BUNDLED_SPEECH])
    parser.add_argument("--pairs", type=int, default=800)
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = write_corpus(Path(scratch), args.speech, args.pairs)
        batch = ["-m", "streamndr", "batch", *folders, "-m", "stoi", "--format", "csv"]
        timed(batch, 1)
        baseline, expected = timed(["-c", PYSTOI_LOOP, *folders], 1)
        heading(f"{args.pairs} pairs of {SECONDS} s at {RATE // 1000} kHz", "s", "Speed-up")
        row("A script that loops over pystoi", baseline, "")
        cases = [([], None), (["--jobs", "1"], None), (["--delay", "0"], None)] + [([], AVX2)] * bool(has_two_builds())
        for options, variables in cases:
            seconds, values = timed(batch + options, args.repeats + bool(variables), variables)
            assert np.abs(values - expected).max() < 1e-3
            name = " ".join(["batch -m stoi", *options])
            row(f"`{name}`, with AVX2" if variables else f"`{name}`", seconds, baseline / seconds)
        time_tuning(Path(scratch, "tuning"), args.speech, args.repeats)


if __name__ == "__main__":
    main()
