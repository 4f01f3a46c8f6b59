"""Follows the course one clean hop at a time, and decides what becomes of audio that was dropped or inserted."""

import math

from streamndr.dsp.alignment.course import Course
from streamndr.dsp.alignment.insertion import Insertion
from streamndr.dsp.frame import FRAME, HOP, HOP_SECONDS, RATE, Frame
from streamndr.dsp.timeline import STEP
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Cumulative

LONGEST_PERIOD = 0.015
"""Time-stretching repeats or drops single pitch periods. A step that short leaves no gap to be judged."""

# Weak sounds and the gaps between words belong to the speech. So each hop of speech vouches for some quiet ones after
# it: up to a word's tail where it was kept, and up to a breath where it was cut out along with them.
_QUIET_PER_HOP, _TAIL, _BREATH = 16, 24, 250


class Walk(Cumulative):
    frame: Frame
    course: Course
    insertion: Insertion
    hop: int
    """The clean hop that the frame is at."""
    origin: int
    """The clean sample at which hop 0 begins."""
    left_out: int
    """The hops before this one that are in no frame, so that the speech on both sides of them joins up."""
    wanted: float
    """The delay that the course last asked for."""
    delay: float
    """The delay that the read positions were last set to."""
    silent_until: float
    quiet_speech: int
    """How many more quiet hops count as part of the speech."""
    is_left_out: bool
    """This hop is a pause that processed dropped, or comes before a start that is excused."""
    dropped: float
    dropped_at_end: float
    inserted: float
    """In seconds."""

    def __init__(self, frame: Frame, course: Course) -> None:
        self.frame, self.course, self.insertion = frame, course, Insertion()
        self.hop = self.origin = self.left_out = self.quiet_speech = 0
        self.wanted = self.delay = self.silent_until = self.dropped = self.dropped_at_end = self.inserted = 0.0
        self.is_left_out = False

    def begin_at(self, delay: float) -> None:
        """Start with a known delay. The later stream's beginning is cut off, where that loses no hop to judge."""
        timeline = self.frame.timeline
        timeline.locked = True
        if not delay:
            return
        clean, processed = timeline.clean, timeline.processed
        if delay < 0:
            # Whole hops stay, so that their speech is judged. The grid of hops then meets processed's first sample.
            hops = math.floor(-delay / HOP_SECONDS + 1e-6)
            self.origin = clean.start = max(round((-delay - hops * HOP_SECONDS) * clean.rate), 0)
            delay = -round(-delay * clean.rate) / clean.rate
        else:
            delay = timeline.on_a_sample(delay)
            processed.start = round(delay * processed.rate)
        self.course.onward = delay
        self.steer()

    @compiled
    def steer(self) -> None:
        """Move the read positions to this hop's delay. An insertion must then be passed over."""
        wanted = self.course.at(self.hop)
        if wanted != self.wanted:
            self._change_to(wanted)

    @outlined
    def _change_to(self, wanted: float) -> None:
        frame, timeline = self.frame, self.frame.timeline
        change, self.wanted = wanted - self.delay, wanted
        if self.hop == 0:
            self.delay, self.silent_until = wanted, max(-wanted, 0.0)
            self.dropped = 0.0 if timeline.excuses_start else self.silent_until
        elif change > LONGEST_PERIOD:
            self.insertion.left = change
        elif change < -LONGEST_PERIOD:  # Processed is silent until clean has caught up with it.
            self.delay, self.silent_until = wanted, max(self.silent_until, self._news_from()) - change
        # A little more than half a sample, so that a delay between two does not hop from one to the other.
        elif abs(change) * timeline.processed.rate > 0.6:
            self.delay = timeline.on_a_sample(wanted)
            frame.resampler.made = HOP * frame.index  # The overlap was resampled at the old delay.
        if self.hop and abs(change) > STEP:
            self.count_change(change)
        self.resume()

    @compiled
    def count_change(self, seconds: float) -> None:
        self.inserted += max(seconds, 0.0)
        self.dropped += max(-seconds, 0.0)

    @compiled
    def pass_over_insertion(self) -> None:
        """Go on through inserted audio by up to a hop, which must have been read."""
        insertion, timeline = self.insertion, self.frame.timeline
        end = self.frame.resampler.processed.position_for(self.frame.end())
        self.delay += insertion.pass_over(timeline.processed, end)
        if not insertion.left:
            self.delay = self.wanted
            timeline.intrusion_hops = insertion.noisy_hops
            timeline.intrusion_power = insertion.noise_energy / max(insertion.noisy_hops, 1)
            insertion.noisy_hops, insertion.noise_energy = 0, 0.0
        self.resume()

    @compiled
    def decide_if_left_out(self, is_speech: bool) -> None:
        """Decide whether this hop is left out."""
        timeline = self.frame.timeline
        is_missing = self.silent_until > 0 and self._news_from() + HOP_SECONDS <= self.silent_until + 1e-5
        is_excused = is_missing and timeline.excuses_start and not self.frame.index
        if timeline.has_an_end() and not timeline.searching:  # A search needs every frame, to tell their distance.
            is_missing |= (self._news_from() + timeline.delay) * timeline.processed.rate >= timeline.processed.length
        is_pause = not (is_speech or self.quiet_speech)
        quiet_speech = self.quiet_speech + (_QUIET_PER_HOP if is_speech else -1)
        self.quiet_speech = min(max(quiet_speech, 0), _BREATH if is_missing else _TAIL)
        self.is_left_out = is_excused or (is_missing and is_pause and not timeline.ended)

    @compiled
    def conclude(self) -> None:
        resampler = self.frame.resampler
        self.frame.timeline.ended = True
        self.dropped_at_end = max(resampler.final_length() - resampler.processed.final_length(), 0) / RATE

    @compiled
    def move_on(self) -> None:
        frame = self.frame
        self.hop += 1
        if self.is_left_out:
            self.left_out += 1
            frame.resampler.made = frame.end() - HOP if frame.index else 0
            self.resume()
        else:
            frame.index += 1
            frame.age += 1
            frame.timeline.intrusion_hops = 0

    @outlined
    def resume(self) -> None:
        """Bring the frame and the read positions to where the walk is."""
        frame, timeline = self.frame, self.frame.timeline
        frame.index = self.hop - self.left_out
        timeline.read_at(self.origin + int(self.left_out * HOP_SECONDS * timeline.clean.rate + 0.5), self.delay)
        timeline.silent_until = self.silent_until
        residue = self.wanted - timeline.delay
        timeline.residue = residue if self.wanted != self.delay and abs(residue) < STEP else 0.0

    @compiled
    def _news_from(self) -> float:
        """Return the time in the clean stream from which this frame has samples that no earlier one had."""
        return self.frame.time() - (HOP if self.frame.index else FRAME) / RATE
