"""One channel of a run: its monitor, its alarms, and the steps in its delay."""

import math
from collections.abc import Iterable

import numpy as np

from streamndr.audio.blocks import Block
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.live.alarms import Alarm, Alarms
from streamndr.live.opening import Opening
from streamndr.live.patient import LONGEST_PUSH, PatientMonitor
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
        settings = self.monitor.settings
        self._opening = (
            Opening(source.rates, options, settings) if alarms.has_limits and settings.delay is None else None
        )

    def push(self, block: Block) -> Readings:
        if block.lost is not None:  # The silence that stands in for it is no fault of the chain.
            self._opening = None
        if self._opening:
            self._opening.add(block)
        for companion in self.companions.values():
            companion.push(block)
        return self._gather(self.patient.push(block.clean, block.processed, is_suspect=block.lost is not None))

    def finish(self, *, trim: bool) -> Readings:
        for companion in self.companions.values():
            companion.finish()
        # A run that lacks too much has been refused already, unless another channel showed that it does not.
        return self._gather(self.patient.finish(trim=trim or self.missing() > LONGEST_MISSING))

    def reset(self) -> None:
        self.patient.reset()
        for companion in self.companions.values():
            companion.reset()
        self._delay, self._opening = math.nan, None

    def events(self, readings: Readings) -> list[Event]:
        """Check the next readings."""
        return [*self._steps(readings), *map(alarm_event, self._check(readings))] if len(readings) else []

    def missing(self) -> float:
        """Return the seconds that processed lacks at its end, beyond those which its delay explains."""
        latest = self.monitor.latest()
        delay = (self.monitor.settings.delay or 0.0) if latest is None else float(latest["delay"])
        return self.patient.lead() - max(delay, 0)

    def _check(self, readings: Readings) -> list[Alarm]:
        if not (opening := self._opening) or (end := opening.end_in(readings)) is None:
            return self.alarms.check(readings)
        self._opening = None
        news = self.alarms.check(readings[:end])
        if not (self.alarms.past or self.alarms.sounding) and (again := opening.rescored(readings[end])) is not None:
            self.alarms.start_over()
            for reading in again[:: round(LONGEST_PUSH / HOP_SECONDS)]:
                self.alarms.note_bands(reading, reading.copy)
            news += self.alarms.check(again)
        return news + self.alarms.check(readings[end:])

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

    def _steps(self, readings: Readings) -> list[Event]:
        delays = readings["delay"][readings["locked"]]
        if not len(delays):
            return []
        before, self._delay = self._delay, float(delays[-1])
        if delays.max() - delays.min() + abs(delays[0] - before) < NOTABLE_STEP:
            return []
        steps, times = np.diff(delays, prepend=before), readings["time"][readings["locked"]]
        notable = np.abs(steps) >= NOTABLE_STEP
        return [
            Event("inserted" if step > 0 else "skipped", time, abs(step))
            for time, step in zip(times[notable].tolist(), steps[notable].tolist(), strict=True)
        ]


def alarm_event(alarm: Alarm) -> Event:
    if alarm.ended is None:
        return Event("alarm", alarm.began, alarm=alarm)
    return Event("alarm_end", alarm.ended, alarm=alarm)
