"""What `batch` says on standard error: remarks, broken limits and failures, each once for the corpus."""

import math
from collections.abc import Sequence

from streamndr.options import Settings
from streamndr.report.limits import Limit, breaches
from streamndr.report.remarks import KINDS, Scoring, remark
from streamndr.report.text import plural
from streamndr.scores import Scores
from streamndr.study.comparison import System
from streamndr.study.corpus import Outcome

_LISTED = 5


def remarks(systems: Sequence[System], settings: Settings, *, speech_only: bool) -> list[str]:
    """Return each kind of remark once, in its words for the first pair that it fits."""
    scored = [item for system in systems for item in system.scored]
    how = Scoring(settings, speech_only, ran_enhancer=any(pair.trial for pair, _ in scored))
    lines = []
    for kind in (*KINDS, _undefined):
        if found := [(pair, line) for pair, scores in scored if (line := remark(kind, scores, how))]:
            pair, line = found[0]
            others = f" and {plural(len(found) - 1, 'more pair')}" if len(found) > 1 else ""
            lines.append(f"{pair.label}{others}: {line}")
    return lines


def _undefined(scores: Scores, _: Scoring) -> str | None:
    return "A measure is undefined, and its mean leaves that out." if any(map(math.isnan, scores.values())) else None


def broken_limits(outcomes: Sequence[Outcome[Scores]], limits: Sequence[Limit]) -> list[str]:
    """Return lines for the first few pairs that break a limit."""
    lines = [
        f"{outcome.pair.label}: {' '.join(broken)}"
        for outcome in outcomes
        if outcome.value is not None and (broken := breaches(limits, outcome.value))
    ]
    return _first_few(lines, f"of {plural(len(outcomes), 'pair')} broke a limit")


def failures(outcomes: Sequence[Outcome[Scores]]) -> list[str]:
    """Return lines for the first few pairs that could not be scored."""
    lines = [f"{outcome.pair.label}: {outcome.error}" for outcome in outcomes if outcome.error]
    return _first_few(lines, f"of {plural(len(outcomes), 'pair')} could not be scored")


def _first_few(lines: list[str], what: str) -> list[str]:
    if not lines:
        return []
    rest = [f"and {len(lines) - _LISTED:,} more, which the rows from --output show"] if len(lines) > _LISTED else []
    return [f"{len(lines):,} {what}:", *(f"  {line}" for line in lines[:_LISTED] + rest)]
