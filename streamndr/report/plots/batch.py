"""The plot of `batch`: how each system's scores are spread."""

from collections.abc import Sequence

import numpy as np

from streamndr import catalogue
from streamndr.report.limits import Limit
from streamndr.report.plots.canvas import drawing_panels, name_label
from streamndr.study.comparison import System

_MOST_DOTS = 1000


def draw_systems(path: str, systems: Sequence[System], measures: Sequence[str], limits: Sequence[Limit]) -> None:
    """Draw a panel for each measure, with a box and a dot per pair for each system."""
    jitter = np.random.default_rng(0)
    with drawing_panels(path, len(measures), 4.2, min(1.3 + 0.35 * len(systems), 30), across=3, sharey=True) as panels:
        for axes, name in zip(panels, measures, strict=True):
            values = [system.values(name) for system in systems]
            for position, scores in enumerate(values):
                heights = position + jitter.uniform(-0.22, 0.22, len(scores))
                opacity = float(np.clip(30 / (len(scores) + 1), 0.1, 0.6))
                axes.scatter(
                    scores, heights, 10, "C0", alpha=opacity, linewidths=0, rasterized=len(scores) > _MOST_DOTS
                )
            axes.boxplot(
                values,
                positions=range(len(systems)),
                orientation="horizontal",
                widths=0.6,
                showfliers=False,
                manage_ticks=False,
                medianprops={"color": "C1", "linewidth": 2},
            )
            for limit in limits:
                if limit.name == name:
                    axes.axvline(limit.bound, color="C3", linestyle="--", linewidth=1)
            axes.set_yticks(range(len(systems)), [name_label(system.name) for system in systems])
            axes.set(ylim=(len(systems) - 0.5, -0.5), xlabel=catalogue.describe(name).label)
            axes.ticklabel_format(axis="x", useOffset=False)
            axes.grid(axis="x")
