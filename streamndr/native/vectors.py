"""The vocabulary of vector code. Each word works in both `@compiled` and `@unrolled` functions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import config, types

from streamndr.native.compiler import compiled
from streamndr.native.internals import PROCESSOR, cgutils
from streamndr.native.structs import kept_apart
from streamndr.native.tracing import Vector as Vector
from streamndr.native.tracing import VectorType, alike, array_part, builder, convert, llvm_type, site, unrolled

Lanes = TypeVar("Lanes", bound=Vector | float)

LANES = 16
"""float32 lanes in the widest register. Narrower processors split each operation."""

REGISTER_LANES = LANES if "+avx512f" in PROCESSOR[2] else LANES // 2
"""What the few loops that need every register should use on this processor."""


@unrolled
def load(array: Any, start: Any, lanes: int) -> Vector:
    """Read `array[start : start + lanes]`."""
    kind = VectorType(array.kind.dtype, lanes)
    return Vector(kind, _in(array, builder().load(_address(array, start, kind), align=1)))


def load_repeated(array: Any, start: Any, length: int, lanes: int) -> Vector:
    """Read `length` elements, and repeat them to fill `lanes`."""
    values = load(array, start, length)
    return pick(values, values, np.arange(lanes) % length)


@unrolled
def store(array: Any, start: Any, vector: Vector) -> None:
    """Write `array[start : start + lanes]`."""
    kind = vector.of(array.kind.dtype)
    _in(array, builder().store(convert(vector, kind).value, _address(array, start, kind), align=1))


@compiled
def copy(source: Any, start: int, target: Any, to: int, length: int) -> None:
    """Copy a multiple of 8 elements."""
    for at in range(0, length, 8):
        store(target, to + at, load(source, start + at, 8))


def _in(array: Any, access: Any) -> Any:
    """An array of integers may lie over structs, as that of a checkpoint does. One of floats never does."""
    return kept_apart(access, "floats") if isinstance(array.kind.dtype, types.Float) else access


@unrolled
def prefetch(array: Any, index: Any) -> None:
    """Hint that `array[index]` will soon be read. It may lie outside the array."""
    emit, data = builder(), array_part(array, "data")
    address = emit.bitcast(emit.gep(data, [convert(index, types.intp).value]), cgutils.voidptr_t)
    signature = ir.FunctionType(ir.VoidType(), [address.type] + [cgutils.int32_t] * 3)
    reading, into_second_level, is_data = map(cgutils.int32_t, (0, 2, 1))
    hint = cgutils.get_or_insert_function(emit.module, signature, "llvm.prefetch.p0")
    emit.call(hint, [address, reading, into_second_level, is_data])


def _address(array: Any, start: Any, kind: VectorType) -> Any:
    context, emit = site.get()
    first = convert(start, types.intp).value
    if config.BOUNDSCHECK:
        for index in first, emit.add(first, first.type(kind.lanes - 1)):
            cgutils.do_boundscheck(context, emit, index, array_part(array, "nitems"))
    return emit.bitcast(emit.gep(array_part(array, "data"), [first]), llvm_type(kind).as_pointer())


@unrolled
def floats(value: Any, lanes: int) -> Vector:
    """Return float32 lanes that all hold `value`, or those of a NumPy constant."""
    return convert(value, VectorType(types.float32, lanes))


def whole_number(value: int) -> Any:
    """Return a constant of Python's as a number for compiled code."""
    return convert(value, types.int64)


@unrolled
def as_double(vector: Vector) -> Vector:
    return _with_element(vector, types.float64)


@unrolled
def as_float(vector: Vector) -> Vector:
    return _with_element(vector, types.float32)


def _with_element(vector: Vector, element: Any) -> Vector:
    if vector.element == element:
        return vector
    if isinstance(vector.element, types.Float):
        change = builder().fpext if element == types.float64 else builder().fptrunc
    else:
        change = builder().sitofp
    return Vector(vector.of(element), change(vector.value, llvm_type(vector.of(element))))


def _reinterpret(vector: Vector, element: Any) -> Vector:
    return Vector(vector.of(element), builder().bitcast(vector.value, llvm_type(vector.of(element))))


def _intrinsic(name: str, *operands: Any) -> Vector:
    vectors = alike(*operands)
    model, kind = vectors[0], llvm_type(vectors[0].kind)
    suffix = f"v{model.lanes}" * bool(model.lanes) + f"f{model.element.bitwidth}"
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    function = cgutils.get_or_insert_function(builder().module, signature, f"llvm.{name}.{suffix}")
    return Vector(model.kind, builder().call(function, [vector.value for vector in vectors]))


@unrolled
def multiply_add(a: Any, b: Any, c: Any) -> Vector:
    """Return a * b + c, in one instruction where the processor has it."""
    return _intrinsic("fmuladd", a, b, c)


@unrolled
def sqrt(vector: Vector) -> Vector:
    return _intrinsic("sqrt", vector)


@unrolled
def absolute(vector: Vector) -> Vector:
    return _intrinsic("fabs", vector)


@unrolled
def power(vector: Vector, exponent: Any) -> Vector:
    return _intrinsic("pow", vector, exponent)


@unrolled
def log10(vector: Vector) -> Vector:
    """Return the logarithm to float32 precision. Zero and infinity give about -38 and 38."""
    return log10_of_ratio(vector, floats(1, vector.lanes))


@unrolled
def log10_of_ratio(above: Vector, below: Vector) -> Vector:
    """The same for `above / below`, with no further division. `below` must be positive."""
    # above = 2^exponent * m with m near `below`, and ln(m / below) = 2 atanh((m - below) / (m + below)).
    below = as_float(below)
    bits, centre = _reinterpret(as_float(above), types.int32), _reinterpret(below, types.int32)
    exponent = (bits - centre + round((1 - 0.5**0.5) * 2**24)) >> 23
    near = _reinterpret(bits - exponent * 2**23, types.float32)
    ratio, terms = (near - below) / (near + below), 2 / np.array([1, 3, 5, 7, 9]) / np.log(10)
    square = ratio * ratio
    # In two halves, which do not wait for each other.
    low, high = multiply_add(square, terms[1], terms[0]), multiply_add(square, terms[3], terms[2])
    series = multiply_add(square * square, multiply_add(square * square, terms[4], high), low)
    return _with_element(multiply_add(ratio, series, as_float(exponent) * np.log10(2)), above.element)


@unrolled
def where(condition: Any, chosen: Any, otherwise: Any) -> Vector:
    """Choose lane by lane. The condition may be a NumPy constant."""
    a, b = alike(chosen, otherwise)
    return Vector(a.kind, builder().select(convert(condition, a.of(types.boolean)).value, a.value, b.value))


@unrolled
def minimum(a: Lanes, b: Any) -> Lanes:
    """Return the smaller in each lane, or `a` where either is NaN."""
    return cast("Lanes", where(a > b, b, a))


@unrolled
def maximum(a: Lanes, b: Any) -> Lanes:
    """Return the larger in each lane, or `a` where either is NaN."""
    return cast("Lanes", where(a < b, b, a))


@unrolled
def defined(vector: Vector) -> Vector:
    """Mark the lanes that are not NaN."""
    return vector >= vector


@unrolled
def count(marks: Vector) -> Any:
    """Return how many lanes are marked."""
    emit = builder()
    ones = emit.ctpop(emit.bitcast(marks.value, ir.IntType(marks.lanes)))
    resize = emit.zext if marks.lanes <= 64 else emit.trunc
    return Vector(types.int64, resize(ones, ir.IntType(64)))


def pick(a: Vector, b: Vector, lanes: Iterable[int]) -> Vector:
    """Gather lanes by number: those of `a` come first, then those of `b`."""
    order = [int(lane) for lane in lanes]
    mask = ir.Constant(ir.VectorType(cgutils.int32_t, len(order)), order)
    return Vector(VectorType(a.element, len(order)), builder().shuffle_vector(a.value, b.value, mask))


@unrolled
def backwards(vector: Vector) -> Vector:
    return pick(vector, vector, reversed(range(vector.lanes)))


@unrolled
def halves(vector: Vector) -> tuple[Vector, Vector]:
    middle = vector.lanes // 2
    return pick(vector, vector, range(middle)), pick(vector, vector, range(middle, vector.lanes))


@unrolled
def join(low: Vector, high: Vector) -> Vector:
    return pick(low, high, range(2 * low.lanes))


def _reduce(vector: Vector, combine: Callable[[Vector, Vector], Vector]) -> Vector:
    """Combine lanes as a fixed tree, so that the rounding is the same wherever this is compiled."""
    if vector.lanes == 1:
        return Vector(vector.element, builder().extract_element(vector.value, cgutils.int32_t(0)))
    whole = 2 ** ((vector.lanes - 1).bit_length() - 1)  # The largest power of two below the count.
    first, rest = pick(vector, vector, range(whole)), pick(vector, vector, range(whole, vector.lanes))
    if rest.lanes == whole:
        return _reduce(combine(first, rest), combine)
    return combine(_reduce(first, combine), _reduce(rest, combine))


@unrolled
def total(vector: Vector) -> Any:
    return _reduce(vector, Vector.__add__)


@unrolled
def smallest(vector: Vector) -> Any:
    return _reduce(vector, minimum)


@unrolled
def largest(vector: Vector) -> Any:
    return _reduce(vector, maximum)


def totals(vectors: Sequence[Vector]) -> Vector:
    """Return the total of each vector, one to a lane, for about three instructions a vector."""
    if vectors[0].lanes not in (4, 8, 16, 32) or len(vectors) > vectors[0].lanes:
        raise TypeError(f"Cannot pack the totals of {len(vectors)} vectors of {vectors[0].lanes} lanes.")
    (result,) = folded(vectors, times=vectors[0].lanes.bit_length() - 1)
    return pick(result, result, range(len(vectors)))


def folded(vectors: Sequence[Vector], times: int, after: int = 0) -> list[Vector]:
    """Halve the number of vectors `times` times, by adding their lanes in pairs and packing the sums.

    The first two rounds stay within quads of lanes, which is cheapest, and leave each quad with one lane for
    each of four vectors. Later rounds add whole quads. `after` is how many rounds the vectors have had.
    """
    lanes = vectors[0].lanes
    lane = np.arange(lanes)
    for round_ in range(after, after + times):
        # Lanes two apart are added, since for neighbours LLVM would choose x86's slow horizontal add.
        if round_ == 0:
            some, others = _interleaved(lanes), _interleaved(lanes) + 2
        elif round_ == 1:
            some, others = lane + lane % 4 // 2 * lanes, (lane ^ 2) + lane % 4 // 2 * lanes
        else:
            some, others = even_quads(lanes), even_quads(lanes) + 4
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)  # One left over pairs with itself.
        vectors = [pick(a, b, some) + pick(a, b, others) for a, b in pairs]
    return list(vectors)


def even_quads(lanes: int) -> Any:
    """Return the lanes of every other quad of two vectors."""
    return np.arange(2 * lanes).reshape(-1, 4)[::2].ravel()


def _interleaved(lanes: int) -> Any:
    """Return the first two lanes of each quad, from two vectors in turn."""
    lane = np.arange(lanes)
    return lane // 4 * 4 + lane % 4 // 2 + lane % 2 * lanes


def transposed(vectors: Sequence[Vector]) -> list[Vector]:
    """Transpose each square that 4, 8 or 16 vectors make.

    Interleaving twice transposes the squares of 4. Swapping their corners then does so for ever larger ones.
    """
    rows, lanes = list(vectors), vectors[0].lanes
    lane = np.arange(lanes)
    for side in (2, 1, 4, 8)[: len(rows).bit_length() - 1]:
        low, step = (_interleaved(lanes), 2) if side < 4 else (np.where(lane & side, lanes + lane - side, lane), side)
        for top in (index for index in range(len(rows)) if not index & side):
            upper, lower = rows[top], rows[top + side]
            rows[top], rows[top + side] = pick(upper, lower, low), pick(upper, lower, low + step)
    return rows
