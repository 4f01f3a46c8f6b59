"""Chooses what is most worth a listen, and cuts it out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any, TypeVar

import numpy as np

from streamndr.offline.channels import split
from streamndr.offline.signals import SignalPair
from streamndr.report.fields import is_beside, measure_of
from streamndr.report.limits import Limit
from streamndr.report.page.clock import Clock
from streamndr.report.page.document import Moment, reading
from streamndr.report.page.listening import LONGEST_EXCERPT, Excerpt, Span, cut, players
from streamndr.report.timeline import BinnedTimeline
from streamndr.scores import Scores

T = TypeVar("T")

_BEFORE, _AFTER = 3.0, 1.0  # A reading describes what came before it.
_LEAST_HOLE = 0.1
_STANDS_OUT = 0.02  # Of a measure's range, from its mean.


def limited_first(names: Iterable[str], limits: Sequence[Limit]) -> list[str]:
    limited = {limit.name for limit in limits}
    return sorted((name for name in names if not is_beside(name)), key=lambda name: name not in limited)


def in_turns(queues: Iterable[Iterable[T]]) -> Iterator[T]:
    """Each measure sees a different kind of damage, so the worst by each come before the second worst by any."""
    return (item for turn in zip_longest(*queues) for item in turn if item is not None)


def worst_moments(timeline: BinnedTimeline, names: Sequence[str], clock: Clock, count: int = 6) -> list[Moment]:
    """Return stretches that do not overlap: the worst by these measures, and the longest that have no readings."""
    taken: list[Span] = []

    def free(column: int, before: float, text: str) -> Iterator[Moment]:
        time, end = timeline.edges[column : column + 2].tolist()
        start, stop = max(time - before, 0.0), min(end + _AFTER, float(timeline.edges[-1]))
        if not any(start < later and earlier < stop for earlier, later in taken):
            taken.append((start, stop))
            yield Moment(clock.show(time), text, time, (start, stop))

    def holes() -> Iterator[Moment]:
        for column in _descending(timeline.missing, _LEAST_HOLE):
            yield from free(column, _AFTER, f"No readings for {timeline.missing[column]:.1f} s")

    def worst_by(name: str, least: float) -> Iterator[Moment]:
        measure, values = measure_of(name), timeline.worst[name]
        for column in _descending(measure.badness(values), least):
            yield from free(column, _BEFORE, f"{measure.label} {reading(measure, values[column])}")

    names = [name for name in names if name in timeline.worst]
    queues = [worst_by(name, measure_of(name).badness(timeline.means[name]) + _STANDS_OUT) for name in names]
    flawed = list(islice(in_turns([*queues, holes()]), count))
    # Where nothing stands out there is still one moment, to hear what all of it is like.
    return flawed or list(islice(in_turns(worst_by(name, -np.inf) for name in names), 1))


def _descending(values: Any, least: float) -> list[int]:
    order = np.argsort(-values, kind="stable")
    return [int(column) for column in order[values[order] >= least]]


def excerpts_of(
    spans: Sequence[Span], timeline: BinnedTimeline, signals: SignalPair, scores: Scores, reference: str
) -> tuple[str, list[Excerpt]]:
    """Cut spans out of a pair. If it has several channels they come from the worst, which the note names."""
    channels, note = split(signals), ""
    number = max(scores.channels, key=lambda number: _total_badness(scores.channels[number]), default=min(channels))
    if scores.channels:
        scores, note = scores.channels[number], f"Channel {number + 1}, the worst."
    spans = [(start, min(stop, start + LONGEST_EXCERPT)) for start, stop in spans]
    known = ~np.isnan(timeline.delay)
    delays = np.interp(spans, timeline.times[known], timeline.delay[known]) if known.any() else np.zeros_like(spans)
    return note, cut(channels[number], spans, delays.tolist(), scores.gain_db, reference)


def _total_badness(scores: Scores) -> float:
    return float(np.nansum([measure_of(name).badness(value) for name, value in scores.items()]))


def with_players(moments: Sequence[Moment], excerpts: Mapping[int, Excerpt]) -> list[Moment]:
    """Give each moment that has an excerpt, by its position, the means to play it."""
    made = dict(zip(excerpts, players(list(excerpts.values())), strict=True))
    return [replace(moment, player=made.get(position)) for position, moment in enumerate(moments)]
