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
        stretch = np.zeros(round(seconds * self.rate), np.float32)
        place = self._start - round(time * self.rate)
        for samples in self._blocks:
            if -len(samples) < place < len(stretch):
                stretch[max(place, 0) : place + len(samples)] = samples[max(-place, 0) : len(stretch) - place]
            place += len(samples)
        return stretch
