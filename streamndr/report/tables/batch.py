"""The tables of `batch`, which compare a corpus's systems."""

import math
from collections.abc import Sequence

from streamndr.report.text import columns, figure, for_terminal
from streamndr.study.comparison import CONFIDENCE, Difference, System, differences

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
