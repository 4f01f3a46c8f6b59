"""One loop runs per hop. Every decision in it depends on the hop count, and none on where a push ended."""

from streamndr.catalogue import MEASURES
from streamndr.dsp.activity import Activity
from streamndr.dsp.frame import FRAME, HOP, Frame
from streamndr.dsp.stream import CallerSamples
from streamndr.kernel.readiness import Readiness
from streamndr.kernel.readings import LatestReading, Predictor, Rows
from streamndr.measures.results import SLOTS, Results
from streamndr.native.cache import KERNEL_DIGEST
from streamndr.native.compiler import compiled
from streamndr.native.plugins import Plugin, finish_all, step_all
from streamndr.native.structs import Struct
from streamndr.options import Settings

TAG = int.from_bytes(KERNEL_DIGEST[:7])
"""Marks a state as laid out for this very kernel."""

_TIME, _DELAY = SLOTS["time"], SLOTS["delay"]
_POST_EVERY = 128  # Hops, within one long push.


class Engine(Struct):
    tag: int
    size: int
    """The bytes in the whole state."""
    longest_wait: float
    """The seconds of one stream that can wait for the other. At 0, the caller keeps what is not yet needed."""
    slack: float
    """The seconds more that the rings have room for, because a lock or a jump can add to what is waiting."""
    needs_spectra: bool
    """False if no measure wants the paper's front end."""
    frame: Frame
    activity: Activity
    measures: list[Plugin]
    steering: list[Plugin]
    """What sets the delay for the next hop, if anything does."""
    results: Results
    predictor: Predictor
    readiness: Readiness
    rows: Rows
    latest: LatestReading
    locked: bool
    """As of the newest reading."""

    def __init__(self, frame: Frame, settings: Settings, rows: Rows, longest_wait: float, slack: float) -> None:
        self.tag, self.size, self.longest_wait, self.slack, self.needs_spectra = TAG, 0, longest_wait, slack, True
        self.frame, self.activity = frame, Activity(min(settings.k_frames, settings.l_frames))
        self.measures, self.steering = [], []
        self.results, self.predictor = Results(), Predictor(settings.model)
        windows = [getattr(settings, MEASURES[name].window) for name in settings.measures]
        self.readiness = Readiness(max(windows, default=1))
        self.rows, self.latest, self.locked = rows, LatestReading(), False

    @compiled
    def hops_due(self, more_clean: int, more_processed: int) -> int:
        """Return how many hops more samples would complete. A change of delay can only make it fewer."""
        resampler = self.frame.resampler
        outputs = min(resampler.clean.outputs_with(more_clean), resampler.processed.outputs_with(more_processed))
        return max((outputs - FRAME) // HOP + 1 - self.frame.index, 0)

    @compiled
    def can_hold(self, more_clean: int, more_processed: int) -> bool:
        timeline = self.frame.timeline
        waiting = abs(timeline.lead(more_clean, more_processed))
        return not self.longest_wait or waiting <= max(self.longest_wait, abs(timeline.lead(0, 0))) + 1e-9

    @compiled
    def run(self, clean: CallerSamples, processed: CallerSamples, out: int, room: int, is_last: bool) -> int:
        """Take in two blocks and write up to `room` rows at the address `out`. Return how many hops were scored."""
        frame, timeline, resampler = self.frame, self.frame.timeline, self.frame.resampler
        clean_taken = processed_taken = hops = 0
        if is_last:
            timeline.end()
        while True:
            if is_last:
                if resampler.final_length() < frame.end():
                    break
            else:
                clean_needed = resampler.clean.position_for(frame.end())
                processed_needed = resampler.processed.position_for(frame.end())
                clean_taken = timeline.clean.take(clean, clean_taken, clean_needed)
                processed_taken = timeline.processed.take(processed, processed_taken, processed_needed)
                if timeline.clean.written < clean_needed or timeline.processed.written < processed_needed:
                    break
            if hops == room:  # Only if two threads push at once, but even then memory must be safe.
                break
            self._hop(out + hops * self.rows.size)
            hops += 1
            if hops % _POST_EVERY == 0:
                self._post()
        if self.longest_wait:
            self._hold_the_rest(clean, clean_taken, processed, processed_taken)
        if is_last:
            finish_all(self.measures)
            finish_all(self.steering)
        if hops:
            self._post()
        return hops

    @compiled
    def _hop(self, row: int) -> None:
        frame, results, timeline = self.frame, self.results, self.frame.timeline
        if self.needs_spectra:
            frame.analyse()
            self.activity.step(frame)
        step_all(self.measures)
        self.predictor.step(results.values)
        self.readiness.step(frame, self.activity.active)
        results.close_frame(frame, self.readiness.ready, self.activity)
        results.values[_TIME], results.values[_DELAY] = frame.time(), timeline.delay
        self.locked = timeline.locked
        if self.rows.size:
            self.rows.write(row, results.values, self._flags())
        if not timeline.ended:
            step_all(self.steering)
        if timeline.locked and not self.locked:
            self.readiness.filled = 0
            if timeline.jumped and not self.readiness.ever_ready:  # What was scored so far was out of line.
                results.start_over()
        frame.move_on()

    @compiled
    def _hold_the_rest(
        self, clean: CallerSamples, clean_taken: int, processed: CallerSamples, processed_taken: int
    ) -> None:
        """Store what must wait for the next push."""
        timeline = self.frame.timeline
        timeline.clean.take(clean, clean_taken, timeline.clean.written + clean.length)
        timeline.processed.take(processed, processed_taken, timeline.processed.written + processed.length)
        if abs(timeline.lead(0, 0)) > self.longest_wait + self.slack + 1e-6:  # Jumps within this push overran a ring.
            self.mark_gap()

    @compiled
    def mark_gap(self) -> None:
        """Distrust every frame that has samples from before now."""
        timeline = self.frame.timeline
        self.readiness.gap = timeline.clean.written / timeline.clean.rate + max(-timeline.lead(0, 0), 0.0)

    @compiled
    def _flags(self) -> tuple[bool, bool, bool]:
        return self.locked, self.readiness.ready, self.activity.active

    @compiled
    def _post(self) -> None:
        self.latest.post(self.results.values, self._flags())
