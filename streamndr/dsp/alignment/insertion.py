"""Audio that processed put in has no clean to be compared with. This tells whether it was noise."""

from streamndr.dsp.frame import FRAME, HOP, HOP_SECONDS, RATE
from streamndr.dsp.stream import Stream
from streamndr.native.compiler import compiled
from streamndr.native.structs import Cumulative

_EDGE = 2 * HOP_SECONDS  # A step is placed no better than this, so the edges may be the speech itself.
_LONGEST_CONTINUATION = 0.25  # Seconds. Concealment has faded out by then.
_LOUDER = 4.0
_SILENCE = 1e-9


class Insertion(Cumulative):
    done: float
    left: float
    """The seconds of it that have been passed over, and that are still to be."""
    power_before: float
    treble_before: float
    noisy_hops: int
    noise_energy: float

    def __init__(self) -> None:
        self.done = self.left = self.power_before = self.treble_before = self.noise_energy = 0.0
        self.noisy_hops = 0

    @compiled
    def pass_over(self, stream: Stream, end: int) -> float:
        """Judge the next hop of it, which ends at a position of the stream. Return the seconds passed over."""
        hop = int(HOP_SECONDS * stream.rate)
        if not self.done:
            self.power_before, self.treble_before = _powers(stream, end - hop, (FRAME - HOP) * stream.rate // RATE)
        power, treble = _powers(stream, end, hop)
        is_like_before = power <= _LOUDER * self.power_before and treble <= _LOUDER * self.treble_before
        continues = is_like_before and self.done < _LONGEST_CONTINUATION
        if power > _SILENCE and not continues and min(self.done, self.left - HOP_SECONDS) >= _EDGE:
            self.noisy_hops += 1
            self.noise_energy += power
        seconds = min(self.left, HOP_SECONDS)
        self.left -= seconds
        self.done = self.done + seconds if self.left else 0.0
        return seconds


@compiled
def _powers(stream: Stream, end: int, length: int) -> tuple[float, float]:
    """Return the mean square of the samples before `end`, and of their differences."""
    ring, power, treble, last = stream.ring, 0.0, 0.0, 0.0
    for position in range(end - length, end):
        sample = float(ring.samples[ring.index(position)])
        power, treble, last = power + sample * sample, treble + (sample - last) ** 2, sample
    return power / length, treble / length
