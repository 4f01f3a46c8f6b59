"""Chooses the stretches of a timeline that are most worth a listen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np

from streamndr.offline.channels import split
from streamndr.offline.signals import SignalPair
from streamndr.report.limits import Limit
from streamndr.report.page.clock import Clock
from streamndr.report.page.document import Moment, reading
from streamndr.report.page.listening import LONGEST_EXCERPT, Excerpt, cut
from streamndr.report.timeline import UNTREATED, Timeline, describe
from streamndr.scores import Scores

Span = tuple[float, float]

_BEFORE, _AFTER = 3.0, 1.0  # A reading describes what came before it.
_LEAST_HOLE = 0.1
_NEARLY_BEST = 0.02  # Of a measure's range.


def worst_moments(timeline: Timeline, limits: Sequence[Limit], clock: Clock, count: int) -> list[Moment]:
    """Take turns among the measures, those with limits first, since each sees a different kind of damage."""
    limited = {limit.name for limit in limits}
    names = sorted((name for name in timeline.worst if not name.startswith(UNTREATED)), key=lambda n: n not in limited)
    taken: list[Span] = []
    queues = [_holes(timeline, taken), *(_worst_of(name, timeline, taken) for name in names)]
    found = (one for turn in zip_longest(*queues) for one in turn if one)
    return [Moment(clock.show(time), text, time, span) for time, text, span in islice(found, count)]


def _holes(timeline: Timeline, taken: list[Span]) -> Iterator[tuple[float, str, Span]]:
    for column in np.argsort(-timeline.missing, kind="stable"):
        time, seconds = float(timeline.times[column]), float(timeline.missing[column])
        if seconds < _LEAST_HOLE:
            return
        if span := _take(timeline, time - _AFTER, timeline.edges[column + 1] + _AFTER, taken):
            yield time, f"No readings for {seconds:.1f} s", span


def _worst_of(name: str, timeline: Timeline, taken: list[Span]) -> Iterator[tuple[float, str, Span]]:
    measure, values = describe(name), timeline.worst[name]
    badness = (values - measure.best) / (measure.worst - measure.best)
    for column in np.argsort(-badness, kind="stable"):
        # Flawless audio still gets one moment, to be heard as flawless.
        if np.isnan(badness[column]) or (badness[column] < _NEARLY_BEST and taken):
            return
        time = float(timeline.times[column])
        if span := _take(timeline, time - _BEFORE, timeline.edges[column + 1] + _AFTER, taken):
            yield time, f"{measure.label} {reading(measure, values[column])}", span


def _take(timeline: Timeline, start: float, stop: float, taken: list[Span]) -> Span | None:
    start, stop = max(start, 0.0), float(min(stop, timeline.edges[-1]))
    if any(start < end and begin < stop for begin, end in taken):
        return None
    taken.append((start, stop))
    return start, stop


def excerpts_of(
    moments: Sequence[Moment], timeline: Timeline, signals: SignalPair, scores: Scores, reference: str
) -> tuple[list[Moment], list[Excerpt]]:
    """Cut out each moment, from the worst channel if there are several, and return the moments with that noted."""
    channels = split(signals)
    number = min(scores.channels, key=lambda number: _merit(scores.channels[number]), default=min(channels))
    if scores.channels:
        moments, scores = [replace(one, note=f"Channel {number + 1}") for one in moments], scores.channels[number]
    spans = [(one.span[0], min(one.span[1], one.span[0] + LONGEST_EXCERPT)) for one in moments if one.span]
    known = ~np.isnan(timeline.delay)
    delays = np.interp(spans, timeline.times[known], timeline.delay[known]) if known.any() else np.zeros_like(spans)
    return list(moments), cut(channels[number], spans, delays.tolist(), scores.gain_db, reference)


def _merit(scores: Scores) -> float:
    measures = map(describe, scores)
    return float(np.nansum([(scores[m.name] - m.worst) / (m.best - m.worst) for m in measures]))
