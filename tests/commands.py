"""Run the `streamndr` command as a user would."""

import csv
import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from streamndr.cli import main


@dataclass
class Result:
    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def csv(self):
        return list(csv.DictReader(io.StringIO(self.out)))


def run(*words):
    """Run in this process, which is quick."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(word) for word in words])
    return Result(status, out.getvalue(), err.getvalue())


def refusal(*words):
    """Run a command that must be refused in a line or two, and return those."""
    result = run(*words)
    assert (result.status, result.out) == (2, "")
    assert 1 <= len(result.err.splitlines()) <= 2
    assert "Unexpected" not in result.err
    return result.err


def start(*words, python_options=(), **popen):
    """Start a process of its own, for what needs real pipes or signals."""
    command = [sys.executable, *python_options, "-m", "streamndr", *map(str, words)]
    popen = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **popen}
    return subprocess.Popen(command, cwd=Path(__file__).parents[1], encoding="utf-8", errors="replace", **popen)


def modules_loaded(*words):
    """Return every module that a successful command imports."""
    process = start(*words, python_options=["-X", "importtime"])
    _, err = process.communicate()
    assert process.returncode == 0
    return {line.rpartition("|")[2].strip() for line in err.splitlines()}
