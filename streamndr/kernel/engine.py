"""One loop runs per hop. Every decision in it depends on the hop count, and none on where a push ended."""

import math

import numpy as np

from streamndr.catalogue import MEASURES
from streamndr.dsp.activity import Activity
from streamndr.dsp.alignment.course import NEVER, Course
from streamndr.dsp.alignment.walk import Walk
from streamndr.dsp.frame import FRAME, HOP, HOP_SECONDS, Frame
from streamndr.dsp.stream import CallerSamples
from streamndr.kernel.checkpoints import EVERY, Checkpoints
from streamndr.kernel.readiness import Readiness
from streamndr.kernel.readings import LatestReading, Predictor, Rows
from streamndr.measures.results import SLOTS, Results
from streamndr.native.cache import KERNEL_DIGEST
from streamndr.native.compiler import compiled
from streamndr.native.plugins import Plugin, finish_all, step_all
from streamndr.native.structs import Doubles, Struct
from streamndr.options import Settings

TAG = int.from_bytes(KERNEL_DIGEST[:7])
"""Marks a state as laid out for this very kernel."""

_TIME, _DELAY = SLOTS["time"], SLOTS["delay"]
_SHORT_PUSH, _FRAMES_PER_HOP = 32, 6  # A short push with a deadline leaves the rest of a mend to later ones.


def longest_window(settings: Settings) -> int:
    return max((getattr(settings, MEASURES[name].window) for name in settings.measures), default=1)


class Engine(Struct):
    tag: int
    size: int
    """The bytes in the whole state."""
    longest_wait: float
    """The seconds of one stream that can wait for the other. At 0, the caller keeps what is not yet needed."""
    is_finished: bool
    is_outgrown: bool
    """The delay has grown past what the rings hold, so audio was lost."""
    needs_spectra: bool
    """False if no measure wants the paper's front end."""
    frame: Frame
    walk: Walk
    checkpoints: Checkpoints
    activity: Activity
    measures: list[Plugin]
    steering: list[Plugin]
    """What sets the delay and the gain for the hops to come, if anything does."""
    results: Results
    summaries: Doubles
    """Room for `summarise` to work in."""
    predictor: Predictor
    readiness: Readiness
    rows: Rows
    latest: LatestReading
    clean_taken: int
    processed_taken: int
    """How much of each block of this push is in the rings."""
    next_row: int
    """The first hop that has had no row. One that is scored again gets no second."""

    def __init__(self, frame: Frame, settings: Settings, rows: Rows, longest_wait: float, history: int) -> None:
        """`history` is how many hops it can go back to score them again."""
        self.tag, self.size, self.longest_wait = TAG, 0, longest_wait
        self.is_finished, self.is_outgrown, self.needs_spectra = False, False, True
        self.frame, self.walk = frame, Walk(frame, Course(history + EVERY))
        self.checkpoints = Checkpoints(self.walk, longest_window(settings), history)
        self.activity = Activity(min(settings.k_frames, settings.l_frames), history + EVERY)
        self.measures, self.steering = [], []
        self.results, self.predictor = Results(), Predictor(settings.model)
        self.summaries = np.zeros(len(SLOTS))
        self.readiness = Readiness(longest_window(settings), history + EVERY)
        self.rows, self.latest = rows, LatestReading()
        self.clean_taken = self.processed_taken = self.next_row = 0

    def begin_with_hindsight(self, delay: float | None, gain: float, opening_peak: float, *, trim: bool) -> None:
        """Take what earlier passes over whole signals have found. `opening_peak` is `Activity.known_peak`."""
        frame = self.frame
        frame.timeline.excuses_start = frame.timeline.excuses_end = trim
        frame.gain, self.activity.known_peak = gain, opening_peak
        if delay is None:  # The search is over, so there is no lock to wait for.
            self.readiness.patience = 0
        else:
            self.walk.begin_at(delay)

    @compiled
    def hops_due(self, more_clean: int, more_processed: int) -> int:
        """Return how many rows more samples would complete, if the delay stays as it is."""
        resampler = self.frame.resampler
        outputs = min(resampler.clean.outputs_with(more_clean), resampler.processed.outputs_with(more_processed))
        return max((outputs - FRAME) // HOP + 1 + self.walk.left_out - self.next_row, 0)

    @compiled
    def last_rows(self) -> int:
        """Return the most rows that finishing can give."""
        return self.hops_due(0, 0) + math.ceil(abs(self.lead(0, 0)) / HOP_SECONDS) + 2

    @compiled
    def hops_in(self, clean: int, processed: int) -> int:
        """Return the most hops that blocks of these lengths can complete."""
        timeline = self.frame.timeline
        return int(max(clean / timeline.clean.rate, processed / timeline.processed.rate) / HOP_SECONDS - 1e-9) + 2

    @compiled
    def lead(self, more_clean: int, more_processed: int) -> float:
        """Return how many seconds clean would be ahead of processed, once aligned, with more samples of each."""
        clean, processed = self.frame.timeline.clean, self.frame.timeline.processed
        ahead = (clean.written + more_clean) / clean.rate - (processed.written + more_processed) / processed.rate
        return ahead + self.walk.course.onward

    @compiled
    def can_hold(self, more_clean: int, more_processed: int) -> bool:
        waiting = abs(self.lead(more_clean, more_processed))
        return not self.longest_wait or waiting <= max(self.longest_wait, abs(self.lead(0, 0))) + 1e-9

    @compiled
    def run(
        self, clean: CallerSamples, processed: CallerSamples, out: int, room: int, is_last: bool, has_deadline: bool
    ) -> int:
        """Take in two blocks and write up to `room` rows at the address `out`. Return how many there were."""
        frame, walk, timeline = self.frame, self.walk, self.frame.timeline
        self.clean_taken = self.processed_taken = rows = 0
        if is_last:
            self.is_finished = True
            timeline.clean.end()
            timeline.processed.end()
        hops = self.hops_in(clean.length, processed.length)
        for _ in range(_FRAMES_PER_HOP * hops if has_deadline and hops < _SHORT_PUSH else NEVER):
            self.checkpoints.keep_up()
            walk.steer()
            is_past_the_end = timeline.has_an_end() and frame.resampler.final_length() < frame.end()
            if not self._read_frame(clean, processed, is_past_the_end):
                break
            if is_past_the_end and not self._goes_past_the_end(is_last):
                if not self.checkpoints.will_go_back():
                    break
            elif walk.insertion.left:
                walk.pass_over_insertion()
            elif rows == room and walk.hop >= self.next_row and not is_last:
                break
            else:
                rows += self._hop(out + rows * self.rows.size, rows < room and self.rows.size > 0)
        self.latest.post(self.results.values)
        if self.longest_wait and not is_last:
            self._hold_the_rest(clean, processed)
        return rows

    @compiled
    def _read_frame(self, clean: CallerSamples, processed: CallerSamples, is_past_the_end: bool) -> bool:
        """Take from the blocks as much as the frame needs, and return whether they had it."""
        resampler, end = self.frame.resampler, self.frame.end()
        first, second = resampler.clean.stream, resampler.processed.stream
        # The measures' very last samples need as much look-ahead as any filter has.
        clean_needed = resampler.clean.position_for(end) + is_past_the_end * first.ring.margin
        processed_needed = resampler.processed.position_for(end) + is_past_the_end * second.ring.margin
        self.clean_taken = first.take(clean, self.clean_taken, clean_needed)
        self.processed_taken = second.take(processed, self.processed_taken, processed_needed)
        return first.written >= clean_needed and second.written >= processed_needed

    @compiled
    def _hop(self, row: int, has_room: bool) -> bool:
        """Score the frame, and return whether it got a row."""
        frame, walk, activity, results = self.frame, self.walk, self.activity, self.results
        if self.needs_spectra:
            frame.analyse()
            activity.step(frame, walk.hop)
        walk.decide_if_left_out(activity.may_be_speech)
        has_row = False
        if walk.is_left_out or frame.timeline.ended:
            results.coverage.miss(activity)
        else:
            has_row = walk.hop >= self.next_row and has_room
            if not has_row:
                self.latest.post(results.values)
            step_all(self.measures)
            self.predictor.step(results.values)
            self.readiness.step(frame, walk.hop, activity.active)
            results.close_frame(frame, self.readiness.ready, activity)
        if has_row:
            results.values[_TIME], results.values[_DELAY] = frame.time(), frame.timeline.delay
            flags = frame.timeline.locked, self.readiness.ready, activity.active
            self.rows.write(row, results.values, flags)
            self.latest.note(flags)
        self.next_row = max(self.next_row, walk.hop + 1)
        step_all(self.steering)
        walk.move_on()
        return has_row

    @compiled
    def _goes_past_the_end(self, is_last: bool) -> bool:
        """Conclude the measures. Then tell whether there is clean left to count, or processed left to search."""
        frame, timeline, resampler = self.frame, self.frame.timeline, self.frame.resampler
        if not timeline.ended:
            self.walk.conclude()
            finish_all(self.measures)
        if self.needs_spectra and resampler.clean.final_length() >= frame.end():
            return True
        if timeline.searching and resampler.processed.final_length() >= frame.end():
            return True
        if is_last:
            finish_all(self.steering)
        return False

    @compiled
    def _hold_the_rest(self, clean: CallerSamples, processed: CallerSamples) -> None:
        """Store what must wait for the next push."""
        frame, first, second = self.frame, self.frame.timeline.clean, self.frame.timeline.processed
        first.take(clean, self.clean_taken, first.written + clean.length - self.clean_taken)
        second.take(processed, self.processed_taken, second.written + processed.length - self.processed_taken)
        start, silent = HOP * frame.index, max(frame.timeline.silent_until - frame.time(), 0.0)
        self.is_outgrown = not (
            first.holds(frame.resampler.clean.position_for(start))
            and second.holds(frame.resampler.processed.position_for(start) + int(silent * second.rate))
        )

    @compiled
    def mark_gap(self) -> None:
        """Distrust every frame that has samples from before now."""
        clean = self.frame.timeline.clean
        self.readiness.gaps.latest = clean.written / clean.rate + max(-self.lead(0, 0), 0.0)
