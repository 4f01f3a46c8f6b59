"""Writes the course from the aligner's sightings. A leg lasts from one step of the delay to the next, and may drift."""

import math

from streamndr.dsp.alignment.log import SightingLog
from streamndr.dsp.alignment.tracker import Tracker, zero_if_within_error
from streamndr.dsp.alignment.walk import Walk
from streamndr.dsp.alignment.waveforms import ENVELOPE_ERROR, MANY_FRAMES, Sighting
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.dsp.timeline import STEP
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Struct

_SHORTEST_LEG = 10  # Hops. A step this soon after another says that the first was a pitch period out.
_AT_ONCE = 128  # Hops. A first lock this soon, at no delay, changes nothing that was scored.
_RECENT = 250  # The hops that are mended when the delay turns out to drift.


@compiled
def is_from_waveforms(sighting: Sighting) -> bool:
    return sighting.error < ENVELOPE_ERROR


class Legs(Struct):
    walk: Walk
    tracker: Tracker
    log: SightingLog
    has_begun: bool
    has_stepped: bool
    """A leg has begun, and the walk has yet to come back to where the aligner left off."""
    next_hop: int
    start: int
    """The hop at which this leg began."""
    delay_before: float
    speech_frames: int
    """Since then."""
    drifts: bool
    """The course follows the tracker. Until then it holds still."""

    def __init__(self, walk: Walk, log_rows: int) -> None:
        self.walk, self.tracker, self.log = walk, Tracker(), SightingLog(log_rows)
        self.has_begun = self.has_stepped = self.drifts = False
        self.delay_before = math.nan
        self.next_hop = self.start = self.speech_frames = 0

    @compiled
    def is_news(self) -> bool:
        """Tell whether the walk is at a frame that the aligner has not seen, and take it as seen."""
        is_news = self.walk.hop >= self.next_hop and not self.walk.is_left_out
        if is_news:
            self.next_hop = self.walk.hop + 1
        return is_news

    @compiled
    def begin(self, sighting: Sighting, hop: int, seen_until: int) -> None:
        """Take a new delay from a hop on. The frames up to `seen_until` have been searched at it."""
        walk, frame = self.walk, self.walk.frame
        # A leg that nothing confirmed, and that leads back to the delay before it, was a match by chance.
        was_chance = self.tracker.sightings == 1 and abs(sighting.delay - self.delay_before) < STEP / 4
        if hop >= self.start + _SHORTEST_LEG and not was_chance:
            self.drifts |= self.tracker.step(sighting)
            self.delay_before = frame.timeline.delay
        else:
            hop, self.drifts = self.start if hop else 0, False
            self.tracker.jump(sighting)
        self.log.add(
            sighting,
            frame.centre(frame.index + hop - walk.hop) if hop else 0.0,
            self.tracker.sure_drift() * self.drifts,
        )
        delay = frame.timeline.on_a_sample(zero_if_within_error(sighting.delay, sighting.error))
        if self.has_begun or delay or walk.hop > _AT_ONCE:
            walk.course.change(hop, delay)
        self.start, self.next_hop, self.speech_frames = hop, max(self.hop_of(seen_until), hop) + 1, 0
        self.has_begun = self.has_stepped = frame.timeline.locked = True

    @compiled
    def extend(self, sighting: Sighting) -> bool:
        """Add a sighting to this leg and return True, unless it does not fit."""
        fits = self.tracker.update(sighting)
        if fits:
            self._note(sighting, self.tracker.has_moved())
        return fits

    @outlined
    def extend_loosely(self, sighting: Sighting) -> None:
        self.tracker.update_loosely(sighting)
        self._note(sighting, self.tracker.has_moved())

    @compiled
    def bend(self, sighting: Sighting) -> None:
        """Go on from a sighting that is too far off for the track, and too near for a step."""
        self.tracker.begin(sighting)
        self.drifts = True
        self._note(sighting, True)

    @compiled
    def lose_lock(self) -> None:
        frame = self.walk.frame
        frame.timeline.locked = False
        self.log.add(Sighting(frame.centre(frame.index), math.nan, math.nan), math.nan, 0.0)

    @compiled
    def follow_drift(self) -> None:
        frame = self.walk.frame
        if self.drifts and not self.has_stepped:
            self.walk.course.drift_to(self.tracker.delay_at(frame.centre(frame.index + 1)))

    @compiled
    def remeasured_from(self) -> int:
        """Return the hop from which a better measurement of this leg holds. If it slides, that is not for long."""
        slide = abs(self.tracker.delay - self.tracker.first_delay)
        return max(self.start, self.walk.hop - 2 * MANY_FRAMES) if self.drifts or slide > HOP_SECONDS else self.start

    @compiled
    def first_frame(self) -> int:
        return max(self.start - self.walk.left_out, 0)

    @compiled
    def hop_of(self, index: int) -> int:
        return index + self.walk.left_out

    @compiled
    def frame_at(self, time: float) -> int:
        frame = self.walk.frame
        return frame.index + round((time - frame.centre(frame.index)) / HOP_SECONDS)

    @outlined
    def _note(self, sighting: Sighting, has_moved: bool) -> None:
        walk, tracker = self.walk, self.tracker
        self.log.add(sighting, math.nan, tracker.sure_drift() * self.drifts)
        if has_moved and not self.drifts:  # Coherence sees even this little, so the recent frames are scored again.
            now = tracker.delay + tracker.drift * (walk.frame.centre(walk.frame.index) - tracker.time)
            walk.course.slope(max(self.start, walk.hop - _RECENT), now, tracker.drift * HOP_SECONDS)
            self.drifts = True
