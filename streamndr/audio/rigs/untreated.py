"""What an enhancer was given, monitored beside what it returned."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamndr.audio.blocks import Block
from streamndr.monitor import Monitor
from streamndr.options import Options

PREFIX = "untreated_"


class Untreated:
    """A second monitor, whose values join the first one's readings as `untreated_ndr` and so on."""

    def __init__(self, main: Monitor, rate: int, options: Options) -> None:
        aligned: Options = {**options, "delay": 0, "gain_db": 0}
        self.monitor = Monitor(rate, **aligned)
        own_fields = [(name, main.dtype[name]) for name in main.dtype.names or ()]
        self.dtype = np.dtype(own_fields + [(PREFIX + name, np.float64) for name in main.names])
        self._unclaimed = np.empty(0, self.monitor.dtype)

    def push(self, block: Block) -> None:
        self._keep(self.monitor.push(block.clean, block.untreated))

    def finish(self) -> None:
        self._keep(self.monitor.finish())

    def beside(self, readings: NDArray[Any]) -> NDArray[Any]:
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
        return joined

    def _keep(self, readings: NDArray[Any]) -> None:
        self._unclaimed = np.concatenate([self._unclaimed, readings], dtype=self.monitor.dtype)
