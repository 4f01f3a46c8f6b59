"""Compare the systems of a scored corpus."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from heapq import nlargest
from itertools import product
from statistics import fmean, stdev
from typing import Any, NamedTuple

from streamndr import catalogue
from streamndr.scores import Scores
from streamndr.study.breakdown import RECORD_FIELDS, as_number, check_breakdown, group_of, in_order
from streamndr.study.corpus import Outcome
from streamndr.study.fitting import measures_in
from streamndr.study.pairs import Pair
from streamndr.study.stored import REQUIRED, stored_outcomes
from streamndr.study.tables import as_table

CONFIDENCE = 0.95


@dataclass
class System:
    """One system's share of a corpus."""

    name: str
    scored: list[tuple[Pair, Scores]] = field(default_factory=list)
    failures: list[Pair] = field(default_factory=list)

    @property
    def failed(self) -> int:
        return len(self.failures)

    def values(self, measure: str) -> list[float]:
        """Return the measure for each pair where it is defined."""
        return [scores[measure] for _, scores in self.scored if not math.isnan(scores[measure])]

    def mean(self, measure: str) -> float:
        return _mean(self.values(measure))

    def facts(self, name: str) -> list[float]:
        """Return an attribute of Scores for each pair where it is finite. A muted file has no `level_db`."""
        return [value for _, scores in self.scored if math.isfinite(value := getattr(scores, name))]

    def by_clean_file(self, measure: str) -> dict[str, float]:
        """Average the pairs of each clean file: one sentence in several noises is not several samples.

        A file that lacks some of its pairs is left out, or failing in the hardest noise would count as a gain.
        """
        found: dict[str, list[float]] = {pair.clean: [math.nan] for pair in self.failures}
        for pair, scores in self.scored:
            found.setdefault(pair.clean, []).append(scores[measure])
        return {clean: mean for clean, values in found.items() if not math.isnan(mean := fmean(values))}


def worst_pairs(scored: Iterable[tuple[Pair, Scores]], measure: str, count: int) -> list[tuple[Pair, Scores]]:
    """Return the pairs with the worst values, worst first. An undefined value is the worst of all."""
    entry = catalogue.describe(measure)

    def badness(item: tuple[Pair, Scores]) -> float:
        value = item[1][measure]
        return math.inf if math.isnan(value) else entry.badness(value)

    return nlargest(count, scored, key=badness)


@dataclass(frozen=True)
class Difference:
    """A mean paired difference over `files` clean files, give or take `margin` by Student's t."""

    mean: float
    margin: float
    files: int


class Point(NamedTuple):
    system: str
    noise_removed_db: float
    lost: float


class Comparison:
    """The systems of a corpus, whole and in each group of the columns `breakdown`."""

    def __init__(
        self, outcomes: Sequence[Outcome[Scores]], measures: Sequence[str], breakdown: Sequence[str] = ()
    ) -> None:
        self.measures, self.breakdown = tuple(measures), tuple(breakdown)
        self.systems = systems(outcomes)
        self.reference = next((system.name for system in self.systems if system.scored), None)
        """The system that the others are compared with."""
        members: dict[tuple[str, ...], list[Outcome[Scores]]] = {}
        for outcome in outcomes if breakdown else ():
            members.setdefault(group_of(outcome.pair, breakdown), []).append(outcome)
        places = {system.name: place for place, system in enumerate(self.systems)}
        self.groups = {
            labels: sorted(systems(members[labels]), key=lambda system: places[system.name])
            for labels in in_order(list(members))
        }

    def changes(self, compared: Sequence[System], measure: str) -> dict[str, Difference]:
        """Return the differences from the reference, for `systems` or for one of the `groups`."""
        scored = [system for system in compared if system.scored]
        if len(scored) < 2 or scored[0].name != self.reference:
            return {}
        return dict(zip((system.name for system in scored[1:]), differences(scored, measure), strict=True))

    def trade_off(self) -> list[Point]:
        """Return how much less noise each system leaves than the reference does, and how much speech it loses."""
        if not {"noise_db", "lost"} <= set(self.measures) or not (changes := self.changes(self.systems, "noise_db")):
            return []
        removed = {self.reference: 0.0} | {name: -change.mean for name, change in changes.items()}
        points = (Point(one.name, removed[one.name], one.mean("lost")) for one in self.systems if one.scored)
        return [point for point in points if math.isfinite(point.noise_removed_db + point.lost)]

    def records(self) -> list[dict[str, Any]]:
        """Return a record for each group, system and measure."""
        records = []
        for labels, compared in (self.groups or {(): self.systems}).items():
            group = dict(zip(self.breakdown, map(as_number, labels), strict=True))
            changes = {name: self.changes(compared, name) for name in self.measures}
            for system, name in product(compared, self.measures):
                own = system.name, name, system.mean(name), len(system.values(name)), system.failed
                paired: tuple[Any, ...] = (None,) * (len(RECORD_FIELDS) - len(own))
                if change := changes[name].get(system.name):
                    mean, margin, files = astuple(change)
                    paired = self.reference, mean, mean - margin, mean + margin, files
                records.append(group | dict(zip(RECORD_FIELDS, own + paired, strict=True)))
        return records


def compare(
    rows: Any, measures: str | Iterable[str] | None = None, *, breakdown: str | Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Compare the systems in the rows of `batch`, given as a list, a DataFrame or a file.

    Return a record for each system and measure, in each group of the columns `breakdown`. It has the `mean`, and the
    paired `difference` from the first system with its 95% interval, from `low` to `high`.
    """
    table = as_table(rows, REQUIRED)
    titles = _names(breakdown)
    if measures is None:
        measures = sorted(measures_in(table, titles) + ["predicted"] * table.has("predicted"), key=table.index)
    names = _names(measures)
    outcomes = stored_outcomes(table, names, titles)
    return Comparison(outcomes, names, check_breakdown(titles, [outcome.pair for outcome in outcomes])).records()


def systems(outcomes: Iterable[Outcome[Scores]]) -> list[System]:
    """Gather outcomes by system, in order of appearance."""
    found: dict[str, System] = {}
    for outcome in outcomes:
        system = found.setdefault(outcome.pair.system, System(outcome.pair.system))
        if outcome.value is None:
            system.failures.append(outcome.pair)
        else:
            system.scored.append((outcome.pair, outcome.value))
    return list(found.values())


def differences(compared: Sequence[System], measure: str) -> list[Difference]:
    """Return each later system's difference from the first, over the clean files that all of them scored."""
    first, *others = (system.by_clean_file(measure) for system in compared)
    common = [clean for clean in first if all(clean in other for other in others)]
    return [difference([other[clean] - first[clean] for clean in common]) for other in others]


def difference(changes: list[float]) -> Difference:
    from scipy.special import stdtrit

    count, margin = len(changes), math.nan
    if count > 1:
        margin = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * stdev(changes) / math.sqrt(count)
    return Difference(_mean(changes), margin, count)


def _names(given: str | Iterable[str]) -> list[str]:
    return [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]


def _mean(values: list[float]) -> float:
    return fmean(values) if values else math.nan
