"""The user's own speech enhancer, named as `module:name` or `path/to/file.py:name`.

An enhancer is called with one block after another of a continuous noisy signal:

    def quieter(block):
        return 0.5 * block

- `block` is a mono float32 array in [-1, 1], 10 ms long unless the user chose another size. Every block has
  the same length, and is the enhancer's to keep or to change.
- It returns the next samples of its output, at the same rate: floats in [-1, 1], or int16. One that buffers
  may return more or fewer samples than it was given, or none. Its delay is found, and need not be declared.
- A class is instantiated once, and the instance is called with the blocks.
- A function or class with a parameter named `sample_rate` is given the rate in Hz.
"""

import functools
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamndr.audio.blocks import Samples
from streamndr.audio.samples import as_samples

BLOCK_SECONDS = 0.01


@dataclass(frozen=True)
class Enhancer:
    """An enhancer that is ready for blocks, and whose failures read as one plain line."""

    name: str
    function: Callable[[Samples], Any]
    """The user's own callable, with no checks around it."""

    def __call__(self, block: Samples) -> Samples:
        try:
            output = self.function(block)
        except (Exception, SystemExit) as error:
            raise ValueError(f"The enhancer {self.name} raised {_describe(error)}") from error
        if output is None:
            raise ValueError(f"The enhancer {self.name} returned None. It must return its output samples.")
        return as_samples(output, f"The output of {self.name}")


def load_enhancer(enhancer: str | Callable[..., Any], sample_rate: int) -> Enhancer:
    """Make a `module:name`, a function or a class ready for blocks at this rate."""
    if isinstance(enhancer, str):
        name, target = enhancer, _find(enhancer)
    else:
        name, target = getattr(enhancer, "__name__", type(enhancer).__name__), enhancer
    if not callable(target):
        raise ValueError(f"The enhancer {name} must be a function or a class, not a {type(target).__name__}.")
    function = functools.partial(target, sample_rate=sample_rate) if _takes_rate(target) else target
    if inspect.isclass(target):
        try:
            function = function()
        except (Exception, SystemExit) as error:
            raise ValueError(f"Creating the enhancer {name} raised {_describe(error)}") from error
    return Enhancer(name, function)


def _find(spec: str) -> Any:
    module, _, name = spec.rpartition(":")
    if not module or not name:
        raise ValueError(f"Name the enhancer as module:name, such as denoise:process, not {spec!r}.")
    folder = Path.cwd()
    if module.endswith(".py"):
        path = Path(module).resolve()
        folder, module = path.parent, path.stem
    # A console script, unlike `python -m`, does not look in the current folder by itself.
    sys.path.insert(0, str(folder))
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise ValueError(f"Loading the enhancer {spec} raised {_describe(error)}") from error


def _takes_rate(target: Callable[..., Any]) -> bool:
    try:
        return "sample_rate" in inspect.signature(target).parameters
    except ValueError:  # Compiled functions may have no signature.
        return False


def _describe(error: BaseException) -> str:
    """Give the error and the line that raised it, which is what a traceback would be read for."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename == __file__ or frame.filename.startswith("<frozen")
    where = "" if ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
    message = " ".join(str(error).split())
    return f"{type(error).__name__}{': ' if message else ''}{message}{where}"
