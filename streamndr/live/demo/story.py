"""The demo's captions, and its closing comparison of the stages."""

import numpy as np
from numpy.typing import NDArray

from streamndr.live.demo.stages import STAGES, Stage, stage_at
from streamndr.live.session import Session, Update
from streamndr.readings import Readings, in_speech
from streamndr.report.text import columns, figure, indented

SETTLING_SECONDS = 1.5
"""The windows hold the stage before for this long."""


class Story:
    """Narrates a session of the demo."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._stage: Stage | None = None
        self._readings: list[Readings] = []

    def follow(self, update: Update) -> str | None:
        """Return a caption when a stage begins."""
        self._readings.append(update.readings)
        previous, self._stage = self._stage, stage_at(self._session.seconds)
        return None if self._stage == previous else f"{self._stage.name.capitalize()}. {self._stage.caption}"

    def ending(self) -> list[str]:
        """Return lines that compare the stages that were reached."""
        readings = np.concatenate(self._readings, dtype=self._session.dtype)
        speech = readings[in_speech(readings)]
        names = self._session.monitor.names
        rows = [["", *names]]
        for stage, ends in zip(STAGES, [*(stage.begins for stage in STAGES[1:]), np.inf], strict=True):
            part = speech[(stage.begins + SETTLING_SECONDS < speech["time"]) & (speech["time"] < ends)]
            if len(part):
                rows.append([stage.name, *(figure(_mean(part[name])) for name in names)])
        table = ["", "By the filter's strength:", *indented(columns(rows))]
        return [*(table if len(rows) > 1 else []), "", "Try your own: streamndr watch clean.wav enhanced.wav"]


def _mean(values: NDArray[np.float64]) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan
