"""The meter's two charts: each measure now and over the last half minute, and the 25 bands."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from rich.segment import Segment

from streamndr.catalogue import Measure
from streamndr.live.meter.charts import Line, bars, fit, gauge, spread, text
from streamndr.live.meter.history import HISTORY_SECONDS, History
from streamndr.readings import UNTREATED
from streamndr.report.limits import Limit
from streamndr.report.text import figure

AXIS = 5
"""Cells for a chart's scale."""
NARROW = 70
WIDEST_HISTORY = 150


@dataclass(frozen=True)
class Panels:
    """Lays out one frame."""

    shown: Sequence[Measure]
    reading: Mapping[str, Any]
    """The newest, with NaN for its values before the first."""
    limits: Sequence[Limit]
    sounding: Collection[str]
    """The measures whose alarm is on."""
    width: int

    def measures(self, history: History, rows_each: int) -> list[Line]:
        """Column heads, and then each measure: its figures on the left and its history on the right."""
        measures = self.shown
        is_tall, gap = rows_each > 4, int(rows_each > 2)
        labels = [_label(measure) if self.width >= NARROW else measure.name for measure in measures]
        label_width = max(map(len, labels))
        if is_tall:
            heads = "now".rjust(max(label_width + 7, min(24, self.width // 3)))
        else:
            is_compared = any(map(self._is_compared, measures))
            beside = " untreated change" if is_compared else " " * 12 * (self.width >= NARROW)
            heads = "now".rjust(label_width + 7) + beside
        spans = min(max(self.width - len(heads) - AXIS, 1), WIDEST_HISTORY)
        timeline = spread([text(f"{HISTORY_SECONDS} s ago", "dim")], [text("now", "dim")], spans)
        lines = [[text(heads + " " * AXIS, "dim"), *timeline]]

        for measure, label, values in zip(measures, labels, history.columns(spans), strict=True):
            if is_tall:
                figures = self._stacked(measure, label, len(heads))
            else:
                figures = [self._in_a_row(measure, label.ljust(label_width))]
            chart = _chart(measure, values, self._colours(measure, values), rows_each - gap)
            figures += [[]] * len(chart)
            lines += [fit(left, len(heads)) + right for left, right in zip(figures, chart, strict=False)]
            lines += [[]] * gap
        return lines[: len(lines) - gap]

    def bands(self, measure: Measure, bands: NDArray[Any], rows: int) -> list[Line]:
        """A heading, a bar for each band and their frequencies, in `rows` lines."""
        values = bands[measure.band_field].tolist() if self.reading["time"] > 0 else [math.nan] * len(bands)
        styles = _graded(measure, values) if self._is_judged(measure) else ["dim"] * len(values)
        bar_width = min(max((self.width - AXIS + 1) // len(values), 1), 6)
        heading = [text(f"{measure.label} per band", "bold")]
        if measure.band_field == "q" and self.width >= NARROW:
            heading.append(text("  a short bar is speech that was removed", "dim"))
        chart = [fit(line, self.width) for line in _chart(measure, values, styles, rows - 2, bar_width)]
        return [heading, *chart, [text(_frequencies(bands["centre"].tolist(), bar_width), "dim")]]

    def _is_judged(self, measure: Measure) -> bool:
        return bool(self.reading["ready"] and (self.reading["active"] or measure.in_pauses))

    def _is_compared(self, measure: Measure) -> bool:
        return UNTREATED + measure.name in self.reading

    def _stacked(self, measure: Measure, label: str, width: int) -> list[Line]:
        lines = [spread([text(label, "bold")], [self._value(measure)], width), self._gauge(measure, width)]
        if self._is_compared(measure):
            untreated, change = self._comparison(measure)
            lines.append(spread([text("untreated", "dim")], [untreated], width))
            lines.append(spread([text("change", "dim")], [change], width))
        return lines + [[text(str(limit), "dim")] for limit in self.limits if limit.name == measure.name]

    def _in_a_row(self, measure: Measure, label: str) -> Line:
        if self._is_compared(measure):
            return [text(label, "bold"), self._value(measure), text("   "), *self._comparison(measure)]
        return [text(label, "bold"), self._value(measure), text("  "), *self._gauge(measure, 10)]

    def _value(self, measure: Measure) -> Segment:
        style = "bold reverse red" if measure.name in self.sounding else "bold" if self._is_judged(measure) else "dim"
        return text(figure(self.reading[measure.name], f".{_decimals(measure)}f").rjust(7), style)

    def _gauge(self, measure: Measure, width: int) -> Line:
        value = self.reading[measure.name]
        style = self._colours(measure, [value])[0] if self._is_judged(measure) else "dim"
        return gauge(measure.share(value), width, style)

    def _comparison(self, measure: Measure) -> Line:
        untreated, decimals = self.reading[UNTREATED + measure.name], _decimals(measure)
        change = round(self.reading[measure.name] - untreated, decimals) if self._is_judged(measure) else math.nan
        gained = change if measure.higher_is_better else -change
        return [
            text(figure(untreated, f".{decimals}f").rjust(7), "" if self._is_judged(measure) else "dim"),
            text(figure(change, f"+.{decimals}f").rjust(7), "green" if gained > 0 else "red" if gained < 0 else "dim"),
        ]

    def _colours(self, measure: Measure, values: Sequence[float]) -> list[str]:
        """Where the user has set limits, red means past them and nothing else."""
        limits = [limit for limit in self.limits if limit.name == measure.name]
        if not limits:
            return _graded(measure, values)
        return [
            "dim" if math.isnan(value) else "red" if any(limit.is_broken_by(value) for limit in limits) else "green"
            for value in values
        ]


def _label(measure: Measure) -> str:
    return f"{measure.label}, {measure.unit}" if measure.unit else measure.label


def _decimals(measure: Measure) -> int:
    return 1 if abs(measure.best - measure.worst) > 10 else 2


def _graded(measure: Measure, values: Sequence[float]) -> list[str]:
    if not measure.grades:
        return ["dim" if math.isnan(value) else "cyan" for value in values]
    sign = 1 if measure.higher_is_better else -1
    good, fair = (sign * grade for grade in measure.grades)
    return [
        "dim" if math.isnan(value) else "green" if sign * value >= good else "yellow" if sign * value >= fair else "red"
        for value in values
    ]


def _chart(measure: Measure, values: Sequence[float], styles: list[str], height: int, bar_width: int = 1) -> list[Line]:
    """Bars over the measure's range, with its ends marked if there is room."""
    low, high = sorted((measure.worst, measure.best))
    marks = [f"{high:g}", *[""] * (height - 2), f"{low:g}"] if height > 1 else [""]
    chart = bars(list(map(measure.share, values)), styles, height, bar_width)
    return [[text(mark.rjust(AXIS - 1) + " ", "dim"), *line] for mark, line in zip(marks, chart, strict=True)]


def _frequencies(centres: list[float], bar_width: int) -> str:
    """Label as many bands as fit, each under its bar."""
    labels = ""
    for band in range(0, len(centres), math.ceil(6 / bar_width)):
        label = f"{centres[band]:.0f}" if centres[band] < 1000 else f"{centres[band] / 1000:.1f}k"
        if band * bar_width + len(label) <= len(centres) * bar_width:
            labels = labels.ljust(band * bar_width) + label
    return "Hz".rjust(AXIS - 1) + " " + labels
