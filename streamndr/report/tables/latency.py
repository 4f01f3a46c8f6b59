"""The results of `latency`, as a table and as records."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from streamndr.latency.benchmark import Benchmark
from streamndr.latency.response import EnhancerDelay
from streamndr.latency.timing import Timing
from streamndr.report.text import columns

_PERCENTILES = {"median": 50, "p99": 99, "p99.9": 99.9, "worst": 100}

LEGEND = """\
Times are microseconds per call. budget: p99.9 as a share of the block's length.
missed: calls that outlasted a block. streams: how many one core could carry."""


def table(result: Benchmark) -> str:
    """Lay out the timings, and then the delays."""
    lines = []
    for pace, timings in groupby(result.timings, lambda timing: timing.pace):
        lines += [[pace, *_PERCENTILES, "budget", "missed", "streams"], *map(_row, timings)]
    reactions = [[name, *map(_reaction, times.values())] for name, times in result.reactions.items()]
    parts = [
        title(result),
        columns(lines),
        f"A reading needs {1e3 * result.look_ahead:.2f} ms of audio past the end of its frame.",
        columns([["Muted speech shows after", "median", "worst"], *reactions]),
    ]
    if result.enhancer:
        parts.append(_enhancer(result.enhancer))
    return "\n\n".join(parts)


def rows(results: Sequence[Benchmark]) -> list[dict[str, Any]]:
    """Return a flat record for each timing, for CSV. Each repeats the delays of its rate and block."""
    return [
        {"rate": result.rate, "block": result.block, "budget": timing.budget} | timing.as_dict() | _delays(result)
        for result in results
        for timing in result.timings
    ]


def _delays(result: Benchmark) -> dict[str, float]:
    delays = {"look_ahead": result.look_ahead}
    for name, times in result.reactions.items():
        delays |= {f"{name}_reaction_{which}": seconds for which, seconds in times.items()}
    if result.enhancer:
        delays |= {"enhancer_delay": result.enhancer.delay, "enhancer_buffering": result.enhancer.buffering}
    return delays


def title(result: Benchmark) -> str:
    return f"{result.rate} Hz, blocks of {result.block} samples ({1e3 * result.block / result.rate:.2f} ms)"


def _row(timing: Timing) -> list[str]:
    figures: dict[str, Any] = timing.as_dict()
    streams = figures["streams_per_core"]
    return [
        f"  {timing.caller}",
        *(f"{1e6 * timing.percentile(percent):.1f}" for percent in _PERCENTILES.values()),
        f"{figures['budget_share']:.2%}",
        f"{figures['missed']}/{figures['calls']}",
        f"{math.floor(streams)}" if streams >= 1 else f"{streams:.2f}",
    ]


def _reaction(seconds: float) -> str:
    return f"{seconds:.2f} s" if math.isfinite(seconds) else "-"


def _enhancer(enhancer: EnhancerDelay) -> str:
    held = f"holds back up to {1e3 * enhancer.buffering:.2f} ms"
    if math.isnan(enhancer.delay):
        return f"The enhancer {held}. No speech was found in its output, so its delay is unknown."
    return f"The enhancer delays speech by {1e3 * enhancer.delay:z.2f} ms, and {held} more."
