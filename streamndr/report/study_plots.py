"""The plots of `batch`, `fit` and `sweep`."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from streamndr import catalogue
from streamndr.report.figures import drawing
from streamndr.report.limits import Limit
from streamndr.report.text import for_plot
from streamndr.study.comparison import System
from streamndr.study.fitting import Fit
from streamndr.study.sweep import K_GRID, PAPER_POINT, SNR_U_GRID, Surface

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_NAME = 32
_MOST_DOTS = 1000


def draw_systems(path: str, systems: Sequence[System], measures: Sequence[str], limits: Sequence[Limit]) -> None:
    """Draw a panel for each measure, with a box and a dot per pair for each system."""
    jitter = np.random.default_rng(0)
    with _panels(path, len(measures), 4.2, min(1.3 + 0.35 * len(systems), 30), across=3, sharey=True) as panels:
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
            axes.set_yticks(range(len(systems)), [_short(system.name) for system in systems])
            axes.set(ylim=(len(systems) - 0.5, -0.5), xlabel=catalogue.describe(name).label)
            axes.ticklabel_format(axis="x", useOffset=False)
            axes.grid(axis="x")


def draw_fits(path: str, fits: Sequence[Fit]) -> None:
    """Draw a panel for each model. With a breakdown, each group's points come from its own fit."""
    whole = [fit for fit in fits if fit.group is None]
    side = 5.0 if len(whole) == 1 else 3.1
    with _panels(path, len(whole), side, side + 0.2, across=4 if len(whole) <= 16 else 6) as panels:
        for axes, fit in zip(panels, whole, strict=True):
            groups = [other for other in fits if other.group and other.model.measures == fit.model.measures]
            for part in groups or [fit]:
                label = f"{_short(part.group or '')}  r = {part.regression.r:.2f}"
                axes.plot(
                    100 * part.regression.observed,
                    100 * part.regression.held_out,
                    "o",
                    markersize=4,
                    alpha=0.75,
                    label=label,
                )
            if groups:
                lines = axes.get_lines()
                # Given outright, since matplotlib otherwise hides a label that starts with an underscore.
                axes.legend(
                    lines,
                    [str(line.get_label()) for line in lines],
                    fontsize="x-small",
                    loc="upper left",
                    handletextpad=0,
                )
            axes.axline((0, 0), slope=1, color="0.6", linewidth=1, zorder=0)
            names = " + ".join(catalogue.describe(name).label for name in fit.model.measures)
            figures = f"r = {fit.regression.r:.3f}, $\\sigma_e$ = {fit.regression.sigma_e:.3f}"
            axes.set(
                title=f"{names}\n{'pooled: ' if groups else ''}{figures}",
                xlabel="Observed words correct (%)",
                ylabel="Predicted when left out (%)",
                xlim=(-2, 102),
                ylim=(-2, 102),
                aspect="equal",
            )


def draw_surfaces(path: str, surfaces: Sequence[Surface]) -> None:
    """Draw each partner's r over the grid, a cell per point, and mark the paper's point and the best."""
    with _panels(path, len(surfaces), 6.2, 4.8, across=2) as panels:
        for axes, surface in zip(panels, surfaces, strict=True):
            partner = catalogue.describe(surface.partner).label
            cells = axes.imshow(surface.r.T, origin="lower", aspect="auto", cmap="viridis")
            axes.figure.colorbar(cells, ax=axes, label="r, leaving one treatment out", format="%.3f")
            marks = (("the paper's", PAPER_POINT, "o", 11), ("best", surface.best_point(), "*", 12))
            for name, point, marker, size in marks:
                label = f"{name}: r = {surface.r[point]:.3f}"
                axes.plot(*point, marker, color="white", markeredgecolor="black", markersize=size, label=label)
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=2)
            axes.set_xticks(range(len(K_GRID)), map(str, K_GRID), fontsize="small")
            axes.set_yticks(range(len(SNR_U_GRID)), [f"{value:g}" for value in SNR_U_GRID], fontsize="small")
            axes.set(
                title=f"{partner} + NDR ({partner} alone: r = {surface.r_alone:.3f})",
                xlabel="K (frames)",
                ylabel="SNR$_U$ (dB)",
            )


@contextmanager
def _panels(
    path: str, count: int, width: float, height: float, *, across: int, sharey: bool = False
) -> Iterator[list["Axes"]]:
    rows = math.ceil(count / across)
    across = math.ceil(count / rows)
    # Shared axes are labelled once, on the left, which takes room of its own.
    with drawing(path, width * across + 1.2 * sharey, height * rows) as figure:
        panels = list(figure.subplots(rows, across, squeeze=False, sharey=sharey).flat)
        for spare in panels[count:]:
            spare.remove()
        yield panels[:count]


def _short(name: str) -> str:
    return for_plot(name if len(name) <= _LONGEST_NAME else f"...{name[3 - _LONGEST_NAME :]}")
