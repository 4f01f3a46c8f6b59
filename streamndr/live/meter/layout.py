"""The terminal meter: what it shows, laid out for a given size."""

import math
import time
from copy import deepcopy
from typing import Any

from rich.segment import Segment

from streamndr.kernel.readings import FLAGS
from streamndr.live.meter.charts import Line, shortened, spread, text
from streamndr.live.meter.history import History
from streamndr.live.meter.inputs import InputLevel
from streamndr.live.meter.panels import NARROW, Panels
from streamndr.live.outputs.levels import MUTED_DB, LevelDifference
from streamndr.live.updates import RunSetup, Update
from streamndr.readings import TRUE
from streamndr.report.fields import measure_of
from streamndr.report.remarks import level_differs
from streamndr.report.text import figure, for_terminal, moment, plural

FIXED_ROWS = 6
"""The title, the state, the inputs, the column heads, the note and the keys."""
FEWEST_BAND_ROWS, USUAL_BAND_ROWS, MOST_BAND_ROWS = 3, 6, 16
MOST_ROWS_EACH = 9
_BLANK: Line = []
STALE_SECONDS = 1
OPENING_SECONDS = 2
"""Any sooner, speech that has begun may not yet count as active."""


class Meter:
    """Follows a run, and lays out its state. While it is paused, only its last two lines move."""

    def __init__(self, setup: RunSetup, title: str, *, has_keys: bool = True) -> None:
        self._setup, self._has_keys = setup, has_keys
        self._picture = _Picture(setup, for_terminal(title))
        self._frozen: _Picture | None = None
        self.note = ""
        """Shown while no alarm sounds."""

    @property
    def is_paused(self) -> bool:
        return self._frozen is not None

    def toggle_pause(self) -> None:
        self._frozen = None if self._frozen else deepcopy(self._picture)

    def follow(self, update: Update) -> None:
        self._picture.follow(update)

    def lines(self, width: int, height: int) -> list[Line]:
        """Return exactly `height` lines, once an update has been followed."""
        picture = (self._frozen or self._picture).lines(width, height, is_paused=self.is_paused)
        return [*picture[: max(height - 2, 0)], self._note_line(width), self._keys_line(width)][:height]

    def last_lines(self, width: int, height: int) -> list[Line]:
        """What stays in the terminal after the run."""
        return self._picture.lines(width, height, is_paused=False)[: height - 2] if self._picture.has_begun else []

    def _note_line(self, width: int) -> Line:
        if sounding := self._picture.update.sounding:
            breaches = ", ".join(f"{alarm.breach} since {moment(alarm.began)}" for alarm in sounding)
            return [text(" ALARM ", "bold reverse red"), text(" " + shortened(breaches, width - 8), "bold red")]
        return [text(shortened(for_terminal(self.note), width))]

    def _keys_line(self, width: int) -> Line:
        update = self._picture.update
        keys = {"q": "quit", "p": "resume" if self.is_paused else "pause", "r": "reset", "m": "mark"}
        if update.snr_db is not None:
            keys["+/-"] = f"SNR {update.snr_db:g} dB"
        if self._setup.has_untreated:
            keys["b"] = "bypass off" if update.is_bypassed else "bypass"
        line: Line = []
        for key, action in (keys if self._has_keys else {"Ctrl-C": "quit"}).items():
            line += [text(key, "bold"), text(f" {action}  " if width >= NARROW else f" {action} ", "dim")]
        tally = plural(update.alarm_count, "alarm") if update.alarm_count and width >= NARROW else ""
        return spread(line, [text(tally, "red")], width)


class _Picture:
    """All that a pause holds still."""

    update: Update

    def __init__(self, setup: RunSetup, title: str) -> None:
        self._setup, self._title = setup, title
        fields = setup.dtype.names or ()
        truths = [field for field in fields if field.startswith(TRUE)]
        self._shown = list(map(measure_of, [*setup.settings.names, *truths]))
        self._level = LevelDifference(setup.rates, setup.settings.gain_db)
        self._reading: dict[str, Any] = dict.fromkeys(fields, math.nan) | dict.fromkeys(FLAGS, False)
        self._level_db = math.nan
        self._last_heard = -math.inf
        self.has_begun = False
        self._forget()

    def _forget(self) -> None:
        first = "clean" if self._setup.settings.reference == "clean" else "input"
        self._inputs = list(map(InputLevel, (first, "processed"), self._setup.rates))
        self._history = History([measure.name for measure in self._shown])

    def follow(self, update: Update) -> None:
        self.update, self.has_begun = update, True
        if any(event.kind == "reset" for event in update.events):
            self._forget()
        self._level.add(update.channels)
        clean, processed = self._inputs
        clean.add(block.clean for block in update.channels.values())
        processed.add(block.processed for block in update.channels.values())
        if len(readings := update.readings):
            self._last_heard = time.monotonic()
            self._history.add(readings)
            self._level_db = float(self._level.at(readings[-1:])[0])
            self._reading = dict(zip(readings.dtype.names or (), readings[-1].item(), strict=True))

    def lines(self, width: int, height: int, *, is_paused: bool) -> list[Line]:
        """Fill the screen. Short of room, the gaps go first, then the bands, then measures."""
        count = len(self._shown)
        sounding = [alarm.limit.name for alarm in self.update.sounding]
        panels = Panels(self._shown, self._reading, self._setup.limits, sounding, width)

        spare = height - FIXED_ROWS - count - USUAL_BAND_ROWS
        above, below = ([_BLANK] * (spare > least) for least in (2 * count + 3, 0))
        room = height - FIXED_ROWS - len(above) - len(below)
        banded = [measure for measure in self._shown if measure.band_field]
        has_bands = banded and room >= count + FEWEST_BAND_ROWS
        for_bands = min(max(room // 4, USUAL_BAND_ROWS - 1), MOST_BAND_ROWS) if has_bands else 0
        measures = panels.measures(self._history, min(max((room - for_bands) // count, 1), MOST_ROWS_EACH))

        lines = [self._title_line(width), self._state_line(width, is_paused), self._inputs_line(width)]
        lines += [*above, *measures, *below]
        if has_bands:
            lines += panels.bands(banded[0], self.update.bands, min(room - (len(measures) - 1), MOST_BAND_ROWS))
        return lines + [_BLANK] * (height - len(lines))

    def _title_line(self, width: int) -> Line:
        name, clock = "streamndr  ", f"  {moment(self.update.seconds)}"
        bypassed = "  BYPASSED" if self.update.is_bypassed else ""
        title = shortened(self._title, width - len(name) - len(bypassed) - len(clock))
        return spread([text(name, "bold"), text(title)], [text(bypassed, "bold yellow"), text(clock, "bold")], width)

    def _state_line(self, width: int, is_paused: bool) -> Line:
        line = [text("● PAUSED  ", "bold yellow") if is_paused else self._state()]
        for name, value in [("delay", self._delay()), ("level", self._level_text()), ("lost audio", self._lost())]:
            line += [text(f"  {name} ", "dim"), value if width >= NARROW else value._replace(text=value.text.rstrip())]
        return line

    def _inputs_line(self, width: int) -> Line:
        gauge_width = min((width - NARROW) // 2 + 4, 30) if width >= NARROW else 0
        clean, processed = (level.line(gauge_width) for level in self._inputs)
        gain_db = self.update.gain_db
        return [*clean, *processed, text("gain ", "dim"), text(f"{gain_db:+z.1f} dB", "bold" if gain_db else "")]

    def _state(self) -> Segment:
        is_stale = self._setup.is_live and time.monotonic() > self._last_heard + STALE_SECONDS
        if is_stale or math.isnan(self._reading["time"]):
            return text("● waiting ", "yellow")
        if not self._reading["active"] and (self._reading["ready"] or self._reading["time"] > OPENING_SECONDS):
            return text("● pause   ", "dim")
        return text("● speech  ", "green") if self._reading["ready"] else text("● warm-up ", "yellow")

    def _delay(self) -> Segment:
        if not self._reading["locked"]:
            return text(("NO LOCK" if self._reading["ready"] else "searching").ljust(16), "yellow")
        how = "locked" if self._setup.settings.delay is None else "fixed"
        return text(f"{1000 * self._reading['delay']:z.1f} ms {how}".ljust(16))

    def _level_text(self) -> Segment:
        db, found_db = self._level_db, self.update.gain_db - self._setup.settings.gain_db
        style = "dim" if not self._reading["active"] else "yellow" if level_differs(db + found_db) else ""
        return text(("muted" if db <= MUTED_DB else f"{figure(db, '+.1f')} dB").ljust(8), style)

    def _lost(self) -> Segment:
        if not self.update.dropouts:
            return text("none")
        seconds = f", {self.update.lost_seconds:.1f} s" if self.update.lost_seconds else ""
        return text(plural(self.update.dropouts, "gap") + seconds, "bold red")
