"""Standard output on a thread of its own, so that a reader who falls behind holds up no log or alarm."""

import sys
import threading
from collections import deque
from collections.abc import Callable

from streamndr.report.console import obeying_escapes
from streamndr.report.growing_file import write_all
from streamndr.saving import is_closed_pipe

BACKLOG_LETTERS = 1 << 22
"""Several minutes of readings. Past this the run waits for its reader."""
LAST_WAIT = 0.5
"""Seconds for which a run that is stopping waits for a reader who takes nothing."""


class BackgroundStdout:
    """Writes text in order. A failure, such as a closed pipe, is raised by a later call."""

    def __init__(self, is_hurried: Callable[[], bool]) -> None:
        """While `is_hurried`, as after a signal, a reader who takes nothing is not waited for."""
        self._is_hurried = is_hurried
        self._stream = obeying_escapes(sys.stdout)
        self._stream.flush()
        self.encoding = self._stream.encoding or "utf-8"
        self._waiting: deque[str | None] = deque()
        self._backlog = 0
        self._error: OSError | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._drain, daemon=True).start()

    @property
    def is_idle(self) -> bool:
        return not self._backlog

    def write(self, text: str) -> None:
        self._wait_for(BACKLOG_LETTERS)
        if text:
            self._queue(text)

    def flush(self) -> None:
        """Wait until everything is written."""
        self._wait_for(0)

    def close(self) -> None:
        self._queue(None)
        self.flush()

    def _queue(self, text: str | None) -> None:
        with self._changed:
            self._waiting.append(text)
            self._backlog += len(text or "")
            self._changed.notify_all()

    def _wait_for(self, backlog: int) -> None:
        with self._changed:
            while self._backlog > backlog and not self._error:
                if not self._changed.wait(LAST_WAIT) and self._is_hurried():
                    break
        # Ctrl-C ends the rest of a pipeline too, which is no failure.
        if self._error and not (is_closed_pipe(self._error) and self._is_hurried()):
            raise self._error

    def _send(self, text: str) -> None:
        # Past the buffer, since a write that is stuck while it holds the buffer's lock would hang the exit.
        if file := getattr(self._stream, "buffer", None):
            write_all(getattr(file, "raw", file), text.encode(self.encoding, "replace"))
        else:
            self._stream.write(text)

    def _drain(self) -> None:
        while not self._error:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                text = self._waiting.popleft()
            if text is None:
                return
            try:
                self._send(text)
            except OSError as error:
                self._error = error
            with self._changed:
                self._backlog -= len(text)
                self._changed.notify_all()
