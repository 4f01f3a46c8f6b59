"""The terminal meter: what it shows, laid out for a given size."""

import math
from collections.abc import Sequence
from typing import Any

from streamndr import catalogue
from streamndr.audio.session import Session, Update
from streamndr.audio.untreated import PREFIX
from streamndr.report.alarms import Alarms, moment
from streamndr.report.charts import Line, bars, fit, gauge, shortened, spread, text
from streamndr.report.history import HISTORY_SECONDS, History, LevelDifference
from streamndr.report.limits import Limit
from streamndr.report.remarks import level_differs
from streamndr.report.text import figure, for_terminal, plural

AXIS = 4
"""Cells for a chart's scale."""
WIDEST_HISTORY = 150


class Meter:
    """Follows a session, and lays out its state."""

    def __init__(self, session: Session, alarms: Alarms, limits: Sequence[Limit], title: str) -> None:
        self._session, self._alarms, self._limits = session, alarms, limits
        self._title = for_terminal(title)
        self._measures = [catalogue.describe(name) for name in session.monitor.names]
        self._history = History(session.monitor.names)
        self._level = LevelDifference(session.source.rates, session.monitor.settings.gain_db)
        self._reading: dict[str, Any] = {}
        self.note = ""
        """The bottom line, while no alarm sounds."""

    def follow(self, update: Update) -> None:
        self._level.add(update.block)
        if len(update.readings):
            self._history.add(update.readings)
            self._reading = dict(
                zip(self._session.dtype.names or (), update.readings[-1].item(), strict=True)
            )

    def lines(self, width: int, height: int) -> list[Line]:
        """Return exactly `height` lines. Short of room, the gaps go first, then the bands, then measures."""
        count = len(self._measures)
        room = height - 4  # after the title, the state, the column heads and the bottom line
        gap: list[Line] = [[]] if room >= count + 10 else []
        room -= 3 * len(gap)
        has_bands = not {"ndr", "c_short"}.isdisjoint(self._session.monitor.names) and room >= count + 3
        band_rows = min(max(room * 2 // 5, 7), room - count, 14) if has_bands else 0
        rows_each = min(max((room - band_rows + 1) // count, 1), 9)
        measures = self._measure_lines(width, rows_each)
        band_rows = min(room - len(measures) + 1, 14) if has_bands else 0

        lines = [self._title_line(width), self._state_line(), *gap, *measures, *gap]
        lines += self._band_lines(width, band_rows - 2) if has_bands else []
        lines += [[]] * (height - 1 - len(lines))
        return [*lines[: height - 1], self._bottom_line(width)]

    @property
    def _is_speech(self) -> bool:
        return bool(self._reading.get("ready") and self._reading["active"])

    def _title_line(self, width: int) -> Line:
        clock = moment(self._session.seconds)
        title = shortened(self._title, width - len(clock) - 13)
        return spread([text("streamndr  ", "bold"), text(title)], [text(clock, "bold")], width)

    def _state_line(self) -> Line:
        reading, session, level_db = self._reading, self._session, self._level.db
        if not reading:
            state = text("● waiting ", "yellow")
        elif not reading["ready"] and (reading["active"] or reading["locked"]):
            state = text("● warm-up ", "yellow")
        else:
            state = text("● speech  ", "green") if reading["active"] else text("● pause   ", "dim")
        if reading.get("locked"):
            how = "locked" if session.monitor.settings.delay is None else "fixed"
            delay = text(f"{1000 * reading['delay']:z.1f} ms {how}".ljust(16))
        else:
            delay = text(("NO LOCK" if reading.get("ready") else "searching").ljust(16), "yellow")
        level = "muted" if level_db < -99 else f"{figure(level_db, '+.1f')} dB"
        lost = text("none")
        if session.dropouts:
            seconds = f", {session.lost_seconds:.1f} s" if session.lost_seconds else ""
            lost = text(plural(session.dropouts, "gap") + seconds, "bold red")
        level_style = "dim" if not reading.get("active") else "yellow" if level_differs(level_db) else ""
        fields = {"delay": delay, "level": text(level.ljust(8), level_style), "lost audio": lost}
        return [
            state,
            *(part for name, value in fields.items() for part in (text(f"  {name} ", "dim"), value)),
        ]

    def _measure_lines(self, width: int, rows_each: int) -> list[Line]:
        """Column heads, and then each measure: its figures on the left and its history on the right."""
        is_tall = rows_each > 3
        rows = rows_each - 1 if rows_each > 2 else rows_each
        label_width = max(len(self._label(measure, width)) for measure in self._measures)
        compared = self._session.source.has_untreated
        heads = "now".rjust(label_width + 6) + ("  untreated" if compared else "")
        panel = len(heads) + (12 if width >= 70 and not compared else 0)
        if is_tall:
            panel = max(label_width + 6, min(24, width // 3))
            heads = "now".rjust(panel)
        spans = min(max(width - panel - AXIS - 1, 1), WIDEST_HISTORY)

        timeline = spread([text(f"{HISTORY_SECONDS} s ago", "dim")], [text("now", "dim")], spans)
        lines = [[*fit([text(heads, "dim")], panel + AXIS + 1), *timeline]]
        for measure, values in zip(self._measures, self._history.columns(spans), strict=True):
            label = self._label(measure, width)
            figures = (
                self._tall_panel(measure, label, panel)
                if is_tall
                else [self._row(measure, label, label_width, panel)]
            )
            chart = bars(values, [self._colour(measure.name, value) for value in values], rows)
            for row, (left, right) in enumerate(zip(figures + [[]] * rows, chart, strict=False)):
                lines.append([*fit(left, panel), text(" "), _scale(row, rows), *right])
            lines += [[]] * (rows_each - rows)
        return lines[: len(lines) - (rows_each - rows)]

    def _tall_panel(self, measure: catalogue.Measure, label: str, width: int) -> list[Line]:
        value = self._reading.get(measure.name, math.nan)
        lines = [
            spread([text(label, "bold")], [self._value(measure.name)], width),
            gauge(value, width, self._colour(measure.name, value) if self._is_speech else "dim"),
        ]
        if self._session.source.has_untreated:
            untreated = self._reading.get(PREFIX + measure.name, math.nan)
            change = round(value - untreated, 2) if self._is_speech else math.nan
            word, style = (
                ("gained", "green") if change > 0 else ("lost", "red") if change < 0 else ("change", "dim")
            )
            lines.append(spread([text("untreated", "dim")], [text(figure(untreated, ".2f"))], width))
            lines.append(spread([text(word, "dim")], [text(figure(change, "+.2f"), style)], width))
        return lines + [[text(str(limit), "dim")] for limit in self._limits if limit.name == measure.name]

    def _row(self, measure: catalogue.Measure, label: str, label_width: int, width: int) -> Line:
        line = [text(label.ljust(label_width), "bold"), self._value(measure.name)]
        if self._session.source.has_untreated:
            return [*line, text(figure(self._reading.get(PREFIX + measure.name, math.nan), ".2f").rjust(11))]
        value = self._reading.get(measure.name, math.nan)
        style = self._colour(measure.name, value) if self._is_speech else "dim"
        return [*line, text("  "), *gauge(value, max(width - label_width - 8, 0), style)]

    def _value(self, name: str) -> Any:
        value = self._reading.get(name, math.nan)
        is_sounding = any(alarm.limit.name == name for alarm in self._alarms.sounding)
        style = "bold reverse red" if is_sounding else "bold" if self._is_speech else "dim"
        return text(figure(value, ".2f").rjust(6), style)

    def _colour(self, name: str, value: float) -> str:
        if math.isnan(value):
            return "dim"
        for limit in self._limits:
            if limit.name == name and limit.is_broken_by(value):
                return "red"
        return _grade(value) if name == "ndr" and not self._limits else "cyan"

    @staticmethod
    def _label(measure: catalogue.Measure, width: int) -> str:
        return measure.label if width >= 70 else measure.name

    def _band_lines(self, width: int, rows: int) -> list[Line]:
        bands = self._session.monitor.bands()
        has_ndr = "ndr" in self._session.monitor.names
        values = bands["q" if has_ndr else "r2"].tolist() if self._reading else [math.nan] * len(bands)
        styles = [(_grade(value) if has_ndr else "cyan") if self._is_speech else "dim" for value in values]
        bar_width = min(max((width - AXIS) // len(values), 1), 6)
        heading = [text("NDR" if has_ndr else "Cshort-time", "bold"), text(" per band", "bold")]
        hint = [text("  a short bar is speech that was removed", "dim")] if has_ndr and width >= 55 else []
        chart = [[_scale(row, rows), *line] for row, line in enumerate(bars(values, styles, rows, bar_width))]
        return [heading + hint, *chart, [text(_frequencies(bands["centre"].tolist(), bar_width), "dim")]]

    def _bottom_line(self, width: int) -> Line:
        if sounding := self._alarms.sounding:
            limits = ", ".join(f"{alarm.limit} since {moment(alarm.began)}" for alarm in sounding)
            return [text(" ALARM ", "bold reverse red"), text(" " + shortened(limits, width - 8), "bold red")]
        tally = [text("  " + plural(self._alarms.count, "alarm"), "red")] if self._alarms.count else []
        note = text(for_terminal(self.note)) if self.note else text("Ctrl-C stops, with a summary.", "dim")
        return spread([note], tally, width)


def _grade(ndr: float) -> str:
    return "green" if ndr >= 0.9 else "yellow" if ndr >= 0.7 else "red"


def _scale(row: int, rows: int) -> Any:
    mark = "" if rows < 3 else "1" if row == 0 else "0" if row == rows - 1 else ""
    return text(mark.rjust(AXIS - 1) + " ", "dim")


def _frequencies(centres: list[float], bar_width: int) -> str:
    """Label as many bands as fit, each under its bar."""
    line = "Hz".rjust(AXIS - 1)
    for band, centre in enumerate(centres):
        column = AXIS + band * bar_width
        label = f"{centre:.0f}" if centre < 1000 else f"{centre / 1000:.1f}k"
        if band % math.ceil(6 / bar_width) == 0 and band * bar_width + len(label) <= len(centres) * bar_width:
            line = line.ljust(column) + label
    return line
