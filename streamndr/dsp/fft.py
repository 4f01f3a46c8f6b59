"""The DFT of two real frames at once, unrolled into vector code.

Each vector is a *row*: 8 neighbouring values of the first signal, then the same 8 of the second. The two never
mix, so not even rounding leaks clean speech into a muted output.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamndr.native.structs import Doubles, Floats
from streamndr.native.vectors import LANES, Vector, load, multiply_add, pick, transposed

ROW = LANES // 2
_LANE = np.arange(LANES) % ROW
_SIDE = np.arange(LANES) - _LANE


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

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)

    def power(self) -> Vector:
        return multiply_add(self.real, self.real, self.imag * self.imag)

    def pick(self, other: "Complex", lanes: Any) -> "Complex":
        return Complex(pick(self.real, other.real, lanes), pick(self.imag, other.imag, lanes))


def windowed(samples: Floats, start: int, window: Doubles) -> list[Vector]:
    """Return one frame times its window, LANES samples to a vector."""
    return [load(samples, start + at, LANES) * window[at : at + LANES] for at in range(0, len(window), LANES)]


def doubled_spectra(first: Sequence[Vector], second: Sequence[Vector], size: int) -> list[Complex]:
    """Return rows of twice the bins below size / 2. Short frames are padded with zeros.

    Callers halve their window, which is free.
    """
    # Even and odd samples are the two parts of one complex signal of half the length.
    even, odd = range(0, 2 * LANES, 2), range(1, 2 * LANES, 2)
    packed = [Complex(pick(a, b, even), pick(a, b, odd)) for a, b in zip(first, second, strict=True)]
    rows = _complex_dft(packed, size // 2)
    spectra = []
    for index, row in enumerate(rows):
        mirrored = rows[-1 - index].pick(rows[-index], _SIDE + np.where(_LANE, ROW - _LANE, LANES)).conjugate()
        spectra.append(row + mirrored + (row - mirrored) * (-1j * _turn((ROW * index + _LANE) / size)))
    return spectra


def _complex_dft(rows: Sequence[Complex], size: int) -> list[Complex]:
    """Cooley and Tukey's split into a DFT down the rows and one along them, which transposing makes the same."""
    count = size // ROW
    rows = [row * _turn(k * _LANE / size) if k else row for k, row in enumerate(_dft_down(rows, count))]
    blocks = [_dft_down(_transposed(rows[at : at + ROW]), ROW) for at in range(0, count, ROW)]
    return [block[k] for k in range(ROW) for block in blocks]


def _dft_down(rows: Sequence[Complex], size: int) -> list[Complex]:
    """Transform each lane on its own, as if zeros followed the rows up to `size`."""
    if len(rows) == 1:
        return [rows[0]] * size
    even, odd = _dft_down(rows[::2], size // 2), _dft_down(rows[1::2], size // 2)
    odd = [_turned(row, k / size) for k, row in enumerate(odd)]
    return [*map(Complex.__add__, even, odd), *map(Complex.__sub__, even, odd)]


def _turned(row: Complex, fraction: float) -> Complex:
    if fraction == 0.25:
        return Complex(row.imag, -row.real)
    return row * _turn(fraction) if fraction else row


def _turn(fraction: Any) -> Any:
    return np.exp(-2j * np.pi * fraction)


def _transposed(rows: Sequence[Complex]) -> list[Complex]:
    return list(map(Complex, transposed([row.real for row in rows]), transposed([row.imag for row in rows])))
