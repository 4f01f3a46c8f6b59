"""Where measures leave their running values and what their summaries are made of."""

import math

import numpy as np

from streamndr import catalogue
from streamndr.dsp.activity import Activity
from streamndr.dsp.bands import BAND_LANES
from streamndr.dsp.frame import Frame
from streamndr.native.compiler import compiled
from streamndr.native.structs import Cumulative, Doubles, Struct
from streamndr.native.vectors import defined, load, store, where

_RUNNING = [name for name, measure in catalogue.MEASURES.items() if measure.streaming]
SLOTS = {
    name: slot
    for slot, name in enumerate(dict.fromkeys([*_RUNNING, "predicted", "time", "delay", *catalogue.MEASURES]))
}
"""Where in `Results.values` each field of a reading is."""

_WIDTH, _RUNNING_WIDTH = (count + -count % 8 for count in (len(SLOTS), len(_RUNNING)))
Q, R2 = _WIDTH, _WIDTH + BAND_LANES
"""Where each band's Q and r^2 begin."""
VALUES = R2 + BAND_LANES


class Tally(Cumulative):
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

    @compiled
    def mean(self, slot: int) -> float:
        count = float(self.counts[slot])
        return float(self.sums[slot]) / count if count else math.nan

    @compiled
    def add_energy(self, frame: Frame) -> None:
        self.clean_energy += frame.clean_energy
        self.processed_energy += frame.processed_energy

    @compiled
    def add(self, slot: int, value: float) -> None:
        if not math.isnan(value):
            self.sums[slot] += value
            self.counts[slot] += 1


class Coverage(Cumulative):
    """How much of clean's speech the summaries cover, in frames."""

    speech_frames: int
    active_frames: int
    in_summary: int
    in_speech_summary: int
    waiting: int
    """Speech that has been scored, but has not yet been in the window of a ready and active reading."""

    def __init__(self) -> None:
        self.speech_frames = self.active_frames = self.in_summary = self.in_speech_summary = self.waiting = 0

    @compiled
    def miss(self, activity: Activity) -> None:
        self.speech_frames += activity.speech

    @compiled
    def count(self, activity: Activity, ready: bool) -> None:
        self.speech_frames += activity.speech
        self.active_frames += activity.active
        self.in_summary += activity.speech
        self.waiting += activity.speech
        if ready and activity.active:
            self.in_speech_summary += min(self.waiting, max(activity.speech_in_window, 1))
            self.waiting = 0


class Results(Struct):
    """A measure's summary is the mean of what it gave to `average`, or else its last running value."""

    values: Doubles
    scored: Tally
    speech: Tally
    """The running values of the frames that were ready and active, and the energy of those that were speech."""
    coverage: Coverage
    needs_trust: bool
    """Only ready and active readings count, in every summary."""

    def __init__(self) -> None:
        self.values = np.full(VALUES, np.nan)
        self.scored, self.speech = Tally(), Tally()
        self.coverage, self.needs_trust = Coverage(), False

    @compiled
    def summary(self, slot: int) -> float:
        scored = self.scored
        return scored.mean(slot) if scored.counts[slot] else float(self.values[slot])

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
        self.coverage.count(activity, ready)
        if activity.speech:  # A frame stays active well into a pause, where it holds only noise.
            self.speech.add_energy(frame)
        if ready and activity.active:
            speech, values = self.speech, load(self.values, 0, _RUNNING_WIDTH)
            speech.frames += 1
            store(speech.sums, 0, load(speech.sums, 0, _RUNNING_WIDTH) + where(defined(values), values, 0))
            counts = load(speech.counts, 0, _RUNNING_WIDTH)
            store(speech.counts, 0, where(defined(values), counts + 1, counts))
