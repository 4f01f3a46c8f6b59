"""NDR with no clean signal: a network estimates the clean bands from an enhancer's noisy input."""

import math

import numpy as np

from streamndr.dsp.activity import Activity
from streamndr.dsp.bands import BAND_LANES, mean_over_bands
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.dsp.window import WindowSums
from streamndr.measures.estimate_features import Features
from streamndr.measures.estimate_network import Network
from streamndr.measures.family import Family, Setup
from streamndr.measures.ndr import band_quality
from streamndr.measures.results import SLOTS, Q
from streamndr.native.compiler import compiled
from streamndr.native.structs import Cumulative
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import Vector, as_double, floats, halves, store, total, where

_ESTIMATE = SLOTS["ndr_estimate"]
_LIKELY, _CERTAIN = 0.5, 0.9  # Chances of speech.
_SPEECH_SHARE = 0.2
_NEARLY_AS_LOUD = 0.5
_FADING = math.exp(-HOP_SECONDS / 30)


class Trust(Cumulative):
    """Tells whether a window holds the talker's speech, and not only noise that resembles it."""

    talker_level: float
    """The highest recent level of a window that certainly held speech."""
    speech_frames: int
    counts: WindowSums

    def __init__(self, window: int) -> None:
        self.talker_level, self.speech_frames, self.counts = 0.0, 0, WindowSums(window, 2)

    @compiled
    def step(self, age: int, chance: float, level: float) -> bool:
        """In loud noise little is certain, so likely speech counts too if it is nearly as loud as the talker's."""
        self.counts.advance(age)
        likely, certain = halves(self.counts.add(0, _marks(chance)))
        self.speech_frames, enough = int(total(likely)), _SPEECH_SHARE * self.counts.length
        self.talker_level = self.talker_level * _FADING if self.talker_level > 1e-30 else 0.0
        if total(certain) >= enough:
            self.talker_level = max(self.talker_level, level)
            return True
        return self.speech_frames >= enough and level > _NEARLY_AS_LOUD * self.talker_level > 0


class NdrEstimate(Family):
    """It also takes over `activity`, whose own detector misses speech in noise."""

    activity: Activity
    features: Features
    network: Network
    trust: Trust
    snr_u_db: float
    window: WindowSums

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.results.needs_trust = True
        self.activity, self.features, self.network = setup.activity, Features(), Network()
        self.snr_u_db = setup.settings.snr_u_db
        self.window, self.trust = WindowSums(setup.settings.k_frames, 2 * BAND_LANES), Trust(setup.settings.k_frames)

    @compiled
    def step(self) -> None:
        self._listen()
        noisy, processed = self.frame.band_values()
        self.window.advance(self.frame.age)
        clean = self.window.add(0, noisy * as_double(self.network.speech_shares()))
        quality = band_quality(clean, self.window.add(BAND_LANES, processed), self.snr_u_db)
        store(self.results.values, Q, quality)
        self.results.report(_ESTIMATE, mean_over_bands(quality))
        activity, chance = self.activity, self.network.chance_of_speech()
        activity.active = self.trust.step(self.frame.age, chance, _level(clean))
        activity.speech, activity.speech_in_window = chance > _LIKELY, self.trust.speech_frames
        activity.may_be_speech |= activity.speech

    @compiled
    def _listen(self) -> None:
        """Step the network at every other frame, since frames overlap so much that the rest add little."""
        if self.features.restarts(self.frame):
            self.network.forget()
        elif self.frame.index % 2 == 0:
            self.network.step(self.features.step(self.frame))


@unrolled
def _marks(chance: float) -> Vector:
    return as_double(where(floats(chance, 2) > np.array([_LIKELY, _CERTAIN]), floats(1, 2), 0))


@unrolled
def _level(bands: Vector) -> float:
    """Leave out the two lowest bands, which hold more hum and rumble than speech."""
    level: float = total(bands * (np.arange(BAND_LANES) >= 2))
    return level
