"""What `batch` tells people about a scored corpus."""

import math
from collections.abc import Callable, Sequence

from streamndr.report.limits import Limit, breaches
from streamndr.report.remarks import ENOUGH_SPEECH, LEVEL_TOLERANCE_DB, level_differs
from streamndr.report.text import columns, figure, for_terminal, plural
from streamndr.scores import Scores
from streamndr.study.comparison import CONFIDENCE, Difference, System, differences
from streamndr.study.corpus import Outcome
from streamndr.study.pairs import Pair

_LISTED = 5
_WORST_PER_SYSTEM = 4
_MEASURES_ACROSS = 6


def comparison(systems: Sequence[System], measures: Sequence[str]) -> str:
    """Return each system's means, its differences from the first, and its worst files."""
    scored = [system for system in systems if system.scored]
    return "\n\n".join([*_means(systems, measures), *_differences(scored, measures), _worst(scored, measures)])


def _means(systems: Sequence[System], measures: Sequence[str]) -> list[str]:
    table = [["system", *(system.name for system in systems)]]
    table.append(["pairs", *(f"{len(system.scored):,}" for system in systems)])
    if any(system.failed for system in systems):
        table.append(["failed", *(f"{system.failed:,}" for system in systems)])
    table.append(["level dB", *(figure(system.level_db(), "+.1f") for system in systems)])
    table += [[name, *(figure(system.mean(name)) for system in systems)] for name in measures]
    # The longer of the two lists runs down the page.
    is_tall = len(measures) > max(_MEASURES_ACROSS, len(systems))
    return [columns(table if is_tall else list(zip(*table, strict=True)))]


def _differences(systems: Sequence[System], measures: Sequence[str]) -> list[str]:
    if len(systems) < 2:
        return []
    first, *others = systems
    found = {name: differences(systems, name) for name in measures}
    if not any(change.files for changes in found.values() for change in changes):
        return ["The systems have no clean file in common, so there are no paired differences."]
    rows = [["system", "measure", "difference", f"{CONFIDENCE:.0%} interval", "files"]]
    for position, system in enumerate(others):
        for name in measures:
            change = found[name][position]
            label = system.name if name == measures[0] else ""
            rows.append([label, name, figure(change.mean, "+.3f"), _interval(change), f"{change.files:,}"])
    title = f"Difference from {for_terminal(first.name)}, paired over the clean files that all systems scored"
    return [f"{title}\n{columns(rows, '<<')}"]


def _interval(change: Difference) -> str:
    if math.isnan(change.margin):
        return "-"
    return f"{figure(change.mean - change.margin, '+.3f')} to {figure(change.mean + change.margin, '+.3f')}"


def _worst(systems: Sequence[System], measures: Sequence[str]) -> str:
    rows = [["system", "measure", "value", "file"]]
    each = max(1, _WORST_PER_SYSTEM // len(measures))
    for system in systems:
        worst = [(name, pair, value) for name in measures for pair, value in system.worst(name, each)]
        for position, (name, pair, value) in enumerate(worst):
            rows.append(["" if position else system.name, name, figure(value), pair.processed])
    return f"Worst files\n{columns(rows, '<<><')}"


def remarks(systems: Sequence[System], *, speech_only: bool) -> list[str]:
    """Return the remarks of `score`, each once for the corpus."""
    kinds: dict[str, Callable[[Scores], bool]] = {
        "No alignment was found for {}, so the delay was taken as 0.": (lambda scores: not scores.locked),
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
