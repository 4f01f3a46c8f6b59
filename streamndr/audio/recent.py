"""The latest samples of a live stream, for cutting out a stretch after it has passed."""

from collections import deque

import numpy as np

from streamndr.audio.blocks import Samples


class RecentAudio:
    """Times are seconds from the start of the stream. Blocks are kept as they came, and never copied until cut."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._blocks: deque[Samples] = deque()
        self._start = self._stop = 0

    @property
    def seconds(self) -> float:
        """How much has come."""
        return self._stop / self.rate

    def add(self, samples: Samples) -> None:
        if len(samples):
            self._blocks.append(samples)
            self._stop += len(samples)

    def forget_before(self, time: float) -> None:
        while self._blocks and self._start + len(self._blocks[0]) <= time * self.rate:
            self._start += len(self._blocks.popleft())

    def cut(self, time: float, seconds: float) -> Samples:
        """Return the stretch that begins at `time`, with silence for what is forgotten or has not come."""
        return self._copy(round(time * self.rate), round(seconds * self.rate))

    def held_between(self, start: float, stop: float) -> Samples:
        """Return only as much of a stretch as is there."""
        first, last = max(round(start * self.rate), self._start), min(round(stop * self.rate), self._stop)
        return self._copy(first, max(last - first, 0))

    def _copy(self, first: int, count: int) -> Samples:
        stretch, place = np.zeros(count, np.float32), self._start - first
        for samples in self._blocks:
            if -len(samples) < place < count:
                stretch[max(place, 0) : place + len(samples)] = samples[max(-place, 0) : count - place]
            place += len(samples)
        return stretch
