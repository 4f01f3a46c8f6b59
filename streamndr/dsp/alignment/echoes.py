"""Tells an echo from a step of the delay, and finds the direct sound among the echoes of a room."""

import math

from streamndr.dsp.alignment.legs import Legs
from streamndr.dsp.alignment.probe import LOOK_BACK, Probe
from streamndr.dsp.alignment.search import Search
from streamndr.dsp.alignment.waveforms import MANY_FRAMES, NO_SIGHTING, Sighting
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Struct

NEAREST_ECHO, _FARTHEST_ECHO = 2.5e-3, 0.32
"""In seconds."""

_ECHOLESS = 0.9  # No chain with a strong echo earns this reward a frame.
_REVERBERANT = 0.4
_DRY = 0.4  # A peak that is found even with this much caution has no room around it.
_EARLIER_HOPS = 9, 6, 3, 2, 1, 0  # A probe sees a hop and a half each way, and best in the middle.


class Echoes(Struct):
    search: Search
    probe: Probe
    legs: Legs

    def __init__(self, search: Search, probe: Probe, legs: Legs) -> None:
        self.search, self.probe, self.legs = search, probe, legs

    @compiled
    def was_there_before(self, delay: float, frame: int) -> bool:
        """Tell whether a delay shows in this leg before the frame at which it is said to have begun."""
        change = abs(delay - self.search.frame.timeline.delay)
        could_echo = NEAREST_ECHO < change < _FARTHEST_ECHO and self.search.usual_reward < _ECHOLESS
        return could_echo and self.probe.finds(delay, self.legs.first_frame(), frame - 4)

    @compiled
    def leg_is_an_echo_of(self, delay: float, until: int) -> bool:
        """A leg is given up only if all of it can be checked."""
        legs = self.legs
        if delay > self.search.frame.timeline.delay or until - legs.first_frame() >= LOOK_BACK:
            return False
        return legs.tracker.sightings == 1 or self._holds_throughout(delay, until)

    @outlined
    def _holds_throughout(self, delay: float, until: int) -> bool:
        """A vocoder matches the waveform by chance now and then, but not at one delay both early and late."""
        oldest = max(self.legs.first_frame(), until - LOOK_BACK)
        middle = self.search.middle_of_speech(oldest, until)
        return self.probe.finds(delay, oldest, middle) and self.probe.finds(delay, middle, until)

    @compiled
    def is_dry(self, until: int) -> bool:
        if self.search.usual_reward > _ECHOLESS:
            return True
        return not math.isnan(self.probe.sight(0, self.legs.first_frame() - 1, until, 2 * MANY_FRAMES, _DRY).delay)

    @compiled
    def direct_sound(self, until: int) -> Sighting:
        """In a room the path comes out late, and the direct sound shows only over much speech."""
        # A room that hides the direct sound spoils the match too. Where that is good, this is more likely a vocoder.
        caution = 0.0 if self.search.usual_reward < _REVERBERANT else 0.1
        for early in _EARLIER_HOPS:
            sighting = self.probe.sight(-early, self.legs.first_frame() + early - 1, until, 4 * MANY_FRAMES, caution)
            is_seen = self.probe.waveforms.frames >= MANY_FRAMES and not math.isnan(sighting.delay)
            if is_seen and self._holds_throughout(sighting.delay, until):
                return sighting
        return NO_SIGHTING
