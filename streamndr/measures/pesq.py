"""PESQ, from the optional `pesq` package. It aligns the signals itself, so it is given them as they came."""

import math

import numpy as np
import scipy.signal

from streamndr.measures.whole import GivenSignal, WholePair
from streamndr.native.structs import Doubles


def narrow_band(pair: WholePair) -> float:
    """It is undefined where the package finds no speech."""
    import pesq

    clean, processed = (_resampled(*given, 8_000) for given in zip(pair.signals, pair.seconds, strict=True))
    if not processed.any():  # The package would divide by its level.
        return math.nan
    value: float = pesq.pesq(8_000, clean, processed, "nb", on_error=pesq.PesqError.RETURN_VALUES)
    return value if value > 0 else math.nan


def _resampled(signal: GivenSignal, seconds: float, rate: int) -> Doubles:
    samples = np.concatenate(list(signal.blocks()), dtype=float)[: round(seconds * signal.rate)]
    resampled: Doubles = scipy.signal.resample_poly(samples, rate, signal.rate)
    return resampled
