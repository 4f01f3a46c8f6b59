import os
import re
from pathlib import Path

import pytest

from streamndr.cli import COMMANDS
from tests import commands, signals


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_loads_nothing_heavy(command):
    assert not commands.modules_loaded(*command, "--help") & {"numba", "numpy", "scipy", "rich", "matplotlib"}


def test_no_command_lists_them_all():
    result = commands.run()
    assert result.status == 0
    assert all(name in result.out for name in COMMANDS)
    assert commands.run("--version").out.startswith("streamndr ")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("scroe a b", "score"),
        ("score", "CLEAN"),
        ("score a b --min ndr", "such as ndr=0.8"),
        ("score a b --min loud=1", "unknown measure 'loud'"),
        ("score a b --min ndr=nan", "not a number"),
        ("score a b --min predicted=0.5", "--model"),
        ("score a b --delay 20ms", "neither auto nor a number"),
        ("score a b --channel 0", "from 1 up"),
        ("score a b -m loud", "Unknown measure 'loud'"),
        ("score a b --k-frames 5000", "4,?096"),
        ("score a b --speech-only -m stoi", "stoi_live"),
        ("score a b --plot a.txt", ".png"),
    ],
)
def test_a_mistake_gets_a_line_or_two(words, message):
    assert re.search(message, commands.refusal(*words.split()))


@pytest.mark.posix
@pytest.mark.parametrize("command", ["score", "watch"])
def test_with_standard_error_closed_the_results_hold_no_message(command):
    words = (command, signals.SPEECH_FILE, signals.SPEECH_FILE, "--gain-db", 9, "--format", "json")
    assert "--gain-db" in commands.run(*words).err
    process = commands.start(*words, preexec_fn=lambda: os.close(2))
    assert process.communicate()[0] == commands.run(*words).out
    assert process.returncode == 0


def test_a_closed_pipe_gets_one_line():
    reader, writer = os.pipe()
    os.close(reader)
    process = commands.start("--version", stdout=writer)
    os.close(writer)
    assert process.communicate()[1] == "streamndr: The program that was reading the output closed the pipe.\n"
    assert process.returncode == 2


@pytest.mark.posix
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_gets_one_line():
    with Path("/dev/full").open("w") as full:
        process = commands.start("--version", stdout=full)
    assert process.communicate()[1] == "streamndr: No space left on device.\n"
    assert process.returncode == 2
