"""The first pass over whole signals: runs the aligner, then smooths what it saw into a course."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from statistics import linear_regression
from typing import Any

from streamndr.dsp.alignment.aligner import Aligner
from streamndr.dsp.alignment.legs import is_from_waveforms
from streamndr.dsp.alignment.replay import Segment
from streamndr.dsp.alignment.tracker import LEAST_DRIFT, SIGMAS, zero_if_within_error
from streamndr.dsp.alignment.waveforms import Sighting
from streamndr.kernel.assembly import assemble, lay_out
from streamndr.kernel.engine import Engine
from streamndr.native.memory import Blueprint
from streamndr.offline.passes import Pass
from streamndr.offline.signals import SignalPair
from streamndr.options import resolve

_SIGHTINGS_PER_POINT = 12
_SIGHTINGS_TO_TELL = 3  # Fewer show no slope of their own, so the drift of the legs before goes on.
_LARGEST_MISS, _SLIDE_OVER_MISS = 0.03, 5  # Seconds from a line to any sighting, and the slide as a multiple of that.


@dataclass
class _Leg:
    """From one step of the delay to the next."""

    since: float
    sightings: list[Sighting] = field(default_factory=list)
    drift: float = 0.0
    """What the aligner took it to be, at the last sighting."""
    unlocked: list[float] = field(default_factory=list)
    """The times at which the lock was lost and found again, in turn."""


def survey(pair: SignalPair, max_delay: float, reference: str = "clean") -> list[Segment]:
    """Return the course of the delay, which is empty if none was found."""
    longest = max(pair[0].seconds, pair[1].seconds)
    blueprint = _blueprint((pair[0].rate, pair[1].rate), min(max_delay, math.ceil(longest)), reference)
    this = Pass(blueprint)
    aligner: Aligner = this.view(blueprint.root.steering[0])
    legs: list[_Leg] = []

    def collect() -> None:
        for sighting, since, drift in aligner.legs.log.drain():
            if since is not None:
                while legs and legs[-1].since >= since:  # It was measured again.
                    legs.pop()
                legs.append(_Leg(since))
            last = legs[-1]
            if math.isnan(sighting.delay) != bool(len(last.unlocked) % 2):
                last.unlocked.append(sighting.time)
            if not math.isnan(sighting.delay):
                last.sightings.append(sighting)
                last.drift = drift

    this.run([signal.blocks() for signal in pair], collect)
    this.finish()
    collect()
    if slide := _as_one_slide(legs):
        return [slide]
    ends = [leg.since for leg in legs[1:]] + [math.inf]
    return [segment for leg, end in zip(legs, ends, strict=False) for segment in _segments(leg) if segment.start < end]


@lru_cache(maxsize=16)
def _blueprint(rates: tuple[int, int], max_delay: float, reference: str) -> Blueprint[Engine]:
    options: Any = {"max_delay": max_delay, "gain_db": 0, "reference": reference}
    settings = resolve(options, streaming=True)
    # Where the reference is noisy, only the estimate's network can tell where it holds speech.
    engine = assemble(rates, settings if reference == "noisy" else replace(settings, measures=()), None)
    engine.frame.timeline.excuses_end = True
    return lay_out(engine)


def _as_one_slide(legs: list[_Leg]) -> Segment | None:
    """Return a straight line, if the legs are the stairs by which the aligner followed speech at another speed."""
    stairs = [(leg.sightings[0], leg.sightings[-1]) for leg in legs if leg.sightings]
    seconds = sum(last.time - first.time for first, last in stairs)
    if len(stairs) < 2 or seconds <= 0 or any(leg.unlocked for leg in legs):
        return None
    times, delays, _ = zip(*(sighting for leg in legs for sighting in leg.sightings), strict=True)
    drift, delay = linear_regression(times, delays)
    miss = max(abs(delay + drift * time - seen) for time, seen in zip(times, delays, strict=True))
    is_straight = miss < _LARGEST_MISS and abs(drift) * (max(times) - min(times)) > _SLIDE_OVER_MISS * miss
    # Between true steps the delay holds still.
    slides_within = drift * sum(last.delay - first.delay for first, last in stairs) / seconds > drift**2 / 3
    return Segment(0.0, delay, drift, is_stretch=True) if is_straight and slides_within else None


def _segments(leg: _Leg) -> list[Segment]:
    segments = _smoothed(leg.since, leg.sightings, leg.drift)
    for turn, time in enumerate(leg.unlocked):
        earlier = [segment for segment in segments if segment.start <= time] or segments[:1]
        last = earlier[-1]
        split = Segment(time, last.delay + last.drift * (time - last.start), last.drift, is_step=False)
        segments = earlier + [segment._replace(locked=bool(turn % 2)) for segment in (split, *segments[len(earlier) :])]
    return segments


def _smoothed(since: float, sightings: list[Sighting], known_drift: float) -> list[Segment]:
    """Return a constant delay, or else straight lines through local means."""
    waveforms = [point for point in sightings if is_from_waveforms(point)]
    # A vocoder can match the waveform for a syllable, but not for long.
    if 2 * len(waveforms) >= len(sightings):
        sightings = waveforms
    else:
        sightings = [point for point in sightings if not is_from_waveforms(point)]
    groups = min(max(len(sightings) // _SIGHTINGS_PER_POINT, 2), len(sightings))
    edges = (len(sightings) * group // groups for group in range(groups + 1))
    points = [_mean(sightings[start:stop]) for start, stop in pairwise(edges)]
    whole = _mean(points)
    if known_drift and len(sightings) < _SIGHTINGS_TO_TELL:
        return [Segment(since, whole.delay + known_drift * (since - whole.time), known_drift)]
    if all(abs(p.delay - whole.delay) <= max(LEAST_DRIFT / 2, SIGMAS * p.error) for p in points):
        return [Segment(since, zero_if_within_error(whole.delay, whole.error))]
    segments: list[Segment] = []
    for first, second in pairwise(points):
        drift, start = (second.delay - first.delay) / (second.time - first.time), first.time if segments else since
        segments.append(Segment(start, first.delay + drift * (start - first.time), drift, is_step=not segments))
    return segments


def _mean(points: list[Sighting]) -> Sighting:
    weight = time = delay = 0.0
    for point in points:
        share = point.error**-2
        weight, time, delay = weight + share, time + share * point.time, delay + share * point.delay
    return Sighting(time / weight, delay / weight, weight**-0.5)
