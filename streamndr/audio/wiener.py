"""A small streaming Wiener filter: the demo's enhancer, and an example of the calling convention."""

import numpy as np
from numpy.typing import NDArray

HOP_SECONDS = 0.016
SMOOTHING = 0.9
"""The weight of the last frame in the decision-directed SNR estimate (Ephraim and Malah, 1984)."""
NOISE_SMOOTHING = 0.95
SPEECH_SNR = 10 ** (15 / 10)
"""The SNR that a bin is taken to have when it holds speech (Gerkmann and Hendriks, 2012)."""
TINY = 1e-20


class WienerFilter:
    """Suppress steady noise, block by block, with a delay of 16 ms.

    `strength_db` overstates the noise by that much, and may be changed between blocks. At 0 the filter is
    gentle. At 20 it removes much of the speech too.
    """

    def __init__(self, sample_rate: int, strength_db: float = 0.0) -> None:
        self.strength_db = strength_db
        self._hop = round(HOP_SECONDS * sample_rate)
        # Applied twice, at half overlap, this window sums to 1.
        self._window = np.sin(np.pi * (np.arange(2 * self._hop) + 0.5) / (2 * self._hop))
        self._waiting = np.zeros(self._hop)
        self._overlap = np.zeros(self._hop)
        self._noise = np.zeros(self._hop + 1)
        self._speech = np.zeros(self._hop + 1)
        self._frames = 0

    def __call__(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the whole hops of output that this block completes."""
        hop = self._hop
        samples = np.concatenate([self._waiting, block])
        output = np.empty((len(samples) // hop - 1) * hop, np.float32)
        for start in range(0, len(output), hop):
            spectrum = np.fft.rfft(self._window * samples[start : start + 2 * hop])
            frame = self._window * np.fft.irfft(self._gains(np.abs(spectrum) ** 2) * spectrum)
            output[start : start + hop] = self._overlap + frame[:hop]
            self._overlap = frame[hop:]
        self._waiting = samples[len(output) :]
        return output

    def _gains(self, power: NDArray[np.float64]) -> NDArray[np.float64]:
        self._track_noise(power)
        noise = self._noise * 10 ** (self.strength_db / 10) + TINY
        speech = SMOOTHING * self._speech + (1 - SMOOTHING) * np.maximum(power - noise, 0)
        gains: NDArray[np.float64] = speech / (speech + noise)
        self._speech = gains**2 * power
        return gains

    def _track_noise(self, power: NDArray[np.float64]) -> None:
        """Average the first frames, and then each bin as far as it seems free of speech."""
        self._frames += 1
        if self._frames <= 10:
            self._noise += (power - self._noise) / self._frames
            return
        snr = power / (self._noise + TINY)
        odds_of_noise = (1 + SPEECH_SNR) * np.exp(-snr * SPEECH_SNR / (1 + SPEECH_SNR))
        absence = odds_of_noise / (1 + odds_of_noise)
        # The second term lets the estimate climb after the noise itself has risen.
        self._noise += (1 - NOISE_SMOOTHING) * (absence * (power - self._noise) + 0.02 * (1 - absence) * self._noise)
