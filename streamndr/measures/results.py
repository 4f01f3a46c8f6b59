"""Where measures leave their running values and what their summaries are made of."""

import math

import numpy as np

from streamndr import catalogue
from streamndr.dsp.activity import Activity
from streamndr.dsp.bands import BAND_LANES
from streamndr.dsp.frame import Frame
from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles, Struct
from streamndr.native.vectors import defined, load, store, where

SLOTS = {name: slot for slot, name in enumerate([*catalogue.MEASURES, "predicted", "time", "delay"])}
"""Where in `Results.values` each field of a reading is."""

_WIDTH = 1 << (len(SLOTS) - 1).bit_length()
Q, R2 = _WIDTH, _WIDTH + BAND_LANES
"""Where each band's Q and r^2 begin."""
VALUES = R2 + BAND_LANES


class Tally(Struct):
    """Totals over some of the frames."""

    frames: int
    clean_energy: float
    processed_energy: float
    sums: Doubles
    counts: Doubles

    def __init__(self) -> None:
        self.frames = 0
        self.clean_energy = self.processed_energy = 0.0
        self.sums, self.counts = np.zeros(_WIDTH), np.zeros(_WIDTH)

    def mean(self, slot: int) -> float:
        count = self.counts.item(slot)
        return self.sums.item(slot) / count if count else math.nan

    @compiled
    def add_energy(self, frame: Frame) -> None:
        self.clean_energy += frame.clean_energy
        self.processed_energy += frame.processed_energy

    @compiled
    def add(self, slot: int, value: float) -> None:
        if not math.isnan(value):
            self.sums[slot] += value
            self.counts[slot] += 1

    @compiled
    def clear(self) -> None:
        self.frames = 0
        self.clean_energy = self.processed_energy = 0.0
        for slot in range(_WIDTH):
            self.sums[slot] = self.counts[slot] = 0


class Results(Struct):
    """A measure's summary is the mean of what it gave to `average`, or else its last running value."""

    values: Doubles
    scored: Tally
    speech: Tally
    """The running values of the frames that were ready and active, and the energy of those that were speech."""
    active_frames: int

    def __init__(self) -> None:
        self.values = np.full(VALUES, np.nan)
        self.scored, self.speech = Tally(), Tally()
        self.active_frames = 0

    def summary(self, slot: int) -> float:
        scored = self.scored
        return scored.mean(slot) if scored.counts[slot] else self.values.item(slot)

    @compiled
    def report(self, slot: int, value: float) -> None:
        """Set a running value."""
        self.values[slot] = value

    @compiled
    def average(self, slot: int, value: float) -> None:
        """Count a value in the summary, unless it is undefined."""
        self.scored.add(slot, value)

    @compiled
    def report_window(self, slot: int, value: float, is_full: bool) -> None:
        """Set a running value whose summary is its mean over full frames."""
        self.report(slot, value)
        if is_full:
            self.average(slot, value)

    @compiled
    def settle(self, slot: int, value: float) -> None:
        """Set a summary outright."""
        self.scored.sums[slot], self.scored.counts[slot] = value, 1

    @compiled
    def close_frame(self, frame: Frame, ready: bool, activity: Activity) -> None:
        self.scored.frames += 1
        self.scored.add_energy(frame)
        self.active_frames += activity.active
        if activity.speech:  # A frame stays active well into a pause, where it holds only noise.
            self.speech.add_energy(frame)
        if ready and activity.active:
            speech, values = self.speech, load(self.values, 0, _WIDTH)
            speech.frames += 1
            store(speech.sums, 0, load(speech.sums, 0, _WIDTH) + where(defined(values), values, 0))
            counts = load(speech.counts, 0, _WIDTH)
            store(speech.counts, 0, where(defined(values), counts + 1, counts))

    @compiled
    def start_over(self) -> None:
        self.scored.clear()
        self.speech.clear()
        self.active_frames = 0
