"""What `batch` says on standard error: remarks, broken limits and failures, each once for the corpus."""

import math
from collections.abc import Callable, Sequence

from streamndr.options import LONGEST_MISSING
from streamndr.report.limits import Limit, breaches
from streamndr.report.remarks import ENOUGH_SPEECH, LEVEL_TOLERANCE_DB, level_differs
from streamndr.report.text import plural
from streamndr.scores import Scores
from streamndr.study.comparison import System
from streamndr.study.corpus import Outcome
from streamndr.study.pairs import Pair

_LISTED = 5


def remarks(systems: Sequence[System], *, speech_only: bool) -> list[str]:
    """Return the remarks of `score`, each once for the corpus."""
    kinds: dict[str, Callable[[Scores], bool]] = {
        "No alignment was found for {}, so the delay was taken as 0.": (lambda scores: not scores.locked),
        f"Over {LONGEST_MISSING:g} s of clean is missing from processed in {{}}, and was not scored.": (
            lambda scores: scores.skipped > LONGEST_MISSING
        ),
        f"Levels differ by over {LEVEL_TOLERANCE_DB:g} dB in {{}}, which NDR sees. See --gain-db.": (
            lambda scores: level_differs(scores.level_db)
        ),
        f"Speech is under {ENOUGH_SPEECH:.0%} of {{}}, and pauses count. --speech-only leaves them out.": (
            lambda scores: not speech_only and scores.speech < ENOUGH_SPEECH
        ),
        "A measure is undefined for {}, and its mean leaves that out.": (
            lambda scores: any(map(math.isnan, scores.values()))
        ),
    }
    lines = []
    for sentence, applies in kinds.items():
        if pairs := [pair for system in systems for pair, scores in system.scored if applies(scores)]:
            example = pairs[0].processed if len(pairs) == 1 else f"such as {pairs[0].processed}"
            lines.append(sentence.format(f"{plural(len(pairs), 'pair')} ({example})"))
    return lines


def broken_limits(outcomes: Sequence[Outcome[Scores]], limits: Sequence[Limit]) -> list[str]:
    """Return lines for the first few pairs that break a limit."""
    lines = [
        f"{outcome.pair.processed}: {' '.join(broken)}"
        for outcome in outcomes
        if outcome.value is not None and (broken := breaches(limits, outcome.value))
    ]
    return _first_few(lines, f"of {plural(len(outcomes), 'pair')} broke a limit")


def failures(outcomes: Sequence[Outcome[Scores]]) -> list[str]:
    """Return lines for the first few pairs that could not be scored."""
    lines = [f"{_name(outcome.pair)}: {outcome.error}" for outcome in outcomes if outcome.error]
    return _first_few(lines, f"of {plural(len(outcomes), 'pair')} could not be scored")


def _name(pair: Pair) -> str:
    return pair.processed or f"{pair.clean or 'a row'} in {pair.system or 'the manifest'}"


def _first_few(lines: list[str], what: str) -> list[str]:
    if not lines:
        return []
    rest = [f"and {len(lines) - _LISTED:,} more, which the rows from --output show"] if len(lines) > _LISTED else []
    return [f"{len(lines):,} {what}:", *(f"  {line}" for line in lines[:_LISTED] + rest)]
