"""Searching a correlation for its peaks."""

import math

import numpy as np

from streamndr.native.compiler import compiled
from streamndr.native.structs import Floats
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import LANES, Vector, count, floats, largest, load, maximum, where


@compiled
def highest(values: Floats, start: int, stop: int) -> float:
    """Return the largest of `values[start:stop]`, or 0. LANES more values must follow `stop`."""
    best = floats(0, LANES)
    while start < stop:
        best = maximum(best, first_lanes(load(values, start, LANES), stop - start))
        start += LANES
    height: float = largest(best)
    return height


@compiled
def peak(values: Floats, start: int, stop: int) -> int:
    """Return where `values[start:stop]` is largest, or `start` if nothing there is positive."""
    height = highest(values, start, stop)
    if height > 0:
        while not count(load(values, start, LANES) >= height):
            start += LANES
        while values[start] < height:
            start += 1
    return start


@compiled
def vertex(before: float, here: float, after: float) -> float:
    """Return how far from `here` the top of the parabola through three neighbours is."""
    bend = before - 2 * here + after
    return min(max((before - after) / (2 * bend), -1.0), 1.0) if bend < 0 else math.copysign(1.0, after - before)


@unrolled
def first_lanes(vector: Vector, lanes: int) -> Vector:
    """Zero all but the first `lanes`."""
    return where(floats(np.arange(LANES), LANES) < lanes, vector, 0)
