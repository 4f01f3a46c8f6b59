"""How long each of many calls takes, back to back or at the pace of real audio."""

import time
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from streamndr.latency.calls import TimedCall
from streamndr.latency.material import Material

BACK_TO_BACK_AUDIO = 20
"""A run without pauses covers this many times the audio of a paced one, if it has the time."""


@dataclass(frozen=True, eq=False)
class Timing:
    """The durations of one kind of call, in seconds."""

    caller: str
    paced: bool
    budget: float
    """How long a block lasts."""
    durations: NDArray[np.float64]

    @classmethod
    def measure(
        cls, caller: str, call: TimedCall, material: Material, block: int, seconds: float, *, paced: bool
    ) -> Self:
        """Make calls for up to `seconds`. Paced calls sleep in between, which lets the caches go cold."""
        budget = block / material.rate
        planned = max(1, round(seconds / budget)) * (1 if paced else BACK_TO_BACK_AUDIO)
        nanoseconds = np.empty(planned, np.int64)
        start = time.perf_counter()
        for index, blocks in enumerate(material.blocks(block, planned)):
            if paced and (early := start + (index + 1) * budget - time.perf_counter()) > 0:
                time.sleep(early)
            nanoseconds[index] = call(*blocks)
            if time.perf_counter() - start > seconds + budget:
                break
        return cls(caller, paced, budget, nanoseconds[: index + 1] / 1e9)

    @property
    def pace(self) -> str:
        return "paced" if self.paced else "back to back"

    def percentile(self, percent: float) -> float:
        """A time that was measured, rounding up: under 1,000 calls, p99.9 is the worst."""
        return float(np.percentile(self.durations, percent, method="higher"))

    def as_dict(self) -> dict[str, str | bool | int | float]:
        return {
            "caller": self.caller,
            "paced": self.paced,
            "calls": len(self.durations),
            "median": self.percentile(50),
            "p99": self.percentile(99),
            "p99_9": self.percentile(99.9),
            "worst": self.percentile(100),
            "budget_share": self.percentile(99.9) / self.budget,
            "missed": int(np.sum(self.durations > self.budget)),
            "streams_per_core": self.budget / float(np.mean(self.durations)),
        }
