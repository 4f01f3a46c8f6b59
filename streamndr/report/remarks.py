"""One-line remarks on scores that are right by definition, but may not mean what their reader thinks.

Each kind is a function that returns its sentence, or nothing. `score`, `watch`, `batch` and the page share them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from streamndr import catalogue
from streamndr.options import LONGEST_MISSING, Settings
from streamndr.report.facts import percent
from streamndr.scores import Scores

ENOUGH = 0.8
"""If a smaller share of the speech was judged, or of the signal is speech, a remark says so."""

_LEVEL_TOLERANCE_DB = 6.0
_NOTABLE_SHARE = 0.05
_NOISY_FLOOR_DB = -23.0  # Clean recordings read -29 dB or less.
_SHOWS_ITS_FLOOR = 6.0  # Seconds. Fewer may have no pause.
_ORDINARY_SILENCE = 3.0  # Seconds. A corpus's clips begin and end with some.


@dataclass(frozen=True)
class Scoring:
    """How scores were made, which decides what is worth saying and which options would help."""

    settings: Settings
    speech_only: bool
    ran_enhancer: bool = False
    """streamndr ran the enhancer itself, so no volume control stood in the way."""


Remark = Callable[[Scores, Scoring], str | None]


def remarks(scores: Scores, settings: Settings, *, speech_only: bool = False, ran_enhancer: bool = False) -> list[str]:
    """Return what a command should say beside `scores`."""
    how = Scoring(settings, speech_only, ran_enhancer)
    return [line for kind in KINDS if (line := remark(kind, scores, how))]


def doubts(scores: Scores, settings: Settings) -> list[str]:
    """Return those remarks that say that a pass may not cover all the speech."""
    return [line for kind in (_unaligned, _unjudged) if (line := remark(kind, scores, Scoring(settings, False)))]


def is_in_doubt(scores: Scores) -> bool:
    return not (scores.locked and scores.judged >= ENOUGH)


def remark(kind: Remark, scores: Scores, how: Scoring) -> str | None:
    """Return one kind's sentence. Where it does not hold for all channels alike, it names the first that it fits."""
    found = {number: line for number, part in scores.channels.items() if (line := kind(part, how))}
    if len(found) == len(scores.channels) and (line := kind(scores, how)):
        return line
    return next((f"Channel {number + 1}: {line}" for number, line in found.items()), None)


def level_differs(level_db: float) -> bool:
    """Muted output is a bad score, not a gain to correct."""
    return math.isfinite(level_db) and abs(level_db) > _LEVEL_TOLERANCE_DB


def _silent(scores: Scores, _: Scoring) -> str | None:
    return "Processed is silent." if scores.level_db == -math.inf else None


def _noisy_reference(scores: Scores, how: Scoring) -> str | None:
    if not (_has_clean(how) and scores.floor_db >= _NOISY_FLOOR_DB and scores.seconds >= _SHOWS_ITS_FLOOR):
        return None
    return (
        f"Clean is noisy, with a floor only {-scores.floor_db:z.0f} dB under its level, so noise that was removed "
        "counts as lost speech. If it is an enhancer's input, give --reference noisy."
    )


def _has_clean(how: Scoring) -> bool:
    return how.settings.reference == "clean"


def _unaligned(scores: Scores, _: Scoring) -> str | None:
    if scores.locked or scores.level_db == -math.inf:
        return None
    finding = "The alignment was lost" if scores.delay else "No alignment was found, so the delay was taken as 0"
    return f"{finding}. Check that both hold the same speech, or give --delay or --max-delay."


def _dropped(scores: Scores, _: Scoring) -> str | None:
    if not _is_much(scores.skipped, scores):
        return None
    return (
        f"{scores.skipped:.1f} s of clean is missing from processed. "
        "Speech that was cut out, and not just time-stretched, is scored as muted."
    )


def _inserted(scores: Scores, _: Scoring) -> str | None:
    if not _is_much(scores.inserted, scores):
        return None
    return f"Processed has {scores.inserted:.1f} s inserted, such as stalls, concealment or time-stretching."


def _is_much(seconds: float, scores: Scores) -> bool:
    return seconds > min(LONGEST_MISSING, _NOTABLE_SHARE * scores.seconds)


def _unjudged(scores: Scores, how: Scoring) -> str | None:
    if math.isnan(scores.judged):
        return f"No speech was found in {'clean' if _has_clean(how) else 'the input'}, so none was judged."
    if scores.judged >= ENOUGH:
        return None
    cause = "" if _has_clean(how) else " In loud noise the estimate cannot always be trusted."
    return f"Only {percent(scores.judged)} of the speech was judged, and the scores say nothing of the rest.{cause}"


def _gain_undone(scores: Scores, how: Scoring) -> str | None:
    if not (how.settings.finds_gain and scores.gain_db):
        return None
    return (
        f"Processed is turned {'down' if scores.gain_db > 0 else 'up'}, so a gain of {scores.gain_db:+.1f} dB "
        "was applied for the measures that judge level. --gain-db 0 scores it as it is."
    )


def _level_left(scores: Scores, how: Scoring) -> str | None:
    is_louder = scores.level_db > 0
    if how.ran_enhancer:
        return None
    # A boost is always found. So if none was, it is noise that makes processed the louder.
    if not level_differs(scores.level_db) or (how.settings.finds_gain and (scores.gain_db or is_louder)):
        return None
    finding = f"Processed is {abs(scores.level_db):.1f} dB {'louder' if is_louder else 'quieter'} than"
    if not _has_clean(how):  # The noise that was removed is part of the difference.
        return f"{finding} its input. If a volume setting is part of that, undo it with --gain-db."
    return (
        f"{finding} clean, and NDR depends on level. "
        f"If that is only a volume setting, give --gain-db {scores.gain_db - scores.level_db:z.1f}."
    )


def _long_pauses(scores: Scores, how: Scoring) -> str | None:
    running = [catalogue.describe(name).streaming for name in how.settings.measures]
    are_long = scores.speech < ENOUGH and scores.seconds * (1 - scores.speech) > _ORDINARY_SILENCE
    if how.speech_only or not are_long or not any(running) or not scores.speech or not _has_clean(how):
        return None
    advice = " --speech-only leaves them out." if all(running) else ""
    return f"Only {percent(scores.speech)} of clean is speech, and pauses count in measures such as NDR.{advice}"


KINDS: tuple[Remark, ...] = (
    _silent,
    _noisy_reference,
    _unaligned,
    _dropped,
    _inserted,
    _unjudged,
    _gain_undone,
    _level_left,
    _long_pauses,
)
