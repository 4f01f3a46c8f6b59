"""Memory that comes from outside the kernel: bare addresses and NumPy arrays."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import NativeValue, models, register_model, unbox

from streamndr.native.compiler import compiled
from streamndr.native.internals import cgutils
from streamndr.native.structs import Struct, StructType, array_at
from streamndr.native.tracing import Traced, Vector, builder, site, unrolled

S = TypeVar("S", bound=Struct)


class _ObjectType(types.Opaque):  # type: ignore[misc]
    pass


register_model(_ObjectType)(models.OpaqueModel)
unbox(_ObjectType)(lambda kind, thing, _: NativeValue(thing))

OBJECT = _ObjectType("python_object")
"""The argument type of an entry point that takes any Python object, to look at with `examine`."""

UNUSABLE, FLOAT32, FLOAT64, INT16, BYTES, RECORDS = 0, *(np.dtype(code).num for code in "fdhBV")
"""What `examine` finds."""
COLUMN = 1024
"""It finds this many times n for float32 samples that lie n apart, as a channel of a block does."""

# Fields of PyArrayObject and PyArray_Descr, which NumPy 2's ABI fixes, in bytes after the object header.
_HEADER = object.__basicsize__
_DATA, _DIMENSIONS, _SHAPE, _STRIDES, _DTYPE, _FLAGS = (_HEADER + offset for offset in (0, 8, 16, 24, 40, 48))
_BYTE_ORDER, _NUMBER, _DTYPE_FLAGS, _ITEM_SIZE = (_HEADER + offset for offset in (10, 12, 16, 24))
_CONTIGUOUS, _WRITEABLE, _HOLDS_OBJECTS = 0x1, 0x400, 0x1
_SWAPPED = ord(np.dtype(float).newbyteorder().byteorder)


def _array_of(element: Any) -> Callable[[int, int], Any]:
    def over(address: Any, length: Any) -> Any:
        context, emit = site.get()
        pointer = emit.inttoptr(address.value, cgutils.voidptr_t)
        size = length.value if isinstance(length, Traced) else cgutils.intp_t(length)
        return Traced(types.Array(element, 1, "C"), array_at(context, emit, element, pointer, size))

    return unrolled(over)


floats_at, doubles_at, shorts_at = _array_of(types.float32), _array_of(types.float64), _array_of(types.int16)
ints_at, bytes_at, _int32s_at = _array_of(types.int64), _array_of(types.uint8), _array_of(types.int32)


def struct_at(struct: type[S]) -> Callable[[int], S]:
    """Return a function for compiled code that takes an address as a `struct`."""

    def at(address: Any) -> Any:
        return Traced(StructType(struct), builder().inttoptr(address.value, cgutils.voidptr_t))

    return unrolled(at)


@compiled
def examine(thing: Any, writing: bool) -> tuple[int, int, int, int]:
    """Return the kind, address, length and item size of a contiguous one-dimensional array, or of a COLUMN to read.

    Anything else is UNUSABLE. This takes a few nanoseconds, where Numba's dispatcher takes hundreds, or tens
    of microseconds to say no.
    """
    array = _array_address(thing)
    if array == 0 or _int32s_at(array + _DIMENSIONS, 1)[0] != 1:
        return UNUSABLE, 0, 0, 0
    needed = _CONTIGUOUS | _WRITEABLE if writing else 0
    dtype, flags = ints_at(array + _DTYPE, 1)[0], _int32s_at(array + _FLAGS, 1)[0]
    if (
        flags & needed != needed
        or ints_at(dtype + _DTYPE_FLAGS, 1)[0] & _HOLDS_OBJECTS
        or bytes_at(dtype + _BYTE_ORDER, 1)[0] == _SWAPPED
    ):
        return UNUSABLE, 0, 0, 0
    kind, length = _int32s_at(dtype + _NUMBER, 1)[0] + 0, ints_at(ints_at(array + _SHAPE, 1)[0], 1)[0]
    if not flags & _CONTIGUOUS:
        stride = ints_at(ints_at(array + _STRIDES, 1)[0], 1)[0]
        kind = COLUMN * (stride // 4) if kind == FLOAT32 and stride > 0 and stride % 4 == 0 else UNUSABLE
    return kind, ints_at(array + _DATA, 1)[0], length, ints_at(dtype + _ITEM_SIZE, 1)[0]


@unrolled
def _array_address(thing: Any) -> Any:
    """Return where the object is if it is a NumPy array, and otherwise 0."""
    context, emit = site.get()
    room = emit.bitcast(cgutils.alloca_once(emit, cgutils.intp_t, 5 + 2 * 64), cgutils.voidptr_t)
    failed = cgutils.is_not_null(emit, context.get_python_api(emit).numba_array_adaptor(thing.value, room))
    return Vector(types.intp, emit.select(failed, cgutils.intp_t(0), emit.ptrtoint(thing.value, cgutils.intp_t)))


@unrolled
def release_gil() -> Any:
    """Let other Python threads run until `retake_gil` is given the result."""
    return Vector(types.intp, _call_python("PyEval_SaveThread", cgutils.intp_t))


@unrolled
def retake_gil(thread: Any) -> None:
    _call_python("PyEval_RestoreThread", ir.VoidType(), thread.value)


def _call_python(name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder().call(cgutils.get_or_insert_function(builder().module, signature, name), arguments)
