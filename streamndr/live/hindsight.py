"""What the alarms are to check, given what is learnt of the delay later. A monitor cannot take back its readings.

- A chain that mutes its first seconds also keeps the monitor from locking, so no reading of them is `ready`.
- A good chain with a delay of many seconds looks dead until its output comes.
- Until a cut is found, the dropped speech is compared with the speech after it, in which NDR sees no loss.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamndr.audio.blocks import Block
from streamndr.audio.recent import RecentAudio
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.dsp.stream import LARGEST_SAMPLE
from streamndr.monitor import Monitor
from streamndr.options import Options
from streamndr.readings import Readings, in_speech

NOTABLE_WAIT = 0.3
"""Seconds of speech past the warm-up. Any chain may take this long to lock."""
LOOK_BACK = 8.0
"""Seconds before the speech that was dropped, which leave time to warm up, and to have found the cut late."""
LOOK_AHEAD = 1.5
"""Seconds to wait after a lock or a cut, so that scoring the stretch again has the audio to find it too."""
HEAD_START = 2.0
"""Seconds less than `max_delay` to wait for a lock: readings without one took 3 s to be `ready`, and it takes 1 s."""
SHORTEST = 0.5
"""Seconds. Less is not worth scoring."""


class Check(NamedTuple):
    readings: Readings
    is_again: bool = False
    """They stand in place of the latest that were checked."""


class _Doubt(NamedTuple):
    """A stretch to score again: the `seconds` before a `time`. At its beginning the delay was `delay`."""

    time: float
    seconds: float
    delay: float
    is_opening: bool = False
    """The gain has yet to settle."""


class Hindsight:
    """Keeps the recent audio of one channel, and scores parts of it as whole signals."""

    def __init__(self, monitor: Monitor, options: Options) -> None:
        self._monitor, self._options, settings = monitor, options, monitor.settings
        self._warm_up = max(settings.k_frames, settings.l_frames) * HOP_SECONDS
        self._longest = self._warm_up + LOOK_BACK + settings.max_delay
        self._clean, self._processed = map(RecentAudio, monitor.sample_rates)
        self.reset()

    def reset(self) -> None:
        self._since = self._clean.seconds
        self._doubts: list[_Doubt] = []
        self._withheld: list[Readings] = []
        self._due = math.inf
        """When those are to be checked, if there is still no lock."""
        self._waited: float | None = 0.0
        """The seconds of speech that went unjudged for want of a lock, or None once any has been judged."""

    def add(self, block: Block) -> None:
        self._clean.add(block.clean)
        self._processed.add(block.processed)
        if block.lost is not None:  # The silence that stands in for it is no fault of the chain.
            self._since = max(self._clean.seconds, self._processed.seconds)

    def keep_up_with(self, time: float, delay: float) -> None:
        """Let go of the audio that no reading after this one can call for."""
        time, _, delay, _ = self._doubts[0] if self._doubts else _Doubt(time, 0, delay)
        self._clean.forget_before(time - self._longest)
        self._processed.forget_before(time + delay - self._longest)

    def review(self, readings: Readings, cuts: dict[int, float]) -> Iterator[Check]:
        """Yield what to check of the next readings. `cuts` has the seconds dropped, by the index after them."""
        times, delays, checked = readings["time"], readings["delay"], 0
        if self._waited is not None:
            checked = self._wait_for_lock(readings)
            yield from self._release(until=times[checked - 1] if checked else 0)
            if checked < len(readings):
                if self._waited >= NOTABLE_WAIT:
                    self._doubts.append(_Doubt(times[checked], self._longest, delays[checked], is_opening=True))
                self._waited, self._withheld = None, []
        for index, dropped in cuts.items():
            seconds = min(self._warm_up + LOOK_BACK + dropped, self._longest)
            self._doubts.append(_Doubt(times[index], seconds, delays[index] + dropped))
        self._latest = readings[-1].copy()
        while self._doubts and (due := int(np.searchsorted(times, self._doubts[0].time + LOOK_AHEAD))) < len(times):
            yield Check(readings[checked:due])
            yield Check(self._rescored(self._doubts.pop(0), readings[due]), is_again=True)
            checked = max(checked, due)
        yield Check(readings[checked:])

    def finish(self) -> Iterator[Check]:
        """Yield what the run ended too soon for."""
        yield from self._release(until=math.inf)
        while self._doubts:
            yield Check(self._rescored(self._doubts.pop(0), self._latest), is_again=True)

    def _wait_for_lock(self, readings: Readings) -> int:
        """Withhold the readings before the first that is locked, ready and active, and return how many they are."""
        is_judged = in_speech(readings) & readings["locked"]
        before = readings[: int(is_judged.argmax()) if is_judged.any() else None]
        is_missed = before["active"] & (before["time"] > self._since + self._warm_up)
        self._waited = (self._waited or 0) + HOP_SECONDS * np.count_nonzero(is_missed)
        if self._due == math.inf and before["ready"].any():
            self._due = before["time"][before["ready"].argmax()] + self._monitor.settings.max_delay - HEAD_START
        if self._due < math.inf:
            self._withheld.append(before.copy())
        return len(before)

    def _release(self, until: float) -> Iterator[Check]:
        """Give up the withheld readings, once even a delay of `max_delay` would have been found."""
        if until >= self._due:
            withheld, self._withheld = self._withheld, []
            yield from map(Check, withheld)

    def _rescored(self, doubt: _Doubt, end: np.void) -> Readings:
        from streamndr.offline.scoring import trace

        # Both begin at the same moment of the speech, since the delay may be longer than a search reaches.
        start, stop = max(doubt.time - doubt.seconds, self._since, -doubt.delay), float(end["time"])
        processed_span = start + doubt.delay, stop + float(end["delay"])
        if min(stop - start, processed_span[1] - processed_span[0]) < SHORTEST:
            return np.empty(0, self._monitor.dtype)
        options: Options = self._options if doubt.is_opening else {**self._options, "gain_db": self._monitor.gain_db}
        streams = self._clean.held_between(start, stop), self._processed.held_between(*processed_span)
        # A monitor takes bad samples as zero, where `trace` would refuse them.
        clean, processed = (np.where(np.abs(samples) <= LARGEST_SAMPLE, samples, 0) for samples in streams)
        readings = trace(clean, processed, self._monitor.sample_rates, trim=True, bands=True, **options)
        readings["time"] += start
        readings["delay"] += doubt.delay
        return readings[: np.searchsorted(readings["time"], stop)]
