"""How well NDR and a partner measure predict listeners, over a grid of K and SNR_U: the paper's Fig. 7."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamndr import catalogue
from streamndr.offline.scoring import score_with_ndr_grid
from streamndr.options import Options, resolve
from streamndr.study import columns
from streamndr.study.columns import Numbers
from streamndr.study.corpus import Outcome
from streamndr.study.fitting import check_target, predictors
from streamndr.study.logistic import regress
from streamndr.study.pairs import Pair, from_manifest
from streamndr.study.tables import Table

K_GRID = (1, 2, 4, 8, 16, 32, 48, 64, 96, 128, 160, 192, 224, 256)
SNR_U_GRID = (0.25, 0.5, *map(float, range(1, 16)))
PAPER_POINT = (K_GRID.index(192), SNR_U_GRID.index(4))


@dataclass(frozen=True)
class Surface:
    """Leave-one-out figures for one partner, as arrays of K by SNR_U. They are NaN where NDR is constant."""

    partner: str
    r_alone: float
    r: Numbers
    sigma_e: Numbers

    def best_point(self) -> tuple[int, int]:
        return divmod(int(np.nanargmax(self.r)), len(SNR_U_GRID))


class Sweep:
    """A manifest with listeners' scores. All that can be checked without the audio is checked here."""

    def __init__(
        self, table: Table, target: str, by: Sequence[str], options: Options, *, channel: int | None, trim: bool
    ) -> None:
        named = catalogue.select(options.get("measures", "c_short"), streaming=False)
        self.partners = tuple(name for name in named if name != "ndr")
        if not self.partners:
            raise ValueError("NDR is in every model of a sweep. Name its partners, as in -m c_short,stoi.")
        # With NDR among the measures, a volume setting is undone just as `batch` undoes it.
        options = {**options, "measures": (*self.partners, "ndr")}
        resolve(options, streaming=False)
        self.scorer = GridScorer(self.partners, {**options, "channel": channel, "trim": trim})
        self.pairs = from_manifest(table)
        self._table = table
        self._treatment = columns.treatment_numbers(table, by)
        self._observed = columns.treatment_means(columns.proportions(table, target), self._treatment)
        check_target(self._observed, target, 2, table.name)

    def surfaces(self, outcomes: Iterable[Outcome[Numbers]]) -> list[Surface]:
        """Fit at every point to what `scorer` made of `pairs`. A failure would bias a treatment's mean."""
        means = np.zeros((len(self._observed), len(self.partners) + len(K_GRID) * len(SNR_U_GRID)))
        sizes = np.bincount(self._treatment)
        for position, outcome in enumerate(outcomes):
            if outcome.value is None:
                raise ValueError(f"{self._table.where(position)}: {outcome.error}")
            means[self._treatment[position]] += outcome.value / sizes[self._treatment[position]]
        partners, ndr = np.split(means.T, [len(self.partners)])
        return [self._surface(name, column, ndr) for name, column in zip(self.partners, partners, strict=True)]

    def _surface(self, name: str, partner: Numbers, ndr: Numbers) -> Surface:
        alone = regress(predictors({name: partner}, self._table.name), self._observed)
        figures = np.full((len(ndr), 2), np.nan)
        for point, column in enumerate(ndr):
            try:
                both = predictors({name: partner, "ndr": column}, self._table.name)
            except ValueError:
                continue
            result = regress(both, self._observed)
            figures[point] = result.r, result.sigma_e
        if np.isnan(figures).all():
            raise ValueError(f"{self._table.name}: NDR is constant at every K and SNR_U. No treatment removes speech.")
        r, sigma_e = figures.T.reshape(2, len(K_GRID), len(SNR_U_GRID))
        return Surface(name, alone.r, r, sigma_e)


@dataclass(frozen=True)
class GridScorer:
    """What a worker does with one pair: its partner measures, then its NDR at every point, in one array."""

    partners: tuple[str, ...]
    arguments: dict[str, Any]

    def __call__(self, pair: Pair) -> Numbers:
        clean, processed = pair.files()
        scores, grid = score_with_ndr_grid(clean, processed, K_GRID, SNR_U_GRID, **self.arguments)
        if undefined := [name for name in self.partners if np.isnan(scores[name])]:
            raise ValueError(f"{undefined[0]} is undefined for this pair. Remove the row.")
        return np.concatenate([[scores[name] for name in self.partners], grid.ravel()])
