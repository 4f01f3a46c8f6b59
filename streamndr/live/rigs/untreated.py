"""What an enhancer was given, monitored beside what it returned."""

import dataclasses

import numpy as np

from streamndr.audio.blocks import Block
from streamndr.monitor import Monitor
from streamndr.options import Options
from streamndr.readings import Readings, in_speech
from streamndr.scores import Scores

PREFIX = "untreated_"


class Untreated:
    """A second monitor, whose values join the first one's readings as `untreated_ndr` and so on."""

    def __init__(self, main: Monitor, rate: int, options: Options) -> None:
        aligned: Options = {**options, "delay": 0, "gain_db": 0}
        self.monitor = Monitor(rate, **aligned)
        own_fields = [(name, main.dtype[name]) for name in main.dtype.names or ()]
        self.dtype = np.dtype(own_fields + [(PREFIX + name, np.float64) for name in main.names])
        self._unclaimed = np.empty(0, self.monitor.dtype)
        self._sums, self._counts = np.zeros((2, len(main.settings.measures)))

    def push(self, block: Block) -> None:
        self._keep(self.monitor.push(block.clean, block.untreated))

    def finish(self) -> None:
        self._keep(self.monitor.finish())

    def beside(self, readings: Readings) -> Readings:
        """Add to each reading the untreated values at its time. They come sooner, by the enhancer's delay."""
        joined = np.empty(len(readings), self.dtype)
        if not len(readings):
            return joined
        matches = np.maximum(np.searchsorted(self._unclaimed["time"], readings["time"], "right") - 1, 0)
        for name in readings.dtype.names or ():
            joined[name] = readings[name]
        for name in self.monitor.names:
            joined[PREFIX + name] = self._unclaimed[name][matches]
        self._unclaimed = self._unclaimed[matches[-1] :]
        self._tally(joined[in_speech(joined)])
        return joined

    def summary(self) -> Scores:
        """Each measure's mean over the first monitor's speech. This one has no delay to find, and is ready sooner."""
        settings = self.monitor.settings
        means = self._sums / np.where(self._counts, self._counts, np.nan)
        values = dict(zip(settings.measures, means.tolist(), strict=True))
        if settings.model:
            values["predicted"] = settings.model.predict(values)
        return dataclasses.replace(self.monitor.summary(speech_only=True), _values=values)

    def _tally(self, speech: Readings) -> None:
        values = np.array([speech[PREFIX + name] for name in self.monitor.settings.measures])
        self._sums += np.nansum(values, axis=1)
        self._counts += np.sum(~np.isnan(values), axis=1)

    def _keep(self, readings: Readings) -> None:
        self._unclaimed = np.concatenate([self._unclaimed, readings], dtype=self.monitor.dtype)
