"""Polyphase resampling of both streams, from their input rings into rings at a common rate."""

from typing import Any, ClassVar

import numpy as np

from streamndr.dsp.fft import SHORT_FRAME
from streamndr.dsp.polyphase import Conversion, Polyphase, first_output
from streamndr.dsp.ring import Ring
from streamndr.dsp.stream import Stream
from streamndr.dsp.timeline import Timeline
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Floats, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import (
    LANES,
    REGISTER_LANES,
    Vector,
    backwards,
    floats,
    load,
    multiply_add,
    pick,
    totals,
    whole_number,
)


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

    group: ClassVar[int] = 4
    """That of its conversion. It is compiled into the code."""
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
        assert conversion.group == self.group
        streams = timeline.clean, timeline.processed
        filters = {rate: Polyphase(rate, conversion) for rate in {stream.rate for stream in streams}}
        self.clean, self.processed = (Resampled(stream, filters[stream.rate], history, run) for stream in streams)
        self.same_rate = len(filters) == 1
        self.timeline, self.rate, self.made, self.rewinds = timeline, conversion.rate, first_output(self.group), 0

    @compiled
    def advance(self, outputs: int) -> None:
        """Make output samples until there are at least `outputs`. The caller sees to it that the input is there."""
        timeline, (group, first) = self.timeline, _grouping(self)
        if self.rewinds != timeline.rewinds:
            self.rewinds = timeline.rewinds
            self.made = first + max(outputs - self.clean.output.margin, 0) // group * group
        if outputs > self.made:
            made = self.made + (outputs - self.made + group - 1) // group * group
            # Two streams that share a filter share each load of its taps.
            self._resample(self.clean, self.processed if self.same_rate else self.clean, made)
            if not self.same_rate:
                self._resample(self.processed, self.processed, made)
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
    def _resample(self, first: Resampled, second: Resampled, stop: int) -> None:
        if first.filter.up == first.filter.down:
            _copy(first, self.made, stop)
            _copy(second, self.made, stop)
        else:
            self._filter(first, second, stop)

    @outlined
    def _filter(self, first: Resampled, second: Resampled, stop: int) -> None:
        filter, first_ring, second_ring = first.filter, first.stream.ring, second.stream.ring
        span, length, period, (group, lowest) = filter.span, filter.mirrored_length, len(filter.starts), _grouping(self)
        first_skipped, second_skipped, output = first.stream.skipped, second.stream.skipped, self.made
        repeats, phase = divmod((output - lowest) // group, period)
        while output < stop:
            start = repeats * filter.stride + filter.starts[phase]
            first_at, second_at = first_ring.index(start + first_skipped), second_ring.index(start + second_skipped)
            inputs, sums, at = ((first_ring.samples, first_at), (second_ring.samples, second_at)), _no_sums(self), 0
            if length:
                while 2 * at < length:
                    sums, at = _add_pairs(sums, inputs, at, length, filter.taps), at + REGISTER_LANES
                first_outputs, second_outputs = _outputs(sums, True)
            else:
                while at < span:
                    sums, at = _add_products(sums, inputs, at, filter.taps, group * phase * span), at + REGISTER_LANES
                first_outputs, second_outputs = _outputs(sums, False)
            first.output.put(output, first_outputs)
            second.output.put(output, second_outputs)
            output, phase = output + group, phase + 1
            if phase == period:
                repeats, phase = repeats + 1, 0


class ResamplerInFives(Resampler):
    group = 5


@compiled
def _copy(signal: Resampled, output: int, stop: int) -> None:
    ring = signal.stream.ring
    while output + LANES <= stop:
        signal.output.put(output, load(ring.samples, ring.index(output + signal.stream.skipped), LANES))
        output += LANES
    for position in range(output, stop):
        signal.output.put(position, load(ring.samples, ring.index(position + signal.stream.skipped), 1))


@unrolled
def _grouping(resampler: Any) -> tuple[int, int]:
    """Return the outputs in a group, and the first of the first."""
    group = resampler.kind.struct.group
    return whole_number(group), whole_number(first_output(group))


@unrolled
def _no_sums(resampler: Any) -> Any:
    """Return a sum for each stream and each output of a group."""
    return [[floats(0, REGISTER_LANES)] * resampler.kind.struct.group] * 2


@unrolled
def _add_products(sums: Any, inputs: Any, at: int, taps: Floats, taps_at: int) -> Any:
    """Add a register of samples of each stream, given as (array, start), to the sums."""
    terms = [[load(samples, start + at, REGISTER_LANES)] * len(sums[0]) for samples, start in inputs]
    return _weighted(sums, terms, at, taps, taps_at)


@unrolled
def _add_pairs(sums: Any, inputs: Any, at: int, length: int, taps: Floats) -> Any:
    """The same for a register from each end of `length` samples."""
    terms, group = [], len(sums[0])
    for samples, start in inputs:
        early = load(samples, start + at, REGISTER_LANES)
        late = backwards(load(samples, start + length - at - REGISTER_LANES, REGISTER_LANES))
        difference = early - late
        sum_ = multiply_add(late, 2, difference)  # Keeping `early` as well would take more registers than AVX2 has.
        terms.append([sum_] * (group - group // 2) + [difference] * (group // 2))
    return _weighted(sums, terms, at, taps, 0)


def _weighted(sums: Any, terms: list[list[Vector]], at: int, taps: Floats, taps_at: int) -> Any:
    sums, group = [list(stream) for stream in sums], len(sums[0])
    taps_at += group * (at & -LANES) + (at & (LANES - 1))
    for output in range(group):
        weights = load(taps, taps_at + LANES * output, REGISTER_LANES)
        for stream in range(2):
            sums[stream][output] = multiply_add(terms[stream][output], weights, sums[stream][output])
    return sums


@unrolled
def _outputs(sums: Any, are_paired: bool) -> list[Vector]:
    group = len(sums[0])
    if 2 * group <= REGISTER_LANES:
        both = totals([*sums[0], *sums[1]])
        outputs = [pick(both, both, range(first, first + group)) for first in (0, group)]
    else:
        outputs = list(map(totals, sums))
    signs = np.sign(np.arange(group) - (group - 1) / 2)
    return [multiply_add(backwards(values), signs, values) for values in outputs] if are_paired else outputs
