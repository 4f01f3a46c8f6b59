"""One-line remarks on scores that are right by definition, but may not mean what their reader thinks."""

import math
from typing import TYPE_CHECKING

from streamndr.options import LONGEST_MISSING

if TYPE_CHECKING:
    from streamndr.scores import Scores

LEVEL_TOLERANCE_DB = 6.0
ENOUGH_SPEECH = 0.8


def level_differs(level_db: float) -> bool:
    """Muted output is a bad score, not a gain to correct."""
    return math.isfinite(level_db) and abs(level_db) > LEVEL_TOLERANCE_DB


def remarks(scores: "Scores", *, speech_only: bool = False, gain_db: float = 0.0) -> list[str]:
    """Return what a command should say beside `scores`, given the options that they were made with."""
    lines = []
    if not scores.locked:
        lines.append(
            "No alignment was found, so the delay was taken as 0. "
            "Check that both hold the same speech, or give --delay or --max-delay."
        )
    if scores.skipped > LONGEST_MISSING:
        lines.append(
            f"{scores.skipped:.1f} s of the clean signal is missing from processed, and was not scored. "
            "Check whether processed began late or dropped audio."
        )
    if level_differs(scores.level_db):
        lines.append(
            f"Processed is {abs(scores.level_db):.1f} dB {'louder' if scores.level_db > 0 else 'quieter'} "
            f"than clean, and NDR depends on level. If that is only a volume setting, "
            f"give --gain-db {gain_db - scores.level_db:z.1f}."
        )
    if not speech_only and scores.speech < ENOUGH_SPEECH:
        lines.append(
            f"Only {math.floor(scores.speech * 100)}% of the clean signal is speech, and pauses count "
            "in the scores. --speech-only leaves them out."
        )
    return lines
