"""The plot of `score`: running values over time, above a map of where speech was removed."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streamndr import catalogue
from streamndr.dsp.bands import CENTRES
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.readings import Readings, in_speech
from streamndr.report.limits import Limit
from streamndr.report.plots.canvas import drawing
from streamndr.report.text import for_plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 2000
_LINE_STYLES = ("-", "--")


def worst_hops(readings: Readings, seconds: float) -> Readings:
    """Thin out a piece of a trace that lasts `seconds` in all, so that it has no more rows than a plot has pixels.

    Each row has the lowest of the values that it stands for, so no loss is hidden. Pauses count only where there is
    no speech.
    """
    starts = np.arange(0, len(readings), max(math.ceil(seconds / HOP_SECONDS / _MOST_COLUMNS), 1))
    thinned, is_speech = readings[starts], in_speech(readings)
    if len(starts) < len(readings):
        thinned["ready"] = thinned["active"] = np.logical_or.reduceat(is_speech, starts)
        for field in set(readings.dtype.names or ()) - {"time", "locked", "ready", "active"}:
            values = readings[field].T
            lowest = np.fmin.reduceat(np.where(is_speech, values, np.nan), starts, axis=-1)
            thinned[field] = np.where(np.isnan(lowest), np.fmin.reduceat(values, starts, axis=-1), lowest).T
    return thinned


def draw_trace(path: str, readings: Readings, names: Sequence[str], limits: Sequence[Limit], title: str) -> None:
    """Draw what `trace` returned with `bands=True`."""
    with drawing(path, 10, 5.6) as figure:
        above, below = figure.subplots(2, sharex=True)
        _draw_values(above, readings, names, limits)
        _draw_bands(below, readings)
        above.set_title(for_plot(title), loc="left")
        below.set(xlabel="Time (s)", xlim=(0, readings["time"][-1]))


def _draw_values(axes: "Axes", readings: Readings, names: Sequence[str], limits: Sequence[Limit]) -> None:
    for index, name in enumerate(names):
        colour = f"C{index}"
        label = catalogue.describe(name).label
        axes.plot(readings["time"], readings[name], _LINE_STYLES[index // 10], color=colour, label=label)
        for limit in limits:
            if limit.name == name:
                axes.axhline(limit.bound, color=colour, linestyle=":", linewidth=1)
    _shade_pauses(axes, readings, label="Warm-up or pause")
    axes.set(ylabel="Running value", ylim=(min(axes.get_ylim()[0], -0.03), 1.03))
    axes.grid(axis="y")
    axes.figure.legend(loc="outside upper right", ncols=min(len(names) + 1, 6), fontsize="small")


def _draw_bands(axes: "Axes", readings: Readings) -> None:
    removed = 1 - readings["q"]
    edges = np.append(readings["time"], readings["time"][-1])
    cells = axes.pcolormesh(
        edges, np.arange(len(CENTRES) + 1) - 0.5, removed.T, cmap="OrRd", vmin=0, vmax=1, rasterized=True
    )
    axes.figure.colorbar(cells, ax=axes, label="Speech removed (1 - Q)", pad=0.015)
    # What is removed in a pause is room noise, not speech.
    _shade_pauses(axes, readings, alpha=0.7)
    bands = range(0, len(CENTRES), 4)
    axes.set_yticks(bands, [f"{CENTRES[band]:.0f}" for band in bands])
    axes.set_ylabel("Band centre (Hz)")


def _shade_pauses(axes: "Axes", readings: Readings, **style: Any) -> None:
    idle = ~in_speech(readings)
    time, full_height = readings["time"], axes.get_xaxis_transform()
    axes.fill_between(time, 0, 1, where=idle.tolist(), transform=full_height, color="0.92", linewidth=0, **style)
