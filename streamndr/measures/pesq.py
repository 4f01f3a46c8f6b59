"""PESQ, from the optional `pesq` package. It follows a delay that varies, and has its own penalties for one."""

import math

import numpy as np
import scipy.ndimage
import scipy.signal
from numpy.typing import NDArray

from streamndr.measures.whole import GivenSignal, WholePair
from streamndr.native.structs import Doubles

_ROOM = 50
"""The package keeps utterances in arrays of this size, and writes past their ends when another begins."""

_LONGEST_OVERHANG = 30.0  # Seconds by which one signal may outlast the other. The rest is not read.

# It finds utterances in steps of 4 ms. These are its lengths in steps, less a little for the difference in filters.
_STEPS_A_SECOND = 250
_SHORTEST_SOUND, _SHORTEST_GAP, _SHORTEST_UTTERANCE = 5, 47, 42


def narrow_band(pair: WholePair) -> float:
    return _score(pair, 8_000, "nb")


def wide_band(pair: WholePair) -> float:
    return _score(pair, 16_000, "wb")


def _score(pair: WholePair, rate: int, mode: str) -> float:
    """It is undefined where the package finds no speech."""
    import pesq

    clean, processed = (_excerpt(*part, rate) for part in zip(pair.signals, _spans(pair), strict=True))
    if _may_overrun(clean, rate):
        raise ValueError(
            f"{pair.signals[0].name} has over {_ROOM} separate utterances, "
            "which is more than the pesq package has room for. Score shorter clips."
        )
    if not processed.any():  # The package would divide by its level.
        return math.nan
    value: float = pesq.pesq(rate, clean, processed, mode, on_error=pesq.PesqError.RETURN_VALUES)
    return value if value > 0 else math.nan


def _spans(pair: WholePair) -> list[tuple[float, float]]:
    """Return the seconds of each signal to score: the common part if the delay is steady, or else all as given."""
    clean, processed = pair.seconds
    if (delay := pair.steady_delay) is None:
        return [(0, min(own, other + _LONGEST_OVERHANG)) for own, other in ((clean, processed), (processed, clean))]
    start, stop = max(-delay, 0), min(clean, processed - delay)
    return [(start, stop), (start + delay, stop + delay)]


def _excerpt(signal: GivenSignal, span: tuple[float, float], rate: int) -> Doubles:
    start, stop = (round(seconds * signal.rate) for seconds in span)
    parts, read = [], 0
    for block in signal.blocks():
        parts.append(block[max(start - read, 0) : stop - read].astype(float))
        if (read := read + len(block)) >= stop:
            break
    resampled: Doubles = scipy.signal.resample_poly(np.concatenate(parts), rate, signal.rate)
    return resampled


def _may_overrun(clean: Doubles, rate: int) -> bool:
    """Tell whether there are too many utterances at any threshold that the package could choose for speech."""
    step = rate // _STEPS_A_SECOND
    if len(clean) < _ROOM * (_SHORTEST_UTTERANCE + _SHORTEST_GAP) * step:
        return False
    heard = scipy.signal.sosfilt(scipy.signal.butter(3, (400, 3400), "bandpass", fs=rate, output="sos"), clean)
    powers = np.mean(heard[: len(heard) // step * step].reshape(-1, step) ** 2, axis=1)
    return any(_utterances(powers > share * powers.max()) > _ROOM for share in np.logspace(-4.5, -0.5, 41))


def _utterances(is_loud: NDArray[np.bool_]) -> int:
    """Count the places that the package takes. A sound too short to be kept needs one too, until the next begins."""
    sounds = scipy.ndimage.binary_opening(np.pad(is_loud, _SHORTEST_GAP), np.ones(_SHORTEST_SOUND))
    joined = scipy.ndimage.binary_closing(sounds, np.ones(_SHORTEST_GAP))
    lengths = np.diff(np.flatnonzero(np.diff(joined)))[::2]
    return 1 + int(np.sum(lengths[:-1] >= _SHORTEST_UTTERANCE))
