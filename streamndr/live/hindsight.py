"""What the alarms are to check, given what is learnt of the delay later. A monitor cannot take back its readings.

- A chain that mutes its first seconds also keeps the monitor from locking, so no reading of them is `ready`.
- A good chain with a delay of many seconds looks dead until its output comes.
- Until a cut is found, the dropped speech is compared with the speech after it, in which NDR sees no loss.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamndr.audio.blocks import NO_SAMPLES, Block, Samples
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
"""Seconds after a lock or a cut, by which it is found again."""
HEAD_START = 2.0
"""Seconds. Readings with no lock are `ready` only after 3 s of speech, and a lock takes under 1 s."""
SHORTEST = 0.5
"""Seconds. Less is not worth scoring."""


class Check(NamedTuple):
    readings: Readings
    is_again: bool = False
    """They stand in place of the latest that were checked."""


class _Doubt(NamedTuple):
    """The `seconds` before a `time`, which began with this `delay`."""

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
        self._clean, self._processed = map(_History, monitor.sample_rates)
        self.reset()

    def reset(self) -> None:
        self._since = self._clean.seconds
        self._doubts: list[_Doubt] = []
        self._withheld: list[Readings] = []
        self._due = math.inf
        """When those are to be checked, if there is still no lock."""
        self._waited: float | None = 0.0
        """The speech that was not judged for want of a lock, or None after the first that was."""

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
        """No delay within the search can explain the wait any more."""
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
        streams = self._clean.part(start, stop), self._processed.part(*processed_span)
        readings = trace(*streams, self._monitor.sample_rates, trim=True, bands=True, **options)
        readings["time"] += start
        readings["delay"] += doubt.delay
        return readings[: np.searchsorted(readings["time"], stop)]


class _History:
    """The latest samples of a stream, by their time in it."""

    def __init__(self, rate: int) -> None:
        self._rate, self._first, self._count = rate, 0, 0
        self._arrays: deque[Samples] = deque()

    @property
    def seconds(self) -> float:
        return self._count / self._rate

    def add(self, samples: Samples) -> None:
        if len(samples):
            self._arrays.append(samples)
            self._count += len(samples)

    def forget_before(self, time: float) -> None:
        while self._arrays and self._first + len(self._arrays[0]) < time * self._rate:
            self._first += len(self._arrays.popleft())

    def part(self, start: float, stop: float) -> Samples:
        first, last = (max(round(time * self._rate) - self._first, 0) for time in (start, stop))
        samples = np.concatenate([NO_SAMPLES, *self._arrays])[first:last]
        return np.where(np.abs(samples) <= LARGEST_SAMPLE, samples, 0)  # As a monitor takes bad samples.
