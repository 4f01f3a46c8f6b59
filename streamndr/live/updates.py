"""What a session tells its outputs: plain values, which no later step changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from streamndr.audio.blocks import Block
from streamndr.live.alarms import Alarm
from streamndr.live.source import Source
from streamndr.options import Settings
from streamndr.readings import Readings
from streamndr.report.limits import Limit
from streamndr.report.text import moment

EventKind = Literal[
    "alarm", "alarm_end", "stall", "lost_audio", "skipped", "inserted", "mark", "reset", "snr", "bypass"
]

_SENTENCES = {
    "stall": "No audio came for {amount:.1f} s at {when}.",
    "lost_audio": "Audio was lost at {when}.",
    "skipped": "Processed dropped {amount:.1f} s at {when}.",
    "inserted": "Processed put in {amount:.1f} s at {when}.",
    "mark": "Mark {amount:g} at {when}.",
    "reset": "Reset at {when}.",
    "snr": "The SNR is {amount:g} dB from {when}.",
    "bypass": "The enhancer is {state} from {when}.",
}


@dataclass(frozen=True)
class RunSetup:
    """What stays the same throughout a run."""

    title: str
    rates: tuple[int, int]
    is_live: bool
    has_own_clocks: bool
    """The streams come from two devices, so their counts of samples drift apart."""
    has_untreated: bool
    """Readings also have `untreated_ndr` and so on, and the enhancer can be bypassed."""
    channels: tuple[int, ...]
    """The channels that are scored, counting from 0."""
    dtype: np.dtype[Any]
    settings: Settings
    limits: tuple[Limit, ...]
    hold: float

    @classmethod
    def of(
        cls, source: Source, dtype: np.dtype[Any], settings: Settings, limits: tuple[Limit, ...], hold: float
    ) -> Self:
        kind = source.is_live, source.has_own_clocks, source.has_untreated
        return cls(source.title, source.rates, *kind, tuple(source.channels), dtype, settings, limits, hold)


class Event(NamedTuple):
    """Something that happened at a `time` of the readings."""

    kind: EventKind
    time: float
    amount: float = 0.0
    """The seconds stalled, lost, skipped or inserted, a mark's number, the new SNR, or 1 while bypassed."""
    alarm: Alarm | None = None

    def describe(self, started: datetime | None = None) -> str:
        """Say it in a line, with the time of day too if the run `started` at a known one."""
        if self.alarm:
            return self.alarm.describe(started)
        state = "bypassed" if self.amount else "back"
        return _SENTENCES[self.kind].format(amount=self.amount, when=moment(self.time, started), state=state)


class Update(NamedTuple):
    """One step of a run. Its audio, readings and events are new, and may be empty. The rest is as of its end."""

    block: Block
    """Both streams in mono. Each goes on where it left off, and the two may differ in length."""
    channels: Mapping[int, Block]
    """The same for each channel that is scored."""
    readings: Readings
    channel_readings: Mapping[int, Readings]
    """Those of which `readings` is the mean. A channel whose clean is silent has none."""
    events: tuple[Event, ...]
    seconds: float
    """How much of the clean stream has come."""
    started: datetime | None
    """The time of day at which `time` was 0, unless the audio is a recording."""
    gain_db: float
    gains: Mapping[int, float]
    bands: NDArray[Any]
    """As from `Monitor.bands`."""
    sounding: tuple[Alarm, ...]
    alarm_count: int
    dropouts: int
    """How often audio was lost. A device may flag a dropout and not tell its length."""
    lost_seconds: float
    snr_db: float | None
    """None unless a rig is adding noise."""
    is_bypassed: bool
