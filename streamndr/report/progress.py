"""Progress through a corpus, on standard error."""

import sys
import time
from collections.abc import Generator, Iterable
from typing import TypeVar

from streamndr.report.text import say

Item = TypeVar("Item")

_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 10.0
_BAR_WIDTH = 24


def with_progress(items: Iterable[Item], total: int) -> Generator[Item, None, None]:
    """Pass items on. A terminal gets a bar that is erased at the end, and a log gets a line now and then."""
    on_terminal = sys.stderr.isatty()
    started = shown = time.monotonic()
    drawn = ""
    try:
        for done, item in enumerate(items, 1):
            yield item
            now = time.monotonic()
            if now - shown < (_REDRAW_SECONDS if on_terminal else _LOG_SECONDS):
                continue
            shown = now
            minutes, seconds = divmod(round((now - started) / done * (total - done)), 60)
            line = f"{done:,} of {total:,} pairs, {minutes}:{seconds:02} left"
            if on_terminal:
                drawn = f"[{'#' * (_BAR_WIDTH * done // total):{_BAR_WIDTH}}] {line}".ljust(len(drawn))
                print(f"\r{drawn}", end="", file=sys.stderr, flush=True)
            else:
                say(line)
    finally:
        if drawn:
            print(f"\r{' ' * len(drawn)}\r", end="", file=sys.stderr, flush=True)
