"""The plot of `latency`: the tail of the times per call."""

from collections.abc import Sequence

import numpy as np

from streamndr.latency.benchmark import Benchmark
from streamndr.report.plots.canvas import drawing
from streamndr.report.tables.latency import title


def draw_timings(path: str, results: Sequence[Benchmark]) -> None:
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
                    label=f"{timing.caller}, {timing.pace}",
                )
            axes.axvline(1e6 * result.block / result.rate, color="C3", label="the block's length")
            axes.set(title=title(result), xlabel="time per call, µs", ylabel="calls at least this slow")
            axes.xaxis.set_major_formatter("{x:,g}")
            axes.yaxis.set_major_formatter("{x:g}%")
            axes.grid()
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
