"""What a path on the command line stands for, and how to name it."""

import os
import stat
from pathlib import Path

from streamndr.saving import STANDARD_INPUT as STANDARD_INPUT
from streamndr.saving import FilePath, is_windows_pipe

BUNDLED_SPEECH = Path(__file__).parents[1] / "data" / "speech.flac"


def name_of(path: FilePath) -> str:
    return "standard input" if path == STANDARD_INPUT else os.fspath(path)


def comparison_title(clean: str, processed: str) -> str:
    """Name two files by the last part of each path, or by as many parts as tell them apart."""
    first, second = Path(processed).parts, Path(clean).parts
    depths = range(1, max(len(first), len(second)) + 1)
    depth = next((depth for depth in depths if first[-depth:] != second[-depth:]), 1)
    return f"{Path(*first[-depth:])} against {Path(*second[-depth:])}"


def is_pipe(path: FilePath) -> bool:
    """Tell whether reading `path` may have to wait for another program."""
    if is_windows_pipe(path):
        return True
    if path != STANDARD_INPUT:
        try:
            return stat.S_IFMT(os.stat(path).st_mode) in (stat.S_IFIFO, stat.S_IFCHR)  # noqa: PTH116
        except OSError:  # Whoever opens it will say why.
            return False
    if os.isatty(0):
        raise ValueError("Standard input is a terminal. Pipe audio into it, or name a file.")
    return not stat.S_ISREG(os.fstat(0).st_mode)
