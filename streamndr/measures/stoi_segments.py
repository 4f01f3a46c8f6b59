"""The arithmetic of STOI (Taal et al. 2011) and ESTOI (Jensen and Taal 2016), on frames that are not silent."""

import numpy as np

from streamndr.dsp.bands import band_sums
from streamndr.dsp.fft import ROW, Fft, load_row
from streamndr.dsp.polyphase import TO_10_KHZ
from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles, Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import (
    LANES,
    Vector,
    floats,
    load,
    minimum,
    multiply_add,
    sqrt,
    store,
    total,
    transposed,
    where,
)

FRAME, HOP = 256, 128
SEGMENT = 30
"""Frames in a segment: 384 ms."""

_BINS, _BANDS = 256, 15
_CLIP = 1 + 10 ** (15 / 20)
_EPSILON = float(np.finfo(float).eps)
_PAIR = 2 * LANES  # One frame's clean bands, then its processed bands.


def _third_octaves() -> Doubles:
    edges = np.round(150 * 2 ** ((np.arange(_BANDS + 1) - 0.5) / 3) * 2 * _BINS / TO_10_KHZ.rate)[:, None]
    return np.where((edges[:-1] <= np.arange(_BINS)) & (np.arange(_BINS) < edges[1:]), 1.0, 0.0)


class Segments(Struct):
    """Joins frames up again by overlap and add, and keeps the band values of the last 30 frames of that."""

    clean: Floats
    processed: Floats
    """The newest whole frame of the joined signal, then the half that waits for the next frame."""
    frames: int
    window: Floats
    fft: Fft
    envelopes: Floats
    """A ring of band values. No score depends on their order."""

    def __init__(self) -> None:
        self.clean, self.processed = np.zeros(FRAME + HOP, np.float32), np.zeros(FRAME + HOP, np.float32)
        self.frames = 0
        window = np.hanning(FRAME + 2)[1:-1]
        self.window, self.fft = window.astype(np.float32), Fft(window, 2 * _BINS)
        self.envelopes = np.zeros(SEGMENT * _PAIR, np.float32)

    @compiled
    def add(self, clean: Floats, processed: Floats, at: int) -> bool:
        """Enter the frame that starts at `at`. Return whether there is now a whole segment."""
        _overlap_add(self.clean, clean, at, self.window)
        _overlap_add(self.processed, processed, at, self.window)
        if self.frames:
            self.fft.transform_as(_BINS // ROW, FRAME, self.clean, 0, self.processed, 0)
            _store_bands(self.fft.spectra, self.envelopes, self.frames % SEGMENT * _PAIR)
        self.frames += 1
        return self.frames > SEGMENT

    @compiled
    def restart(self) -> None:
        self.frames = 0
        store(self.clean, FRAME, floats(0, HOP))
        store(self.processed, FRAME, floats(0, HOP))

    @compiled
    def stoi(self) -> float:
        return _stoi(self.envelopes)

    @compiled
    def estoi(self) -> float:
        return _estoi(self.envelopes)


@compiled
def _overlap_add(joined: Floats, samples: Floats, start: int, window: Floats) -> None:
    """Move `joined` on by a hop, and add a frame from its second hop on."""
    for at in range(0, HOP, LANES):
        first_half = load(samples, start + at, LANES) * load(window, at, LANES)
        store(joined, at, load(joined, HOP + at, LANES))
        store(joined, HOP + at, load(joined, FRAME + at, LANES) + first_half)
        store(joined, FRAME + at, load(samples, start + HOP + at, LANES) * load(window, HOP + at, LANES))


@unrolled
def _store_bands(spectra: Floats, envelopes: Floats, at: int) -> None:
    x, y = band_sums((load_row(spectra, row).power() for row in range(_BINS // ROW)), _third_octaves())
    store(envelopes, at, sqrt(x))
    store(envelopes, at + LANES, sqrt(y))


@unrolled
def _stoi(envelopes: Floats) -> float:
    """Scale processed to clean's energy, clip it, and correlate each band along time."""
    x, y = _segment(envelopes)
    scale = _norm(x) / (_norm(y) + _EPSILON)
    clipped = [minimum(b * scale, a * _CLIP) for a, b in zip(x, y, strict=True)]
    x, y = _centred(x), _centred(clipped)
    score: float = total(_dot(x, y) / (_norm(x) + _EPSILON) / (_norm(y) + _EPSILON)) / _BANDS
    return minimum(score, 1)


@unrolled
def _estoi(envelopes: Floats) -> float:
    """Standardise each band along time, and correlate each frame across the bands."""
    x, y = (_across_bands(_standardised(signal)) for signal in _segment(envelopes))
    score: float = sum(total(_dot(_standardised(a), _standardised(b))) for a, b in zip(x, y, strict=True))
    return minimum(score / SEGMENT, 1)


def _segment(envelopes: Floats) -> list[list[Vector]]:
    return [[load(envelopes, _PAIR * frame + side, LANES) for frame in range(SEGMENT)] for side in (0, LANES)]


def _across_bands(frames: list[Vector]) -> list[list[Vector]]:
    """Regroup vectors of bands into vectors of frames: one list of bands for each LANES frames."""
    frames = frames + [floats(0, LANES)] * (-len(frames) % LANES)
    return [transposed(frames[at : at + LANES])[:_BANDS] for at in range(0, len(frames), LANES)]


def _standardised(series: list[Vector]) -> list[Vector]:
    """Give each lane zero mean and unit norm. One that is flat but for rounding becomes zero."""
    mean, centred = _mean(series), _centred(series)
    spread = _dot(centred, centred)
    scale = where(spread > 1e-11 * (mean * mean) + 1e-36, 1 / sqrt(spread), 0)
    return [value * scale for value in centred]


def _centred(series: list[Vector]) -> list[Vector]:
    mean = _mean(series)
    return [value - mean for value in series]


def _mean(series: list[Vector]) -> Vector:
    return (sum(series[2::2], series[0]) + sum(series[3::2], series[1])) * (1 / len(series))


def _norm(series: list[Vector]) -> Vector:
    return sqrt(_dot(series, series))


def _dot(first: list[Vector], second: list[Vector]) -> Vector:
    sums = [first[0] * second[0], first[1] * second[1]]  # Two chains, so that neither waits for the other.
    for index in range(2, len(first)):
        sums[index % 2] = multiply_add(first[index], second[index], sums[index % 2])
    return sums[0] + sums[1]
