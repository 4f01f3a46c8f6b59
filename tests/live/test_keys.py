"""The meter's keys, typed into a terminal of the test's own."""

import os
import select
import sys
import time
from contextlib import closing

import pytest

from streamndr.live.meter.keyboard import Keyboard
from tests.launching import PATIENCE, ending, launched, parsed

pytestmark = pytest.mark.posix


class Terminal:
    def __init__(self):
        import pty
        import termios

        self.outside, self.inside = pty.openpty()
        termios.tcsetwinsize(self.outside, (24, 80))

    def type(self, keys):
        os.write(self.outside, keys)

    def wait_for(self, words):
        shown, deadline = b"", time.monotonic() + PATIENCE
        while words not in shown:
            assert select.select([self.outside], [], [], max(deadline - time.monotonic(), 0))[0], words
            shown += os.read(self.outside, 1 << 16)
        return shown

    @property
    def echoes(self):
        import termios

        return bool(termios.tcgetattr(self.inside)[3] & termios.ECHO)

    def close(self):
        os.close(self.outside)
        os.close(self.inside)


@pytest.fixture
def terminal():
    with closing(Terminal()) as terminal:
        yield terminal


def test_each_key_acts_and_is_logged_and_typing_is_not_shown(terminal, tmp_path):
    variables = {"TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "", "LINES": ""}
    logged = ("--log", tmp_path / "log", "--every", 600)
    with launched("demo", *logged, stdout=terminal.inside, variables=variables) as process:
        shown = terminal.wait_for(b"SNR 5 dB")
        for keys, effect in [
            (b"zzz\x1b[B\x1bOQm", b"Mark 1"),
            (b"++-", b"SNR 6 dB"),
            (b"B", b"BYPASSED"),
            (b"r", b"Reset at"),
            (b"p", b"PAUSED"),
        ]:
            terminal.type(keys)
            shown += terminal.wait_for(effect)
        terminal.type(b"p")
        while not (tmp_path / "log").exists():  # The events do not wait for the end of their period.
            assert b"\x1b[?1049l" not in terminal.wait_for(b"streamndr")
        terminal.type(b"pq")
        terminal.wait_for(b"\x1b[?1049l")
        status, _, messages = ending(process)
    kinds = [event["kind"] for line in parsed((tmp_path / "log").read_bytes()) for event in line["events"]]
    assert kinds == ["mark", "snr", "snr", "snr", "bypass", "reset"]
    assert (status, "Summary" in messages, b"zzz" in shown, terminal.echoes) == (0, True, False, True)


@pytest.mark.parametrize("quiet_at_first", [False, True])
def test_only_our_own_change_to_the_terminal_is_undone(terminal, monkeypatch, quiet_at_first):
    """Another program in the pipeline may turn the echo off before the meter does, and on again before it ends."""
    import termios
    import tty

    usual = termios.tcgetattr(terminal.inside)
    if quiet_at_first:
        tty.setcbreak(terminal.inside)
    with os.fdopen(terminal.inside, "w", closefd=False) as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        with closing(Keyboard()) as keyboard:
            assert (keyboard.pressed(), terminal.echoes) == ("", False)
            if quiet_at_first:
                termios.tcsetattr(terminal.inside, termios.TCSANOW, usual)
    assert termios.tcgetattr(terminal.inside) == usual


def test_a_job_in_the_background_leaves_the_terminal_alone(terminal, monkeypatch):
    monkeypatch.setattr(os, "tcgetpgrp", lambda _: os.getpgrp() + 1)
    with os.fdopen(terminal.inside, "w", closefd=False) as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        with closing(Keyboard()) as keyboard:
            terminal.type(b"q\n")
            assert (keyboard.pressed(), terminal.echoes) == ("", True)
