"""Entry points: the functions that become machine code, for C or Python to call."""

import gc
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

from llvmlite import binding
from numba import _dynfunc, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from streamndr.native.cache import CacheEntry
from streamndr.native.compiler import Function, Library, build


def _once(loader: Function) -> Function:
    """Remember each result, even if two threads ask for it at the same moment."""
    return cast("Function", global_compiler_lock(cache(loader)))


@_once
def load_c_function(function: Callable[..., Any], signature: Any) -> int:
    """Return the address of `function` as a C function. It stays valid until the process ends."""
    return _load(function, signature, "cfunc")


@_once
def load_python_function(function: Callable[..., Any], signature: Any) -> Any:
    """Return `function` as a built-in. It has no dispatcher, so a call costs little more than `len` does."""
    module = sys.modules[function.__module__]
    address = _load(function, signature, "cpython")
    return _dynfunc.make_function(module, function.__name__, "", address, _environment(module), ())


def export(name: str, function: Callable[..., Any], signature: Any) -> Any:
    """Load `function` under a linker name. Compiled code calls the result without compiling `function` again."""
    binding.add_symbol(name, load_c_function(function, signature))
    return types.ExternalFunction(name, signature)


@cache
def _environment(module: Any) -> Any:
    return _dynfunc.Environment(vars(module))


_libraries: list[Any] = []  # Machine code lives as long as its library.


def _load(function: Callable[..., Any], signature: Any, wrapper: str) -> int:
    codegen = cpu_target.target_context.codegen()
    variant = (function.__module__, str(signature), wrapper, codegen.magic_tuple())
    entry = CacheEntry(function.__name__.strip("_"), variant, Path(function.__code__.co_filename))
    if stored := entry.read():
        code, symbol, environment = pickle.loads(stored)
        library = codegen.unserialize_library(code)
    else:
        _announce()
        library = Library(codegen, function.__qualname__)
        library.enable_object_caching()
        flags = {f"no_{wrapper}_wrapper": False}
        with _without_garbage_collection():
            description = build(function, signature.args, signature.return_type, library, **flags).fndesc
        symbol, environment = getattr(description, f"llvm_{wrapper}_wrapper_name"), description.env_name
        entry.write(pickle.dumps((library.serialize_using_object_code(), symbol, environment)))
    _libraries.append(library)
    address: int = library.get_pointer_to_function(symbol)
    if wrapper == "cpython":
        codegen.set_env(environment, _environment(sys.modules[function.__module__]))
    return address


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes many objects that all stay alive. Scanning them is a sixth of a first run."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def _announce() -> None:
    if sys.stderr:
        print("streamndr: compiling for this machine, which takes a few seconds.", file=sys.stderr)
