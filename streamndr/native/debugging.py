"""A `print` for compiled code."""

from typing import Any

from numba import types

from streamndr.native.internals import cgutils
from streamndr.native.tracing import Vector, builder, convert, unrolled


@unrolled
def show(*values: Any) -> None:
    """Write a line of constant text, numbers and vectors to the C library's standard output."""
    words, numbers = [], []
    for value in values:
        if isinstance(value, Vector):
            lanes = [builder().extract_element(value.value, cgutils.int32_t(lane)) for lane in range(value.lanes)]
            numbers += [convert(Vector(value.element, lane), types.float64).value for lane in lanes or [value.value]]
            words += ["%.9g"] * max(value.lanes, 1)
        else:
            words.append(str(value).replace("%", "%%"))
    cgutils.printf(builder(), " ".join(words) + "\n", *numbers)
