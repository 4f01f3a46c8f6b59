"""The calls that are timed. Each takes a block and returns how many nanoseconds the work took."""

import ctypes
import dataclasses
import sys
from collections.abc import Callable
from time import perf_counter_ns
from typing import Any, TypeVar, cast

import numba
import numpy as np

from streamndr import realtime
from streamndr.audio.blocks import Samples
from streamndr.audio.enhancer import Enhancer
from streamndr.monitor import Monitor

_Function = TypeVar("_Function", bound=Callable[..., Any])
TimedCall = Callable[[Samples, Samples], int]
"""It is given a clean block and a noisy one."""


def monitor_push(monitor: Monitor) -> TimedCall:
    """`Monitor.push`, which makes an array for its readings."""

    def timed(clean: Samples, noisy: Samples) -> int:
        start = perf_counter_ns()
        monitor.push(clean, noisy)
        return perf_counter_ns() - start

    return timed


def realtime_push(monitor: Monitor, block: int) -> TimedCall:
    """`realtime.push`, as a Python callback makes it."""
    state, out = monitor.state, monitor.allocate(block)

    def timed(clean: Samples, noisy: Samples) -> int:
        start = perf_counter_ns()
        count = realtime.push(state, clean, noisy, out)
        return _if_accepted(count, perf_counter_ns() - start)

    return timed


def compiled_push(monitor: Monitor, block: int) -> TimedCall:
    """`realtime.push`, with the clock read on either side of it by compiled code."""
    out, scratch = monitor.allocate(block), np.zeros(1, np.int64)

    def timed(clean: Samples, noisy: Samples) -> int:
        return _if_accepted(*_clocked_push(monitor.state, clean, noisy, out, scratch))

    return timed


def enhancer_call(enhancer: Enhancer) -> TimedCall:
    """The user's own function, without the checks that surround it."""
    nanoseconds = 0

    def clocked(block: Samples) -> Any:
        nonlocal nanoseconds
        start = perf_counter_ns()
        output = enhancer.function(block)
        nanoseconds = perf_counter_ns() - start
        return output

    checked = dataclasses.replace(enhancer, function=clocked)

    def timed(_: Samples, noisy: Samples) -> int:
        checked(noisy.copy())
        return nanoseconds

    return timed


def _if_accepted(count: int, nanoseconds: int) -> int:
    if count < 0:
        raise RuntimeError(f"realtime.push returned {count}")
    return nanoseconds


def _njit(function: _Function) -> _Function:
    return cast("_Function", numba.njit(function))


# The C function behind `perf_counter_ns`, so that every call is timed by one clock on every system.
if sys.version_info >= (3, 13):
    _counter = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(("PyTime_PerfCounterRaw", ctypes.pythonapi))

    @_njit
    def _now(scratch: Any) -> Any:
        _counter(scratch.ctypes)
        return scratch[0]
else:
    _counter = ctypes.CFUNCTYPE(ctypes.c_int64)(("_PyTime_GetPerfCounter", ctypes.pythonapi))

    @_njit
    def _now(scratch: Any) -> Any:
        return _counter()


@_njit
def _clocked_push(state: Any, clean: Samples, noisy: Samples, out: Any, scratch: Any) -> tuple[int, int]:
    start = _now(scratch)
    count = realtime.push(state, clean, noisy, out)
    return count, _now(scratch) - start
