"""The plot of `score` and of `streamndr.plot`: running values over time, above a map of where speech was removed."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from streamndr.catalogue import Measure
from streamndr.readings import Readings
from streamndr.report.limits import Limit
from streamndr.report.plots.canvas import drawing
from streamndr.report.scales import axis_range, panels, with_unit
from streamndr.report.text import for_plot
from streamndr.report.timeline import MAP_BANDS, NEEDED_FIELDS, BinnedTimeline, TimelineBuilder, as_fields
from streamndr.saving import FilePath

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LINE_STYLES = ("-", "--", ":")
_PAUSE: dict[str, Any] = {"facecolor": "0.92", "linewidth": 0}
# The outline keeps a short stretch visible in a long recording.
_UNJUDGED: dict[str, Any] = {"facecolor": "#e9e2f5", "edgecolor": "#a995cf", "linewidth": 0.5, "hatch": "////"}


def plot(readings: Readings | Iterable[Readings], *, title: str = "") -> "Figure":
    """Draw readings from `trace`, a Monitor or `watch`: one array, or several in order.

    Those of `trace(bands=True)` get the map of removed speech too. It needs matplotlib, but no display.
    """
    builder = TimelineBuilder()
    for piece in [readings] if isinstance(readings, np.ndarray) else readings:
        if not set(NEEDED_FIELDS).issubset(getattr(getattr(piece, "dtype", None), "names", None) or ()):
            raise TypeError("plot takes readings, as trace, Monitor.push and watch give them.")
        builder.add(as_fields(np.atleast_1d(piece)))
    return draw_timeline(None, builder.finish(), (), title)


def draw_timeline(path: FilePath | None, timeline: BinnedTimeline, limits: Sequence[Limit], title: str) -> "Figure":
    """Draw a panel for each kind of scale, and then the map."""
    groups = panels(timeline.worst)
    heights = [2.2] + [1.1] * (len(groups) - 1) + [2.2] * (timeline.removed is not None)
    with drawing(path, 10, 1.1 + sum(heights)) as figure:
        stack = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
        for axes, group in zip(stack, groups, strict=False):
            _draw_values(axes, timeline, group, limits)
        if timeline.removed is not None:
            _draw_map(stack[-1], timeline.edges, timeline.removed)
        for axes in stack:
            _shade(axes, timeline, is_labelled=axes is stack[-1])
        stack[0].set_title(for_plot(title), loc="left")
        stack[-1].set(xlabel="Time (s)", xlim=timeline.edges[[0, -1]])
        figure.legend(loc="outside upper right", ncols=7, fontsize="small")
    return figure


def _draw_values(axes: "Axes", timeline: BinnedTimeline, group: Sequence[Measure], limits: Sequence[Limit]) -> None:
    bounds = []
    for measure in group:
        index = list(timeline.worst).index(measure.name)
        colour, style = f"C{index}", _LINE_STYLES[index // 10 % len(_LINE_STYLES)]
        axes.plot(*timeline.line(timeline.worst[measure.name]), style, color=colour, label=measure.label)
        for limit in limits:
            if limit.name == measure.name:
                axes.axhline(limit.bound, color=colour, linestyle=":", linewidth=1)
                bounds.append(limit.bound)
    first = group[0]
    axes.set_ylim(axis_range(first, [np.array(bounds), *(timeline.worst[measure.name] for measure in group)]))
    axes.set_ylabel(with_unit(f"{'Higher' if first.higher_is_better else 'Lower'} is\nbetter", first))
    axes.grid(axis="y")


def _draw_map(axes: "Axes", edges: NDArray[np.float64], removed: NDArray[np.float64]) -> None:
    rows = np.arange(len(MAP_BANDS) + 1) - 0.5
    cells = axes.pcolormesh(edges, rows, removed.T, cmap="OrRd", vmin=0, vmax=1, rasterized=True)
    axes.figure.colorbar(cells, ax=axes, label="Speech removed (1 - Q)", pad=0.015)
    bands = range(3, len(MAP_BANDS), 4)
    axes.set_yticks(bands, [f"{MAP_BANDS[band]:.0f}" for band in bands])
    axes.set_ylabel("Band centre (Hz)")


def _shade(axes: "Axes", timeline: BinnedTimeline, *, is_labelled: bool) -> None:
    for label, marked, style in (
        ("Pause", timeline.is_pause, _PAUSE),
        ("Not judged", timeline.unjudged > 0, _UNJUDGED),
        ("No readings", timeline.missing > 0, _UNJUDGED | {"hatch": "xxxx"}),
    ):
        if bars := [(start, stop - start) for start, stop in timeline.spans(marked)]:
            full_height = axes.get_xaxis_transform()
            axes.broken_barh(bars, (0, 1), transform=full_height, label=label if is_labelled else None, **style)
