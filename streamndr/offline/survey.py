"""The first pass over whole signals: runs the aligner, then smooths what it saw into a course."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from streamndr.audio.samples import AnySamples
from streamndr.dsp.alignment.aligner import ENVELOPE_ERROR, LOG_COLUMNS, LOG_ROWS, Aligner, is_from_waveforms
from streamndr.dsp.alignment.replay import Leg
from streamndr.dsp.alignment.tracker import LEAST_DRIFT, SIGMAS, zero_if_within_error
from streamndr.dsp.alignment.waveforms import Sighting
from streamndr.kernel.assembly import assemble, lay_out
from streamndr.kernel.engine import Engine
from streamndr.native.memory import Blueprint
from streamndr.offline.passes import Pass
from streamndr.offline.signals import Signal, SignalPair
from streamndr.options import resolve

_SIGHTINGS_PER_POINT = 12


def survey(pair: SignalPair, max_delay: float) -> list[Leg]:
    """Return the course of the delay, which is empty if none was found."""
    longest = max(pair[0].seconds, pair[1].seconds)
    reach = min(max_delay, math.ceil(longest))
    rates = pair[0].rate, pair[1].rate
    blueprint = _blueprint(rates, reach)
    this = Pass(blueprint)
    aligner: Aligner = this.view(blueprint.root.steering[0])
    stretches: list[tuple[float, list[Sighting]]] = []
    read = 0

    def collect() -> None:
        nonlocal read
        log, logged = aligner.log, aligner.logged
        for at in (row % LOG_ROWS * LOG_COLUMNS for row in range(read, logged)):
            time, delay, error, since = log[at : at + LOG_COLUMNS].tolist()
            if not math.isnan(since):
                stretches.append((since, []))
            stretches[-1][1].append(Sighting(time, delay, error))
        read = logged

    # Until there is a lock, the shorter signal's match may lie past its own end.
    this.run([_padded(one, min(reach, longest - one.seconds), lambda: not read) for one in pair], collect)
    collect()
    return [leg for since, points in stretches for leg in _legs(since, points)]


@lru_cache(maxsize=16)
def _blueprint(rates: tuple[int, int], max_delay: float) -> Blueprint[Engine]:
    settings = resolve({"max_delay": max_delay}, streaming=True)
    return lay_out(assemble(rates, replace(settings, measures=()), None))


def _padded(signal: Signal, seconds: float, is_needed: Callable[[], bool]) -> Iterator[AnySamples]:
    yield from signal.blocks()
    if seconds > 0 and is_needed():
        yield np.zeros(math.ceil(seconds * signal.rate), np.float32)


def _legs(since: float, sightings: list[Sighting]) -> list[Leg]:
    """Return a constant delay, or else straight lines through local means, for a stretch without jumps."""
    sightings = _best(sightings)
    groups = min(max(len(sightings) // _SIGHTINGS_PER_POINT, 2), len(sightings))
    edges = (len(sightings) * group // groups for group in range(groups + 1))
    points = [_mean(sightings[start:stop]) for start, stop in pairwise(edges)]
    whole = _mean(points)
    if all(abs(p.delay - whole.delay) <= max(LEAST_DRIFT / 2, SIGMAS * p.error) for p in points):
        return [Leg(since, zero_if_within_error(whole.delay, whole.error))]
    legs: list[Leg] = []
    for first, second in pairwise(points):
        drift, start = (second.delay - first.delay) / (second.time - first.time), first.time if legs else since
        legs.append(Leg(start, first.delay + drift * (start - first.time), drift, is_jump=not legs))
    return legs


def _best(sightings: list[Sighting]) -> list[Sighting]:
    """Prefer what the waveforms showed, unless that was a few matches which the envelopes contradict."""
    waveforms = [point for point in sightings if is_from_waveforms(point)]
    envelopes = [point for point in sightings if not is_from_waveforms(point)]
    if 0 < len(waveforms) < len(envelopes) and abs(waveforms[0].delay - _mean(envelopes).delay) > ENVELOPE_ERROR:
        return envelopes
    return waveforms or envelopes


def _mean(points: list[Sighting]) -> Sighting:
    weight = time = delay = 0.0
    for point in points:
        share = point.error**-2
        weight, time, delay = weight + share, time + share * point.time, delay + share * point.delay
    return Sighting(time / weight, delay / weight, weight**-0.5)
