"""What a live run puts on standard output: lines of readings, or the meter."""

import sys
import time
from collections import deque

from streamndr.live.meter.layout import Meter
from streamndr.live.meter.screen import Screen
from streamndr.live.outputs.lines import Lines
from streamndr.live.outputs.stdout import BackgroundStdout
from streamndr.live.session import Update
from streamndr.readings import Readings
from streamndr.report.text import say

FRAME_SECONDS = 0.1
HELD_MESSAGES = 10_000


class LineDisplay:
    """A line per reading. Everything else goes to standard error as it happens."""

    def __init__(self, lines: Lines, stdout: BackgroundStdout) -> None:
        self._lines, self._stdout = lines, stdout

    def follow(self, update: Update, thinned: Readings) -> None:
        self._stdout.write(self._lines.encode(thinned))

    def caption(self, line: str) -> None:
        say(line)

    def announce(self, line: str) -> None:
        say(line)

    def close(self) -> None:
        self._stdout.close()


class MeterDisplay:
    """The meter. Messages that would write over it wait until it has closed."""

    def __init__(self, meter: Meter, stdout: BackgroundStdout) -> None:
        self._meter, self._stdout, self._screen = meter, stdout, Screen(stdout)
        self._held: deque[str] = deque(maxlen=HELD_MESSAGES)
        self._next_frame = 0.0

    def follow(self, update: Update, thinned: Readings) -> None:
        self._meter.follow(update)
        if (now := time.monotonic()) >= self._next_frame:
            self._next_frame = max(self._next_frame + FRAME_SECONDS, now)
            size = self._screen.size
            self._screen.show(self._meter.lines(*size), size)

    def caption(self, line: str) -> None:
        self._meter.note = line

    def announce(self, line: str) -> None:
        self._meter.note = line
        if sys.stderr.isatty():
            self._held.append(line)
        else:
            say(line)

    def close(self) -> None:
        self._screen.close(self._meter.lines(*self._screen.size)[:-1])
        self._stdout.close()
        for line in self._held:
            say(line)
