"""The delay for each hop of the clean stream, as far as it is known."""

import numpy as np

from streamndr.dsp.ring import power_of_two
from streamndr.dsp.timeline import STEP
from streamndr.native.compiler import compiled
from streamndr.native.structs import Doubles, Struct

NEVER = 2**62


class Course(Struct):
    """Steering writes it, and the walk follows it."""

    delays: Doubles
    """A ring, for the hops that have been walked."""
    known: int
    """The first hop that is not in it."""
    onward: float
    """The delay from that hop on."""
    mend_from: int
    """The hop from which frames must be scored again, or NEVER."""

    def __init__(self, history: int) -> None:
        self.delays = np.zeros(power_of_two(history))
        self.known, self.onward, self.mend_from = 0, 0.0, NEVER

    @compiled
    def at(self, hop: int) -> float:
        slot = hop & (len(self.delays) - 1)
        if hop >= self.known:
            self.delays[slot], self.known = self.onward, hop + 1
        return float(self.delays[slot])

    @compiled
    def drift_to(self, delay: float) -> None:
        """Move toward a delay in steps too small to drop or insert anything."""
        self.onward = min(max(delay, self.onward - STEP / 2), self.onward + STEP / 2)

    @compiled
    def change(self, hop: int, delay: float) -> None:
        """Say that the delay has been another since a hop that is past."""
        self.known, self.onward = min(hop, self.known), delay
        self.mend(hop)

    @compiled
    def slope(self, hop: int, delay: float, per_hop: float) -> None:
        """Say that the delay has been drifting since a hop that is past, and has now reached `delay`."""
        for past in range(hop, self.known):
            self.delays[past & (len(self.delays) - 1)] = delay - per_hop * (self.known - 1 - past)
        self.onward = delay
        self.mend(hop)

    @compiled
    def mend(self, hop: int) -> None:
        self.mend_from = min(self.mend_from, hop)
