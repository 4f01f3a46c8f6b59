"""Steers the delay along a course that an earlier pass has found."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamndr.dsp.alignment.walk import Walk
from streamndr.dsp.timeline import JUMP
from streamndr.native.compiler import compiled
from streamndr.native.plugins import Plugin
from streamndr.native.structs import Doubles


class Leg(NamedTuple):
    """From `start` in the clean stream on, the delay is `delay + drift * (time - start)`."""

    start: float
    delay: float
    drift: float = 0.0
    is_step: bool = True
    locked: bool = True


class Replay(Plugin):
    walk: Walk
    starts: Doubles
    delays: Doubles
    drifts: Doubles
    steps: Doubles
    locks: Doubles
    leg: int

    def __init__(self, walk: Walk, legs: Sequence[Leg]) -> None:
        super().__init__()
        self.walk, self.leg = walk, 0
        self.starts, self.delays, self.drifts, self.steps, self.locks = map(np.array, np.array(legs, float).T)

    @compiled
    def step(self) -> None:
        frame, course, leg = self.walk.frame, self.walk.course, self.leg
        time = frame.centre(frame.index + 1)
        if leg + 1 < len(self.starts) and self.starts[leg + 1] <= time + JUMP:
            self.leg = leg = leg + 1
            frame.timeline.locked = self.locks[leg] > 0
            if self.steps[leg]:
                course.onward = frame.timeline.on_a_sample(self.delays[leg])
        if self.drifts[leg]:
            course.drift_to(self.delays[leg] + self.drifts[leg] * (time - self.starts[leg]))
