"""Notices when the output has all but gone, so that the aligner does not move to what leaks through."""

from streamndr.dsp.frame import Frame
from streamndr.native.compiler import compiled
from streamndr.native.structs import Struct

_FAINT = 10 ** (-30 / 10)
_MEMORY = 32  # Speech hops.


class Faintness(Struct):
    now: bool
    """This frame of processed is far quieter than the recent speech at the chain's usual gain."""
    in_speech: bool
    """So was the last one that had speech."""
    gain: float
    clean_energy: float
    processed_energy: float

    def __init__(self) -> None:
        self.now = self.in_speech = False
        self.gain = self.clean_energy = self.processed_energy = 0.0

    @compiled
    def step(self, frame: Frame, speech: bool) -> None:
        self.now = frame.processed_energy < _FAINT * self.gain * self.clean_energy
        if speech:
            self.in_speech = self.now
            self.clean_energy += (frame.clean_energy - self.clean_energy) / _MEMORY
            self.processed_energy += (frame.processed_energy + 1e-60 - self.processed_energy) / _MEMORY

    @compiled
    def accept(self) -> None:
        """Take the recent gain as the usual one."""
        self.gain = self.processed_energy / self.clean_energy
