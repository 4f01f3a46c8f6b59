"""The plot of `sweep`: r over the grid of K and SNR_U."""

from collections.abc import Sequence

from streamndr import catalogue
from streamndr.report.plots.canvas import drawing_panels
from streamndr.study.sweep import K_GRID, PAPER_POINT, SNR_U_GRID, Surface


def draw_surfaces(path: str, surfaces: Sequence[Surface]) -> None:
    """Draw each partner's r over the grid, a cell per point, and mark the paper's point and the best."""
    with drawing_panels(path, len(surfaces), 6.2, 4.8, across=2) as panels:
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
