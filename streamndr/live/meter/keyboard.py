"""Keys from the terminal that shows the meter, even while standard input carries the audio.

Keyboard libraries read standard input, or turn Ctrl-C into a key, which could not stop an enhancer that hangs.
"""

import os
import re
import sys
from contextlib import suppress

if sys.platform == "win32":
    import msvcrt

    _FUNCTION_KEY = re.compile("[\x00\xe0].")

    class Keyboard:
        """The console, which echoes nothing while no line is being read."""

        is_present = True

        def pressed(self) -> str:
            """Return the letters that were typed since the last call, without waiting."""
            typed = ""
            while msvcrt.kbhit():
                typed += msvcrt.getwch()
            return _FUNCTION_KEY.sub("", typed)

        def close(self) -> None:
            self.pressed()

else:
    import termios

    _FUNCTION_KEY = re.compile(r"\x1b(\[[ -?]*|O)?.?")
    _LOCAL_MODES = 3
    _ECHOED_LINES = termios.ECHO | termios.ICANON

    class Keyboard:
        """The terminal, with its echo off until `close`."""

        def __init__(self) -> None:
            self._terminal = _open_terminal()
            self.is_present = self._terminal is not None
            self._turned_off = 0

        def pressed(self) -> str:
            """Return the letters that were typed since the last call, without waiting."""
            if self._terminal is not None and _is_in_foreground(self._terminal):
                with suppress(OSError, termios.error):
                    self._silence(self._terminal)
                    return _FUNCTION_KEY.sub("", os.read(self._terminal, 4096).decode("ascii", "ignore"))
            return ""

        def close(self) -> None:
            if self._terminal is None:
                return
            # After a hang-up there is nothing left to restore.
            with suppress(termios.error):
                if _is_in_foreground(self._terminal):
                    # Only our own changes are undone. Those of an ffmpeg in the same pipeline are for it to undo.
                    modes = termios.tcgetattr(self._terminal)
                    modes[_LOCAL_MODES] |= self._turned_off
                    termios.tcflush(self._terminal, termios.TCIFLUSH)
                    termios.tcsetattr(self._terminal, termios.TCSANOW, modes)
            os.close(self._terminal)

        def _silence(self, terminal: int) -> None:
            """Check each time, since a shell turns the echo on again after Ctrl-Z."""
            modes = termios.tcgetattr(terminal)
            if turned_on := modes[_LOCAL_MODES] & _ECHOED_LINES:
                self._turned_off |= turned_on
                modes[_LOCAL_MODES] &= ~_ECHOED_LINES
                termios.tcsetattr(terminal, termios.TCSANOW, modes)

    def _open_terminal() -> int | None:
        """Open it anew, so that reads which never wait change nothing for the programs that share it."""
        try:
            return os.open(os.ttyname(sys.stdout.fileno()), os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError:
            return None

    def _is_in_foreground(terminal: int) -> bool:
        """A background job that touches its terminal is stopped."""
        try:
            return os.tcgetpgrp(terminal) == os.getpgrp()
        except OSError:
            return True  # It is not the terminal that controls this job.
