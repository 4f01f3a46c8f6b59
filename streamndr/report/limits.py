"""Limits from `--min` and `--max`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from streamndr.scores import Scores

HOLD_SECONDS = 0.7
"""How long speech must break a limit to raise an alarm. It is longer than the false dips at the edges of a pause."""
NO_SPEECH = "No speech was judged, so the limits were not met."


@dataclass(frozen=True)
class Limit:
    """A bound on one measure, on `predicted` or on an attribute of Scores."""

    name: str
    bound: float
    is_minimum: bool

    def margin(self, value: float) -> float:
        """How far `value` is inside the limit: negative outside it, and NaN if it is undefined."""
        return value - self.bound if self.is_minimum else self.bound - value

    def is_broken_by(self, value: float) -> bool:
        """An undefined value breaks every limit."""
        return not self.margin(value) >= 0

    def __str__(self) -> str:
        return f"--{'min' if self.is_minimum else 'max'} {self.name}={self.bound:g}"


def breaches(limits: Iterable[Limit], scores: Scores) -> list[str]:
    """Return a sentence for each limit that a summary breaks. A limit applies to each channel."""
    limits = list(limits)
    if limits and math.isnan(scores.judged):
        return [NO_SPEECH]
    parts = {f"In channel {number + 1}, ": part.as_dict() for number, part in scores.channels.items()}
    return [
        where + _breach(limit, values[limit.name])
        for limit in limits
        for where, values in (parts or {"": scores.as_dict()}).items()
        if limit.is_broken_by(values[limit.name])
    ]


def _breach(limit: Limit, value: float) -> str:
    shown = f"{value:.4f}"
    if math.isnan(value):
        shown = "undefined"
    elif not limit.is_broken_by(float(shown)):
        shown = repr(float(value))  # Rounding would hide the breach.
    return f"{limit.name} is {shown}, which breaks {limit}."
