"""Linear prediction of a frame of each signal, in float64 since its equations are ill-conditioned."""

from typing import Any

import numpy as np

from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles, Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import Vector, as_double, floats, halves, join, load, multiply_add, store, total, where

HIGHEST_ORDER = 16
_LAGS, _LANES = HIGHEST_ORDER + 1, 8
_CONDITIONING = 1 + 1e-13  # Noise at -130 dB, without which a pure tone's error would be rounding of either sign.


class WindowedFrames(Struct):
    window: Doubles
    clean: Doubles
    processed: Doubles
    """Each is followed by zeros, for the longest lag to read."""
    correlations: Doubles
    """Clean's and processed's autocorrelation at each lag in turn."""

    def __init__(self, window: Doubles) -> None:
        self.window = np.pad(window, (0, -len(window) % _LANES))
        self.clean, self.processed = (np.zeros(len(self.window) + HIGHEST_ORDER) for _ in range(2))
        self.correlations = np.zeros(2 * _LAGS)

    @compiled
    def take(self, clean: Floats, processed: Floats, start: int) -> tuple[float, float]:
        """Window a frame of each. Return the energy of clean's, and of their difference."""
        signal = error = _zeros()
        for at in range(0, len(self.window), _LANES):
            window = load(self.window, at, _LANES)
            x = as_double(load(clean, start + at, _LANES)) * window
            y = as_double(load(processed, start + at, _LANES)) * window
            store(self.clean, at, x)
            store(self.processed, at, y)
            signal, error = multiply_add(x, x, signal), multiply_add(x - y, x - y, error)
        return total(signal), total(error)

    @compiled
    def likelihood_ratio(self, order: int) -> float:
        """Return the error that processed's predictor leaves of clean, over the error that clean's own leaves."""
        for side in range(2):
            frame, sums = self.processed if side else self.clean, _no_sums()
            for at in range(0, len(self.window), _LANES):
                sums = _add_products(sums, frame, at)
            _store_totals(sums, self.correlations, side)
        return _likelihood_ratio(self.correlations, order)


@unrolled
def _zeros() -> Vector:
    return as_double(floats(0, _LANES))


@unrolled
def _no_sums() -> Any:
    return [_zeros()] * _LAGS


@unrolled
def _add_products(sums: Any, frame: Doubles, at: int) -> Any:
    samples = load(frame, at, _LANES)
    return [multiply_add(samples, load(frame, at + lag, _LANES), sums[lag]) for lag in range(_LAGS)]


@unrolled
def _store_totals(sums: Any, correlations: Doubles, side: int) -> None:
    for lag in range(_LAGS):
        store(correlations, 2 * lag + side, total(sums[lag]))


@unrolled
def _likelihood_ratio(correlations: Doubles, order: int) -> float:
    """Each vector has two lanes: one for clean's predictor and one for processed's."""
    both = [load(correlations, 2 * lag, 2) for lag in range(_LAGS)]
    both[0] *= _CONDITIONING
    taps = _levinson(both, order)
    clean = [join(lanes, lanes) for lanes, _ in map(halves, both)]
    errors: Any = sum(clean[lag] * (2 if lag else 1) * _dot(taps[lag:], taps) for lag in range(_LAGS))
    own, other = halves(errors)
    ratio: float = total(other / own)
    return ratio


def _levinson(correlations: list[Vector], order: int) -> list[Any]:
    """Return the taps of the filter that whitens a signal. Silence gets one that changes nothing."""
    taps: list[Any] = [1.0]
    error = correlations[0]
    for step in range(1, _LAGS):
        reflection = -_dot(correlations[step:0:-1], taps) / error
        reflection = where((error > 0) & (error * 0 + order >= step), reflection, 0)
        taps = [1.0, *(taps[tap] + reflection * taps[step - tap] for tap in range(1, step)), reflection]
        error *= 1 - reflection * reflection
    return taps


def _dot(first: list[Any], second: list[Any]) -> Any:
    return sum(a * b for a, b in zip(first, second, strict=False))
