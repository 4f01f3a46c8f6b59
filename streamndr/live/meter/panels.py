"""The meter's two charts: each measure now and over the last half minute, and the 25 bands."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from rich.segment import Segment

from streamndr import catalogue
from streamndr.live.meter.charts import Line, bars, fit, gauge, spread, text
from streamndr.live.meter.history import HISTORY_SECONDS, History
from streamndr.live.rigs.untreated import PREFIX
from streamndr.report.limits import Limit
from streamndr.report.text import figure

AXIS = 4
"""Cells for a chart's scale."""
NARROW = 70
WIDEST_HISTORY = 150


@dataclass(frozen=True)
class Panels:
    """Lays out one frame."""

    names: Sequence[str]
    reading: Mapping[str, Any]
    """The newest, or nothing before the first."""
    limits: Sequence[Limit]
    sounding: Collection[str]
    """The measures whose alarm is on."""
    is_compared: bool
    """The readings have untreated values too."""
    width: int

    def measures(self, history: History, rows_each: int) -> list[Line]:
        """Column heads, and then each measure: its figures on the left and its history on the right."""
        is_tall = rows_each > 4
        gap = int(rows_each > 2)
        labels = [catalogue.describe(name).label if self.width >= NARROW else name for name in self.names]
        label_width = max(map(len, labels))
        if is_tall:
            heads = "now".rjust(max(label_width + 6, min(24, self.width // 3)))
        else:
            beside = " untreated change" if self.is_compared else " " * 12 * (self.width >= NARROW)
            heads = "now".rjust(label_width + 6) + beside
        spans = min(max(self.width - len(heads) - AXIS, 1), WIDEST_HISTORY)
        timeline = spread([text(f"{HISTORY_SECONDS} s ago", "dim")], [text("now", "dim")], spans)
        lines = [[text(heads + " " * AXIS, "dim"), *timeline]]

        for name, label, values in zip(self.names, labels, history.columns(spans), strict=True):
            if is_tall:
                figures = self._stacked(name, label, len(heads))
            else:
                figures = [self._in_a_row(name, label.ljust(label_width))]
            chart = _with_scale(bars(values, self._colours(name, values), rows_each - gap))
            figures += [[]] * len(chart)
            lines += [fit(left, len(heads)) + right for left, right in zip(figures, chart, strict=False)]
            lines += [[]] * gap
        return lines[: len(lines) - gap]

    def bands(self, bands: NDArray[Any], rows: int) -> list[Line]:
        """A heading, a bar for each band and their frequencies, in `rows` lines."""
        name, field = ("ndr", "q") if "ndr" in self.names else ("c_short", "r2")
        values = bands[field].tolist() if self.reading else [math.nan] * len(bands)
        styles = [_colour(name, value) if self._is_speech else "dim" for value in values]
        bar_width = min(max((self.width - AXIS) // len(values), 1), 6)
        heading = [text(f"{catalogue.describe(name).label} per band", "bold")]
        if name == "ndr" and self.width >= NARROW:
            heading.append(text("  a short bar is speech that was removed", "dim"))
        chart = _with_scale(bars(values, styles, rows - 2, bar_width))
        return [heading, *chart, [text(_frequencies(bands["centre"].tolist(), bar_width), "dim")]]

    @property
    def _is_speech(self) -> bool:
        return bool(self.reading and self.reading["ready"] and self.reading["active"])

    def _stacked(self, name: str, label: str, width: int) -> list[Line]:
        lines = [spread([text(label, "bold")], [self._value(name)], width), self._gauge(name, width)]
        if self.is_compared:
            untreated, change = self._comparison(name)
            lines.append(spread([text("untreated", "dim")], [untreated], width))
            lines.append(spread([text("change", "dim")], [change], width))
        return lines + [[text(str(limit), "dim")] for limit in self.limits if limit.name == name]

    def _in_a_row(self, name: str, label: str) -> Line:
        beside = [text("   "), *self._comparison(name)] if self.is_compared else [text("  "), *self._gauge(name, 10)]
        return [text(label, "bold"), self._value(name), *beside]

    def _value(self, name: str) -> Segment:
        style = "bold reverse red" if name in self.sounding else "bold" if self._is_speech else "dim"
        return text(figure(self.reading.get(name, math.nan), ".2f").rjust(6), style)

    def _gauge(self, name: str, width: int) -> Line:
        value = self.reading.get(name, math.nan)
        return gauge(value, width, self._colours(name, [value])[0] if self._is_speech else "dim")

    def _comparison(self, name: str) -> Line:
        untreated = self.reading.get(PREFIX + name, math.nan)
        change = round(self.reading[name] - untreated, 2) if self._is_speech else math.nan
        return [
            text(figure(untreated, ".2f").rjust(7), "" if self._is_speech else "dim"),
            text(figure(change, "+.2f").rjust(7), "green" if change > 0 else "red" if change < 0 else "dim"),
        ]

    def _colours(self, name: str, values: Sequence[float]) -> list[str]:
        """Where the user has set limits, red means past them and nothing else."""
        limits = [limit for limit in self.limits if limit.name == name]
        if not limits:
            return [_colour(name, value) for value in values]
        return [
            "dim" if math.isnan(value) else "red" if any(limit.is_broken_by(value) for limit in limits) else "green"
            for value in values
        ]


def _colour(name: str, value: float) -> str:
    """Only NDR is graded. What is good in the other measures depends on the noise."""
    if math.isnan(value):
        return "dim"
    return "cyan" if name != "ndr" else "green" if value >= 0.9 else "yellow" if value >= 0.7 else "red"


def _with_scale(chart: list[Line]) -> list[Line]:
    marks = ["1", *[""] * (len(chart) - 2), "0"] if len(chart) > 2 else [""] * len(chart)
    return [[text(mark.rjust(AXIS - 1) + " ", "dim"), *line] for mark, line in zip(marks, chart, strict=True)]


def _frequencies(centres: list[float], bar_width: int) -> str:
    """Label as many bands as fit, each under its bar."""
    labels = ""
    for band in range(0, len(centres), math.ceil(6 / bar_width)):
        label = f"{centres[band]:.0f}" if centres[band] < 1000 else f"{centres[band] / 1000:.1f}k"
        if band * bar_width + len(label) <= len(centres) * bar_width:
            labels = labels.ljust(band * bar_width) + label
    return "Hz".rjust(AXIS - 1) + " " + labels
