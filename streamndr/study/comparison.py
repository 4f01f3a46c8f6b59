"""Compare the systems of a scored corpus."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from heapq import nsmallest
from statistics import fmean, stdev

from streamndr import catalogue
from streamndr.scores import Scores
from streamndr.study.corpus import Outcome
from streamndr.study.pairs import Pair

CONFIDENCE = 0.95


@dataclass
class System:
    """One system's share of a corpus."""

    name: str
    scored: list[tuple[Pair, Scores]] = field(default_factory=list)
    failed: int = 0

    def values(self, measure: str) -> list[float]:
        """Return the measure for each pair where it is defined."""
        return [scores[measure] for _, scores in self.scored if not math.isnan(scores[measure])]

    def mean(self, measure: str) -> float:
        return _mean(self.values(measure))

    def level_db(self) -> float:
        """Return the mean level difference. A muted file has none."""
        return _mean([scores.level_db for _, scores in self.scored if math.isfinite(scores.level_db)])

    def worst(self, measure: str, count: int) -> list[tuple[Pair, float]]:
        """Return the pairs with the worst values. An undefined one is the worst of all."""
        entry = catalogue.describe(measure)

        def merit(item: tuple[Pair, Scores]) -> float:
            value = item[1][measure]
            return -math.inf if math.isnan(value) else value * (entry.best - entry.worst)

        return [(pair, scores[measure]) for pair, scores in nsmallest(count, self.scored, key=merit)]

    def by_clean_file(self, measure: str) -> dict[str, float]:
        """Average the pairs of each clean file: one sentence in several noises is not several samples."""
        found: dict[str, list[float]] = {}
        for pair, scores in self.scored:
            if not math.isnan(scores[measure]):
                found.setdefault(pair.clean, []).append(scores[measure])
        return {clean: fmean(values) for clean, values in found.items()}


@dataclass(frozen=True)
class Difference:
    """A mean paired difference over `files` clean files, give or take `margin` by Student's t."""

    mean: float
    margin: float
    files: int


def systems(outcomes: Iterable[Outcome[Scores]]) -> list[System]:
    """Gather outcomes by system, in order of appearance."""
    found: dict[str, System] = {}
    for outcome in outcomes:
        system = found.setdefault(outcome.pair.system, System(outcome.pair.system))
        if outcome.value is None:
            system.failed += 1
        else:
            system.scored.append((outcome.pair, outcome.value))
    return list(found.values())


def differences(compared: Sequence[System], measure: str) -> list[Difference]:
    """Return each later system's difference from the first, over the clean files that all of them scored."""
    first, *others = (system.by_clean_file(measure) for system in compared)
    common = [clean for clean in first if all(clean in other for other in others)]
    return [_difference([other[clean] - first[clean] for clean in common]) for other in others]


def _difference(changes: list[float]) -> Difference:
    from scipy.special import stdtrit

    count, margin = len(changes), math.nan
    if count > 1:
        margin = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * stdev(changes) / math.sqrt(count)
    return Difference(_mean(changes), margin, count)


def _mean(values: list[float]) -> float:
    return fmean(values) if values else math.nan
