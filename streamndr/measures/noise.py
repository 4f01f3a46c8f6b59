"""`noise_db`: processed's power in clean's pauses, over clean's power in its speech."""

import math

import numpy as np

from streamndr.dsp.activity import Activity
from streamndr.dsp.pauses import Pauses
from streamndr.dsp.wide_band import WideBand
from streamndr.measures.family import Family, Setup
from streamndr.measures.results import SLOTS
from streamndr.native.compiler import compiled
from streamndr.native.structs import Cumulative, Doubles
from streamndr.native.vectors import load, total

_NOISE_DB = SLOTS["noise_db"]
_FLOOR = 10 ** (-100 / 10)
_LATEST = 64  # Frames of pause: half a second.


class PausePowers(Cumulative):
    """Processed's power in the pauses."""

    frames: int
    power_sum: float
    latest: Doubles
    """A ring, of which the first `frames` are filled."""

    def __init__(self) -> None:
        self.frames, self.power_sum, self.latest = 0, 0.0, np.zeros(_LATEST)

    @compiled
    def add(self, power_sum: float, frames: int) -> None:
        self.frames += frames
        self.power_sum += power_sum
        for frame in range(self.frames - min(frames, _LATEST), self.frames):
            self.latest[frame % _LATEST] = power_sum / frames


class Noise(Family):
    judges_level = True
    activity: Activity
    wide_band: WideBand
    pauses: Pauses
    powers: PausePowers

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.activity, self.wide_band = setup.activity, setup.wide_band
        self.pauses, self.powers = Pauses(), PausePowers()

    @compiled
    def step(self) -> None:
        self._enter_frame()
        powers, speech, stand_ins = self.powers, self.pauses.speech, self.pauses.stand_ins
        if powers.frames:
            latest = total(load(powers.latest, 0, _LATEST)) / min(powers.frames, _LATEST)
            overall = powers.power_sum / powers.frames
        else:
            latest = overall = stand_ins.power_sum / stand_ins.frames
        self.results.report(_NOISE_DB, self._in_db(latest, speech.latest))
        self.results.settle(_NOISE_DB, self._in_db(overall, speech.mean))

    @compiled
    def _enter_frame(self) -> None:
        clean, processed = self.wide_band.powers()
        power_sum, frames = self.pauses.step(self.frame.index, clean, processed, self.activity.speech)
        self.powers.add(power_sum, frames)
        timeline = self.frame.timeline  # What processed inserted is in no frame, and clean has no speech for it.
        self.powers.add(timeline.intrusion_power * timeline.intrusion_hops, timeline.intrusion_hops)

    @compiled
    def _in_db(self, pause: float, speech: float) -> float:
        """The gain goes in last, since it is found only after the pause before the first word."""
        if math.isnan(pause) or not speech:
            return np.nan
        return 10 * math.log10(max(self.frame.gain**2 * pause / speech, _FLOOR))
