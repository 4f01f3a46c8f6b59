"""The arithmetic of STOI (Taal et al. 2011) and ESTOI (Jensen and Taal 2016), on frames that are not silent."""

import numpy as np

from streamndr.dsp.bands import band_sums
from streamndr.dsp.fft import doubled_spectra, windowed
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
WINDOW = np.hanning(FRAME + 2)[1:-1]

_BANDS = 15
_CLIP = 1 + 10 ** (15 / 20)
_EPSILON = float(np.finfo(float).eps)
_PAIR = 2 * LANES  # One frame's clean bands, then its processed bands.


def _third_octaves() -> Doubles:
    edges = np.round(150 * 2 ** ((np.arange(_BANDS + 1) - 0.5) / 3) * 512 / TO_10_KHZ.rate)[:, None]
    return np.where((edges[:-1] <= np.arange(256)) & (np.arange(256) < edges[1:]), 1.0, 0.0)


class Segments(Struct):
    """Joins frames up again by overlap and add, and keeps the band values of the last 30 frames of that."""

    clean: Floats
    processed: Floats
    """The newest whole frame of the joined signal, then the half that waits for the next frame."""
    frames: int
    envelopes: Floats
    """A ring of band values. No score depends on their order."""

    def __init__(self) -> None:
        self.clean, self.processed = np.zeros(FRAME + HOP, np.float32), np.zeros(FRAME + HOP, np.float32)
        self.frames = 0
        self.envelopes = np.zeros(SEGMENT * _PAIR, np.float32)

    @compiled
    def add(self, clean: Floats, processed: Floats, at: int) -> bool:
        """Enter the frame that starts at `at`. Return whether there is now a whole segment."""
        _overlap_add(self.clean, clean, at)
        _overlap_add(self.processed, processed, at)
        if self.frames:
            _store_bands(self.clean, self.processed, self.envelopes, self.frames % SEGMENT * _PAIR)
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


@unrolled
def _overlap_add(joined: Floats, samples: Floats, at: int) -> None:
    """Move `joined` on by a hop, and add a frame from its second hop on."""
    frame = windowed(samples, at, WINDOW)
    half = HOP // LANES
    for index in range(half):
        store(joined, LANES * index, load(joined, HOP + LANES * index, LANES))
        store(joined, HOP + LANES * index, load(joined, FRAME + LANES * index, LANES) + frame[index])
        store(joined, FRAME + LANES * index, frame[half + index])


@unrolled
def _store_bands(clean: Floats, processed: Floats, envelopes: Floats, at: int) -> None:
    rows = doubled_spectra(windowed(clean, 0, WINDOW / 2), windowed(processed, 0, WINDOW / 2), 512)
    x, y = band_sums([row.power() for row in rows], _third_octaves())
    store(envelopes, at, sqrt(x))
    store(envelopes, at + LANES, sqrt(y))


@unrolled
def _stoi(envelopes: Floats) -> float:
    """Scale processed to clean's energy, clip it, and correlate each band along time."""
    x, y = _segment(envelopes)
    scale = _norm(x) / (_norm(y) + _EPSILON)
    clipped = [minimum(b * scale, a * _CLIP) for a, b in zip(x, y, strict=True)]
    x, y = _centred(x), _centred(clipped)
    score: float = total(dot(x, y) / (_norm(x) + _EPSILON) / (_norm(y) + _EPSILON)) / _BANDS
    return minimum(score, 1)


@unrolled
def _estoi(envelopes: Floats) -> float:
    """Standardise each band along time, and correlate each frame across the bands."""
    x, y = (_across_bands(_standardised(signal)) for signal in _segment(envelopes))
    score: float = sum(total(dot(_standardised(a), _standardised(b))) for a, b in zip(x, y, strict=True))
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
    spread = dot(centred, centred)
    scale = where(spread > 1e-11 * (mean * mean) + 1e-36, 1 / sqrt(spread), 0)
    return [value * scale for value in centred]


def _centred(series: list[Vector]) -> list[Vector]:
    mean = _mean(series)
    return [value - mean for value in series]


def _mean(series: list[Vector]) -> Vector:
    return (sum(series[2::2], series[0]) + sum(series[3::2], series[1])) * (1 / len(series))


def _norm(series: list[Vector]) -> Vector:
    return sqrt(dot(series, series))


def dot(first: list[Vector], second: list[Vector]) -> Vector:
    sums = [first[0] * second[0], first[1] * second[1]]  # Two chains, so that neither waits for the other.
    for index in range(2, len(first)):
        sums[index % 2] = multiply_add(first[index], second[index], sums[index % 2])
    return sums[0] + sums[1]
