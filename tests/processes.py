"""Running Python in a fresh process, on the same copy of the package as the tests."""

import os
import subprocess
import sys
from pathlib import Path

import streamndr

PACKAGE = Path(streamndr.__file__).parent
CHECKOUT = Path(__file__).parents[1]


def start(*arguments, cwd=None, **variables):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(PACKAGE.parent), str(CHECKOUT)])}
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=environment | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    )


def finish(process, status=0):
    """Wait for a process to end with `status`, and return its standard output and standard error."""
    try:
        output, messages = process.communicate(timeout=900)
    finally:
        process.kill()
    assert process.returncode == status, output + messages
    return output, messages


def python(*arguments, status=0, **options):
    return finish(start(*arguments, **options), status)
