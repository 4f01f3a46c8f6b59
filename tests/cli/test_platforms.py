"""Pipes, consoles and shells, where Windows differs from the rest."""

import io
import os
import signal
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

from streamndr import shell
from streamndr.report import console
from tests import commands, signals
from tests.launching import MAIN, ending, launched, parsed, wait_for_log


@pytest.fixture
def both(tmp_path):
    return signals.write(tmp_path / "both.wav", np.column_stack(signals.pair(3.01)))


def test_standard_input_is_read_to_its_last_block(both):
    with launched("watch", "-") as process:
        status, rows, _ = ending(process, both.read_bytes())
    assert status == 0
    assert [row["ndr"] for row in rows] == [row["ndr"] for row in parsed(commands.run("watch", both).out)]


def test_a_recording_never_replaces_standard_input(both):
    content = both.read_bytes()
    with both.open("rb") as file, launched("watch", "-", "--record", both, "--overwrite", stdin=file) as process:
        status, _, messages = ending(process)
    assert (status, both.read_bytes() == content) == (2, True)
    assert "one of the inputs" in messages


def test_a_closed_pipe_is_named_as_the_cause(both):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed, launched("watch", both, stdout=closed) as process:  # noqa: PTH123
        status, _, messages = ending(process)
    assert status == 2
    assert messages.splitlines()[-1].endswith("closed the pipe.")


def test_redirected_output_is_utf_8_whatever_the_code_page(monkeypatch):
    monkeypatch.setattr(sys, "stdout", stdout := io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n"))
    monkeypatch.setattr("streamndr.cli._run", lambda _: print("café 話") or 0)
    assert commands.main([]) == 0
    assert stdout.buffer.getvalue() == "café 話\n".encode()


@pytest.mark.parametrize(
    ("name", "for_sh", "for_windows"),
    [
        ("take-1.wav", "take-1.wav", "take-1.wav"),
        ("it's a & b.wav", """'it'"'"'s a & b.wav'""", '''"it's a & b.wav"'''),
        ("-y.wav", "./-y.wav", r".\-y.wav"),
        ("$(calc)%PATH%.wav", "'$(calc)%PATH%.wav'", "FILE"),
    ],
)
def test_a_name_in_a_suggested_command_stays_a_name(name, for_sh, for_windows):
    assert shell.quoted(name) == (for_windows if os.name == "nt" else for_sh)


@pytest.mark.windows
def test_cmd_hands_a_quoted_name_over_whole():
    name = "it's (a) & b^c; é.wav"
    line = f'{sys.executable} -c "import sys; print(ascii(sys.argv[1:]))" {shell.quoted(name)}'
    output = subprocess.run(line, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout
    assert output.strip() == ascii([name])


@pytest.mark.windows
def test_ctrl_break_ends_a_run_in_good_order(both, tmp_path):
    # Sent from inside, since a process with no console cannot be sent it.
    on_request = "import signal, threading, os; threading.Thread(daemon=True, target=lambda: os.read(0, 1) and "
    script = f"{on_request}signal.raise_signal({int(signal.SIGBREAK)})).start(); {MAIN}"
    words = ("watch", both, "--enhancer", "numpy:copy", "--loop", "--every", 0.008, "--log", tmp_path / "log")
    with launched(*words, script=f"import scipy.signal, numba; {script}", stdout=subprocess.DEVNULL) as process:
        wait_for_log(process, tmp_path / "log", 3)
        status, _, messages = ending(process, b"x")
    assert status == 0
    assert "Summary" in messages


@pytest.mark.windows
def test_nul_is_no_terminal():
    with open(os.devnull, "w", encoding="utf-8") as nul:  # noqa: PTH123
        assert not console.is_terminal(nul)


@pytest.mark.windows
def test_a_classic_console_is_sent_no_escape_code(monkeypatch):
    stream = io.StringIO()
    stream.isatty, stream.fileno = lambda: True, lambda: -1
    monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((80, 3)))
    monkeypatch.setattr(console, "_IS_CLASSIC", True)
    monkeypatch.setattr("colorama.ansitowin32.winterm", calls := Mock())
    console.obeying_escapes(stream).write("\x1b[?1049h\x1b[?25l\x1b[2J\x1b[2;1H\x1b[31mNDR\x1b[0m\x1b[?1049l\x1b[?25h")
    assert stream.getvalue() == "\n\n\nNDR"
    assert calls.set_cursor_position.call_args_list[0].args == ((2, 1),)
    assert calls.fore.called
