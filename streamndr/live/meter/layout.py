"""The terminal meter: what it shows, laid out for a given size."""

import math
import time
from collections.abc import Sequence
from typing import Any

from rich.segment import Segment

from streamndr.live.alarms import Alarms
from streamndr.live.meter.charts import Line, shortened, spread, text
from streamndr.live.meter.history import History, LevelDifference
from streamndr.live.meter.panels import Panels
from streamndr.live.session import Session, Update
from streamndr.report.limits import Limit
from streamndr.report.remarks import level_differs
from streamndr.report.text import figure, for_terminal, moment, plural

FIXED_ROWS = 4
"""The title, the state, the column heads and the bottom line."""
FEWEST_BAND_ROWS, USUAL_BAND_ROWS, MOST_BAND_ROWS = 3, 7, 16
MOST_ROWS_EACH = 9
MUTED_DB = -99
STALE_SECONDS = 1
OPENING_SECONDS = 2
"""Any sooner, speech that has begun may not yet count as active."""


class Meter:
    """Follows a session, and lays out its state."""

    def __init__(self, session: Session, alarms: Alarms, limits: Sequence[Limit], title: str) -> None:
        self._session, self._alarms, self._limits = session, alarms, limits
        self._title = for_terminal(title)
        self._history = History(session.monitor.names)
        self._level = LevelDifference(session.source.rates, session.monitor.settings.gain_db)
        self._reading: dict[str, Any] = {}
        self._last_heard = -math.inf
        self.note = ""
        """The bottom line, while no alarm sounds."""

    def follow(self, update: Update) -> None:
        self._level.add(update.block)
        if len(update.readings):
            self._last_heard = time.monotonic()
            self._history.add(update.readings)
            self._reading = dict(zip(self._session.dtype.names or (), update.readings[-1].item(), strict=True))

    def lines(self, width: int, height: int) -> list[Line]:
        """Return exactly `height` lines. Short of room, the gaps go first, then the bands, then measures."""
        monitor, count = self._session.monitor, len(self._session.monitor.names)
        sounding = [alarm.limit.name for alarm in self._alarms.sounding]
        panels = Panels(monitor.names, self._reading, self._limits, sounding, self._session.source.has_untreated, width)

        gap: list[Line] = [[]] if height >= FIXED_ROWS + count + USUAL_BAND_ROWS + 3 else []
        room = height - FIXED_ROWS - 3 * len(gap)
        has_bands = not {"ndr", "c_short"}.isdisjoint(monitor.names) and room >= count + FEWEST_BAND_ROWS
        for_bands = min(max(room * 2 // 5, USUAL_BAND_ROWS), MOST_BAND_ROWS) if has_bands else 0
        measures = panels.measures(self._history, min(max((room - for_bands) // count, 1), MOST_ROWS_EACH))

        lines = [self._title_line(width), self._state_line(), *gap, *measures, *gap]
        if has_bands:
            lines += panels.bands(monitor.bands(), min(room - (len(measures) - 1), MOST_BAND_ROWS))
        lines += [[]] * (height - len(lines))
        return [*lines[: height - 1], self._bottom_line(width)]

    def _title_line(self, width: int) -> Line:
        name, clock = "streamndr  ", f"  {moment(self._session.seconds)}"
        title = shortened(self._title, width - len(name) - len(clock))
        return spread([text(name, "bold"), text(title)], [text(clock, "bold")], width)

    def _state_line(self) -> Line:
        line = [self._state()]
        for name, value in [("delay", self._delay()), ("level", self._level_db()), ("lost audio", self._lost())]:
            line += [text(f"  {name} ", "dim"), value]
        return line

    def _state(self) -> Segment:
        if not self._reading or (self._session.source.is_live and time.monotonic() > self._last_heard + STALE_SECONDS):
            return text("● waiting ", "yellow")
        if not self._reading["active"] and (self._reading["ready"] or self._reading["time"] > OPENING_SECONDS):
            return text("● pause   ", "dim")
        return text("● speech  ", "green") if self._reading["ready"] else text("● warm-up ", "yellow")

    def _delay(self) -> Segment:
        if not self._reading.get("locked"):
            return text(("NO LOCK" if self._reading.get("ready") else "searching").ljust(16), "yellow")
        how = "locked" if self._session.monitor.settings.delay is None else "fixed"
        return text(f"{1000 * self._reading['delay']:z.1f} ms {how}".ljust(16))

    def _level_db(self) -> Segment:
        db = self._level.db
        style = "dim" if not self._reading.get("active") else "yellow" if level_differs(db) else ""
        return text(("muted" if db < MUTED_DB else f"{figure(db, '+.1f')} dB").ljust(8), style)

    def _lost(self) -> Segment:
        session = self._session
        if not session.dropouts:
            return text("none")
        seconds = f", {session.lost_seconds:.1f} s" if session.lost_seconds else ""
        return text(plural(session.dropouts, "gap") + seconds, "bold red")

    def _bottom_line(self, width: int) -> Line:
        if sounding := self._alarms.sounding:
            breaches = ", ".join(f"{alarm.breach} since {moment(alarm.began)}" for alarm in sounding)
            return [text(" ALARM ", "bold reverse red"), text(" " + shortened(breaches, width - 8), "bold red")]
        tally = "  " + plural(self._alarms.count, "alarm") if self._alarms.count else ""
        note = shortened(for_terminal(self.note or "Ctrl-C stops, with a summary."), width - len(tally))
        return spread([text(note, "" if self.note else "dim")], [text(tally, "red")], width)
