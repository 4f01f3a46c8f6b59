"""Steers the delay along a course that an earlier pass has found."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamndr.dsp.alignment.walk import Walk
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.dsp.timeline import STEP
from streamndr.native.compiler import compiled
from streamndr.native.plugins import Plugin
from streamndr.native.structs import Doubles


class Segment(NamedTuple):
    """From `start` in the clean stream on, the delay is `delay + drift * (time - start)`."""

    start: float
    delay: float
    drift: float = 0.0
    is_step: bool = True
    locked: bool = True
    is_stretch: bool = False
    """The drift is no clock's, so it counts as audio that was inserted or dropped."""


class Replay(Plugin):
    walk: Walk
    starts: Doubles
    delays: Doubles
    drifts: Doubles
    steps: Doubles
    locks: Doubles
    stretches: Doubles
    segment: int

    def __init__(self, walk: Walk, segments: Sequence[Segment]) -> None:
        super().__init__()
        self.walk, self.segment = walk, 0
        columns = map(np.array, np.array(segments, float).T)
        self.starts, self.delays, self.drifts, self.steps, self.locks, self.stretches = columns

    @compiled
    def step(self) -> None:
        frame, course, segment = self.walk.frame, self.walk.course, self.segment
        time = frame.centre(frame.index + 1)
        if segment + 1 < len(self.starts) and self.starts[segment + 1] <= time + STEP:
            self.segment = segment = segment + 1
            frame.timeline.locked = self.locks[segment] > 0
            if self.steps[segment]:
                course.onward = frame.timeline.on_a_sample(self.delays[segment])
        if self.drifts[segment]:
            course.drift_to(self.delays[segment] + self.drifts[segment] * (time - self.starts[segment]))
        if self.stretches[segment] and not frame.timeline.ended:
            self.walk.count_change(self.drifts[segment] * HOP_SECONDS)
