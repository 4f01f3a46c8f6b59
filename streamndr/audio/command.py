"""The user's own program, run on one file at a time: `ffmpeg -i {in} -af afftdn {out}`."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile

from streamndr.audio.blocks import Samples
from streamndr.audio.mono_files import read_mono

_SHELL_WORDS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
_LOG_TAIL = 1000
_CLOCK_STEP = 0.05
_running: dict[subprocess.Popen[bytes], Path] = {}
"""Each command that has not ended, with its folder."""
STARTING = threading.RLock()
"""Held from a command's start until it is listed, so that another thread's `stop_commands` cannot miss it."""


def command_words(command: str) -> list[str]:
    """Split a command as a shell would, and refuse one that cannot work."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape = ""  # There a backslash is part of a path.
    try:
        found = list(words)
    except ValueError as error:
        raise ValueError(f"Cannot read the command {command}: {str(error).lower()}.") from None
    if not all(any(place in word for word in found[1:]) for place in ("{in}", "{out}")):
        raise ValueError(f"The command {command} must name its input as {{in}} and its output as {{out}}.")
    if shell_words := _SHELL_WORDS.intersection(found):
        raise ValueError(
            f"The command {command} runs without a shell, so {min(shell_words)} cannot work. Use a script."
        )
    if not (program := shutil.which(found[0])):
        raise FileNotFoundError(f"There is no program {found[0]}. Install it, or give its path.")
    return [program, *found[1:]]


def run_command(command: str, samples: Samples, rate: int, timeout: float) -> tuple[Samples, int]:
    """Give the command a 16-bit WAV file, which every program reads, and return its output with that file's rate."""
    with tempfile.TemporaryDirectory(prefix="streamndr-", ignore_cleanup_errors=True) as scratch:
        given, output, log = (Path(scratch, name) for name in ("in.wav", "out.wav", "log"))
        soundfile.write(given, np.clip(np.rint(samples * 2**15), -(2**15), 2**15 - 1).astype(np.int16), rate)
        words = [word.replace("{in}", str(given)).replace("{out}", str(output)) for word in command_words(command)]
        status = _run(words, log, timeout)
        if status is None:
            raise ValueError(f"The command took over {timeout:.3g} s, and was stopped. --timeout allows more.")
        if status:
            ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            raise ValueError(f"The command {ending}.{_last_line(log)}")
        if not output.is_file():
            raise ValueError(f"The command wrote nothing to {{out}}.{_last_line(log)}")
        try:
            return read_mono(output)
        except ValueError:
            raise ValueError(f"What the command wrote to {{out}} cannot be read as audio.{_last_line(log)}") from None


def stop_commands() -> None:
    """End every running command, as when a run is interrupted. They do not hear the terminal's Ctrl-C."""
    with STARTING:
        running = list(_running.items())
    for process, folder in running:
        _kill(process)
        shutil.rmtree(folder, ignore_errors=True)


def _run(words: list[str], log: Path, timeout: float) -> int | None:
    """Return the exit status, or None if time ran out."""
    # A session of its own lets the command be ended together with whatever it started.
    with log.open("wb") as file, STARTING:
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True)
        _running[process] = log.parent
    # `wait(timeout)` polls, and would add up to 50 ms to every file.
    deadline, timer = time.monotonic() + timeout, threading.Timer(timeout, _kill, [process])
    timer.start()
    try:
        status = process.wait()
    except BaseException:
        _kill(process)
        raise
    finally:
        timer.cancel()
        del _running[process]
    return None if status and time.monotonic() >= deadline - _CLOCK_STEP else status


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()


def _last_line(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_TAIL))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return f" It said: {lines[-1].strip()}" if lines else ""
