"""The plot of `batch`: noise removed against speech lost, and how each system's scores are spread."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from streamndr import catalogue
from streamndr.report.limits import Limit
from streamndr.report.plots.canvas import drawing, name_label
from streamndr.report.scales import with_unit
from streamndr.report.text import for_plot
from streamndr.study.comparison import Comparison, Point, System

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

_MOST_DOTS = 1000
_TRADE_OFF_INCHES = 4.4
_LEGEND_WIDTH = 52
_MARKERS = "osD^v"


def draw_systems(path: str, comparison: Comparison, limits: Sequence[Limit]) -> None:
    """Draw the trade-off if it was measured, over a panel for each measure."""
    systems, measures, points = comparison.systems, comparison.measures, comparison.trade_off()
    rows = math.ceil(len(measures) / 3)
    across = math.ceil(len(measures) / rows)
    heights = [_TRADE_OFF_INCHES] * bool(points) + [rows * min(1.1 + 0.3 * len(systems), 30)]
    with drawing(path, 4.2 * across + 2, sum(heights)) as figure:
        parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        if points:
            _draw_trade_off(parts[0], points, [system.name for system in systems])
        panels = list(parts[-1].subplots(rows, across, squeeze=False, sharey=True).flat)
        for axes, name in zip(panels, measures, strict=False):
            _draw_spread(axes, systems, name, limits)
        for spare in panels[len(measures) :]:
            spare.remove()


def _draw_trade_off(figure: "SubFigure", points: Sequence[Point], order: list[str]) -> None:
    axes = figure.subplots()
    marks = []
    for system, removed, lost in points:
        place = order.index(system)
        marker = _MARKERS[place // 10 % len(_MARKERS)]
        marks.append(axes.scatter(removed, lost, 70, f"C{place}", marker=marker, clip_on=False, zorder=3))
    # Given outright, since matplotlib otherwise hides a label that starts with an underscore.
    labels = ["\n".join(map(for_plot, textwrap.wrap(point.system, _LEGEND_WIDTH))) for point in points]
    axes.legend(marks, labels, loc="upper left", bbox_to_anchor=(1, 1), ncols=math.ceil(len(points) / 16))
    axes.set(
        xlabel=f"Noise removed, against {name_label(points[0].system)} (dB)",
        ylabel="Share of speech lost",
        title="Lower right is best",
    )
    axes.set_ylim(0, max(0.02, 1.08 * max(point.lost for point in points)))
    axes.grid()


def _draw_spread(axes: "Axes", systems: Sequence[System], name: str, limits: Sequence[Limit]) -> None:
    """Draw a box and a dot per pair for each system."""
    jitter = np.random.default_rng(0)
    values = [system.values(name) for system in systems]
    for position, scores in enumerate(values):
        heights = position + jitter.uniform(-0.22, 0.22, len(scores))
        opacity = float(np.clip(30 / (len(scores) + 1), 0.1, 0.6))
        axes.scatter(
            scores, heights, 10, f"C{position}", alpha=opacity, linewidths=0, rasterized=len(scores) > _MOST_DOTS
        )
    axes.boxplot(
        values,
        positions=range(len(systems)),
        orientation="horizontal",
        widths=0.6,
        showfliers=False,
        manage_ticks=False,
        medianprops={"color": "black", "linewidth": 2},
    )
    for limit in limits:
        if limit.name == name:
            axes.axvline(limit.bound, color="C3", linestyle="--", linewidth=1)
    axes.set_yticks(range(len(systems)), [name_label(system.name) for system in systems])
    measure = catalogue.describe(name)
    axes.set(ylim=(len(systems) - 0.5, -0.5), xlabel=with_unit(measure.label, measure))
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.grid(axis="x")
