"""Entry points: the functions that become machine code, for C or Python to call."""

import gc
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

from llvmlite import binding
from numba import types

from streamndr.native import internals
from streamndr.native.cache import CacheEntry, is_kernel
from streamndr.native.compiler import Function, build
from streamndr.native.internals import PROCESSOR, Library, global_compiler_lock
from streamndr.native.structs import StructType


class Code(NamedTuple):
    """An entry point's machine code, which lives as long as its library."""

    library: Any
    signature: Any
    symbol: str
    environment_symbol: str
    bitcode: bytes

    def address(self) -> int:
        with global_compiler_lock:
            return int(self.library.get_pointer_to_function(self.symbol))


def _once(loader: Function) -> Function:
    """Remember each result, even if two threads ask for it at the same moment."""
    return cast("Function", global_compiler_lock(cache(loader)))


def load_c_function(function: Callable[..., Any], signature: Any) -> int:
    """Return the address of `function` as a C function. It stays valid until the process ends."""
    return load(function, signature, "cfunc").address()


def load_python_function(function: Callable[..., Any], signature: Any) -> Any:
    """Return `function` as a built-in. It has no dispatcher, so a call costs little more than `len` does."""
    code, module = load(function, signature, "cpython"), sys.modules[function.__module__]
    with global_compiler_lock:
        return internals.built_in(module, function.__name__, code.address(), code.environment_symbol)


exported: dict[str, Code] = {}
"""What compiled code can call by name."""


def export(name: str, function: Callable[..., Any], signature: Any) -> Any:
    """Load `function` under a linker name. Compiled code calls the result without compiling `function` again."""
    exported[name] = load(function, signature, "cfunc")
    binding.add_symbol(name, exported[name].address())
    return types.ExternalFunction(name, signature)


@_once
def load(function: Callable[..., Any], signature: Any, wrapper: str) -> Code:
    """Take `function` from the cache, or compile it. `wrapper` is "cfunc" or "cpython"."""
    variant = (function.__module__, str(signature), wrapper, PROCESSOR)
    entry = CacheEntry(function.__name__.strip("_"), variant, Path(function.__code__.co_filename))
    # A struct from elsewhere brings code and constants that the cache's key knows nothing of.
    is_cacheable = all(is_kernel(kind.struct) for kind in signature.args if isinstance(kind, StructType))
    if is_cacheable and (stored := entry.read()):
        serialized, *rest = pickle.loads(stored)
        return Code(internals.revive(serialized), signature, *rest)
    _announce()
    library, flags = Library(function.__qualname__), {f"no_{wrapper}_wrapper": False}
    with _without_garbage_collection():
        description = _build_on_a_roomy_stack(library, function, signature, flags).fndesc
    rest = [getattr(description, f"llvm_{wrapper}_wrapper_name"), description.env_name, internals.bitcode(library)]
    if is_cacheable:
        entry.write(pickle.dumps((internals.serialize(library, rest[0]), *rest)))
    return Code(library, signature, *rest)


def _build_on_a_roomy_stack(library: Library, function: Callable[..., Any], signature: Any, flags: Any) -> Any:
    """Python maps its frames 16 kB at a time, and unmaps them on return. In the compiler's deep calls that adds up."""
    return build(library, function, signature.args, signature.return_type, **flags)


# A frame that asks for half a megabyte gets a whole one, and its callees use the rest.
_build_on_a_roomy_stack.__code__ = _build_on_a_roomy_stack.__code__.replace(co_stacksize=1 << 16)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes many objects that all stay alive. Scanning them is a sixth of a first run."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # Freezing spares them the next scan too. Unless the program freezes objects itself, they thaw as old ones.
        stays_frozen = gc.get_freeze_count() > 0
        gc.freeze()
        if not stays_frozen:
            gc.unfreeze()
        if was_enabled:
            gc.enable()


@cache
def _announce() -> None:
    if sys.stderr:
        print("streamndr: compiling for this machine, which takes a few seconds.", file=sys.stderr)
