"""Steers the delay along a course that an earlier pass has found."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamndr.dsp.frame import Frame
from streamndr.native.compiler import compiled
from streamndr.native.plugins import Plugin
from streamndr.native.structs import Doubles


class Leg(NamedTuple):
    """From `start` in the clean stream on, the delay is `delay + drift * (time - start)`."""

    start: float
    delay: float
    drift: float = 0.0
    is_jump: bool = True


class Replay(Plugin):
    frame: Frame
    starts: Doubles
    delays: Doubles
    drifts: Doubles
    jumps: Doubles
    leg: int

    def __init__(self, frame: Frame, course: Sequence[Leg]) -> None:
        super().__init__()
        self.frame, self.leg = frame, 0
        self.starts, self.delays, self.drifts, self.jumps = map(np.array, np.array(course, float).T)

    @compiled
    def step(self) -> None:
        time, timeline = self.frame.centre(self.frame.index + 1), self.frame.timeline
        if self.leg + 1 < len(self.starts) and self.starts[self.leg + 1] <= time:
            self.leg += 1
            if self.jumps[self.leg]:
                timeline.set_delay(self.delays[self.leg])
                return
        if self.drifts[self.leg]:
            timeline.follow(self.delays[self.leg] + self.drifts[self.leg] * (time - self.starts[self.leg]), 0.0)
