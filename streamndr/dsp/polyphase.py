"""The design of a resampling filter, and its layout for vector code."""

import math
from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np

from streamndr.native.compiler import compiled
from streamndr.native.structs import Floats, Ints, Struct
from streamndr.native.vectors import LANES

_MOST_TAPS = 10_000_000
"""Enough for any rate to reach 8 or 16 kHz. A filter's length grows as the two rates' common factor shrinks."""
_SHORTEST_MIRRORED = 65  # Taps. With fewer, pairing the samples costs more than it saves.
_TAPS_AT_ONCE = 1 << 16  # Designing them takes a dozen times their own memory.


class Conversion(NamedTuple):
    """A rate to resample to, and the Kaiser-windowed sinc to do it with."""

    rate: int
    lobes: float
    """Zero crossings of the sinc on each side."""
    beta: float
    group: int = 4
    """The output samples that are computed together, from one pass over the input."""

    def reach(self, input_rate: int) -> int:
        """Return a bound on the input samples that one group reads, which is a multiple of LANES."""
        step = input_rate / self.rate
        return LANES * math.ceil((2 * (self.lobes + 1) * max(step, 1) + self.group * step) / LANES + 1)


TO_8_KHZ = Conversion(8_000, lobes=10, beta=5.0)
"""The default of `scipy.signal.resample_poly`."""

TO_16_KHZ = TO_8_KHZ._replace(rate=16_000)

TO_10_KHZ = Conversion(10_000, lobes=20 * (60 - 8) / 28.714, beta=0.1102 * (60 - 8.7), group=5)
"""Kaiser's design for 60 dB of rejection, as in Octave's `resample` and so in pystoi."""


def first_output(group: int) -> int:
    """Return where the first group begins. One that has a middle has output 0 there, which makes it symmetric."""
    return -(group // 2) if group % 2 else 0


class Polyphase(Struct):
    """Output n is the sum of input[i] * h[half + n * down - i * up], so the filter's delay is taken out.

    Between the usual rates, a group's last output has the taps of its first in reverse, and so on inwards. Such a pair
    comes from the sums and the differences of samples that mirror each other, for half the multiplications.
    """

    up: Final[int]
    down: Final[int]
    half: Final[int]
    span: Final[int]
    """The input samples that each group reads, or reads from each end."""
    mirrored_length: Final[int]
    """The input samples from one end to the other, or 0 if they are not paired."""
    starts: Ints
    """The first of them, for each group until the pattern repeats."""
    stride: Final[int]
    """The input samples after which it repeats."""
    taps: Floats
    """Indexed by group, vector within the span, output within the group, and lane.

    Where samples are paired, the first half of a group has the taps on their sums, and the rest on their differences.
    """

    def __init__(self, input_rate: int, conversion: Conversion) -> None:
        common = math.gcd(input_rate, conversion.rate)
        self.up, self.down = up, down = conversion.rate // common, input_rate // common
        self.half = half = 0 if up == down else math.ceil(conversion.lobes * max(up, down))
        outputs = np.arange(math.lcm(up, conversion.group)).reshape(-1, conversion.group)
        outputs += first_output(conversion.group)
        self.starts = -((half - outputs[:, 0] * down) // up)
        self.stride = outputs.size * down // up
        length = int(((outputs[:, -1] * down + half) // up + 1 - self.starts).max())
        is_symmetric = len(outputs) == 1 and (outputs[0, 0] + outputs[0, -1]) * down % up == 0
        self.mirrored_length = length if is_symmetric and length >= _SHORTEST_MIRRORED else 0
        self.span = LANES * math.ceil(length / (2 if self.mirrored_length else 1) / LANES)
        if (size := outputs.size * self.span) > _MOST_TAPS:
            raise ValueError(
                f"A measure has to resample {input_rate} Hz to {conversion.rate} Hz, "
                f"which would take a filter of {size / 1e6:.0f} million taps. "
                "Convert the audio to a usual rate, such as 48000 Hz."
            )

        response = np.pad(_low_pass(max(up, down), half, conversion.beta, gain=up), 1)
        self.taps = np.empty((len(outputs), self.span // LANES, conversion.group, LANES), np.float32)
        for groups in _pieces(len(outputs), size):
            inputs = self.starts[groups, None, None, None] + np.arange(self.span).reshape(-1, 1, LANES)
            self.taps[groups] = response.take(
                1 + half + outputs[groups, None, :, None] * down - inputs * up, mode="clip"
            )
        if self.mirrored_length:
            self.taps = _on_pairs(self.taps, length)

    @compiled
    def inputs_for(self, outputs: int) -> int:
        """Return how many input samples the first `outputs` output samples depend on."""
        return ((outputs - 1) * self.down + self.half) // self.up + 1

    @compiled
    def outputs_from(self, inputs: int) -> int:
        """Return how many output samples depend only on the first `inputs` input samples."""
        return (inputs * self.up - 1 - self.half) // self.down + 1

    @compiled
    def resampled_length(self, inputs: int) -> int:
        return (inputs * self.up + self.down - 1) // self.down


def _low_pass(lobe: int, half: int, beta: float, gain: float) -> Floats:
    """Return a Kaiser-windowed sinc. SciPy's `firwin` does the same, but takes 0.3 s to import."""
    side = np.empty(half + 1)
    for taps in _pieces(len(side), len(side)):
        side[taps] = np.sinc(taps / lobe) * np.i0(beta * np.sqrt(1 - (taps / max(half, 1)) ** 2))
    side *= gain / (2 * side.sum() - side[0])
    return np.concatenate([side[:0:-1], side], dtype=np.float32)


def _on_pairs(taps: Floats, length: int) -> Floats:
    """Turn the taps on the first half of `length` samples into taps on the sums and differences of both halves."""
    outputs, samples = np.arange(taps.shape[2])[:, None], np.arange(taps.shape[1] * LANES).reshape(-1, 1, LANES)
    share = np.clip((length - 2 * samples) / 2, 0, 1)  # A sample in the very middle is its own mirror image.
    sign = np.where(2 * outputs < len(outputs), 1, -1)
    on_pairs: Floats = ((taps + sign * taps[:, :, ::-1].astype(float)) / 2 * share).astype(np.float32)
    return on_pairs


def _pieces(count: int, taps: int) -> Iterator[Ints]:
    """Split the numbers up to `count`, which stand for so many taps, into pieces that need little memory."""
    step = max(count * _TAPS_AT_ONCE // taps, 1)
    return (np.arange(start, min(start + step, count)) for start in range(0, count, step))
