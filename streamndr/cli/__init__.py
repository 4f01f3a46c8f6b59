"""The `streamndr` command.

Each command is a module here with `add_arguments(parser)` and `run(args) -> exit status`, and its docstring
is its help. It imports NumPy, Numba and rich inside `run`, so that `--help` is instant. To refuse its input
it raises ValueError or OSError, with a message that names the cause and the fix.
"""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from streamndr.report.text import say
from streamndr.saving import is_closed_pipe

COMMANDS = {
    "demo": "see the meter follow a built-in enhancer",
    "score": "score one pair of clean and processed speech",
    "watch": "follow files, pipes, a device or your enhancer as they run",
    "devices": "list the sound devices",
    "batch": "score a corpus and compare its systems",
    "report": "turn the log of a run into one page",
    "fit": "fit and validate a prediction of words correct",
    "sweep": "the same fit over a grid of K and SNR_U, from audio",
    "latency": "find out whether the monitor fits in your audio callback",
    "export": "build the monitor as a C library",
}

OK, LIMIT_BROKEN, FAILED, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    if sys.stderr is None:
        # Otherwise `print` would send the messages to standard output, among the results.
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    if sys.stdout is None:
        say(f"streamndr: Standard output is closed. Send it to a file or to {os.devnull}.")
        return FAILED
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Results in a file or a pipe are the same bytes on every system, where Windows would use its code page.
        # A name that a terminal's encoding lacks is no reason to lose the result.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")
    if sys.platform == "win32":  # Ctrl-Break would end the process before it could close its files.
        signal.signal(signal.SIGBREAK, signal.default_int_handler)
    try:
        status = _run(sys.argv[1:] if argv is None else list(argv))
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        return _fail(str(interrupt) or "Interrupted.", INTERRUPTED)
    except Exception as error:
        if os.environ.get("STREAMNDR_DEBUG"):
            raise
        return _fail(_explain(error), FAILED)
    return status


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message.rstrip('.')}.\nSee `{self.prog} --help`.")


def _run(words: list[str]) -> int:
    try:
        if not words or words[0] not in COMMANDS:
            return _run_without_command(words)
        command = import_module(f"{__name__}.{words[0]}")
        parser = _Parser(
            prog=f"streamndr {words[0]}",
            description=command.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_arguments(parser)
        # Options may stand between file names. Only the plain parser honours "--".
        args = (parser.parse_args if "--" in words else parser.parse_intermixed_args)(words[1:])
    except SystemExit:  # argparse has printed the help
        return OK
    return int(command.run(args))


def _run_without_command(words: list[str]) -> int:
    parser = _Parser(
        prog="streamndr",
        description="Measure what processing does to the intelligibility of speech, live or from files.",
        epilog="Exit status: 0, or 1 if a limit was broken, or 2 for bad input or a failed source.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if parser.parse_args(words).version:
        print(f"streamndr {version()}")
    else:
        parser.print_help()
    return OK


def version() -> str:
    from importlib import metadata

    try:
        return metadata.version("streamndr-audio")
    except metadata.PackageNotFoundError:
        return "(a checkout that is not installed)"


def _explain(error: Exception) -> str:
    if is_closed_pipe(error):
        return "The program that was reading the output closed the pipe."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror.rstrip('.')}."
    if isinstance(error, ValueError | TypeError | OSError | ImportError):
        return str(error)
    return f"Unexpected {error!r}.\nSet the environment variable STREAMNDR_DEBUG to 1 to see where it came from."


def _fail(message: str, status: int) -> int:
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes again as it exits, and would print the same failure as a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with suppress(OSError):
        for line in f"streamndr: {message}".split("\n", 1):
            say(line)
    return status
