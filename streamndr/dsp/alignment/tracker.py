"""Turns noisy sightings into a delay that holds still unless the clocks really drift."""

import math

from streamndr.dsp.alignment.waveforms import Sighting
from streamndr.dsp.frame import RATE
from streamndr.native.compiler import compiled
from streamndr.native.structs import Struct

LEAST_DRIFT = 0.25 / RATE
"""A delay that stays within this many seconds is taken as constant."""
SIGMAS = 4

_LIKELY_DRIFT = 200e-6
_LIKELY_STRETCH, _FASTEST_SLIDE = 0.01, 0.035
_CLEAR_ERROR = 0.1 / RATE
_DRIFT_WANDER = 1e-6**2  # The variance that the rate of drift gains in a second.


@compiled
def zero_if_within_error(delay: float, error: float) -> float:
    """Return 0 for a delay that cannot be told from it. Many chains have none, and should score as if told so."""
    return 0.0 if abs(delay) < 1.5 * error else delay


class Tracker(Struct):
    """A Kalman filter on the delay and its rate of change."""

    time: float
    delay: float
    drift: float
    delay_variance: float
    covariance: float
    drift_variance: float
    first_delay: float
    sightings: int
    last_slide: float

    def __init__(self) -> None:
        self.last_slide = 0.0
        self.begin(Sighting(0.0, 0.0, 0.0))

    @compiled
    def begin(self, sighting: Sighting) -> None:
        self.time, self.drift, self.sightings = sighting.time, 0.0, 1
        self.delay = self.first_delay = sighting.delay
        self.delay_variance = sighting.error**2
        self.covariance, self.drift_variance = 0.0, _LIKELY_DRIFT**2

    @compiled
    def jump(self, sighting: Sighting) -> None:
        """Begin at another delay. The clocks are the same ones, so keep what is known of their drift."""
        drift, drift_variance = self.drift, self.drift_variance
        self.begin(sighting)
        self.drift, self.drift_variance = drift, drift_variance

    @compiled
    def step(self, sighting: Sighting) -> bool:
        """Jump, and return whether the steps amount to a slide: speech that plays at another speed.

        Such steps are small and go the same way, and nothing confirms the delay between them.
        """
        slide = (sighting.delay - self.delay) / max(sighting.time - self.time, 1e-3)
        is_slide = self.sightings == 1 and abs(slide) < _FASTEST_SLIDE and sighting.error > _CLEAR_ERROR
        slides = is_slide and slide * self.last_slide > 0
        if slides:
            self.drift, self.drift_variance = (slide + self.last_slide) / 2, (slide / 4) ** 2
        self.last_slide = slide if is_slide else 0.0
        self.jump(sighting)
        return slides

    @compiled
    def update(self, sighting: Sighting) -> bool:
        """Take in a sighting and return True, unless it is too far from the prediction."""
        elapsed = sighting.time - self.time
        predicted = self.delay + self.drift * elapsed
        drift_variance = self.drift_variance + _DRIFT_WANDER * abs(elapsed)
        covariance = self.covariance + drift_variance * elapsed
        variance = self.delay_variance + (self.covariance + covariance) * elapsed
        surprise, spread = sighting.delay - predicted, variance + sighting.error**2
        if abs(surprise) > max(SIGMAS * math.sqrt(spread), LEAST_DRIFT):
            return False
        self.time, self.sightings = sighting.time, self.sightings + 1
        self.delay = predicted + surprise * variance / spread
        self.drift += surprise * covariance / spread
        self.delay_variance = variance - variance * variance / spread
        self.covariance = covariance - variance * covariance / spread
        self.drift_variance = drift_variance - covariance * covariance / spread
        return True

    @compiled
    def update_loosely(self, sighting: Sighting) -> None:
        """Take in a sighting however far off it is, as speech that was stretched in time drifts like no clock."""
        self.delay_variance = max(self.delay_variance, sighting.error**2 / (self.sightings + 1))
        if abs(sighting.delay - self.delay_at(sighting.time)) > 2 * sighting.error:
            self.drift_variance = max(self.drift_variance, _LIKELY_STRETCH**2)
        if not self.update(sighting):
            self.jump(sighting)

    @compiled
    def has_moved(self) -> bool:
        doubt = SIGMAS * math.sqrt(self.delay_variance)
        return abs(self.delay - self.first_delay) > max(doubt, LEAST_DRIFT)

    @compiled
    def delay_at(self, time: float) -> float:
        return self.delay + self.sure_drift() * (time - self.time)

    @compiled
    def sure_drift(self) -> float:
        """Return the drift if it is certain, and otherwise 0, since a long pause would magnify a guess."""
        return self.drift if self.drift**2 > 3**2 * self.drift_variance else 0.0
