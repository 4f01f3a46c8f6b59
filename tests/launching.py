"""Running `streamndr watch` in a process of its own, for tests of signals, pipes and devices."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

from tests import processes

MAIN = "import sys; from streamndr.cli import main; sys.exit(main())"
PATIENCE = 300
"""Enough for a first compile on a busy machine. Nothing waits this long unless it fails."""


@contextmanager
def launched(*arguments, script=MAIN, variables=(), **streams):
    """Start `script` with these arguments, and kill it if it outlives the block."""
    # Small pipes, so that a reader who waits soon blocks the writer.
    streams = {"pipesize": 4096} | streams
    paths = os.pathsep.join([str(processes.PACKAGE.parent), str(processes.CHECKOUT)])
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
    command = [sys.executable, "-c", script, *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": paths} | dict(variables), **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def ending(process, data=None):
    """Return the exit status, the readings and the messages."""
    output, messages = process.communicate(data, timeout=PATIENCE)
    assert b"Traceback" not in messages, messages.decode()
    return process.returncode, parsed(output or b""), messages.decode()


def parsed(lines):
    return [json.loads(line) for line in lines.splitlines()]


def wait_for_log(process, log, seconds):
    """Wait until a JSON lines log has reached this time."""
    deadline = time.monotonic() + PATIENCE
    while not (log.exists() and log.read_bytes().count(b"\n") >= 125 * seconds):
        assert process.poll() is None, process.stderr.read().decode()
        assert time.monotonic() < deadline
        time.sleep(0.05)
