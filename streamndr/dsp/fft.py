"""The DFT of two real frames at once, in vector code.

Spectra are stored in *rows*: the real parts of 8 neighbouring bins of the first signal and of the same 8 of the
second, then their imaginary parts. The two signals never mix, so not even rounding leaks clean speech into a
muted output.

A frame's even and odd samples make one complex signal of half the length. Laid out as rows of 8, its DFT is one
down the rows and one along them, which transposing turns into the same thing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Doubles, Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import (
    LANES,
    REGISTER_LANES,
    Vector,
    load,
    load_repeated,
    multiply_add,
    pick,
    store,
    transposed,
)

SHORT_FRAME, LONG_FRAME = 256, 512
ROW = LANES // 2
_STRIDE = 2 * LANES
_LANE = np.arange(REGISTER_LANES)
_COLUMNS = np.array([0, 1, 4, 5, 2, 3, 6, 7])
"""The order of a row's samples until it is transposed. AVX2 parts even from odd ones that way in half the shuffles."""


@dataclass(frozen=True)
class Complex:
    real: Vector
    imag: Vector

    def __add__(self, other: "Complex") -> "Complex":
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Complex") -> "Complex":
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Any) -> "Complex":
        return Complex(
            multiply_add(self.real, other.real, -(self.imag * other.imag)),
            multiply_add(self.real, other.imag, self.imag * other.real),
        )

    def plus_product(self, a: "Complex", b: Any) -> "Complex":
        return Complex(
            multiply_add(a.real, b.real, multiply_add(-a.imag, b.imag, self.real)),
            multiply_add(a.real, b.imag, multiply_add(a.imag, b.real, self.imag)),
        )

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)

    def power(self) -> Vector:
        return multiply_add(self.real, self.real, self.imag * self.imag)

    def pick(self, other: "Complex", lanes: Any) -> "Complex":
        return Complex(pick(self.real, other.real, lanes), pick(self.imag, other.imag, lanes))


def load_row(rows: Floats, row: int, side: int = 0, lanes: int = LANES) -> Complex:
    return Complex(load(rows, _STRIDE * row + side, lanes), load(rows, _STRIDE * row + side + LANES, lanes))


def store_row(rows: Floats, row: int, values: Complex, side: int = 0) -> None:
    store(rows, _STRIDE * row + side, values.real)
    store(rows, _STRIDE * row + side + LANES, values.imag)


class Fft(Struct):
    """Transforms windowed frames, padded with zeros to `size`, into the bins below half of that."""

    reads: Final[int]
    """The samples that it reads of each signal: the window's length, rounded up to 256 or 512."""
    rows: Final[int]
    window: Floats
    first_turns: Floats
    second_turns: Floats
    last_turns: Floats
    scratch: Floats
    spectra: Floats

    def __init__(self, window: Doubles, size: int) -> None:
        self.reads = SHORT_FRAME if len(window) <= SHORT_FRAME else LONG_FRAME
        if len(window) > LONG_FRAME or size not in (self.reads, 2 * self.reads):
            raise ValueError(
                f"No {size}-point DFT of {len(window)} samples. "
                "Up to 256 samples take 256 or 512 points, and 257 to 512 take 512 or 1024."
            )
        self.rows = rows = size // 2 // ROW
        # Halved, because untangling gives twice the spectrum.
        self.window = np.pad(window / 2, (0, self.reads - len(window))).astype(np.float32)
        row = np.arange(rows)[:, None]
        self.first_turns = _as_table(_turn((row // 4) * (row % 4) / rows))
        self.second_turns = _as_table(_turn(row * _COLUMNS / (size // 2)))
        self.last_turns = _as_table(-1j * _turn((ROW * row[: rows // 2] + np.arange(ROW)) / size))
        self.scratch, self.spectra = (np.zeros(_STRIDE * rows, np.float32) for _ in range(2))

    @outlined
    def transform(self, first: Floats, first_at: int, second: Floats, second_at: int) -> None:
        """Fill `spectra` from the samples at a place in each signal."""
        self.transform_as(self.rows, self.reads, first, first_at, second, second_at)

    @compiled
    def transform_as(self, rows: int, reads: int, first: Floats, first_at: int, second: Floats, second_at: int) -> None:
        """The same, given its own `rows` and `reads`. Where those are constants, the code is shorter and faster."""
        window, turns, scratch, spectra = self.window, self.first_turns, self.scratch, self.spectra
        # Where a register holds half a row, the signals take turns. Then neither waits for its own last step.
        for side in range(0, LANES, REGISTER_LANES):
            signals = (second, second_at) if side else (first, first_at), (second, second_at)
            for part in range(4):
                if rows == 16:
                    _begin_down(signals, window, SHORT_FRAME, part, 4, turns, scratch, side)
                elif reads == SHORT_FRAME:
                    _begin_down(signals, window, SHORT_FRAME, part, 8, turns, scratch, side)
                elif rows == 32:
                    _begin_down(signals, window, LONG_FRAME, part, 8, turns, scratch, side)
                else:
                    _begin_down(signals, window, LONG_FRAME, part, 16, turns, scratch, side)
        for side in range(0, LANES, REGISTER_LANES):
            for part in range(rows // 4):
                _finish_down(scratch, part, rows // 4, self.second_turns, spectra, side)
        for side in range(0, LANES, REGISTER_LANES):
            for square in range(rows // ROW):
                _along(spectra, square, rows // ROW, scratch, side)
        for side in range(0, LANES, REGISTER_LANES):
            carried = _middle_bin(scratch, rows, side)
            for first_row in range(rows // 2 - ROW, -1, -ROW):
                carried = _untangle(scratch, first_row, rows, carried, self.last_turns, spectra, side)


@unrolled
def _begin_down(
    signals: Any, window: Floats, length: int, part: int, size: int, turns: Floats, target: Floats, side: int
) -> None:
    """Window every fourth row of samples from `part` on, and transform those."""
    inputs, evens = [], 2 * (_LANE // ROW * ROW + _COLUMNS[_LANE % ROW])
    for at in (LANES * part + step for step in range(0, length, 4 * LANES)):
        first, second = (load(samples, start + at, LANES) * load(window, at, LANES) for samples, start in signals)
        inputs.append(Complex(pick(first, second, evens), pick(first, second, evens + 1)))
    for k, values in enumerate(_dft(inputs, size)):
        store_row(target, 4 * k + part, values * _turns(turns, 4 * k + part, 1) if k else values, side)


@unrolled
def _finish_down(source: Floats, part: int, parts: int, turns: Floats, target: Floats, side: int) -> None:
    for k, values in enumerate(_dft([_load(source, 4 * part + step, side) for step in range(4)], 4)):
        store_row(target, part + parts * k, values * _turns(turns, part + parts * k, ROW), side)


@unrolled
def _along(source: Floats, square: int, squares: int, target: Floats, side: int) -> None:
    rows = [_load(source, ROW * square + step, side) for step in range(ROW)]
    columns = [*map(Complex, transposed([row.real for row in rows]), transposed([row.imag for row in rows]))]
    for k, values in enumerate(_dft([columns[at] for at in np.argsort(_COLUMNS)], ROW)):
        store_row(target, square + squares * k, values, side)


@unrolled
def _middle_bin(source: Floats, rows: int, side: int) -> tuple[Vector, Vector]:
    """It is its own mirror image, so `_untangle` starts from it."""
    values = _load(source, rows >> 1, side)
    return 2 * values.real, -2 * values.imag


@unrolled
def _untangle(
    source: Floats, first: int, rows: int, carried: Any, turns: Floats, target: Floats, side: int
) -> tuple[Vector, Vector]:
    """Get 8 rows of the real signal's bins, and the 8 that mirror them, from the same of the complex signal's.

    A row's first bin has its mirror image in the next row from the others'. So that one is `carried` to the next step.
    """
    earlier, opposite = Complex(*carried), _backwards(_load(source, rows - ROW - first, side))
    for row in (first + step for step in reversed(range(ROW))):
        values, beyond = _load(source, row, side), _backwards(_load(source, (rows - row) & (rows - 1), side))
        mirrored = _with_first_bin(opposite, beyond).conjugate()
        even = values + mirrored
        low = even.plus_product(values - mirrored, _turns(turns, row, ROW))
        high = _backwards(Complex(multiply_add(even.real, 2, -low.real), multiply_add(even.imag, -2, low.imag)))
        store_row(target, row, low, side)
        store_row(target, rows - 1 - row, _with_first_bin(high, earlier), side)
        earlier, opposite = high, beyond
    return earlier.real, earlier.imag


def _backwards(row: Complex) -> Complex:
    """Reverse all of a row's bins but the first."""
    return row.pick(row, _LANE // ROW * ROW + -_LANE % ROW)


def _with_first_bin(row: Complex, other: Complex) -> Complex:
    return row.pick(other, np.where(_LANE % ROW, _LANE, _LANE + REGISTER_LANES))


def _dft(rows: Sequence[Complex], size: int) -> list[Complex]:
    """Transform each lane on its own, as if zeros followed the rows up to `size`."""
    if len(rows) == 1:
        return [rows[0]] * size
    even, odd = _dft(rows[::2], size // 2), _dft(rows[1::2], size // 2)
    sums, differences = zip(*(_butterfly(even[k], odd[k], k / size) for k in range(size // 2)), strict=True)
    return [*sums, *differences]


def _butterfly(even: Complex, odd: Complex, fraction: float) -> tuple[Complex, Complex]:
    """Turn `odd` by a fraction of a circle, and return `even` plus and minus that."""
    if fraction in (0, 1 / 4):
        turned = Complex(odd.imag, -odd.real) if fraction else odd
        return even + turned, even - turned
    # With the cosine taken out as a factor, it is six multiply-adds where there would be eight instructions.
    cosine, tangent = _turn(fraction).real, _turn(fraction).imag / _turn(fraction).real
    real, imag = multiply_add(-odd.imag, tangent, odd.real), multiply_add(odd.real, tangent, odd.imag)
    return (
        Complex(multiply_add(real, cosine, even.real), multiply_add(imag, cosine, even.imag)),
        Complex(multiply_add(-real, cosine, even.real), multiply_add(-imag, cosine, even.imag)),
    )


def _load(rows: Floats, row: int, side: int) -> Complex:
    return load_row(rows, row, side, REGISTER_LANES)


def _turns(table: Floats, row: int, width: int) -> Complex:
    """Load a row of a table, and repeat it to fill a register. Short rows take less of the cache."""
    return Complex(*(load_repeated(table, width * (2 * row + part), width, REGISTER_LANES) for part in range(2)))


def _turn(fraction: Any) -> Any:
    return np.exp(-2j * np.pi * fraction)


def _as_table(values: Any) -> Floats:
    return np.stack([values.real, values.imag], axis=1).astype(np.float32)
