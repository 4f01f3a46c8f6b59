"""Hold a corpus to the rows of an earlier run, file by file."""

import math
import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from unicodedata import normalize

from streamndr import catalogue
from streamndr.options import Settings
from streamndr.saving import FilePath
from streamndr.scores import Scores
from streamndr.study import columns
from streamndr.study.breakdown import group_of
from streamndr.study.comparison import Difference, difference
from streamndr.study.corpus import Outcome
from streamndr.study.fitting import windows_of
from streamndr.study.pairs import Pair
from streamndr.study.stored import REQUIRED, stored_outcomes
from streamndr.study.tables import read_table, tidied

_MIXTURE = ("noise", "snr_db")
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Change:
    """How one measure of one system has moved since the baseline."""

    system: str
    group: tuple[str, ...]
    measure: str
    difference: Difference
    allowed: float
    worst: Pair

    @property
    def drop(self) -> float:
        """How much worse it is, whichever way the measure runs."""
        return _drop(self.measure, self.difference.mean)

    @property
    def is_regression(self) -> bool:
        return self.drop > self.allowed + _ROUNDING


@dataclass(frozen=True)
class Findings:
    """What a run shows when it is held to its baseline."""

    changes: list[Change]
    missing: list[Pair]
    """What the baseline has a value for, and this run has not."""
    unjudged: list[Pair]
    """What this run scored, and the baseline did not."""


class Baseline:
    """Making one pairs the rows, and refuses a file that this run cannot be compared with."""

    def __init__(
        self, path: FilePath, max_drop: Mapping[str, float], pairs: Sequence[Pair], settings: Settings
    ) -> None:
        table = read_table(path, [*REQUIRED, *max_drop])
        for name, value in windows_of(table, {}).items():
            if value != getattr(settings, name):
                raise ValueError(f"{path} was scored with {name}={value:g}. Give --{name.replace('_', '-')} {value:g}.")
        self._max_drop = max_drop
        self._earlier = stored_outcomes(table, list(max_drop), list(filter(table.has, _MIXTURE)))
        self._partners = _partners([outcome.pair for outcome in self._earlier], pairs)
        common = [scores for position in self._partners if (scores := self._earlier[position].value)]
        for name in max_drop:
            if all(math.isnan(scores[name]) for scores in common):
                raise ValueError(
                    f"{path} has no {name} for any of these systems' files, so there is nothing to compare."
                )

    def judge(self, outcomes: Sequence[Outcome[Scores]], breakdown: Sequence[str]) -> Findings:
        """Compare each system, in each group of the `breakdown`. The outcomes are those of the pairs, in order."""
        moves: dict[tuple[str, tuple[str, ...], str], list[tuple[float, Pair]]] = {}
        missing, judged = [], set()
        for position, earlier in enumerate(self._earlier):
            before = {name: value for name, value in (earlier.value or {}).items() if not math.isnan(value)}
            now = outcomes[self._partners[position]] if position in self._partners else None
            if before and (now is None or now.value is None or any(math.isnan(now.value[name]) for name in before)):
                missing.append(earlier.pair)
            elif before and now and now.value:
                if len(before) == len(self._max_drop):
                    judged.add(self._partners[position])
                for name, value in before.items():
                    key = now.pair.system, group_of(now.pair, breakdown), name
                    moves.setdefault(key, []).append((now.value[name] - value, now.pair))
        unjudged = [now.pair for position, now in enumerate(outcomes) if now.value and position not in judged]
        return Findings([self._change(*key, moved) for key, moved in moves.items()], missing, unjudged)

    def _change(self, system: str, group: tuple[str, ...], measure: str, moves: list[tuple[float, Pair]]) -> Change:
        by_clean: dict[str, list[float]] = {}
        for move, pair in moves:
            by_clean.setdefault(pair.clean, []).append(move)
        _, worst = max(moves, key=lambda item: _drop(measure, item[0]))
        moved = difference(list(map(fmean, by_clean.values())))
        return Change(system, group, measure, moved, self._max_drop[measure], worst)


def _drop(measure: str, move: float) -> float:
    return -move if catalogue.describe(measure).higher_is_better else move


def _partners(earlier: Sequence[Pair], current: Sequence[Pair]) -> dict[int, int]:
    """Map each earlier pair's position to that of the same pair now."""
    before, now = _by_system(earlier), _by_system(current)
    gone, new = before.keys() - now.keys(), now.keys() - before.keys()
    if len(gone) == len(new) == 1:  # The one system that changed its name, as from out-v1 to out-v2.
        now[gone.pop()] = now.pop(new.pop())
    partners: dict[int, int] = {}
    for system in before.keys() & now.keys():
        sides = before[system], now[system]
        old_keys, new_keys = _keys(*(list(side.values()) for side in sides))
        positions = dict(zip(new_keys, sides[1], strict=True))
        partners |= {old: positions[key] for key, old in zip(old_keys, sides[0], strict=True) if key in positions}
    return partners


def _by_system(pairs: Sequence[Pair]) -> dict[str, dict[int, Pair]]:
    found: dict[str, dict[int, Pair]] = {}
    for position, pair in enumerate(pairs):
        if pair.clean:
            found.setdefault(tidied(pair.system), {})[position] = pair
    return found


def _keys(*sides: list[Pair]) -> list[list[tuple[object, ...]]]:
    """Return a key for each pair of each run: its clean file and mixture, and its processed file if those repeat."""
    cleans = _comparable([pair.clean for pair in side] for side in sides)
    keys: list[list[tuple[object, ...]]] = [
        [(clean, *(() if pair.processed else _mixture(pair))) for clean, pair in zip(names, side, strict=True)]
        for names, side in zip(cleans, sides, strict=True)
    ]
    if any(count > 1 for side in keys for count in Counter(side).values()):
        outputs = _comparable([pair.processed for pair in side] for side in sides)
        keys = [list(zip(side, names, strict=True)) for side, names in zip(keys, outputs, strict=True)]
    return keys


def _mixture(pair: Pair) -> tuple[str, float | None]:
    noise, snr_db = group_of(pair, _MIXTURE)
    return noise, columns.number(snr_db)


def _comparable(sides: Iterable[list[str]]) -> list[list[str]]:
    """Spell both runs' paths alike. If they share none, the corpus has moved: take them from below its folder."""
    old, new = (
        [posixpath.normpath(normalize("NFC", path).replace("\\", "/")) if path else "" for path in side]
        for side in sides
    )
    if set(filter(None, old)) & set(new):
        return [old, new]
    roots = (posixpath.commonprefix(list(filter(None, side))).rfind("/") + 1 for side in (old, new))
    return [[path[root:] for path in side] for root, side in zip(roots, (old, new), strict=True)]
