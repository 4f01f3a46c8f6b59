"""A session's outputs as it runs: the meter or lines, the log, the recording and the alarms."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from streamndr.live.alarms import Alarms
from streamndr.live.meter.layout import Meter
from streamndr.live.outputs.displays import LineDisplay, MeterDisplay
from streamndr.live.outputs.lines import Lines, Thinner
from streamndr.live.outputs.recorder import Recorder
from streamndr.live.outputs.stdout import BackgroundStdout
from streamndr.live.session import Session, Update
from streamndr.report.growing_file import GrowingFile
from streamndr.report.limits import Limit
from streamndr.report.text import moment

BANDS_STEP = 0.25
"""An alarm on NDR looks at the bands after each step, so steps must be short."""

Narrator = Callable[[Update], str | None]
"""Sees every update, and may return a new caption."""


@dataclass(frozen=True)
class Outputs:
    """What to make of the readings."""

    form: str
    """What standard output gets: "meter", "json", "csv" or "table"."""
    every: float
    limits: Sequence[Limit]
    hold: float
    log: GrowingFile | None
    record: GrowingFile | None


class LiveReport:
    """Runs a session to its end. Whatever ends it, the files are whole and every alarm has been reported."""

    def __init__(self, session: Session, outputs: Outputs) -> None:
        self._session, self._outputs = session, outputs
        self.alarms = Alarms(outputs.limits, outputs.hold, session.monitor.bands)
        self.reading_count = 0
        self.is_stopping = False
        self._began = time.monotonic()
        self._dropouts = 0

    def stop(self) -> None:
        """End the run soon, even if nobody reads standard output. Safe in a signal handler."""
        self.is_stopping = True
        self._session.stop()

    def run(self, title: str, narrate: Narrator | None = None) -> None:
        session, outputs = self._session, self._outputs
        thin = Thinner(outputs.every)
        step = BANDS_STEP if any(limit.name == "ndr" for limit in outputs.limits) else None
        with ExitStack() as stack:
            display = stack.enter_context(closing(self._display(title)))
            # What an enhancer prints must not end up among the readings.
            stack.enter_context(redirect_stdout(sys.stderr))
            log = outputs.log and stack.enter_context(closing(outputs.log))
            logged = self._lines("csv" if log and log.path.suffix.lower() == ".csv" else "json")
            recording = None
            if outputs.record:
                recording = stack.enter_context(closing(Recorder(outputs.record, session.source.rates)))
            try:
                for update in session.updates(step):
                    self.reading_count += len(update.readings)
                    thinned = thin(update.readings)
                    if recording:
                        recording.add(update.block)
                    if log and len(thinned):
                        log.append_lines(logged.encode(thinned).encode())
                    if narrate and (caption := narrate(update)):
                        display.caption(caption)
                    for line in self._news(update):
                        display.announce(line)
                    display.follow(update, thinned)
            except BaseException:
                if session.source.is_live:
                    self.stop()
                raise
            finally:
                for alarm in self.alarms.finish(session.seconds):
                    display.announce(alarm.describe(self._started))

    def _display(self, title: str) -> LineDisplay | MeterDisplay:
        stdout = BackgroundStdout(lambda: self.is_stopping)
        if self._outputs.form == "meter":
            return MeterDisplay(Meter(self._session, self.alarms, self._outputs.limits, title), stdout)
        return LineDisplay(self._lines(self._outputs.form), stdout)

    def _lines(self, form: str) -> Lines:
        return Lines(form, self._session.dtype.names or ())

    @property
    def _started(self) -> datetime | None:
        """When the audio began, unless it is a recording, which a pipe gives away by its speed."""
        seconds = self._session.seconds
        if self._session.source.is_live and seconds < 1.1 * (time.monotonic() - self._began) + 2:
            return datetime.now(UTC) - timedelta(seconds=seconds)
        return None

    def _news(self, update: Update) -> list[str]:
        session = self._session
        lines = [alarm.describe(self._started) for alarm in self.alarms.check(update.readings)]
        if session.dropouts > self._dropouts:
            self._dropouts = session.dropouts
            lines.append(f"Audio was lost at {moment(session.seconds, self._started)}.")
        return lines
