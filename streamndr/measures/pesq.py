"""PESQ, from the optional `pesq` package, in narrow-band mode on the aligned 8 kHz signals."""

import math

from streamndr.dsp.frame import RATE
from streamndr.dsp.resampler import Resampler
from streamndr.measures.family import Family
from streamndr.native.compiler import compiled

LONGEST = 30.0
"""Seconds. PESQ is made for short clips, and the package crashes the process on two minutes of speech."""


class Pesq(Family):
    """The kernel only has to resample to the very end, past the last whole frame."""

    @compiled
    def finish(self) -> None:
        self.frame.resampler.advance(self.frame.resampler.final_length())


def check_length(seconds: float) -> None:
    if seconds > LONGEST:
        raise ValueError(f"pesq takes at most {LONGEST:g} s, and this is {seconds:.1f} s. Score shorter clips.")


def score(resampler: Resampler) -> float:
    """Score everything that the resampler has made. It is undefined where the package finds no speech."""
    import pesq

    length = resampler.final_length()
    check_length(length / RATE)
    clean, processed = (channel.output.samples[:length] for channel in (resampler.clean, resampler.processed))
    if not processed.any():  # The package would divide by its level.
        return math.nan
    value: float = pesq.pesq(RATE, clean, processed, "nb", on_error=pesq.PesqError.RETURN_VALUES)
    return value if value > 0 else math.nan
