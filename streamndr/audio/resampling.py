"""A change of rate for audio that is played, mixed or recorded. The monitor has resamplers of its own."""

import math

import numpy as np

from streamndr.audio.blocks import NO_SAMPLES, Samples


class RateConverter:
    """`scipy.signal.resample_poly`, a block at a time."""

    def __init__(self, rate: int, new_rate: int) -> None:
        common = math.gcd(rate, new_rate)
        self._up, self._down = new_rate // common, rate // common
        # The filter's reach, in whole periods of `down` so that each cut falls on an output sample.
        reach = 10 * max(self._up, self._down) / self._up
        self._context = math.ceil(reach / self._down) * self._down
        self._held = np.zeros(self._context, np.float32)

    def push(self, samples: Samples) -> Samples:
        """Return the output that no later input can change."""
        if self._up == self._down:
            return samples
        self._held = np.concatenate([self._held, samples])
        return self._convert((len(self._held) - 2 * self._context) // self._down * self._down)

    def finish(self) -> Samples:
        """Return the rest."""
        return self._convert(len(self._held) - self._context)

    def _convert(self, count: int) -> Samples:
        if count <= 0:
            return NO_SAMPLES
        from scipy.signal import resample_poly

        converted: Samples = resample_poly(self._held, self._up, self._down)
        self._held = self._held[count:]
        start = self._context * self._up // self._down
        return converted[start : start + math.ceil(count * self._up / self._down)]
