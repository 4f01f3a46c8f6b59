"""Correlations of band envelopes along time: Cshort-time, Ctime and NCM (Eq. 12 to 17)."""

from typing import Any

import numpy as np

from streamndr.dsp.bands import BAND_LANES, BANDS, mean_by_importance, mean_over_bands
from streamndr.dsp.lowpass import EnvelopeLowPass
from streamndr.dsp.window import Totals, WindowSums
from streamndr.measures.family import Family, Setup, mapped
from streamndr.measures.results import R2, SLOTS
from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles, Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import REGISTER_LANES, Vector, as_double, join, load, minimum, multiply_add, store, where

_C_SHORT, _C_TIME = SLOTS["c_short"], SLOTS["c_time"]
_C_SHORT_LP, _C_TIME_LP, _NCM = SLOTS["c_short_lp"], SLOTS["c_time_lp"], SLOTS["ncm"]
_X, _Y, _XX, _YY, _XY, _WIDTH = range(0, 6 * BAND_LANES, BAND_LANES)
_AT_ONCE = REGISTER_LANES // 2  # One register of float64. With more bands at once, their five sums would spill.


@unrolled
def squared_correlation(x: Vector, y: Vector, xx: Vector, yy: Vector, xy: Vector, count: float) -> Any:
    """Eq. 10, 12 and 16, from sums of `count` terms. It is NaN where clean is flat, and 0 where only y is."""
    share = 1 / count
    covariance = multiply_add(x * share, -y, xy)
    x_spread, y_spread = multiply_add(x * share, -x, xx), multiply_add(y * share, -y, yy)
    r2 = minimum(covariance * covariance / (x_spread * y_spread), 1)
    return where(_is_flat(x_spread, xx), np.nan, where(_is_flat(y_spread, yy), 0, r2))


def _is_flat(spread: Vector, squares: Vector) -> Vector:
    return spread <= multiply_add(squares, 1e-10, 1e-20)


class Envelopes(Struct):
    """Each band's r^2, over the window and over everything so far."""

    windowed: bool
    whole: bool
    window: WindowSums
    totals: Totals
    r2: Doubles

    def __init__(self, length: int, *, windowed: bool, whole: bool) -> None:
        self.windowed, self.whole = windowed, whole
        self.window, self.totals = WindowSums(length if windowed else 1, _WIDTH), Totals(_WIDTH if whole else 0)
        self.r2 = np.full(BAND_LANES, np.nan)

    @compiled
    def over_window(self, bands: Floats | Doubles, age: int) -> Vector:
        """`bands` has clean's values, then processed's."""
        self.window.advance(age)
        return _correlate(self.window, bands, self.r2)

    @compiled
    def so_far(self, bands: Floats | Doubles, earlier_frames: int) -> Vector:
        self.totals.advance(earlier_frames)
        return _correlate(self.totals, bands, self.r2)


@compiled
def _correlate(sums: WindowSums | Totals, bands: Floats | Doubles, r2: Doubles) -> Vector:
    for band in range(0, BANDS, _AT_ONCE):
        x, y = as_double(load(bands, band, _AT_ONCE)), as_double(load(bands, BAND_LANES + band, _AT_ONCE))
        x_sum, y_sum = sums.add(_X + band, x), sums.add(_Y + band, y)
        xx, yy, xy = sums.add(_XX + band, x * x), sums.add(_YY + band, y * y), sums.add(_XY + band, x * y)
        store(r2, band, squared_correlation(x_sum, y_sum, xx, yy, xy, float(sums.count)))
    return load(r2, 0, BAND_LANES)


class Correlation(Family):
    envelopes: Envelopes

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.envelopes = Envelopes(
            setup.settings.l_frames, windowed=setup.wants("c_short"), whole=setup.wants("c_time")
        )

    @compiled
    def step(self) -> None:
        envelopes, results, bands = self.envelopes, self.results, self.frame.bands
        if envelopes.windowed:
            r2 = envelopes.over_window(bands, self.frame.age)
            store(results.values, R2, r2)
            results.report_window(_C_SHORT, mean_over_bands(r2), envelopes.window.is_full())
        if envelopes.whole:
            results.report(_C_TIME, mean_over_bands(envelopes.so_far(bands, results.scored.frames)))


class LowPassedCorrelation(Family):
    low_pass: EnvelopeLowPass
    bands: Doubles
    envelopes: Envelopes

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.low_pass, self.bands = EnvelopeLowPass(), np.zeros(2 * BAND_LANES)
        self.envelopes = Envelopes(
            setup.settings.l_frames, windowed=setup.wants("c_short_lp", "ncm"), whole=setup.wants("c_time_lp", "ncm")
        )

    @compiled
    def step(self) -> None:
        envelopes, results = self.envelopes, self.results
        store(self.bands, 0, join(*self.low_pass.step(self.frame)))
        if envelopes.windowed:
            r2 = envelopes.over_window(self.bands, self.frame.age)
            results.report_window(_C_SHORT_LP, mean_over_bands(r2), envelopes.window.is_full())
            results.report(_NCM, _ncm(r2))
        if envelopes.whole:
            r2 = envelopes.so_far(self.bands, results.scored.frames)
            results.report(_C_TIME_LP, mean_over_bands(r2))
            results.settle(_NCM, _ncm(r2))


@unrolled
def _ncm(r2: Vector) -> float:
    """Eq. 14 and 15."""
    return mean_by_importance(mapped(r2, 1 - r2))
