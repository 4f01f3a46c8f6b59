"""The log: readings with the time of day, the level, the gain and the events, for a file or standard output."""

import math
import os
import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamndr.dsp.frame import HOP_SECONDS
from streamndr.live.outputs.clips import ClipWriter
from streamndr.live.outputs.levels import LevelDifference
from streamndr.live.outputs.lines import EVENTS, RUN, TIME_OF_DAY, Lines
from streamndr.live.outputs.output import Ending
from streamndr.live.outputs.periods import EveryReading, Periods
from streamndr.live.updates import Event, RunSetup, Update
from streamndr.readings import Readings
from streamndr.report.growing_file import GrowingFile

LONGEST_WAIT = 1.0
"""Seconds for which an event or a period of live audio is held back, and so the most that a kill can lose."""
CLOCK_TOLERANCE = 0.5
"""Audio comes in bursts. The time of day follows only larger shifts, as from a stall, so that it rises evenly."""


class Destination(NamedTuple):
    """Where lines go, and as what: "json", "csv" or "table"."""

    form: str
    write: Callable[[str], None]

    @staticmethod
    def file(log: GrowingFile) -> "Destination":
        form = "csv" if log.path.suffix.lower() == ".csv" else "json"
        return Destination(form, lambda lines: log.append_lines(lines.encode()))


class Log:
    """Every line is a reading. The newest is held back, so that the last events have a line to go on."""

    def __init__(
        self,
        setup: RunSetup,
        every: float,
        destinations: Sequence[Destination],
        clips: ClipWriter | None,
        folder: Path,
        *,
        is_paced: bool = False,
    ) -> None:
        """Clips are named relative to `folder`."""
        self._setup, self._clips, self._folder = setup, clips, folder
        self._takes_real_time = setup.is_live or is_paced
        names, self._is_thinned = setup.settings.names, every >= HOP_SECONDS
        self._summing_up = Periods.fields(names) if self._is_thinned else []
        added = [TIME_OF_DAY] * setup.is_live + ["level_db", "gain_db", *self._summing_up]
        own = list(setup.dtype.names or ())
        self._dtype = np.dtype([(name, setup.dtype[name]) for name in own] + [(name, float) for name in added])
        self._rows = Periods(every, names, self._dtype) if self._is_thinned else EveryReading(self._dtype)
        for_people = own + [name for name in added if name.endswith("_worst")]
        self._destinations = [
            (Lines(form, for_people if form == "table" else [*own, *added, EVENTS, RUN]), write)
            for form, write in destinations
        ]
        self._level = LevelDifference(setup.rates, setup.settings.gain_db)
        self._newest = np.zeros(1, self._dtype)
        for name in (*names, *added):
            self._newest[name] = math.nan
        self._has_readings = False
        self._events: list[dict[str, Any]] = []
        self._run: dict[str, Any] = {
            "measures": names,
            "limits": [asdict(limit) for limit in setup.limits],
            "hold": setup.hold,
            "every": every,
        }
        self._started = math.nan
        self._events_since = self._last_heard = math.inf

    def follow(self, update: Update) -> None:
        now = time.monotonic()
        self._level.add(update.channels)
        if update.events:
            self._events += [self._described(event, update.started) for event in update.events]
            self._events_since = min(self._events_since, now)
        if len(update.readings):
            readings = self._widened(update)
            self._newest, self._has_readings = readings[-1:].copy(), True
            self._last_heard = now if self._is_thinned else math.inf
            self._write(self._rows.add(readings, list(update.channel_readings.values())))
        if self._takes_real_time and now > min(self._events_since, self._last_heard) + LONGEST_WAIT:
            self._last_heard = math.inf
            self._flush()

    def close(self, ending: Ending) -> None:
        if self._has_readings or self._events:
            self._run |= {
                "ended": round(ending.seconds, 3),
                "status": 2 if ending.error else 1 if ending.failures else 0,
                "reasons": [ending.error, *ending.failures] if ending.error else ending.failures,
                "summary": ending.summary.as_dict(),
            }
            self._flush()

    def _widened(self, update: Update) -> Readings:
        readings = np.zeros(len(update.readings), self._dtype)
        for name in self._setup.dtype.names or ():
            readings[name] = update.readings[name]
        readings["level_db"], readings["gain_db"] = self._level.at(readings), update.gain_db
        if self._setup.is_live:
            started = update.started.timestamp() if update.started else math.nan
            if not abs(started - self._started) < CLOCK_TOLERANCE:
                self._started = started
            readings[TIME_OF_DAY] = self._started + readings["time"]
        return readings

    def _flush(self) -> None:
        rows = self._rows.flush()
        if not len(rows) and (self._events or self._run):
            # No reading is left to carry the news, so the newest is repeated, and sums up nothing.
            rows = self._newest
            for name in self._summing_up:
                rows[name] = math.nan
        self._write(rows)

    def _write(self, rows: Readings) -> None:
        if not len(rows):
            return
        notes: dict[str, dict[int, Any]] = {EVENTS: self._events_for(rows), RUN: {0: self._run} if self._run else {}}
        self._run = {}
        for lines, write in self._destinations:
            write(lines.encode(rows, notes))

    def _events_for(self, rows: Readings) -> dict[int, list[dict[str, Any]]]:
        """Put each event on the row of its time, or on the first if that one has gone."""
        placed: dict[int, list[dict[str, Any]]] = {}
        if self._events:
            later_rows_begin = [*rows["time"][1:].tolist(), *self._rows.held["time"].tolist()]
            for event in self._events:
                placed.setdefault(bisect_right(later_rows_begin, event["time"]), []).append(event)
            self._events = placed.pop(len(rows), [])
            self._events_since = self._events_since if self._events else math.inf
        return placed

    def _described(self, event: Event, started: datetime | None) -> dict[str, Any]:
        facts: dict[str, Any] = {"kind": event.kind, "time": round(event.time, 3), "text": event.describe(started)}
        if event.kind in ("stall", "lost_audio", "skipped", "inserted"):
            facts["seconds"] = round(event.amount, 3)
        if alarm := event.alarm:
            channel = None if alarm.channel is None else alarm.channel + 1
            facts |= {"measure": alarm.limit.name, "limit": str(alarm.limit), "worst": alarm.worst, "channel": channel}
            if alarm.ended is not None:
                facts |= {"began": round(alarm.began, 3), "cut_short": alarm.cut_short, "bands": alarm.worst_bands}
            if self._clips and (clip := self._clips.of(alarm)):
                facts |= {"clip": _relative(clip.path, self._folder), "clip_time": clip.time}
        return facts


def _relative(path: Path, folder: Path) -> str:
    """A log and its clips can then be moved together. From another drive there is no such path."""
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
