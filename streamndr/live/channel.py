"""One channel of a run: its monitor, its alarms, and the steps in its delay."""

import math
from collections.abc import Iterable

import numpy as np

from streamndr.audio.blocks import Block
from streamndr.live.alarms import Alarm, Alarms
from streamndr.live.hindsight import Check, Hindsight
from streamndr.live.patient import PatientMonitor
from streamndr.live.rigs.companions import companions
from streamndr.live.source import Source
from streamndr.live.updates import Event
from streamndr.options import LONGEST_MISSING, Options
from streamndr.readings import Readings, joined

NOTABLE_STEP = 0.25
"""Seconds. A jitter buffer's smaller steps would fill a log, and the summary has their total."""


class Channel:
    """Turns blocks into readings and events."""

    def __init__(self, source: Source, options: Options, alarms: Alarms) -> None:
        self.patient, self.alarms = PatientMonitor(source.rates, options), alarms
        self.monitor = self.patient.monitor
        self.companions = companions(source.rates, options) if source.has_untreated else {}
        self.dtype = self.monitor.dtype
        if beside := [(field, np.float64) for other in self.companions.values() for field in other.fields]:
            self.dtype = np.dtype([(name, self.dtype[name]) for name in self.dtype.names or ()] + beside)
        self._delay = math.nan
        """The latest that was locked."""
        is_needed = alarms.has_limits and self.monitor.settings.delay is None
        self._hindsight = Hindsight(self.monitor, options) if is_needed else None

    def push(self, block: Block) -> Readings:
        if self._hindsight:
            if (latest := self.monitor.latest()) is not None:
                self._hindsight.keep_up_with(self.patient.origin + latest["time"], latest["delay"])
            self._hindsight.add(block)
        for companion in self.companions.values():
            companion.push(block)
        return self._gather(self.patient.push(block.clean, block.processed, is_suspect=block.lost is not None))

    def finish(self, *, trim: bool) -> Readings:
        for companion in self.companions.values():
            companion.finish()
        # An end that is too long to be scored as muted is refused, unless it turns out to follow a cut.
        return self._gather(self.patient.finish(trim=trim or self.missing() > LONGEST_MISSING))

    def reset(self) -> None:
        self.patient.reset()
        for companion in self.companions.values():
            companion.reset()
        if self._hindsight:
            self._hindsight.reset()
        self._delay = math.nan

    def events(self, readings: Readings) -> list[Event]:
        """Check the next readings."""
        if not len(readings):
            return []
        steps = self._steps(readings)
        events = [
            Event("inserted" if step > 0 else "skipped", float(readings["time"][index]), abs(step))
            for index, step in steps.items()
        ]
        cuts = {index: -step for index, step in steps.items() if step < 0}
        return events + self._check(self._hindsight.review(readings, cuts) if self._hindsight else [Check(readings)])

    def end_alarms(self, seconds: float) -> list[Event]:
        late = self._check(self._hindsight.finish()) if self._hindsight else []
        return [*late, *map(_as_event, self.alarms.finish(seconds))]

    def missing(self) -> float:
        """Return the seconds that processed lacks at its end, beyond those which its delay explains."""
        latest = self.monitor.latest()
        delay = (self.monitor.settings.delay or 0.0) if latest is None else float(latest["delay"])
        return self.patient.shortfall() + min(delay, 0)

    def _check(self, checks: Iterable[Check]) -> list[Event]:
        return [
            _as_event(alarm)
            for readings, is_again in checks
            for alarm in (self.alarms.check_again if is_again else self.alarms.check)(readings)
        ]

    def _gather(self, pushes: Iterable[Readings]) -> Readings:
        parts = []
        for part in pushes:
            if len(part):
                parts.append(part)
                self.alarms.note_bands(part[-1], self.monitor.bands)
        if not parts:
            return np.empty(0, self.dtype)
        own = joined(parts)
        if not self.companions:
            return own
        readings = np.empty(len(own), self.dtype)
        readings[list(own.dtype.names or ())] = own
        for companion in self.companions.values():
            companion.fill_in(readings)
        return readings

    def _steps(self, readings: Readings) -> dict[int, float]:
        """Return each notable step in the delay, by the index of the first reading after it."""
        locked = np.flatnonzero(readings["locked"])
        delays = np.concatenate([[self._delay], readings["delay"][locked]])
        self._delay, steps = float(delays[-1]), delays[1:] - delays[:-1]
        is_notable = np.abs(steps) >= NOTABLE_STEP
        return dict(zip(locked[is_notable].tolist(), steps[is_notable].tolist(), strict=True))


def _as_event(alarm: Alarm) -> Event:
    if alarm.ended is None:
        return Event("alarm", alarm.began, alarm=alarm)
    return Event("alarm_end", alarm.ended, alarm=alarm)
