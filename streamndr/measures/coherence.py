"""Measures built on the magnitude-squared coherence: MSC (Eq. 19 to 21) and CSII (Eq. 22 to 24)."""

import numpy as np

from streamndr.dsp.bands import band_sums, mean_by_importance
from streamndr.dsp.fft import ROW, Complex, load_row
from streamndr.dsp.frame import BINS, FILTERS, ROWS
from streamndr.dsp.window import Totals, WindowSums
from streamndr.measures.family import Family, Setup, mapped
from streamndr.measures.results import SLOTS
from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles, Floats
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import (
    Vector,
    as_double,
    as_float,
    count,
    halves,
    join,
    load,
    minimum,
    store,
    total,
    where,
)

_MSC, _CSII, _CSII_LIVE = SLOTS["msc"], SLOTS["csii"], SLOTS["csii_live"]
_WIDTH = 4 * BINS
_BIN_WEIGHTS = (FILTERS / FILTERS.sum(axis=1, keepdims=True)).mean(axis=0)


class Coherence(Family):
    windowed: bool
    whole: bool
    window: WindowSums
    totals: Totals
    recent: Doubles
    overall: Doubles
    """Each bin's coherence, over the window and over everything so far."""
    carried = ("overall",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.windowed, self.whole = setup.wants("msc", "csii_live"), setup.wants("msc", "csii")
        self.needs_second_pass = setup.wants("csii")
        self.window = WindowSums(setup.settings.l_frames if self.windowed else 1, _WIDTH)
        self.totals = Totals(_WIDTH if self.whole else 0)
        self.recent, self.overall = np.zeros(BINS), np.zeros(BINS)

    @compiled
    def step(self) -> None:
        results, spectra = self.results, self.frame.fft.spectra
        if self.is_second_pass:
            results.average(_CSII, self._csii(self.overall))
            return
        if self.windowed:
            self.window.advance(self.frame.age)
            results.report(_MSC, _msc(self.recent) if _update(self.recent, self.window, spectra) else np.nan)
            results.report_window(_CSII_LIVE, self._csii(self.recent), self.window.is_full())
        if self.whole:
            self.totals.advance(results.scored.frames)
            results.settle(_MSC, _msc(self.overall) if _update(self.overall, self.totals, spectra) else np.nan)

    @compiled
    def _csii(self, coherence: Doubles) -> float:
        return _frame_csii(self.frame.fft.spectra, coherence) if self.frame.heard() else np.nan


@compiled
def _update(coherence: Doubles, sums: WindowSums | Totals, spectra: Floats) -> bool:
    """Eq. 19, with this frame added to the sums. Return whether clean has any power in them."""
    bins_with_power = 0
    for row in range(ROWS):
        powers, cross = halves(sums.add(4 * ROW * row, _products(spectra, row)))
        (xx, yy), (real, imag) = halves(powers), halves(cross)
        store(coherence, ROW * row, where(xx * yy > 0, minimum((real * real + imag * imag) / (xx * yy), 1), 0))
        bins_with_power += count(xx > 0)
    return bins_with_power > 0


@unrolled
def _products(spectra: Floats, row: int) -> Vector:
    """Return |X|^2, |Y|^2 and both parts of X Y* for one row of bins."""
    both = load_row(spectra, row)
    x, y = map(Complex, halves(as_double(both.real)), halves(as_double(both.imag)))
    cross = x * y.conjugate()
    return join(join(x.power(), y.power()), join(cross.real, cross.imag))


@unrolled
def _msc(coherence: Doubles) -> float:
    """Eq. 20 and 21, with each band's filter scaled to sum to 1."""
    msc: float = minimum(total(load(coherence, 0, BINS) * _BIN_WEIGHTS), 1)
    return msc


@unrolled
def _frame_csii(spectra: Floats, coherence: Doubles) -> float:
    """Eq. 22 to 24: split the processed power into speech and distortion, and weigh their ratio in each band."""
    rows = []
    for row in range(ROWS):
        share, power = load(coherence, ROW * row, ROW), halves(load_row(spectra, row).power())[1]
        rows.append(as_float(join(share, 1 - share)) * join(power, power))
    speech, distortion = band_sums(rows, FILTERS)
    return mean_by_importance(as_double(mapped(speech, distortion)))
