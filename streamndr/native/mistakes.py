"""Says in one line what is wrong with kernel code, where Numba would print its own call stack for every caller."""

import re
from collections.abc import Callable
from pathlib import Path
from traceback import walk_tb
from typing import Any

from numba import config

_NATIVE, _NUMBA = Path(__file__).parent, Path(config.__file__).parents[1]


class KernelError(Exception):
    """Kernel code cannot be compiled as it is written. Numba lets an error that is not its own pass straight up."""

    is_placed = False
    """Whether the message begins with a file and a line."""


def explained(error: Exception, function: Callable[..., Any]) -> KernelError:
    """Return what to raise for an error in compiling `function`. NUMBA_FULL_TRACEBACKS=1 keeps the whole story."""
    if isinstance(error, KernelError) and error.is_placed:  # A callee's mistake.
        message = str(error)
    else:
        file, line = _place(error, function)
        message = f"{file}:{line}, in {function.__qualname__}: {_gist(error)}"
    brief = KernelError(message)
    brief.is_placed, brief.__cause__ = True, error if config.FULL_TRACEBACKS else None
    return brief


def _place(error: Exception, function: Callable[..., Any]) -> tuple[str, int]:
    """Return the line that Numba had reached, or the line of an unrolled function that raised."""
    place = function.__code__.co_filename, function.__code__.co_firstlineno
    for frame, line in walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        if Path(file).is_relative_to(_NUMBA):
            # Numba's names for what it is typing, and for what it is emitting.
            for subject in error, frame.f_locals.get("constraint"), frame.f_locals.get("inst"):
                reached: Any = getattr(subject, "loc", None)
                if getattr(reached, "filename", None) == function.__code__.co_filename:
                    place = reached.filename, reached.line
        elif Path(file).parent != _NATIVE and "llvmlite" not in file:
            place = file, line
    return place


def _gist(error: Exception) -> str:
    text = re.sub(r"\x1b\[[\d;]*m|Failed in nopython mode pipeline.*", "", str(error))
    if name := re.search(r"Untyped global name '(\w+)'.*<class 'function'>", text, re.DOTALL):
        return f"`{name[1]}` is called from compiled code, so it needs @compiled or @unrolled."
    if "NRT" in text:
        return "Compiled code cannot allocate. Make the array a field, in `__init__`."
    if call := re.search(r"No implementation of function.*?>>> ([^\n]*)", text, re.DOTALL):
        return f"Compiled code has no {call[1]}."
    return next((line.strip() for line in text.splitlines() if line.strip()), type(error).__name__)
