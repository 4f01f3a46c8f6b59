"""The user's own speech enhancer, named as `module:name` or `path/to/file.py:name`.

An enhancer is called with one block after another of a continuous noisy signal:

    def quieter(block):
        return 0.5 * block

- `block` is a mono float32 array in [-1, 1], 10 ms long unless the user chose another size. Every block has
  the same length, and is the enhancer's to keep or to change.
- It returns the next samples of its output, at the same rate: floats in [-1, 1], or int16. One that buffers
  may return more or fewer samples than it was given, or none. Its delay is found, and need not be declared.
- A class is instantiated once for each signal, and the instance is called with the blocks.
- A function or class with a parameter named `sample_rate` is given the rate in Hz.
- Literal arguments may follow the name, as in `denoise:Gate(level=2)`. A class is created with them, and a function
  gets them after each block.
"""

import ast
import functools
import importlib
import importlib.util
import inspect
import re
import sys
import traceback
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from streamndr.audio.blocks import Samples
from streamndr.audio.samples import as_samples

BLOCK_SECONDS = 0.01
LONGEST_BUFFERING = 5.0

EnhancerLike = str | Callable[..., Any]

# The first colon that a name follows, since a Windows path and the arguments may hold colons too.
_SPEC = re.compile(r"(?P<module>.+?):(?P<name>\w[\w.]*)\s*(?P<arguments>\(.*)?", re.DOTALL)


@dataclass(frozen=True)
class Enhancer:
    """An enhancer that is ready for blocks, and whose failures read as one plain line."""

    name: str
    function: Callable[[Samples], Any]
    """The user's own callable, with no checks around it."""

    def __call__(self, block: Samples) -> Samples:
        """Return the output in memory of its own, since an enhancer may reuse what it returned."""
        try:
            output = self.function(block)
        except (Exception, SystemExit) as error:
            raise ValueError(f"The enhancer {self.name} raised {_describe(error)}") from error
        if output is None:
            raise ValueError(f"The enhancer {self.name} returned None. It must return its output samples.")
        if type(output) is np.ndarray and output.ndim == 1 and output.dtype.kind == "f":
            return output.astype(np.float32)
        return as_samples(output, f"The output of {self.name}")

    def check_pace(self, given: int, returned: int, rate: int) -> None:
        if abs(returned - given) > LONGEST_BUFFERING * rate:
            raise ValueError(
                f"The enhancer {self.name} has returned {returned:,} samples for {given:,}. "
                f"Its output must keep up with its input, at {rate} Hz."
            )

    def whole(self, signal: Samples, rate: int, block_size: int | None = None) -> Samples:
        """Return the output for a whole signal. Silence follows it, until an enhancer that buffers has caught up."""
        size = block_size or round(BLOCK_SECONDS * rate)
        blocks = iter(np.pad(signal, (0, -len(signal) % size)).reshape(-1, size))
        outputs, given, returned = [signal[:0]], 0, 0
        while min(given, returned) < len(signal):
            outputs.append(self(next(blocks) if given < len(signal) else np.zeros(size, np.float32)))
            given, returned = given + size, returned + len(outputs[-1])
            self.check_pace(given, returned, rate)
        return np.concatenate(outputs)


class Found(NamedTuple):
    """The user's function or class, and the arguments that were written after its name."""

    name: str
    target: Callable[..., Any]
    positional: tuple[Any, ...]
    named: dict[str, Any]


def load_enhancer(enhancer: EnhancerLike, sample_rate: int) -> Enhancer:
    """Make a `module:name`, a function or a class ready for blocks at this rate."""
    name, target, positional, named = find_enhancer(enhancer, sample_rate)
    if is_class(target):
        try:
            return Enhancer(name, target(*positional, **named))
        except (Exception, SystemExit) as error:
            raise ValueError(f"Creating the enhancer {name} raised {_describe(error)}") from error
    if positional or named:
        return Enhancer(name, lambda block: target(block, *positional, **named))
    return Enhancer(name, target)


def find_enhancer(enhancer: EnhancerLike, sample_rate: int) -> Found:
    """Import an enhancer and check its arguments, without calling it."""
    found = _find(enhancer) if isinstance(enhancer, str) else Found(enhancer_name(enhancer), enhancer, (), {})
    name, target, positional, named = found
    if not callable(target):
        raise ValueError(f"The enhancer {name} must be a function or a class, not a {type(target).__name__}.")
    try:
        signature = inspect.signature(target)
    except ValueError:  # Compiled functions may have no signature.
        return found
    if "sample_rate" in named:
        raise ValueError(f"The enhancer {name} is given sample_rate for you. To choose it, use --rate.")
    if "sample_rate" in signature.parameters:
        named["sample_rate"] = sample_rate
    try:
        signature.bind(*([] if is_class(target) else ["block"]), *positional, **named)
    except TypeError as error:
        raise ValueError(f"The enhancer {name} cannot be called so: {error}. It takes {signature}.") from None
    return found


def is_class(target: Callable[..., Any]) -> bool:
    return inspect.isclass(target.func if isinstance(target, functools.partial) else target)


def enhancer_name(enhancer: EnhancerLike) -> str:
    if isinstance(enhancer, functools.partial):
        arguments = [*map(repr, enhancer.args), *(f"{name}={value!r}" for name, value in enhancer.keywords.items())]
        return f"{enhancer_name(enhancer.func)}({', '.join(arguments)})"
    return enhancer if isinstance(enhancer, str) else getattr(enhancer, "__name__", type(enhancer).__name__)


def _find(spec: str) -> Found:
    if not (parts := _SPEC.fullmatch(spec.strip())):
        raise ValueError(f"Name the enhancer as module:name, such as denoise:process, not {spec!r}.")
    arguments = _literals(parts["arguments"], spec) if parts["arguments"] else ((), {})
    try:
        target: Any = functools.reduce(getattr, parts["name"].split("."), _import(parts["module"]))
    except (Exception, SystemExit) as error:
        raise ValueError(f"Loading the enhancer {spec} raised {_describe(error)}") from error
    return Found(spec, target, *arguments)


def _literals(text: str, spec: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Read "(1, mode='soft')" without running any of it."""
    with suppress(SyntaxError, ValueError, TypeError):
        match ast.parse(f"f{text}", mode="eval").body:
            case ast.Call(ast.Name(), positional, keywords):
                named = {word.arg: ast.literal_eval(word.value) for word in keywords if word.arg}
                if len(named) == len(keywords):
                    return tuple(map(ast.literal_eval, positional)), named
    raise ValueError(f"The arguments in {spec} must be literals, each given once, as in (level=2, mode='soft').")


def _import(module: str) -> ModuleType:
    path = Path(module).resolve() if module.endswith(".py") else None
    # A console script, unlike `python -m`, does not look in the current folder by itself.
    if (folder := str(path.parent if path else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    if path is None:
        return importlib.import_module(module)
    # old/denoise.py and new/denoise.py must not be taken for one module.
    name = f"{path.stem}_{zlib.crc32(bytes(path)):x}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _describe(error: BaseException) -> str:
    """Give the error and the line that raised it, which is what a traceback would be read for."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    ours = frame.filename == __file__ or frame.filename.startswith("<frozen")
    where = "" if ours else f" ({Path(frame.filename).name}, line {frame.lineno})"
    message = " ".join(str(error).split())
    return f"{type(error).__name__}{': ' if message else ''}{message}{where}"
