"""A monitor that lets the delay grow all night, by holding back whichever stream is ahead."""

from collections import deque
from collections.abc import Iterator

from streamndr.audio.blocks import SampleQueue, Samples
from streamndr.monitor import Monitor
from streamndr.options import Options
from streamndr.readings import Readings

LONGEST_LEAD = 2.0
"""Seconds of one stream that any Monitor holds while it waits for the other."""
LONGEST_QUEUE = 600.0
"""Seconds more that wait here, which is 115 MB at 48 kHz."""
LONGEST_PUSH = 0.5
"""Seconds. The lead, and the bands for an alarm, are read between pushes."""


class PatientMonitor:
    """Its readings are those of a Monitor with room for any lead."""

    def __init__(self, rates: tuple[int, int], options: Options) -> None:
        self.monitor = Monitor(rates, **options)
        self._rates = rates
        self._queues = SampleQueue(), SampleQueue()
        self._taken = [0, 0]
        self.origin = 0.0
        """The time at which the monitor last began."""
        self._gaps: tuple[deque[range], deque[range]] = deque(), deque()
        """For each stream, the samples among which audio was lost and that have yet to be pushed."""

    def push(self, clean: Samples, processed: Samples, *, is_suspect: bool = False) -> Iterator[Readings]:
        """Yield the readings a push at a time. Audio may have been lost anywhere in a block that `is_suspect`."""
        if max(held := self._held()) > LONGEST_QUEUE:
            ahead, behind = ("clean", "processed") if held[0] > held[1] else ("processed", "clean")
            raise ValueError(
                f"The {behind} audio has fallen over {LONGEST_QUEUE:g} s behind the {ahead}, which is more than "
                "can be held. Check the sample rates, or record the streams as two files and watch those."
            )
        for stream, (queue, samples) in enumerate(zip(self._queues, (clean, processed), strict=True)):
            start = self._taken[stream] + len(queue)
            queue.put(samples)
            if is_suspect and len(samples):
                self._gaps[stream].append(range(start, start + len(samples)))
            if (before_origin := round(self.origin * self._rates[stream]) - self._taken[stream]) > 0:
                self._take(stream, min(before_origin, len(queue)))
        while any(counts := self._due(LONGEST_LEAD)):
            yield self._push(counts)

    def finish(self, *, trim: bool) -> Iterator[Readings]:
        """Give the monitor what it can hold of the rest, in which it may yet find a cut."""
        while any(counts := self._due(LONGEST_LEAD + self.monitor.settings.max_delay)):
            yield self._push(counts)
        yield self._timed(self.monitor.finish(trim=trim))

    def lead(self) -> float:
        """As `Monitor.lead`, with what is held back."""
        clean, processed = self._held()
        return self.monitor.lead() + clean - processed

    def shortfall(self) -> float:
        """Return how many seconds more of clean have come than of processed."""
        clean, processed = self._held()
        return clean + self._taken[0] / self._rates[0] - processed - self._taken[1] / self._rates[1]

    def reset(self) -> None:
        """Begin again, at the same moment in both streams. The readings' `time` goes on."""
        self.monitor.reset()
        self.origin = max(taken / rate for taken, rate in zip(self._taken, self._rates, strict=True))

    def _held(self) -> list[float]:
        return [len(queue) / rate for queue, rate in zip(self._queues, self._rates, strict=True)]

    def _due(self, longest_lead: float) -> tuple[int, int]:
        """Return the most samples of each stream that leave the monitor's lead within bounds."""
        (clean_rate, processed_rate), (clean_queue, processed_queue) = self._rates, self._queues
        clean = min(len(clean_queue), int(LONGEST_PUSH * clean_rate))
        processed = min(len(processed_queue), int(LONGEST_PUSH * processed_rate))
        if not clean and not processed:
            return 0, 0
        lead = self.monitor.lead()
        clean = min(clean, max(int((longest_lead - lead + processed / processed_rate) * clean_rate), 0))
        return clean, min(processed, max(int((longest_lead + lead + clean / clean_rate) * processed_rate), 0))

    def _take(self, stream: int, count: int) -> Samples:
        self._taken[stream] += count
        return self._queues[stream].take(count)

    def _meets_gap(self, stream: int, count: int) -> bool:
        gaps, taken = self._gaps[stream], self._taken[stream]
        while gaps and gaps[0].stop <= taken:
            gaps.popleft()
        return bool(count and gaps and gaps[0].start < taken + count)

    def _push(self, counts: tuple[int, int]) -> Readings:
        is_suspect = self._meets_gap(0, counts[0]) | self._meets_gap(1, counts[1])
        if is_suspect:
            self.monitor.mark_gap()
        readings = self.monitor.push(self._take(0, counts[0]), self._take(1, counts[1]))
        if is_suspect:
            self.monitor.mark_gap()
        return self._timed(readings)

    def _timed(self, readings: Readings) -> Readings:
        if self.origin:
            readings["time"] += self.origin
        return readings
