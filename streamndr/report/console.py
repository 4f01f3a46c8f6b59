"""Windows' classic console, which prints escape codes where other terminals obey them."""

import io
import os
import re
import sys
from typing import TextIO, cast

_ALTERNATE_SCREEN_OFF = "\x1b[?1049l"
_CLEAR = "\x1b[2J"
_PRIVATE_MODE = re.compile(r"\x1b\[\?\d+[hl]")


def is_terminal(stream: TextIO) -> bool:
    """On Windows NUL passes for one too, but has no size."""
    try:
        return stream.isatty() and (sys.platform != "win32" or bool(os.get_terminal_size(stream.fileno())))
    except OSError:
        return False


def _is_classic(stream: TextIO) -> bool:
    if sys.platform != "win32" or not is_terminal(stream):
        return False
    from rich.console import detect_legacy_windows

    return detect_legacy_windows()


# Asked at once, since Numba changes the console's mode whenever it compiles.
_IS_CLASSIC = _is_classic(sys.stdout)


def obeying_escapes(stream: TextIO) -> TextIO:
    """Return `stream`, or for a classic console one that turns the meter's codes into calls to Windows."""
    return cast("TextIO", _ClassicConsole(stream)) if _IS_CLASSIC and is_terminal(stream) else stream


class _ClassicConsole(io.TextIOBase):
    encoding = "ascii"  # Its fonts lack most of the meter's bars.

    def __init__(self, stream: TextIO) -> None:
        from colorama import AnsiToWin32

        self._stream = stream
        self._converter = AnsiToWin32(stream, convert=True, strip=True)

    def write(self, text: str) -> int:
        # There is no alternate screen, and clearing would take the user's history too. So that is scrolled away.
        rows = os.get_terminal_size(self._stream.fileno()).lines
        plain = text.replace(_CLEAR, "\n" * rows).replace(_ALTERNATE_SCREEN_OFF, "\x1b[1;1H\x1b[0J")
        self._converter.write(_PRIVATE_MODE.sub("", plain))
        return len(text)
