"""Both streams, and the delay between their read positions."""

import math

from streamndr.dsp.stream import ENDLESS, Stream
from streamndr.native.compiler import compiled
from streamndr.native.structs import Struct

STEP = 1e-3
"""A change of delay by more than this many seconds drops or inserts audio. A smaller one is drift."""
END_GRACE = 0.1
"""Seconds that processed may end early, beyond its delay. Codecs and filters keep their last block."""


class Timeline(Struct):
    clean: Stream
    processed: Stream
    delay: float
    """The delay in use, in seconds. It is made of whole input samples."""
    residue: float
    """While the delay drifts, the seconds of it that whole samples could not take up."""
    silent_until: float
    """Up to this time in the clean stream, processed has nothing to offer and reads as silence."""
    intrusion_hops: int
    intrusion_power: float
    """The length and mean square of noise that processed inserted just before this frame."""
    rewinds: int
    """How often the read positions have gone back, for frames to be scored again."""
    locked: bool
    searching: bool
    """The aligner wants more of processed, even if clean has ended."""
    excuses_start: bool
    excuses_end: bool
    """What processed lacks there is left unjudged. Otherwise it is scored as muted."""
    ended: bool
    """All that is to be scored has been read."""

    def __init__(self, clean: Stream, processed: Stream) -> None:
        self.clean, self.processed = clean, processed
        self.delay = self.residue = self.silent_until = self.intrusion_power = 0.0
        self.intrusion_hops = self.rewinds = 0
        self.locked = self.searching = self.excuses_end = self.ended = False
        self.excuses_start = True

    @compiled
    def read_at(self, clean_skipped: int, delay: float) -> None:
        """Set both read positions, with processed's on the nearest sample."""
        clean, processed = self.clean, self.processed
        clean.skipped = clean_skipped
        processed.skipped = math.floor((clean_skipped / clean.rate + delay) * processed.rate + 0.5)
        # In whole numbers, so that equal skips give exactly zero however large they grow.
        self.delay = (processed.skipped * clean.rate - clean_skipped * processed.rate) / (clean.rate * processed.rate)

    @compiled
    def on_a_sample(self, delay: float) -> float:
        return math.floor(delay * self.processed.rate + 0.5) / self.processed.rate

    @compiled
    def has_an_end(self) -> bool:
        return min(self.clean.length, self.processed.length) < ENDLESS

    @compiled
    def excused_at_end(self) -> float:
        """Return the seconds of clean's end that processed may lack."""
        return ENDLESS / self.clean.rate if self.excuses_end else max(self.delay, 0.0) + END_GRACE
