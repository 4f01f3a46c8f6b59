"""The table and the plot of `streamndr latency`."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from streamndr.latency.benchmark import Result
from streamndr.latency.response import THRESHOLD, EnhancerDelay
from streamndr.latency.timing import Timing
from streamndr.report.figures import drawing
from streamndr.report.text import columns
from streamndr.saving import FilePath

_PACES = {False: "back to back", True: "paced"}
_PERCENTILES = {"median": 50, "p99": 99, "p99.9": 99.9, "worst": 100}

LEGEND = """\
Times are microseconds per call. budget: p99.9 as a share of the block's length.
missed: calls that outlasted a block. streams: how many one core could carry."""


def table(result: Result) -> str:
    """Lay out the timings, and then the delays."""
    rows = []
    for paced, timings in groupby(result.timings, lambda timing: timing.paced):
        rows += [[_PACES[paced], *_PERCENTILES, "budget", "missed", "streams"], *map(_row, timings)]
    reactions = [[name, *map(_reaction, times.values())] for name, times in result.reactions.items()]
    parts = [
        _title(result),
        columns(rows),
        f"A reading needs {1e3 * result.look_ahead:.2f} ms of audio past the end of its frame.",
        columns([[f"Muted speech reads under {THRESHOLD} after", "median", "worst"], *reactions]),
    ]
    if result.enhancer:
        parts.append(_enhancer(result.enhancer))
    return "\n\n".join(parts)


def plot(results: Sequence[Result], path: FilePath) -> None:
    """Draw the share of calls that took at least each time. Log scales show the tail, where dropouts live."""
    with drawing(path, 8, 0.6 + 3.2 * len(results)) as figure:
        for index, result in enumerate(results):
            axes = figure.add_subplot(len(results), 1, index + 1, xscale="log", yscale="log")
            callers = [timing.caller for timing in result.timings]
            for timing in result.timings:
                times, counts = np.unique(1e6 * timing.durations, return_counts=True)
                axes.step(
                    times,
                    100 * np.cumsum(counts[::-1])[::-1] / counts.sum(),
                    color=f"C{callers.index(timing.caller)}",
                    linestyle="-" if timing.paced else ":",
                    label=f"{timing.caller}, {_PACES[timing.paced]}",
                )
            axes.axvline(1e6 * result.block / result.rate, color="C3", label="the block's length")
            axes.set(title=_title(result), xlabel="time per call, µs", ylabel="calls at least this slow")
            axes.xaxis.set_major_formatter("{x:,g}")
            axes.yaxis.set_major_formatter("{x:g}%")
            axes.grid()
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")


def _title(result: Result) -> str:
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
