"""Readings for the alarms to check again, once the delay is known. A monitor cannot take back those that it gave.

A chain that mutes its first seconds also keeps the monitor from locking, so no reading of them is `ready`. And until
a cut is found, the speech that was dropped is compared with the speech after it, in which NDR sees no loss.
"""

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
SHORTEST = 0.5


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
        self._since = 0.0
        self._doubts: list[_Doubt] = []
        self._waited: float | None = 0.0
        """The speech that was not judged for want of a lock, or None after the first that was."""

    def add(self, block: Block) -> None:
        self._clean.add(block.clean)
        self._processed.add(block.processed)
        if block.lost is not None:  # The silence that stands in for it is no fault of the chain.
            self._since = max(self._clean.seconds, self._processed.seconds)

    def reset(self) -> None:
        self._since, self._waited, self._doubts = self._clean.seconds, 0.0, []

    def keep_up_with(self, time: float, delay: float) -> None:
        """Let go of the audio that no reading after this one can call for."""
        time, _, delay, _ = self._doubts[0] if self._doubts else _Doubt(time, 0, delay)
        self._clean.forget_before(time - self._longest)
        self._processed.forget_before(time + delay - self._longest)

    def review(self, readings: Readings, cuts: dict[int, float]) -> Iterator[tuple[int, Readings]]:
        """Yield the index of a reading, and better ones for the time before it. `cuts` has the seconds dropped."""
        times, delays = readings["time"], readings["delay"]
        if (first := self._end_of_a_long_wait(readings)) is not None:
            self._doubts.append(_Doubt(times[first], self._longest, delays[first], is_opening=True))
        for index, dropped in cuts.items():
            seconds = min(self._warm_up + LOOK_BACK + dropped, self._longest)
            self._doubts.append(_Doubt(times[index], seconds, delays[index] + dropped))
        self._doubts.sort()
        self._latest = readings[-1].copy()
        while self._doubts and (due := int(np.searchsorted(times, self._doubts[0].time + LOOK_AHEAD))) < len(times):
            yield due, self._rescored(self._doubts.pop(0), readings[due])

    def finish(self) -> Iterator[Readings]:
        """Yield those that the run ended too soon for."""
        while self._doubts:
            yield self._rescored(self._doubts.pop(0), self._latest)

    def _end_of_a_long_wait(self, readings: Readings) -> int | None:
        if self._waited is None:
            return None
        is_judged = in_speech(readings) & readings["locked"]
        end = int(is_judged.argmax()) if is_judged.any() else None
        is_missed = readings["active"][:end] & (readings["time"][:end] > self._since + self._warm_up)
        waited = self._waited + HOP_SECONDS * np.count_nonzero(is_missed)
        self._waited = waited if end is None else None
        return end if waited >= NOTABLE_WAIT else None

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
