"""Alarms: limits that stay broken during speech."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamndr.dsp.frame import HOP_SECONDS
from streamndr.readings import Readings, in_speech
from streamndr.report.limits import Limit
from streamndr.report.text import moment

RELEASE_SECONDS = 2.0
"""Speech must be within the limit for this long, or for the hold if that is longer, to end an alarm."""
BLIP_SECONDS = 0.3
"""A pause this short, as between two phrases, does not restart the hold."""
WORST_BANDS = 3

_WITHIN, _BROKEN, _NOT_SPEECH = range(3)


@dataclass(frozen=True)
class Alarm:
    """One stretch in which a limit was broken. Times are those of the readings."""

    limit: Limit
    began: float
    worst: float
    worst_bands: tuple[float, ...] = ()
    """For NDR, the centres of the bands that lost most, in Hz and worst first."""
    ended: float | None = None
    cut_short: bool = False
    """The run ended, and the limit was still broken."""

    @property
    def breach(self) -> str:
        return f"{self.limit.name} {'under' if self.limit.is_minimum else 'over'} {self.limit.bound:g}"

    def describe(self, started: datetime | None = None) -> str:
        """Say it in a line, with the time of day too if the run `started` at a known one."""
        bands = ", ".join(f"{centre:.0f}" for centre in self.worst_bands)
        worst = f"worst {self.worst:.3f}" + (f", in the bands at {bands} Hz" if bands else "")
        if self.ended is None:
            return f"Alarm began at {moment(self.began, started)}: {self.breach}, {worst}."
        how = "was still on" if self.cut_short else "ended"
        return f"Alarm {how} at {moment(self.ended, started)}: {self.breach} from {moment(self.began)}, {worst}."


class Alarms:
    """Checks readings against limits, and reports each alarm as it begins and as it ends."""

    def __init__(self, limits: Iterable[Limit], hold: float, bands: Callable[[], NDArray[Any]]) -> None:
        """`bands` returns the monitor's bands as of the last reading that was checked."""
        self._watchers = [_Watcher(limit, hold, bands) for limit in dict.fromkeys(limits)]
        self.count = 0

    @property
    def sounding(self) -> list[Alarm]:
        return [watcher.alarm() for watcher in self._watchers if watcher.is_sounding]

    def check(self, readings: Readings) -> list[Alarm]:
        """Return the alarms that began or ended in these readings."""
        news = [alarm for watcher in self._watchers for alarm in watcher.check(readings)]
        self.count += sum(alarm.ended is None for alarm in news)
        return sorted(news, key=lambda alarm: alarm.ended or alarm.began)

    def finish(self, seconds: float) -> list[Alarm]:
        """End the alarms that are still sounding when the run does."""
        return [watcher.end(seconds) for watcher in self._watchers if watcher.is_sounding]


class _Watcher:
    """One limit. It steps through runs of readings that are all within it, all past it, or not speech."""

    def __init__(self, limit: Limit, hold: float, bands: Callable[[], NDArray[Any]]) -> None:
        self._limit, self._bands = limit, bands
        self._hold = round(hold / HOP_SECONDS)
        self._release = max(round(RELEASE_SECONDS / HOP_SECONDS), self._hold)
        self._clear()

    def _clear(self) -> None:
        self.is_sounding = False
        self._broken_hops = self._within_hops = self._paused_hops = 0
        self._began = self._recovered = self._worst = math.nan
        self._band_losses: Any = 0.0

    def check(self, readings: Readings) -> Iterator[Alarm]:
        values, times = readings[self._limit.name], readings["time"]
        is_speech = in_speech(readings)
        # An undefined value is no evidence either way.
        known = ~(is_speech & np.isnan(values))
        values, times, is_speech = values[known], times[known], is_speech[known]
        states = np.where(is_speech, np.where(self._limit.margin(values) < 0, _BROKEN, _WITHIN), _NOT_SPEECH)
        starts = np.flatnonzero(np.diff(states, prepend=-1)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(states)], strict=False):
            if states[start] == _BROKEN:
                yield from self._broken(times[start], values[start:stop])
            elif states[start] == _WITHIN:
                yield from self._within(times[start], stop - start)
            else:
                self._pause(stop - start)

    def alarm(self) -> Alarm:
        worst_bands: tuple[float, ...] = ()
        if np.any(self._band_losses):
            order = np.argsort(-self._band_losses, kind="stable")[:WORST_BANDS]
            worst_bands = tuple(self._bands()["centre"][order[self._band_losses[order] > 0]].tolist())
        return Alarm(self._limit, self._began, self._worst, worst_bands)

    def end(self, seconds: float) -> Alarm:
        recovered = self._within_hops > 0
        alarm = dataclasses.replace(
            self.alarm(), ended=self._recovered if recovered else seconds, cut_short=not recovered
        )
        self._clear()
        return alarm

    def _broken(self, time: float, values: NDArray[np.float64]) -> Iterator[Alarm]:
        if not self._broken_hops:
            self._began = float(time)
        self._broken_hops += len(values)
        self._within_hops = self._paused_hops = 0
        extreme = np.fmin if self._limit.is_minimum else np.fmax
        self._worst = float(extreme.reduce(values, initial=self._worst))
        if self._limit.name == "ndr" and self._limit.is_minimum:
            self._band_losses += len(values) * np.nan_to_num(1 - self._bands()["q"])
        if not self.is_sounding and self._broken_hops > self._hold:
            self.is_sounding = True
            yield self.alarm()

    def _within(self, time: float, hops: int) -> Iterator[Alarm]:
        if not self._within_hops:
            self._recovered = float(time)
        self._within_hops += hops
        if not self.is_sounding:
            self._clear()
        elif self._within_hops >= self._release:
            yield self.end(time)

    def _pause(self, hops: int) -> None:
        self._paused_hops += hops
        if not self.is_sounding and self._paused_hops * HOP_SECONDS > BLIP_SECONDS:
            self._clear()
