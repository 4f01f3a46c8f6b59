"""The speech before the delay is found, judged in hindsight.

A chain that mutes its first seconds also keeps the monitor from locking, so no reading of them is `ready`.
"""

import numpy as np

from streamndr.audio.blocks import Block, SampleQueue, Samples
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.dsp.stream import LARGEST_SAMPLE
from streamndr.options import Options, Settings
from streamndr.readings import Readings, in_speech

LONGEST = 15.0
"""Seconds that are judged. A longer wait for a lock has readings that are `ready` all the same."""
KEPT_SECONDS = 3 * LONGEST
"""The audio runs ahead of the readings by a step and the delay."""
NOTABLE_WAIT = 0.3
"""Seconds of speech past the warm-up. Any chain may take this long to lock."""


class Opening:
    """Keeps one channel's audio until its first reading that is locked, ready and active."""

    def __init__(self, rates: tuple[int, int], options: Options, settings: Settings) -> None:
        self._rates, self._options = rates, options
        self._warm_up = max(settings.k_frames, settings.l_frames) * HOP_SECONDS
        self._queues, self._dropped = (SampleQueue(), SampleQueue()), [0, 0]
        self._waited = 0.0

    def add(self, block: Block) -> None:
        for stream, (queue, samples) in enumerate(zip(self._queues, (block.clean, block.processed), strict=True)):
            queue.put(samples)
            self._dropped[stream] += len(queue.take(max(len(queue) - round(KEPT_SECONDS * self._rates[stream]), 0)))

    def end_in(self, readings: Readings) -> int | None:
        """Return the index of the reading that ends it, if that is one of these."""
        is_judged = in_speech(readings) & readings["locked"]
        end = int(is_judged.argmax()) if is_judged.any() else None
        before = readings[:end]
        self._waited += HOP_SECONDS * np.count_nonzero(before["active"] & (before["time"] > self._warm_up))
        return end

    def rescored(self, end: np.void) -> Readings | None:
        """Return its readings with the delay known, or None if the monitor missed nothing of note."""
        if self._waited < NOTABLE_WAIT:
            return None
        from streamndr.offline.scoring import trace

        start = max(end["time"] - LONGEST, 0)
        clean, processed = self._part(0, start, end["time"]), self._part(1, start, end["time"] + end["delay"])
        if min(len(clean) / self._rates[0], len(processed) / self._rates[1]) < self._warm_up:
            return None
        readings = trace(clean, processed, self._rates, trim=True, bands=True, **self._options)
        readings["time"] += start
        return readings[: np.searchsorted(readings["time"], end["time"])]

    def _part(self, stream: int, start: float, stop: float) -> Samples:
        first, last = (max(round(time * self._rates[stream]) - self._dropped[stream], 0) for time in (start, stop))
        samples = self._queues[stream].take(len(self._queues[stream]))[first:last]
        return np.where(np.abs(samples) <= LARGEST_SAMPLE, samples, 0)  # As a monitor takes bad samples.
