"""What every family of measures is given, and the terms that several share."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from streamndr.dsp.activity import Activity
from streamndr.dsp.frame import Frame
from streamndr.dsp.polyphase import TO_10_KHZ
from streamndr.dsp.wide_band import WideBand
from streamndr.dsp.window import WindowSums
from streamndr.measures.results import Results
from streamndr.native.compiler import compiled
from streamndr.native.plugins import Plugin
from streamndr.native.structs import Doubles, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import Vector, defined, halves, load, log10, maximum, minimum, total, where
from streamndr.options import Settings

_LONGEST_KEPT = 128  # Seconds.


@dataclass(frozen=True)
class Setup:
    frame: Frame
    activity: Activity
    results: Results
    settings: Settings
    whole_seconds: float = 0.0
    """The seconds of signal that a family may keep, to spare itself a second pass."""

    @cached_property
    def wide_band(self) -> WideBand:
        """The 16 kHz front end, which the families that ask for it share."""
        return WideBand(self.frame)

    def shared_stages(self) -> list[Plugin]:
        """Return those that some family has asked for."""
        return [stage for stage in vars(self).values() if isinstance(stage, Plugin)]

    def wants(self, *names: str) -> bool:
        return any(name in self.settings.measures for name in names)


def seconds_to_keep(seconds: float) -> float:
    """Return `whole_seconds` for a signal. It fills a ring at 10 kHz, so clips of similar length share a blueprint."""
    if seconds >= _LONGEST_KEPT:
        return 0.0
    return (1 << math.ceil(seconds * TO_10_KHZ.rate + 8).bit_length()) / TO_10_KHZ.rate


class Family(Plugin):
    """Measures that share their work. `step` reads the frame and writes to the results."""

    frame: Frame
    results: Results
    needs_second_pass: bool
    """Read after `finish`. If so, the signals are scored again by a new instance that has the `carried` fields."""
    is_second_pass: bool
    carried: ClassVar[tuple[str, ...]] = ()
    judges_level: ClassVar[bool] = False
    """It multiplies processed by `frame.gain`, so a volume setting is worth looking for."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.frame, self.results = setup.frame, setup.results
        self.needs_second_pass = self.is_second_pass = False

    def begin_second_pass(self, first_pass: Self) -> None:
        self.is_second_pass = True
        for field in self.carried:
            setattr(self, field, getattr(first_pass, field))


class WindowMean(Struct):
    """The mean of the defined values that the last L frames brought."""

    window: WindowSums
    pending: Doubles
    """This frame's sum and count."""

    def __init__(self, length: int) -> None:
        self.window, self.pending = WindowSums(length, 2), np.zeros(2)

    @compiled
    def add(self, value: float) -> None:
        if not np.isnan(value):
            self.pending[0] += value
            self.pending[1] += 1

    @compiled
    def close_frame(self, age: int) -> float:
        self.window.advance(age)
        sum_, count = halves(self.window.add(0, load(self.pending, 0, 2)))
        self.pending[0] = self.pending[1] = 0
        mean: float = total(sum_ / count)
        return mean


@unrolled
def mapped(signal: Vector, noise: Vector) -> Vector:
    """Map a power ratio from -15 to 15 dB onto 0 to 1. No signal gives 0, and otherwise no noise gives 1."""
    share = minimum(maximum((10 * log10(signal / noise) + 15) / 30, 0), 1)
    return where(defined(signal), where(signal > 0, share, 0), np.nan)
