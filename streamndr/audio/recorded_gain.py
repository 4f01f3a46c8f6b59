"""The gain of a run, kept in its recording's comment so that a replay scores as the run did."""

import re

_COMMENT = re.compile(r"streamndr gain_db=(-?\d+(?:\.\d+)?)")


def as_comment(gain_db: float) -> str:
    return f"streamndr gain_db={gain_db:z.6f}"


def from_comment(comment: str) -> float | None:
    """Return None for a file that streamndr did not record."""
    match = _COMMENT.fullmatch(comment.strip())
    return float(match[1]) if match else None
