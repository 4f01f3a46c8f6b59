"""The axes on which the plot and the page draw measures."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamndr import catalogue
from streamndr.report.fields import measure_of


def with_unit(label: str, measure: catalogue.Measure) -> str:
    return f"{label} ({measure.unit})" if measure.unit else label


def direction(measure: catalogue.Measure) -> str:
    return f"{'higher' if measure.higher_is_better else 'lower'} is better"


def scale_title(label: str, measure: catalogue.Measure) -> str:
    return f"{with_unit(label, measure)}: {direction(measure)}"


def panels(names: Iterable[str]) -> list[list[catalogue.Measure]]:
    """Group the measures that can share an axis, on which one direction is the better."""
    groups: dict[object, list[catalogue.Measure]] = {}
    for measure in map(measure_of, names):
        groups.setdefault((measure.unit, measure.worst, measure.best), []).append(measure)
    return list(groups.values())


def axis_range(measure: catalogue.Measure, values: Iterable[NDArray[Any]]) -> tuple[float, float]:
    """Return the measure's own range, widened to hold the values, so that a small wobble looks small."""
    shown = np.concatenate([[measure.worst, measure.best], *values])
    low, high = shown[np.isfinite(shown)].min(), shown[np.isfinite(shown)].max()
    return float(low - 0.04 * (high - low)), float(high + 0.04 * (high - low))
