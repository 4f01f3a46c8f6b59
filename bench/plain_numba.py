"""The hop of NDR and Cshort-time as ordinary `@njit` loops, which LLVM vectorises where it can."""

import numpy as np
from numba import njit

from streamndr.dsp.frame import FILTERS, FRAME, HOP

HALF, BANDS = FRAME // 2, len(FILTERS)
HAMMING, BANK = np.hamming(FRAME).astype(np.float32), FILTERS.astype(np.float32)
SPANS = np.array([np.flatnonzero(weights)[[0, -1]] + [0, 1] for weights in FILTERS])
TURNS = np.exp(-2j * np.pi * np.arange(HALF) / FRAME).astype(np.complex64)
REVERSED = np.array([int(f"{index:07b}"[::-1], 2) for index in range(HALF)])
fast = njit(fastmath=True, error_model="numpy")


@fast
def band_values(samples, work, magnitudes, bands):
    """A real FFT as a complex one of half the length, then each filter over its nonzero bins."""
    for n in range(HALF):
        work[REVERSED[n]] = complex(samples[2 * n] * HAMMING[2 * n], samples[2 * n + 1] * HAMMING[2 * n + 1])
    span = 1
    while span < HALF:
        for k in range(span):
            turn = TURNS[k * (HALF // span)]
            for top in range(k, HALF, 2 * span):
                turned = work[top + span] * turn
                work[top], work[top + span] = work[top] + turned, work[top] - turned
        span *= 2
    for k in range(HALF):
        own, mirrored = work[k], work[-k].conjugate()
        value = own + mirrored + (own - mirrored) * TURNS[k] * np.complex64(-1j)
        magnitudes[k] = np.float32(0.5) * np.sqrt(value.real**2 + value.imag**2)
    for band in range(BANDS):
        total = np.float32(0)
        for k in range(SPANS[band, 0], SPANS[band, 1]):
            total += BANK[band, k] * magnitudes[k]
        bands[band] = total


@fast
def plain_hops(clean, processed, window):
    """Its window sums subtract, which is cheaper than the kernel's way."""
    work, magnitudes = np.empty(HALF, np.complex64), np.empty(HALF, np.float32)
    x, y, ring, sums = np.empty(BANDS), np.empty(BANDS), np.zeros((window, 5, BANDS)), np.zeros((5, BANDS))
    readings = np.zeros((2, (len(clean) - FRAME) // HOP + 1))
    for hop in range(readings.shape[1]):
        band_values(clean[HOP * hop :], work, magnitudes, x)
        band_values(processed[HOP * hop :], work, magnitudes, y)
        oldest, count = ring[hop % window], min(hop + 1, window)
        for j in range(BANDS):
            for term, value in enumerate((x[j], y[j], x[j] * x[j], y[j] * y[j], x[j] * y[j])):
                sums[term, j] += value - oldest[term, j]
                oldest[term, j] = value
            sx, sy, xx, yy, xy = sums[0, j], sums[1, j], sums[2, j], sums[3, j], sums[4, j]
            readings[0, hop] += min(-5 * np.log10(max(1 - sy / sx, 1e-300)), 1) / BANDS
            variances = (xx - sx * sx / count) * (yy - sy * sy / count) + 1e-300
            readings[1, hop] += (xy - sx * sy / count) ** 2 / variances / BANDS
    return readings
