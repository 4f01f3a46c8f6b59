"""Least squares for Eq. 25 and 26, and leave-one-treatment-out validation."""

from dataclasses import dataclass

import numpy as np

from streamndr.study.columns import Numbers

_MAX_STEPS = 200
_CELLS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Regression:
    """A fit to all treatments, and how well fits to the others predicted each one."""

    coefficients: Numbers
    observed: Numbers
    held_out: Numbers

    @property
    def r(self) -> float:
        return float(np.corrcoef(self.held_out, self.observed)[0, 1])

    @property
    def sigma_e(self) -> float:
        return float(np.std(self.observed, ddof=1) * np.sqrt(1 - self.r**2))


def is_constant(values: Numbers) -> bool:
    """Means of equal values may differ by their rounding."""
    return bool(np.ptp(values) <= 1e-9)


def regress(scores: Numbers, observed: Numbers) -> Regression:
    """Fit `observed` proportions to `scores`, which has a row per treatment and a column per measure."""
    count = len(observed)
    # Standard units let one damping term suit measures of any range.
    centre, spread = scores.mean(axis=0), scores.std(axis=0)
    design = np.column_stack([np.ones(count), (scores - centre) / spread])

    held_out = np.empty(count)
    for left_out in np.array_split(np.arange(count), 1 + count * count // _CELLS_AT_ONCE):
        included = (np.arange(count) != left_out[:, None]).astype(np.float64)
        folds = _least_squares(design, observed, included)
        held_out[left_out] = _logistic(np.sum(folds * design[left_out], axis=1))

    [standard] = _least_squares(design, observed, np.ones((1, count)))
    slopes = standard[1:] / spread
    return Regression(np.concatenate([[standard[0] - slopes @ centre], slopes]), observed, held_out)


def _logistic(exponent: Numbers) -> Numbers:
    """1 / (1 + exp(x)), in a form that cannot overflow."""
    return 0.5 - 0.5 * np.tanh(exponent / 2)


def _least_squares(design: Numbers, observed: Numbers, included: Numbers) -> Numbers:
    """Run Levenberg-Marquardt for many folds at once. Each row of `included` marks one fold's treatments.

    Every fold starts from zero. Starting from the fit to all treatments would leak the one left out.
    """
    folds, terms = len(included), design.shape[1]
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)

    def evaluate(coefficients: Numbers) -> tuple[Numbers, Numbers]:
        predicted = _logistic(coefficients @ design.T)
        return predicted, np.sum(included * (predicted - observed) ** 2, axis=1)

    coefficients = np.zeros((folds, terms))
    predicted, cost = evaluate(coefficients)
    damping = np.full(folds, 1e-3)
    for _ in range(_MAX_STEPS):
        slope = included * predicted * (1 - predicted)
        curvature = (slope**2 @ products).reshape(folds, terms, terms) + damping[:, None, None] * np.eye(terms)
        descent = (slope * (predicted - observed)) @ design
        step = np.linalg.solve(curvature, descent[..., None])[..., 0]
        if np.abs(step).max() < 1e-8:
            break
        tried, tried_cost = evaluate(coefficients + step)
        better = tried_cost < cost
        coefficients[better] += step[better]
        predicted[better], cost[better] = tried[better], tried_cost[better]
        damping = np.clip(np.where(better, damping / 10, damping * 10), 1e-10, 1e10)
    return coefficients
