"""Lanes as the bits of a whole number, for compiled code."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types

from streamndr.native.internals import cgutils
from streamndr.native.tracing import Vector, builder, llvm_type, unrolled


def as_bits(marks: Sequence[Vector]) -> Vector:
    """Return 64 marked or unmarked lanes as an int64. Joined into one vector, AVX2 would take them a lane at a time."""
    emit, word = builder(), ir.IntType(64)
    bits = word(0)
    for index, part in enumerate(marks):
        piece = emit.zext(emit.bitcast(part.value, ir.IntType(part.lanes)), word)
        bits = emit.or_(bits, emit.shl(piece, word(index * part.lanes)))
    return Vector(types.int64, bits)


@unrolled
def count_ones(word: Any) -> Any:
    return Vector(types.int64, builder().ctpop(word.value))


def count_ones_in_lanes(words: Vector) -> Vector:
    """Return the count for each int64 lane, as int32, which every processor can turn into a float."""
    emit, kind = builder(), words.value.type
    count = cgutils.get_or_insert_function(emit.module, ir.FunctionType(kind, [kind]), f"llvm.ctpop.v{words.lanes}i64")
    narrow = words.of(types.int32)
    return Vector(narrow, emit.trunc(emit.call(count, [words.value]), llvm_type(narrow)))
