"""Lanes as the bits of a whole number, for compiled code."""

from typing import Any

from llvmlite import ir
from numba import types

from streamndr.native.tracing import Vector, builder, unrolled


@unrolled
def as_bits(marks: Vector) -> Any:
    """Return 64 marked or unmarked lanes as an int64."""
    return Vector(types.int64, builder().bitcast(marks.value, ir.IntType(64)))


@unrolled
def count_ones(word: Any) -> Any:
    return Vector(types.int64, builder().ctpop(word.value))
