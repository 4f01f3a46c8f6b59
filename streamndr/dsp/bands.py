"""The 25 critical bands (Eq. 2), and the filterbank stage that sums any spectrum into any bands."""

from collections.abc import Iterable

import numpy as np

from streamndr.dsp.fft import ROW
from streamndr.native.structs import Doubles
from streamndr.native.tracing import convert, unrolled
from streamndr.native.vectors import (
    LANES,
    Vector,
    defined,
    even_quads,
    floats,
    folded,
    join,
    multiply_add,
    pick,
    total,
    where,
)

BANDS = 25
BAND_LANES = 32
"""Band values travel as vectors of this length. The lanes past the last band are zero."""

# Loizou's centres and widths in Hz, and ANSI S3.5-1997's importance at each centre.
CENTRES, _WIDTHS, _IMPORTANCE = np.array(
    [
        (50, 70, 0.0064), (120, 70, 0.0154), (190, 70, 0.0240), (260, 70, 0.0373), (330, 70, 0.0803),
        (400, 70, 0.0978), (470, 70, 0.0982), (540, 77.3724, 0.0809), (617.372, 86.0056, 0.0690),
        (703.378, 95.3398, 0.0608), (798.717, 105.411, 0.0529), (904.128, 116.256, 0.0473),
        (1020.38, 127.914, 0.0440), (1148.30, 140.423, 0.0440), (1288.72, 153.823, 0.0470),
        (1442.54, 168.154, 0.0489), (1610.70, 183.457, 0.0486), (1794.16, 199.776, 0.0491),
        (1993.93, 217.153, 0.0492), (2211.08, 235.631, 0.0500), (2446.71, 255.255, 0.0538),
        (2701.97, 276.072, 0.0551), (2978.04, 298.126, 0.0545), (3276.17, 321.465, 0.0508),
        (3597.63, 346.136, 0.0449),
    ]
).T  # fmt: skip
IS_BAND = np.arange(BAND_LANES) < BANDS


def critical_bands(bins: int) -> Doubles:
    """Return the Gaussian filters W_j(k), for a spectrum that has `bins` bins below 4 kHz."""
    spacing = 4000 / bins
    centres, widths = np.floor(CENTRES / spacing)[:, None], _WIDTHS[:, None]
    filters = _WIDTHS.min() / widths * np.exp(-11 * ((np.arange(bins) - centres) * spacing / widths) ** 2)
    return np.where(filters > np.exp(-30 / 4.606), filters, 0)


def band_sums(rows: Iterable[Vector], filters: Doubles) -> tuple[Vector, Vector]:
    """Sum rows of two spectra through up to 32 filters. Only a filter's nonzero rows cost anything.

    Each row is used up before the next is taken, and each four bands are packed once whole, to spare registers.
    """
    weights = np.pad(filters, ((0, -len(filters) % LANES), (0, 0))).reshape(-1, filters.shape[1] // ROW, ROW)
    bands: dict[int, Vector] = {}
    fours: list[Vector] = []
    for index, row in enumerate(rows):
        for band in np.flatnonzero(weights[:, index].any(axis=1)).tolist():
            weight = np.tile(weights[band, index], 2)
            bands[band] = multiply_add(row, weight, bands[band]) if band in bands else row * weight
        while (first := 4 * len(fours)) < len(weights) and not weights[first : first + 4, index + 1 :].any():
            fours += folded([bands.get(first + band, floats(0, LANES)) for band in range(4)], times=2)
    sums = folded(fours, times=1, after=2)  # Each quad now has four bands of one signal, and the signals alternate.
    clean, processed = (
        [pick(a, b, even_quads(LANES) + side) for a, b in zip(sums[::2], sums[1::2], strict=True)] for side in (0, 4)
    )
    return (clean[0], processed[0]) if len(clean) == 1 else (join(*clean), join(*processed))


@unrolled
def mean_over_bands(values: Vector) -> float:
    """Return the mean of the bands that are defined, or NaN if none is."""
    counted = defined(where(IS_BAND, values, np.nan))
    mean: float = total(where(counted, values, 0)) / total(where(counted, convert(1, values.kind), 0))
    return mean


@unrolled
def mean_by_importance(values: Vector) -> float:
    """Return the mean of the bands that are defined, weighted by their importance to speech (Eq. 15)."""
    counted, weights = defined(values), np.pad(_IMPORTANCE, (0, BAND_LANES - BANDS))
    mean: float = total(where(counted, values * weights, 0)) / total(where(counted, values * 0 + weights, 0))
    return mean
