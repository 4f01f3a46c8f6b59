"""`Plugin`: a struct whose code is compiled and loaded only if something uses it."""

import zlib
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types

from streamndr.native.compiler import compiled
from streamndr.native.entries import Code, load
from streamndr.native.internals import cgutils
from streamndr.native.mistakes import KernelError
from streamndr.native.structs import Struct, StructType
from streamndr.native.tracing import Traced, Vector, array_part, convert, site, unrolled

_STEP, _FINISH = 0, 1
TABLE_SLOTS = 4096
TABLE_SYMBOL = "streamndr_plugins"

# A state names its plugins by slot. Addresses differ between processes, so they stay here.
_table = np.zeros(TABLE_SLOTS, np.uintp)
binding.add_symbol(TABLE_SYMBOL, _table.ctypes.data)
loaded: dict[int, Code] = {}
"""The code in each slot that is in use."""


class Plugin(Struct):
    """The kernel calls `step` at every hop, and `finish` when the streams have ended."""

    slot: int

    def __init__(self) -> None:
        kind = StructType(type(self))
        self.slot = zlib.crc32(kind.name.encode()) % TABLE_SLOTS
        code = load(_handle, types.void(kind, types.int64), "cfunc")
        if loaded.setdefault(self.slot, code) is not code:
            raise KernelError(f"Rename {kind.name}: another plugin has its slot.")
        if not _table[self.slot]:
            _table[self.slot] = code.address()

    @compiled
    def step(self) -> None:
        pass

    @compiled
    def finish(self) -> None:
        pass


def _handle(plugin: Plugin, event: int) -> None:
    if event == _STEP:
        plugin.step()
    else:
        plugin.finish()


@compiled
def step_all(plugins: list[Plugin]) -> None:
    for index in range(len(plugins)):
        _call(_member(plugins, plugins[index]), _STEP)


@compiled
def finish_all(plugins: list[Plugin]) -> None:
    for index in range(len(plugins)):
        _call(_member(plugins, plugins[index]), _FINISH)


@compiled
def all_loaded(plugins: list[Plugin]) -> bool:
    """Tell whether this process has their code. Raw bytes from another process may name some that it lacks."""
    found = True
    for index in range(len(plugins)):
        found &= _code(_member(plugins, plugins[index])) != 0
    return found


@unrolled
def _member(plugins: Any, distance: Any) -> Any:
    builder, start = site.get()[1], array_part(plugins, "data")
    return Traced(StructType(Plugin), builder.gep(builder.bitcast(start, cgutils.voidptr_t), [distance.value]))


@unrolled
def _code(plugin: Any) -> Any:
    context, builder = site.get()
    slot = context.get_getattr(plugin.kind, "slot")(context, builder, plugin.kind, plugin.value, "slot")
    table = context.get_c_value(builder, cgutils.intp_t, TABLE_SYMBOL)
    return Vector(types.intp, builder.load(builder.gep(table, [slot])))


@unrolled
def _call(plugin: Any, event: Any) -> None:
    builder = site.get()[1]
    signature = ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t, ir.IntType(64)])
    function = builder.inttoptr(_code(plugin).value, signature.as_pointer())
    builder.call(function, [plugin.value, convert(event, types.int64).value])
