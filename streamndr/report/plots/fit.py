"""The plot of `fit`: predicted against observed words correct."""

from collections.abc import Sequence

from streamndr import catalogue
from streamndr.report.plots.canvas import drawing_panels, name_label
from streamndr.study.fitting import Fit


def draw_fits(path: str, fits: Sequence[Fit]) -> None:
    """Draw a panel for each model. With a breakdown, each group's points come from its own fit."""
    whole = [fit for fit in fits if fit.group is None]
    side = 5.0 if len(whole) == 1 else 3.1
    with drawing_panels(path, len(whole), side, side + 0.2, across=4 if len(whole) <= 16 else 6) as panels:
        for axes, fit in zip(panels, whole, strict=True):
            groups = [other for other in fits if other.group and other.model.measures == fit.model.measures]
            for part in groups or [fit]:
                label = f"{name_label(part.group or '')}  r = {part.regression.r:.2f}"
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
            names = " + ".join(map(_label, fit.model.measures))
            figures = f"r = {fit.regression.r:.3f}, $\\sigma_e$ = {fit.regression.sigma_e:.3f}"
            axes.set(
                title=f"{names}\n{'pooled: ' if groups else ''}{figures}",
                xlabel="Observed words correct (%)",
                ylabel="Predicted when left out (%)",
                xlim=(-2, 102),
                ylim=(-2, 102),
                aspect="equal",
            )


def _label(name: str) -> str:
    return catalogue.describe(name).label if name in catalogue.MEASURES else name_label(name)
