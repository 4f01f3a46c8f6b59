"""What the monitor is timed on: the bundled speech and a noisy copy, repeated without end."""

from collections.abc import Iterator
from typing import Unpack

import numpy as np
import scipy.signal
import soundfile

from streamndr.audio.blocks import Samples
from streamndr.audio.paths import BUNDLED_SPEECH
from streamndr.monitor import Monitor
from streamndr.options import Options

SNR_DB = 10.0
LAG = 0.02
"""The delay that `delay="auto"` is given to find, in seconds. It is typical of denoisers."""


class Material:
    """Clean and noisy speech at one rate."""

    def __init__(self, rate: int) -> None:
        speech, native_rate = soundfile.read(BUNDLED_SPEECH)
        clean = scipy.signal.resample_poly(speech, rate, native_rate)
        noise = np.random.default_rng(0).standard_normal(len(clean)) * np.std(clean) / 10 ** (SNR_DB / 20)
        self.rate = rate
        self.clean: Samples = clean.astype(np.float32)
        self.noisy: Samples = (clean + noise).astype(np.float32)

    def blocks(self, size: int, count: int) -> Iterator[tuple[Samples, Samples]]:
        """Yield blocks that were just written, as a sound card's or an enhancer's are."""
        offsets = np.arange(size)
        for start in range(0, count * size, size):
            positions = (start + offsets) % len(self.clean)
            yield self.clean[positions], self.noisy[positions]


def lagging_monitor(rate: int, **options: Unpack[Options]) -> tuple[Monitor, float]:
    """Return a monitor with its delay's worth of silence in one stream, and how much of it is in clean.

    Blocks that hold the same speech can then be pushed side by side, and each completes its frames.
    """
    monitor = Monitor(rate, **options)
    settings = monitor.settings
    lag = round(rate * (min(LAG, settings.max_delay / 2) if settings.delay is None else settings.delay))
    monitor.push(np.zeros(max(0, -lag)), np.zeros(max(0, lag)))
    return monitor, max(0, -lag) / rate
