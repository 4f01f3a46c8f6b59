"""All the channels of a run. Each is scored and checked apart, and the run's readings are their mean."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamndr.audio.balance import faint_channels
from streamndr.audio.blocks import Block, Samples
from streamndr.audio.samples import SILENT_CHANNEL, mono
from streamndr.live.alarms import Alarms
from streamndr.live.channel import Channel
from streamndr.live.source import Source
from streamndr.live.updates import Event
from streamndr.options import Options
from streamndr.readings import Readings, joined, mean_by_hop, nearest_hops
from streamndr.report.limits import Limit
from streamndr.scores import Scores, mean_of_channels

SPEAKING_HOPS = 60
"""A channel counts once this many of its readings were active. A click in an unused one gives fewer."""


class Scored(NamedTuple):
    readings: Readings
    channel_readings: Mapping[int, Readings]
    events: list[Event]


class Channels:
    """A channel whose clean has been silent so far is left out, unless all have."""

    def __init__(self, source: Source, options: Options, limits: Sequence[Limit], hold: float) -> None:
        self._columns = source.channels
        self.each = {
            number: Channel(source, options, Alarms(limits, hold, number if len(source.channels) > 1 else None))
            for number in source.channels
        }
        self.first = next(iter(self.each.values()))
        self._energies, self._outputs = dict.fromkeys(self.each, 0.0), dict.fromkeys(self.each, 0.0)
        """Each channel's energy so far, in clean and in processed."""
        self._faint: set[int] = set()
        self._active_hops = dict.fromkeys(self.each, 0)
        self._speaks_from = dict.fromkeys(self.each, math.inf)
        self._reached = dict.fromkeys(self.each, -1.0)
        """The hop of each channel's latest reading."""
        self._unmatched = {number: np.empty(0, self.first.dtype) for number in self.each}

    def split(self, block: Block) -> tuple[Block, dict[int, Block]]:
        """Return a source's block in mono, and each channel of it."""
        parts = {number: _pick(block, *columns) for number, columns in self._columns.items()}
        return _pick(block, None, None) if len(parts) > 1 else next(iter(parts.values())), parts

    def push(self, parts: Mapping[int, Block]) -> Scored:
        if len(parts) > 1:
            for number, part in parts.items():
                self._energies[number] += _energy(part.clean)
                self._outputs[number] += _energy(part.processed)
            self._keep_balance()
        return self._merge({number: self.each[number].push(part) for number, part in parts.items()}, is_last=False)

    def finish(self, *, trim: bool) -> Scored:
        rest = {number: channel.finish(trim=trim) for number, channel in self.each.items()}
        return self._merge(rest, is_last=True)

    def end_alarms(self, seconds: float) -> list[Event]:
        return [event for channel in self.each.values() for event in channel.end_alarms(seconds)]

    def lead(self) -> float:
        """Return the seconds of clean that every channel has waiting, or of processed if negative."""
        leads = self.leads()
        return max(min(leads), 0) + min(max(leads), 0)

    def leads(self) -> list[float]:
        return [channel.patient.lead() for channel in self._heard().values()]

    def missing(self) -> float:
        return min(channel.missing() for channel in self._heard().values())

    def summary(self) -> Scores:
        return mean_of_channels({n: channel.monitor.summary(speech_only=True) for n, channel in self._heard().items()})

    def gain_db(self) -> float:
        return fmean([channel.monitor.gain_db for channel in self._heard().values()])

    def bands(self) -> NDArray[Any]:
        bands, *others = (channel.monitor.bands() for channel in self._heard().values())
        for field in (bands.dtype.names or ()) if others else ():
            bands[field] = np.mean([each[field] for each in (bands, *others)], axis=0)
        return bands

    def _keep_balance(self) -> None:
        """Withhold its gain from a channel for as long as it is far fainter than another."""
        faint = faint_channels({n: (self._energies[n], self._outputs[n]) for n in self.each if not self._is_silent(n)})
        for number in faint | self._faint:
            self.each[number].monitor.withhold_gain(number in faint)
        self._faint = faint

    def _is_silent(self, number: int) -> bool:
        return self._energies[number] < SILENT_CHANNEL * max(self._energies.values())

    def _heard(self) -> dict[int, Channel]:
        if len(self.each) == 1:
            return self.each
        audible = {number: channel for number, channel in self.each.items() if not self._is_silent(number)}
        return {n: channel for n, channel in audible.items() if self._speaks_from[n] < math.inf} or audible

    def _merge(self, new: dict[int, Readings], *, is_last: bool) -> Scored:
        events = [event for n, rows in new.items() if not self._is_silent(n) for event in self.each[n].events(rows)]
        if len(new) == 1:
            return Scored(next(iter(new.values())), new, events)
        for number, rows in new.items():
            self._note(number, rows)
        # Each channel has its own delay, so one may have readings for which another still waits.
        until = math.inf if is_last else min(self._reached.values())
        counted = {}
        for number, rows in self._unmatched.items():
            hops = nearest_hops(rows)
            speaks = (hops >= self._speaks_from[number]) | (hops < min(self._speaks_from.values()))
            counted[number] = rows[speaks & (hops <= until) & (not self._is_silent(number))]
            self._unmatched[number] = rows[hops > until]
        rows = joined(list(counted.values()))
        return Scored(mean_by_hop(rows) if len(rows) else rows, counted, list(dict.fromkeys(events)))

    def _note(self, number: int, rows: Readings) -> None:
        if not len(rows):
            return
        self._unmatched[number] = joined([self._unmatched[number], rows])
        hops = nearest_hops(rows)
        self._reached[number] = hops[-1]
        if self._active_hops[number] < SPEAKING_HOPS and not self._is_silent(number):
            counts = self._active_hops[number] + np.cumsum(rows["active"])
            self._active_hops[number] = counts[-1]
            if counts[-1] >= SPEAKING_HOPS:
                self._speaks_from[number] = hops[np.searchsorted(counts, SPEAKING_HOPS)]


def _pick(block: Block, of_clean: int | None, of_processed: int | None) -> Block:
    return block._replace(
        clean=mono(block.clean, of_clean, "clean"), processed=mono(block.processed, of_processed, "processed")
    )


def _energy(samples: Samples) -> float:
    energy = float(np.einsum("i,i", samples, samples))
    return energy if math.isfinite(energy) else 0.0
