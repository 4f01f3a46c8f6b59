"""Decides when readings can be trusted."""

import numpy as np

from streamndr.dsp.alignment.aligner import PATIENCE
from streamndr.dsp.frame import FRAME, RATE, Frame
from streamndr.dsp.ring import power_of_two
from streamndr.native.compiler import compiled
from streamndr.native.structs import Bytes, Cumulative, Struct


class Gaps(Struct):
    """Which hops have samples from before audio was lost."""

    latest: float
    """Where in the clean stream that last happened, in seconds."""
    verdicts: Bytes
    """A ring, for hops that are scored again."""
    hops: int

    def __init__(self, history: int) -> None:
        self.latest, self.verdicts, self.hops = -1.0, np.zeros(power_of_two(history), np.uint8), 0

    @compiled
    def spoil(self, frame: Frame, hop: int) -> bool:
        slot = hop & (len(self.verdicts) - 1)
        if hop >= self.hops:
            self.verdicts[slot], self.hops = self.latest >= 0 and frame.time() - FRAME / RATE < self.latest, hop + 1
        return bool(self.verdicts[slot])


class Readiness(Cumulative):
    ready: bool
    window: int
    filled: int
    """Frames since the start, or since audio was lost."""
    patience: int
    """Hops of speech still to wait for a lock. Dead output never locks, and must be noticed all the same."""
    gaps: Gaps

    def __init__(self, window: int, history: int) -> None:
        self.ready, self.window, self.filled, self.patience, self.gaps = False, window, 0, PATIENCE, Gaps(history)

    @compiled
    def step(self, frame: Frame, hop: int, active: bool) -> None:
        self.patience = 0 if frame.timeline.locked else max(self.patience - active, 0)
        self.filled = 0 if self.gaps.spoil(frame, hop) else self.filled + 1
        self.ready = self.filled >= self.window and not self.patience
