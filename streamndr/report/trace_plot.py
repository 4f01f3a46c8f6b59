"""The plot of `score`: running values over time, above a map of where speech was removed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from streamndr import catalogue
from streamndr.dsp.bands import CENTRES
from streamndr.report.figures import drawing
from streamndr.report.limits import Limit
from streamndr.report.text import for_plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Readings = NDArray[Any]

_MOST_COLUMNS = 2000
_LINE_STYLES = ("-", "--")


def draw_trace(path: str, readings: Readings, names: Sequence[str], limits: Sequence[Limit], title: str) -> None:
    """Draw what `trace` returned with `bands=True`."""
    # A long recording has more hops than pixels. Each column shows its worst hop, so no loss is hidden.
    starts = np.arange(0, len(readings), -(-len(readings) // _MOST_COLUMNS))
    with drawing(path, 10, 5.6) as figure:
        above, below = figure.subplots(2, sharex=True)
        _draw_values(above, readings, starts, names, limits)
        _draw_bands(below, readings, starts)
        above.set_title(for_plot(title), loc="left")
        below.set(xlabel="Time (s)", xlim=(0, readings["time"][-1]))


def lowest(readings: Readings, field: str, starts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return the lowest value from each start to the next. Pauses count only where there is no speech."""
    values = readings[field].T
    in_speech = np.fmin.reduceat(np.where(readings["ready"] & readings["active"], values, np.nan), starts, axis=-1)
    return np.where(np.isnan(in_speech), np.fmin.reduceat(values, starts, axis=-1), in_speech).T


def _draw_values(
    axes: "Axes", readings: Readings, starts: NDArray[np.intp], names: Sequence[str], limits: Sequence[Limit]
) -> None:
    time = readings["time"][starts]
    for index, name in enumerate(names):
        colour = f"C{index}"
        label = catalogue.describe(name).label
        axes.plot(
            time,
            lowest(readings, name, starts),
            _LINE_STYLES[index // 10],
            color=colour,
            label=label,
        )
        for limit in limits:
            if limit.name == name:
                axes.axhline(limit.bound, color=colour, linestyle=":", linewidth=1)
    _shade_pauses(axes, readings, starts, label="Warm-up or pause")
    axes.set(ylabel="Running value", ylim=(min(axes.get_ylim()[0], -0.03), 1.03))
    axes.grid(axis="y")
    axes.figure.legend(loc="outside upper right", ncols=min(len(names) + 1, 6), fontsize="small")


def _draw_bands(axes: "Axes", readings: Readings, starts: NDArray[np.intp]) -> None:
    removed = 1 - lowest(readings, "q", starts)
    edges = np.append(readings["time"][starts], readings["time"][-1])
    cells = axes.pcolormesh(
        edges, np.arange(len(CENTRES) + 1) - 0.5, removed.T, cmap="OrRd", vmin=0, vmax=1, rasterized=True
    )
    axes.figure.colorbar(cells, ax=axes, label="Speech removed (1 - Q)", pad=0.015)
    # What is removed in a pause is room noise, not speech.
    _shade_pauses(axes, readings, starts, alpha=0.7)
    bands = range(0, len(CENTRES), 4)
    axes.set_yticks(bands, [f"{CENTRES[band]:.0f}" for band in bands])
    axes.set_ylabel("Band centre (Hz)")


def _shade_pauses(axes: "Axes", readings: Readings, starts: NDArray[np.intp], **style: Any) -> None:
    idle = ~np.logical_or.reduceat(readings["ready"] & readings["active"], starts)
    time, full_height = readings["time"][starts], axes.get_xaxis_transform()
    axes.fill_between(time, 0, 1, where=idle.tolist(), transform=full_height, color="0.92", linewidth=0, **style)
