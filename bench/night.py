"""A night's run through a pipe, with 100 alarms, a log and clips. It is killed at the end, and then read back.

    python bench/night.py [HOURS]

It reads /proc.
"""

from common import heading, row  # isort: skip

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from live import usage

from tests import signals
from tests.launching import launched

RATE = 16_000
ALARMS = 100


def run_and_kill(folder, hours):
    """Return the resident megabytes after each alarm's share of the night."""
    clean = np.resize(signals.speech(24), round(hours * 3600 / ALARMS * RATE))
    processed = signals.mute(signals.mix(clean, 15), RATE, 12, 15)
    stretch = (np.column_stack([clean, processed]) * 2**14).astype("<i2").tobytes()
    words = ("watch", "-", "--raw", "s16le", "--rate", RATE, "--min", "ndr=0.7", "--every", 1)
    outputs = ("--log", folder / "night.jsonl", "--clips", folder / "clips")
    unread = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    memory = []
    with launched(*words, *outputs, pipesize=1 << 20, **unread) as process:
        for _ in range(ALARMS):
            process.stdin.write(stretch)
            process.stdin.flush()
            memory.append(usage(process)[1])
        time.sleep(2)
    return memory


def main(folder, hours):
    memory = run_and_kill(folder, hours)
    log = folder / "night.jsonl"
    lines = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    alarms = [event for line in lines for event in line["events"] if event["kind"] == "alarm"]
    whole_clips = sum(soundfile.info(folder / alarm["clip"]).duration == 6 for alarm in alarms)
    began = time.perf_counter()
    with launched("report", log, "-o", page := folder / "night.html") as process:
        process.communicate()
    taken = time.perf_counter() - began

    heading(f"{hours:g} hours, then SIGKILL", "")
    row("MB after a tenth, half and all of it", ", ".join(f"{memory[share - 1]:.1f}" for share in (10, 50, 100)))
    row("Seconds between the last line and the end of the audio", f"{hours * 3600 - lines[-1]['time']:.1f}")
    row("Alarms in the log, and whole clips", f"{len(alarms)}, {whole_clips}")
    row("The log", f"{log.stat().st_size / 1e6:.1f} MB")
    row("`report`", f"{taken:.1f} s, {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), float(sys.argv[1]) if sys.argv[1:] else 8)
