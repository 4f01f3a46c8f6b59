"""Polyphase resampling of both streams, from their input rings into rings at a common rate."""

from typing import Any

from streamndr.dsp.fft import SHORT_FRAME
from streamndr.dsp.polyphase import GROUP, Conversion, Polyphase
from streamndr.dsp.ring import Ring
from streamndr.dsp.stream import Stream
from streamndr.dsp.timeline import Timeline
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import LANES, REGISTER_LANES, Vector, floats, halves, load, multiply_add, totals


class Resampled(Struct):
    stream: Stream
    filter: Polyphase
    output: Ring

    def __init__(self, stream: Stream, filter: Polyphase, history: int, run: int) -> None:
        self.stream, self.filter, self.output = stream, filter, Ring(history, run)

    @compiled
    def position_for(self, outputs: int) -> int:
        """Return the position that the stream must reach to give `outputs` samples."""
        return self.stream.skipped + self.filter.inputs_for(outputs)

    @compiled
    def outputs_with(self, more: int) -> int:
        """Return how many samples could be made if the stream had `more`."""
        return self.filter.outputs_from(self.stream.written + more - self.stream.skipped)

    @compiled
    def final_length(self) -> int:
        return self.filter.resampled_length(self.stream.length - self.stream.skipped)


class Resampler(Struct):
    """The outputs are aligned, because the delay is already in the streams' read positions."""

    clean: Resampled
    processed: Resampled
    timeline: Timeline
    rate: int
    same_rate: bool
    made: int
    """Output samples so far."""
    rewinds: int
    """Those of the timeline that it has followed."""

    def __init__(self, timeline: Timeline, conversion: Conversion, history: int, run: int = SHORT_FRAME) -> None:
        """It keeps `history` output samples, of which any `run` can be read in one piece."""
        streams = timeline.clean, timeline.processed
        filters = {rate: Polyphase(rate, conversion) for rate in {stream.rate for stream in streams}}
        self.clean, self.processed = (Resampled(stream, filters[stream.rate], history, run) for stream in streams)
        self.same_rate = len(filters) == 1
        self.timeline, self.rate, self.made, self.rewinds = timeline, conversion.rate, 0, 0

    @compiled
    def advance(self, outputs: int) -> None:
        """Make output samples until there are at least `outputs`. The caller sees to it that the input is there."""
        timeline = self.timeline
        if self.rewinds != timeline.rewinds:
            self.rewinds, self.made = timeline.rewinds, max(outputs - self.clean.output.margin, 0) // GROUP * GROUP
        groups = (outputs - self.made + GROUP - 1) // GROUP
        if groups > 0:
            # Two streams that share a filter share each load of its taps.
            _resample(self.clean, self.processed if self.same_rate else self.clean, self.made, groups)
            if not self.same_rate:
                _resample(self.processed, self.processed, self.made, groups)
            made = self.made + GROUP * groups
            if timeline.silent_until:
                silent = (timeline.silent_until - timeline.clean.skipped / timeline.clean.rate) * self.rate
                for position in range(self.made, min(int(silent + 1e-6), made)):
                    self.processed.output.put(position, floats(0, 1))
            self.made = made

    @compiled
    def final_length(self) -> int:
        """Return how much is to be scored, once the streams' ends are known."""
        clean = self.clean.final_length()
        return min(clean, max(self.processed.final_length(), clean - int(self.timeline.excused_at_end() * self.rate)))


@compiled
def _resample(first: Resampled, second: Resampled, output: int, groups: int) -> None:
    if first.filter.up == first.filter.down:
        _copy(first, output, groups)
        _copy(second, output, groups)
    else:
        _filter(first, second, output, groups)


@outlined
def _filter(first: Resampled, second: Resampled, output: int, groups: int) -> None:
    filter, first_ring, second_ring = first.filter, first.stream.ring, second.stream.ring
    span, period = filter.span, len(filter.starts)
    first_skipped, second_skipped = first.stream.skipped, second.stream.skipped
    repeats, phase = divmod(output // GROUP, period)
    for group in range(groups):
        start = repeats * filter.stride + filter.starts[phase]
        first_at = first_ring.index(start + first_skipped)
        second_at = second_ring.index(start + second_skipped)
        sums = _no_sums()
        at = 0
        while at < span:
            inputs = (first_ring.samples, first_at + at), (second_ring.samples, second_at + at)
            sums = _add_products(sums, inputs, filter.taps, GROUP * (phase * span + at))
            at += LANES
        first_outputs, second_outputs = _outputs(sums)
        first.output.put(output + GROUP * group, first_outputs)
        second.output.put(output + GROUP * group, second_outputs)
        phase += 1
        if phase == period:
            repeats, phase = repeats + 1, 0


@compiled
def _copy(signal: Resampled, output: int, groups: int) -> None:
    ring, stop = signal.stream.ring, output + GROUP * groups
    while output < stop:
        at = ring.index(output + signal.stream.skipped)
        if output % LANES or stop - output < LANES:
            signal.output.put(output, load(ring.samples, at, GROUP))
            output += GROUP
        else:
            signal.output.put(output, load(ring.samples, at, LANES))
            output += LANES


@unrolled
def _no_sums() -> Any:
    return [floats(0, REGISTER_LANES)] * (2 * GROUP)


@unrolled
def _add_products(sums: Any, inputs: Any, taps: Floats, at: int) -> Any:
    """Add LANES samples of each stream, given as (array, start), to the sum for each output of the group."""
    sums = list(sums)
    for part in range(0, LANES, REGISTER_LANES):
        streams = [load(samples, start + part, REGISTER_LANES) for samples, start in inputs]
        for output in range(GROUP):
            weights = load(taps, at + LANES * output + part, REGISTER_LANES)
            for index, samples in zip((output, GROUP + output), streams, strict=True):
                sums[index] = multiply_add(samples, weights, sums[index])
    return sums


@unrolled
def _outputs(sums: Any) -> tuple[Vector, Vector]:
    return halves(totals(sums))
