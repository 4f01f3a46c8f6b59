"""What `watch` and `demo` share: their output options, and a run that signals can end."""

import argparse
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from streamndr.cli import LIMIT_BROKEN, OK, arguments
from streamndr.report.text import say
from streamndr.saving import FilePath, check_outputs

if TYPE_CHECKING:
    from streamndr.live.run import Narrator, Outputs
    from streamndr.live.session import Session

HOLD_SECONDS = 0.7
"""Longer than the false dips at the edges of a pause."""


def add_outputs(parser: argparse.ArgumentParser, *, every: float) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format",
        choices=arguments.FORMATS,
        help="write a line per reading in this form (default: the meter on a terminal, and otherwise json)",
    )
    group.add_argument("--log", metavar="FILE", help="also write the readings to a .csv or .jsonl file")
    group.add_argument(
        "--every",
        type=_seconds,
        default=every,
        metavar="SECONDS",
        help=f"write one reading in so many seconds, or with 0 all of them (default: {every:g})",
    )
    group.add_argument("--record", metavar="FILE", help="keep both streams as a stereo .wav file")
    group.add_argument("--overwrite", action="store_true", help="let --log and --record replace a file")
    group.add_argument("--duration", type=_seconds, metavar="SECONDS", help="stop after this much audio")
    group = parser.add_argument_group("alarms")
    arguments.add_limits(group)
    group.add_argument(
        "--hold",
        type=_seconds,
        default=HOLD_SECONDS,
        metavar="SECONDS",
        help=f"how long speech must break a limit to raise an alarm (default: {HOLD_SECONDS})",
    )


def outputs(args: argparse.Namespace, inputs: Iterable[FilePath | None]) -> "Outputs":
    """Check the outputs before any audio flows."""
    from streamndr.live.run import Outputs
    from streamndr.report.growing_file import GrowingFile

    check_outputs([args.log, args.record], inputs)
    if args.record is not None and Path(args.record).suffix.lower() != ".wav":
        raise ValueError(f"A recording is a WAV file, which survives a crash. End {args.record} with .wav.")
    log, record = (path and GrowingFile(path, overwrite=args.overwrite) for path in (args.log, args.record))
    can_draw = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    form = args.format or ("meter" if can_draw else "table" if sys.stdout.isatty() else "json")
    return Outputs(form, args.every, args.limits, args.hold, log, record)


def report(session: "Session", wanted: "Outputs", title: str, narrate: "Narrator | None" = None) -> int:
    """Run the session, give its summary however it ends, and return the exit status."""
    from streamndr.live.run import LiveReport
    from streamndr.live.summary import closing_lines

    live = LiveReport(session, wanted)
    try:
        with _stopped_by_signals(live.stop):
            live.run(title, narrate)
    finally:
        if live.reading_count:
            for line in closing_lines(session, live.alarms.count if wanted.limits else None):
                say(line)
    if not live.reading_count:
        if not live.is_stopping:
            raise ValueError("The audio ended before the first reading, which needs 32 ms of both streams.")
        say("Stopped before the first reading.")
    return LIMIT_BROKEN if live.alarms.count else OK


@contextmanager
def _stopped_by_signals(stop: Callable[[], None]) -> Iterator[None]:
    """The first signal ends the run in good order. A later one gets out of an enhancer that hangs."""
    first = math.inf

    def handle(*_: object) -> None:
        nonlocal first
        first = min(first, time.monotonic())
        # Programs such as `timeout` send one signal twice.
        if time.monotonic() > first + 1:
            raise KeyboardInterrupt
        stop()

    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # Under nohup a hang-up is ignored, and must stay so.
    previous = {n: signal.signal(n, handle) for n in numbers if signal.getsignal(n) is not signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _seconds(text: str) -> float:
    if not 0 <= (value := arguments.number(text)) <= 1e9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds from 0 up")
    return value
