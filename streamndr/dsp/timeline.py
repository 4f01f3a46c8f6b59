"""Both streams, and the delay between their read positions."""

import math

from streamndr.dsp.stream import Stream
from streamndr.native.compiler import compiled
from streamndr.native.structs import Struct

JUMP = 1e-3
"""A change of delay by more than this many seconds restarts the windows."""


class Timeline(Struct):
    """Read positions only move forward: a longer delay skips processed samples, and a shorter one clean."""

    clean: Stream
    processed: Stream
    delay: float
    """The delay in use, in seconds. It is made of whole input samples."""
    residue: float
    """While the delay drifts, the seconds of it that whole samples could not take up."""
    passed_over: float
    """The seconds of clean that the start and the jumps have skipped."""
    locked: bool
    stepped: bool
    """The delay has just changed."""
    jumped: bool
    """The delay has just jumped, so what came before does not belong with what follows."""
    ended: bool
    intrusion_hops: int
    intrusion_power: float
    """The length and mean square of noise that processed inserted just before this frame."""

    def __init__(self, clean: Stream, processed: Stream) -> None:
        self.clean, self.processed = clean, processed
        self.intrusion_hops, self.intrusion_power = 0, 0.0
        self.delay = self.residue = self.passed_over = 0.0
        self.locked = self.stepped = self.jumped = self.ended = False

    def begin_at(self, seconds: float) -> None:
        """Start with a known delay, by cutting off the beginning of the later stream."""
        self.set_delay(seconds)
        for stream in self.clean, self.processed:
            stream.start = stream.skipped
        self.locked, self.stepped, self.jumped = True, False, False

    @compiled
    def set_delay(self, seconds: float) -> None:
        """Move to the nearest input sample."""
        stream = self.processed if seconds > self.delay else self.clean
        samples = int(abs(seconds - self.delay) * stream.rate + 0.5)
        if samples:
            stream.skipped += samples
            self.stepped = True
            if samples > JUMP * stream.rate:
                self.jumped = True
                self.passed_over += max(self.delay - seconds, 0.0)
            # In whole numbers, so that equal skips give exactly zero however large they grow.
            lead = self.processed.skipped * self.clean.rate - self.clean.skipped * self.processed.rate
            self.delay = lead / (self.clean.rate * self.processed.rate)
        self.residue = 0.0

    @compiled
    def follow(self, seconds: float, offset: float) -> None:
        """Move to a delay that is drifting, and keep what is left of it, less a constant `offset`."""
        seconds = min(max(seconds, self.delay - JUMP / 2), self.delay + JUMP / 2)
        # A little more than half a sample, so that a delay between two does not hop from one to the other.
        if abs(seconds - self.delay) * min(self.clean.rate, self.processed.rate) > 0.6:
            self.set_delay(seconds)
        self.residue = seconds - self.delay - offset

    @compiled
    def lead(self, more_clean: int, more_processed: int) -> float:
        """Return how many seconds clean would be ahead of processed, once aligned, with more samples of each."""
        clean = (self.clean.written + more_clean) / self.clean.rate
        return clean - (self.processed.written + more_processed) / self.processed.rate + self.delay

    @compiled
    def end(self) -> None:
        """Cut both streams to their common part."""
        clean, processed = self.clean, self.processed
        clean_length = clean.written - clean.skipped
        processed_length = processed.written - processed.skipped
        ratio = clean.rate / processed.rate
        clean.end_at(clean.skipped + min(clean_length, math.ceil(processed_length * ratio)))
        processed.end_at(processed.skipped + min(processed_length, math.ceil(clean_length / ratio)))
        self.ended = True
