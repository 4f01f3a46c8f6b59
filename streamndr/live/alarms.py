"""Alarms: limits that stay broken during speech."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamndr import catalogue
from streamndr.dsp.bands import CENTRES
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.readings import Readings, judged
from streamndr.report.limits import Limit
from streamndr.report.text import moment

HOLD_AT_THE_END = 1 / 3
"""The share of the hold that is enough if the run ends with the limit broken. Most false dips are shorter still."""
RELEASE_SECONDS = 2.0
"""Speech must be within the limit for this long, or for the hold if that is longer, to end an alarm."""
BLIP_SECONDS = 0.3
"""A pause this short, as between two phrases, does not restart the hold."""
WORST_BANDS = 3
BANDS_EVERY = 32
"""Hops."""

_WITHIN, _BROKEN, _NOT_JUDGED = range(3)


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
    channel: int | None = None
    """Which one, counting from 0, where several are scored."""

    @property
    def breach(self) -> str:
        where = "" if self.channel is None else f" in channel {self.channel + 1}"
        return f"{self.limit.name} {'under' if self.limit.is_minimum else 'over'} {self.limit.bound:g}{where}"

    def describe(self, started: datetime | None = None) -> str:
        """Say it in a line, with the time of day too if the run `started` at a known one."""
        bands = ", ".join(f"{centre:.0f}" for centre in self.worst_bands)
        worst = f"worst {self.worst:.3f}" + (f", in the bands at {bands} Hz" if bands else "")
        if self.ended is None:
            return f"Alarm began at {moment(self.began, started)}: {self.breach}, {worst}."
        how = "was still on" if self.cut_short else "ended"
        return f"Alarm {how} at {moment(self.ended, started)}: {self.breach} from {moment(self.began)}, {worst}."


class Alarms:
    """Checks one channel's readings against limits, and reports each alarm as it begins and as it ends."""

    def __init__(self, limits: Iterable[Limit], hold: float, channel: int | None = None) -> None:
        running = [limit for limit in limits if limit.name == "delay" or limit.name not in catalogue.LIMITED_FACTS]
        self._watchers = [_Watcher(limit, hold, channel) for limit in running]
        self.has_limits = bool(running)
        self.past: list[Alarm] = []

    @property
    def sounding(self) -> list[Alarm]:
        return [watcher.alarm() for watcher in self._watchers if watcher.is_sounding]

    def note_bands(self, reading: np.void, bands: Callable[[], Any]) -> None:
        """Offer what holds each band's `q` as of a reading that has yet to be checked."""
        for watcher in self._watchers:
            watcher.note_bands(reading, bands)

    def check(self, readings: Readings) -> list[Alarm]:
        """Return the alarms that began or ended in these readings."""
        return self._noted(alarm for watcher in self._watchers for alarm in watcher.check(readings))

    def finish(self, seconds: float) -> list[Alarm]:
        """End the alarms that are still sounding when the run does, and those that it ended too soon to raise."""
        return self._noted(alarm for watcher in self._watchers for alarm in watcher.finish(seconds))

    def check_again(self, readings: Readings) -> list[Alarm]:
        """Check better readings, which have `q`, in place of the latest. Alarms that were raised stand."""
        for reading in readings[::BANDS_EVERY]:
            self.note_bands(reading, reading.copy)
        return self._noted(alarm for watcher in self._watchers for alarm in watcher.check_again(readings))

    def _noted(self, alarms: Iterable[Alarm]) -> list[Alarm]:
        news = sorted(alarms, key=lambda alarm: alarm.ended or alarm.began)
        self.past += [alarm for alarm in news if alarm.ended is not None]
        return news


class _Watcher:
    """One limit. It steps through runs of readings that are all within it, all past it, or not judged."""

    def __init__(self, limit: Limit, hold: float, channel: int | None) -> None:
        self._limit, self._channel = limit, channel
        self._hold = round(hold / HOP_SECONDS)
        self._release = max(round(RELEASE_SECONDS / HOP_SECONDS), self._hold)
        measure = catalogue.MEASURES.get(limit.name)
        self._names_bands = limit.is_minimum and measure is not None and measure.band_field == "q"
        self._bands: list[tuple[float, NDArray[Any]]] = []
        """Each band's NDR at some of the readings that have yet to be checked, with their times."""
        self._last_ended = -math.inf
        self._clear()

    def _clear(self) -> None:
        self.is_sounding = False
        self._broken_hops = self._within_hops = self._paused_hops = 0
        self._began = self._recovered = self._worst = math.nan
        self._band_losses: Any = 0.0

    def note_bands(self, reading: np.void, bands: Callable[[], Any]) -> None:
        if self._names_bands and reading[self._limit.name] < self._limit.bound:
            self._bands.append((reading["time"], bands()["q"]))

    def check(self, readings: Readings) -> Iterator[Alarm]:
        if not len(readings):
            return
        values, times = readings[self._limit.name], readings["time"]
        is_broken = values < self._limit.bound if self._limit.is_minimum else values > self._limit.bound
        if self._broken_hops or np.any(is_broken):
            yield from self._follow(values, times, judged(readings, self._limit.name), is_broken)
        self._bands = [(time, q) for time, q in self._bands if time > times[-1]]

    def check_again(self, readings: Readings) -> Iterator[Alarm]:
        if len(readings) and not self.is_sounding:
            self._clear()
            yield from self.check(readings[readings["time"] > self._last_ended])

    def finish(self, seconds: float) -> Iterator[Alarm]:
        if not self.is_sounding and not self._within_hops and self._broken_hops > HOLD_AT_THE_END * self._hold:
            self.is_sounding = True
            yield self.alarm()
        if self.is_sounding:
            yield self._end(seconds)
        self._clear()

    def alarm(self) -> Alarm:
        worst_bands: tuple[float, ...] = ()
        if np.any(self._band_losses):
            order = np.argsort(-self._band_losses, kind="stable")[:WORST_BANDS]
            worst_bands = tuple(np.asarray(CENTRES)[order[self._band_losses[order] > 0]].tolist())
        return Alarm(self._limit, self._began, self._worst, worst_bands, channel=self._channel)

    def _follow(self, values: Any, times: Any, is_judged: Any, is_broken: Any) -> Iterator[Alarm]:
        known = ~(is_judged & np.isnan(values))  # An undefined value is no evidence either way.
        states = np.where(is_judged, np.where(is_broken, _BROKEN, _WITHIN), _NOT_JUDGED)[known]
        values, times = values[known], times[known]
        starts = np.flatnonzero(np.diff(states, prepend=-1)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(states)], strict=False):
            if states[start] == _BROKEN:
                yield from self._broken(times[start:stop], values[start:stop])
            elif states[start] == _WITHIN:
                yield from self._within(float(times[start]), stop - start)
            else:
                self._pause(stop - start)

    def _broken(self, times: NDArray[np.float64], values: NDArray[np.float64]) -> Iterator[Alarm]:
        if not self._broken_hops:
            self._began = float(times[0])
        self._broken_hops += len(values)
        self._within_hops = self._paused_hops = 0
        extreme = np.fmin if self._limit.is_minimum else np.fmax
        self._worst = float(extreme.reduce(values, initial=self._worst))
        for time, q in self._bands:
            if times[0] <= time <= times[-1]:
                self._band_losses += np.nan_to_num(1 - q)
        if not self.is_sounding and self._broken_hops > self._hold:
            self.is_sounding = True
            yield self.alarm()

    def _within(self, time: float, hops: int) -> Iterator[Alarm]:
        if not self._within_hops:
            self._recovered = time
        self._within_hops += hops
        if self.is_sounding:
            if self._within_hops >= self._release:
                yield self._end(time)
        elif hops < self._broken_hops:  # A moment within the limit must not excuse what is mostly past it.
            self._broken_hops -= hops
        else:
            self._clear()

    def _pause(self, hops: int) -> None:
        self._paused_hops += hops
        if not self.is_sounding and self._paused_hops * HOP_SECONDS > BLIP_SECONDS:
            self._clear()

    def _end(self, seconds: float) -> Alarm:
        recovered = self._within_hops > 0
        alarm = dataclasses.replace(
            self.alarm(), ended=self._recovered if recovered else seconds, cut_short=not recovered
        )
        self._clear()
        self._last_ended = seconds
        return alarm
