"""Decides when readings can be trusted."""

from streamndr.dsp.frame import FRAME, HOP_SECONDS, RATE, Frame
from streamndr.native.compiler import compiled
from streamndr.native.structs import Struct

_PATIENCE = round(3 / HOP_SECONDS)


class Readiness(Struct):
    ready: bool
    ever_ready: bool
    window: int
    filled: int
    """Frames since the last lock, jump or lost audio."""
    patience: int
    """Hops of speech still to wait for a lock. Dead output never locks, and must be noticed all the same."""
    gap: float
    """Where in the clean stream audio was last lost, in seconds."""

    def __init__(self, window: int) -> None:
        self.ready = self.ever_ready = False
        self.window, self.filled, self.patience, self.gap = window, 0, _PATIENCE, -1.0

    @compiled
    def step(self, frame: Frame, active: bool) -> None:
        self.patience = 0 if frame.timeline.locked else max(self.patience - active, 0)
        is_before_gap = frame.time() - FRAME / RATE < self.gap
        self.filled = 0 if is_before_gap else min(self.filled, frame.age) + 1
        self.ready = self.filled >= self.window and not self.patience
        self.ever_ready |= self.ready
