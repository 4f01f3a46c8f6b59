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
from streamndr.report.console import is_terminal
from streamndr.report.limits import HOLD_SECONDS
from streamndr.report.text import say
from streamndr.saving import FilePath, check_outputs

if TYPE_CHECKING:
    from streamndr.live.outputs.messages import Narrator
    from streamndr.live.run import Outputs
    from streamndr.live.session import Session

LOOPBACK = "127.0.0.1"
ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def add_outputs(parser: argparse.ArgumentParser, *, every: float) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format",
        choices=arguments.FORMATS,
        help="write a line per reading in this form (default: the meter on a terminal, and otherwise json)",
    )
    group.add_argument("--log", metavar="FILE", help="also write the readings and events to a .csv or .jsonl file")
    group.add_argument(
        "--every",
        type=_seconds,
        default=every,
        metavar="SECONDS",
        help=f"write a line in so many seconds, with their worst and mean, or with 0 all readings (default: {every:g})",
    )
    group.add_argument("--record", metavar="FILE", help="keep both streams in a .wav file")
    group.add_argument("--clips", type=Path, metavar="DIR", help="keep a few seconds around each alarm in this folder")
    group.add_argument("--overwrite", action="store_true", help="let --log, --record and --clips replace files")
    group.add_argument(
        "--metrics",
        type=_address,
        metavar="[HOST:]PORT",
        help=f"serve readings and alarms to Prometheus (default host: {LOOPBACK})",
    )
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

    check_outputs([args.log, args.record, *_earlier_clips(args)], inputs)
    if args.record is not None and Path(args.record).suffix.lower() != ".wav":
        raise ValueError(f"A recording is a WAV file, which survives a crash. End {args.record} with .wav.")
    log, record = (path and GrowingFile(path, overwrite=args.overwrite) for path in (args.log, args.record))
    can_draw = is_terminal(sys.stdout) and os.environ.get("TERM") != "dumb"
    form = args.format or ("meter" if can_draw else "table" if is_terminal(sys.stdout) else "json")
    return Outputs(form, args.every, log, record, args.clips, args.metrics)


def _earlier_clips(args: argparse.Namespace) -> list[Path]:
    """Check the folder now, and not at the first alarm. Return the files in it that might be replaced."""
    from streamndr.live.outputs.clips import PATTERN

    if args.clips is None:
        return []
    if not args.limits:
        raise ValueError("--clips keeps the audio around alarms, which need a limit. Add one, such as --min ndr=0.7.")
    if args.clips.exists() and not (args.clips.is_dir() and os.access(args.clips, os.W_OK)):
        raise NotADirectoryError(f"{args.clips} is not a folder that you can write in. Give --clips another.")
    earlier = sorted(args.clips.glob(PATTERN))
    if earlier and not args.overwrite:
        raise FileExistsError(f"{args.clips} holds clips already. Choose another folder, or give --overwrite.")
    return earlier


def report(session: "Session", wanted: "Outputs", title: str, narrate: "Narrator" = lambda _: None) -> int:
    """Run the session, give its summary however it ends, and return the exit status."""
    from streamndr.live.outputs.output import Stopping
    from streamndr.live.run import run
    from streamndr.live.summary import closing_lines

    stopping = Stopping(session.stop)
    try:
        with _stopped_by_signals(stopping.ask):
            run(session, wanted, title, narrate, stopping)
    finally:
        if session.reading_count:
            for line in closing_lines(session):
                say(line)
    if not session.reading_count:
        if not stopping.is_asked:
            raise ValueError("The audio ended before the first reading, which needs 32 ms of both streams.")
        say(" ".join(["Stopped before the first reading.", *session.failures()]))
    return OK if session.passed else LIMIT_BROKEN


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

    names = ENDING_SIGNALS if threading.current_thread() is threading.main_thread() else ()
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


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 1 << 16:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535, such as 9100 or HOST:9100")
    return host.strip("[]") or LOOPBACK, int(port)
