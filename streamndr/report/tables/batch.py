"""The tables of `batch`, which compare a corpus's systems."""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from streamndr import catalogue
from streamndr.report.facts import percent
from streamndr.report.tables.markup import Section
from streamndr.report.text import figure
from streamndr.study.baseline import Change
from streamndr.study.comparison import CONFIDENCE, Comparison, Difference, System, worst_pairs

Groups = Mapping[tuple[str, ...], Sequence[System]]

_WORST_PER_SYSTEM = 4
_MEASURES_ACROSS = 6


class _Fact(NamedTuple):
    """A column about an attribute of Scores, which is shown if it `matters` in any pair."""

    title: str
    attribute: str
    matters: Callable[[float], bool]
    cell: Callable[[list[float]], str]


_LEVEL = _Fact("level dB", "level_db", lambda _: True, lambda values: figure(fmean(values), "+.1f"))
_FACTS = (
    _Fact("gain dB", "gain_db", bool, _LEVEL.cell),
    _Fact("skipped s", "skipped", lambda seconds: seconds >= 0.05, lambda values: figure(sum(values), ".1f")),
    _Fact("inserted s", "inserted", lambda seconds: seconds >= 0.05, lambda values: figure(sum(values), ".1f")),
    _Fact("least judged", "judged", lambda share: share < 0.95, lambda values: percent(min(values))),
)


def sections(comparison: Comparison, *, for_print: bool = False) -> list[Section]:
    """Return each system's means, its differences from the first, and its worst files.

    `for_print`, measures have their usual names, and what only helps to find a fault is left out.
    """
    titles = [catalogue.describe(name).label if for_print else name for name in comparison.measures]
    facts = [
        fact
        for fact in (_FACTS if for_print else (_LEVEL, *_FACTS))
        if any(fact.matters(value) for system in comparison.systems for value in system.facts(fact.attribute))
    ]
    whole: Groups = {(): comparison.systems}
    found = [_means(comparison, whole, titles, facts)]
    if comparison.groups:
        found.append(_means(comparison, comparison.groups, titles, facts))
    if sum(bool(system.scored) for system in comparison.systems) > 1:
        found.append(_differences(comparison, comparison.groups or whole, titles))
    if for_print:
        return found
    # The longer of the two lists runs down the page.
    is_tall = len(titles) > max(_MEASURES_ACROSS, len(comparison.systems)) and not comparison.groups
    return [*(map(_transposed, found) if is_tall else found), _worst(comparison)]


def since_baseline(changes: Sequence[Change], breakdown: Sequence[str]) -> Section:
    rows = [[*breakdown, "system", "measure", "verdict", "change", "drop allowed", "files"]]
    for change in changes:
        verdict = "REGRESSION" if change.is_regression else "ok"
        numbers = [_give_or_take(change.difference, "+.4f"), f"{change.allowed:g}", f"{change.difference.files:,}"]
        rows.append([*change.group, change.system, change.measure, verdict, *numbers])
    return Section(
        f"Since the baseline, paired by file, with {CONFIDENCE:.0%} intervals", rows, "<" * (len(rows[0]) - 3)
    )


def _means(comparison: Comparison, groups: Groups, titles: Sequence[str], facts: Sequence[_Fact]) -> Section:
    split_by = comparison.breakdown if () not in groups else ()
    any_failed = any(system.failed for system in comparison.systems)
    rows = [[*split_by, "system", "pairs", *["failed"] * any_failed, *(fact.title for fact in facts), *titles]]
    best = []
    for labels, systems in groups.items():
        for column, name in enumerate(comparison.measures, len(rows[0]) - len(titles)):
            best += [(len(rows) + position, column) for position in _best(systems, name)]
        for system in systems:
            counts = [f"{len(system.scored):,}", *[f"{system.failed:,}"] * any_failed]
            about = [fact.cell(values) if (values := system.facts(fact.attribute)) else "-" for fact in facts]
            rows.append([*labels, system.name, *counts, *about, *(figure(system.mean(m)) for m in comparison.measures)])
    return Section(f"By {' and '.join(split_by)}" if split_by else "", rows, "<" * (len(split_by) + 1), best)


def _best(systems: Sequence[System], measure: str) -> list[int]:
    """Return the positions of the best means as they are printed, or none if all are alike."""
    means = {
        position: round(system.mean(measure), 3) for position, system in enumerate(systems) if system.values(measure)
    }
    if len(set(means.values())) < 2:
        return []
    best = (max if catalogue.describe(measure).higher_is_better else min)(means.values())
    return [position for position, mean in means.items() if mean == best]


def _differences(comparison: Comparison, groups: Groups, titles: Sequence[str]) -> Section:
    rows = [[*comparison.breakdown, "system", "files", *titles]]
    for labels, systems in groups.items():
        changes = [comparison.changes(systems, name) for name in comparison.measures]
        for system in changes[0]:
            counts = [change[system].files for change in changes]
            least, most = min(counts), max(counts)
            files = f"{least:,}" if least == most else f"{least:,} to {most:,}"
            rows.append([*labels, system, files, *(_give_or_take(change[system]) for change in changes)])
    title = (
        f"Difference from {comparison.reference} on the clean files that all scored, with {CONFIDENCE:.0%} intervals"
    )
    return Section(title, rows, "<" * (len(comparison.breakdown) + 1))


def _give_or_take(change: Difference, form: str = "+.3f") -> str:
    margin = "" if math.isnan(change.margin) else f" \N{PLUS-MINUS SIGN} {figure(change.margin, form[1:])}"
    return figure(change.mean, form) + margin


def _transposed(section: Section) -> Section:
    return Section(section.title, [list(column) for column in zip(*section.rows, strict=True)], "<")


def _worst(comparison: Comparison) -> Section:
    rows = [["system", "measure", "value", "file"]]
    each = max(1, _WORST_PER_SYSTEM // len(comparison.measures))
    for system in comparison.systems:
        worst = [(name, *found) for name in comparison.measures for found in worst_pairs(system.scored, name, each)]
        for position, (name, pair, scores) in enumerate(worst):
            rows.append(["" if position else system.name, name, figure(scores[name]), pair.file])
    return Section("Worst files", rows, "<<><")
