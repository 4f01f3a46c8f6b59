"""The meter as an output of a run: it draws ten times a second, and obeys the keys."""

import sys
import time
from collections import deque
from contextlib import closing

from streamndr.live.meter.keyboard import Keyboard
from streamndr.live.meter.layout import Meter
from streamndr.live.meter.screen import Screen
from streamndr.live.outputs.messages import Narrator
from streamndr.live.outputs.output import Ending, Stopping
from streamndr.live.outputs.stdout import BackgroundStdout
from streamndr.live.session import Session
from streamndr.live.updates import Update
from streamndr.report.text import say

FRAME_SECONDS = 0.1
HELD_MESSAGES = 10_000
SNR_STEP_DB = 1


class MeterDisplay:
    """Messages that would write over the meter wait until it has closed."""

    def __init__(
        self, session: Session, title: str, narrate: Narrator, stdout: BackgroundStdout, stopping: Stopping
    ) -> None:
        self._session, self._narrate, self._stdout, self._stopping = session, narrate, stdout, stopping
        self._screen, self._keyboard = Screen(stdout), Keyboard()
        self._meter = Meter(session.setup, title, has_keys=self._keyboard.is_present)
        self._held: deque[str] = deque(maxlen=HELD_MESSAGES)
        self._next_frame = 0.0
        self._short_step = 2 * FRAME_SECONDS * session.setup.rates[0]

    def follow(self, update: Update) -> None:
        self._meter.follow(update)
        self._meter.note = self._narrate(update) or self._meter.note
        for event in update.events:
            self._meter.note = line = event.describe(update.started)
            if sys.stderr.isatty():
                self._held.append(line)
            else:
                say(line)
        # Most of a step's cost is the same for any length. So while live audio is keeping up, take one per frame.
        if self._session.setup.is_live and len(update.block.clean) < self._short_step:
            time.sleep(max(self._next_frame - time.monotonic(), 0))
        if (now := time.monotonic()) >= self._next_frame:
            self._next_frame = max(self._next_frame + FRAME_SECONDS, now)
            self._frame(update)
        # A file can wait. Live audio cannot, so it is still judged and logged behind the paused picture.
        while self._meter.is_paused and not self._session.setup.is_live and not self._stopping.is_asked:
            time.sleep(FRAME_SECONDS)
            self._frame(update)

    def close(self, ending: Ending) -> None:
        try:
            with closing(self._keyboard):
                self._screen.close(self._meter.last_lines(*self._screen.size))
            self._stdout.flush()
        finally:
            for line in self._held:
                say(line)

    def _frame(self, update: Update) -> None:
        for key in self._keyboard.pressed().lower():
            self._obey(key, update)
        size = self._screen.size
        self._screen.show(self._meter.lines(*size), size)

    def _obey(self, key: str, update: Update) -> None:
        session = self._session
        match key:
            case "q":
                self._stopping.ask()
            case "p" | " ":
                self._meter.toggle_pause()
            case "r":
                session.reset()
            case "m":
                session.mark()
            case "+" | "=" | "-" if update.snr_db is not None:
                session.change_snr(-SNR_STEP_DB if key == "-" else SNR_STEP_DB)
            case "b" if session.setup.has_untreated:
                session.toggle_bypass()
