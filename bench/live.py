"""What `streamndr watch` costs: with the meter on a sound device, and piped on files.

    python bench/live.py [SECONDS]

The first part reads /proc, and needs PulseAudio and PortAudio for the tests' private loopback.
"""

from common import heading, quickest, row  # isort: skip

import os
import pty
import signal
import socket
import subprocess
import sys
import tempfile
import termios
import threading
import time
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import soundfile

import streamndr
from streamndr.cli import main
from streamndr.cli.live import LOOPBACK
from tests import loopback, signals
from tests.launching import launched

SETTLING_SECONDS = 2
FILE_SECONDS = 300


def usage(process):
    """Seconds of CPU in all threads, and resident megabytes."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def metered(server, seconds, *options):
    """Run the meter on an 80x24 terminal, and return its share of a core and its memory over time."""
    terminal, inside = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    words = ("watch", "--device", "one", "--rate", loopback.RATE, *options)
    variables = server.variables | {"TERM": "xterm-256color"}
    with launched(*words, stdout=inside, variables=variables) as process:
        os.close(inside)
        os.read(terminal, 1)
        threading.Thread(target=discard, args=[terminal], daemon=True).start()
        time.sleep(SETTLING_SECONDS)
        samples = [usage(process)]
        for _ in range(2):
            time.sleep(seconds / 2)
            if "--metrics" in options:
                scrape(options[-1])
            samples.append(usage(process))
        process.send_signal(signal.SIGTERM)
        lost = b"Audio was lost" in process.stderr.read()
    share = (samples[-1][0] - samples[0][0]) / seconds
    return [f"{share:.1%}", *(f"{memory:.1f}" for _, memory in samples), "yes" if lost else "no"]


def scrape(port):
    with closing(HTTPConnection(LOOPBACK, port)) as connection:
        connection.request("GET", "/metrics")
        assert b"streamndr_alarms_total" in connection.getresponse().read()


def discard(terminal):
    with suppress(OSError):
        while os.read(terminal, 1 << 16):
            pass


def meter_table(folder, seconds):
    clean = signals.speech(12, 48_000)
    muted = signals.mute(signals.mix(clean, 10), 48_000, 8, 11)
    played = signals.write(folder / "played.wav", np.column_stack([clean, muted]), 48_000)
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    everything = ("--min", "ndr=0.7", "--max", "lost=0.2", "--log", folder / "log.csv", "--clips", folder / "clips")
    everything += ("--record", folder / "run.wav", "--metrics", port)
    cases = {"Default options": (), "Alarms, log, clips, recording and metrics": everything}
    heading("The meter at 48 kHz", "Of a core", "MB at first", "Midway", "At last", "Audio lost")
    with (
        loopback.running() as server,
        launched(played, script=loopback.PLAYER, variables=server.variables, stdout=subprocess.DEVNULL),
    ):
        metered(server, 0.1)  # The loopback has a home of its own, so its first process compiles.
        for name, options in cases.items():
            row(name, *metered(server, seconds, *options))


def decode(path):
    for _ in soundfile.blocks(path, 1 << 16, dtype="float32"):
        pass


def piped(*words):
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        assert main(["watch", *map(str, words)]) in (0, 1)


def file_row(folder, rate, suffix):
    both = np.tile(np.column_stack(signals.pair(20, rate)), (FILE_SECONDS // 20, 1))
    path = signals.write(folder / f"both.{suffix}", both, rate, "PCM_16")
    floor, *times = quickest(
        lambda: decode(path),
        lambda: list(streamndr.watch(path).updates()),
        lambda: piped(path, "--every", 1),
        lambda: piped(path),
        lambda: piped(path, "--min", "ndr=0.7"),
        budget=0.5,
    )
    row(f"{suffix} at {rate // 1000} kHz", f"{1000 * floor:.0f} ms", *(f"{taken / floor:.1f}x" for taken in times))


def file_table(folder):
    heading(f"{FILE_SECONDS} s of stereo", "Decoding", "Arrays", "`--every 1`", "JSON lines", "With an alarm")
    for suffix in ("flac", "wav"):
        for rate in (16_000, 48_000):
            file_row(folder, rate, suffix)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        if loopback.is_available():
            meter_table(Path(name), float(sys.argv[1]) if sys.argv[1:] else 12)
        file_table(Path(name))
