"""Fit models to a table of measures and listeners' scores: the paper's Section 4."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from streamndr import catalogue, options
from streamndr.model import WINDOW_OPTIONS, Model
from streamndr.study import columns
from streamndr.study.columns import Numbers
from streamndr.study.logistic import Regression, is_constant, regress
from streamndr.study.tables import Table, as_table, column_key

MAX_TREATMENTS = 2000


@dataclass(frozen=True)
class Fit:
    """A model with the predictions that validated it."""

    model: Model
    regression: Regression
    group: str | None = None
    """The part of the table that it was fitted to, or None for all of it."""


def fit(
    table: Any,
    measures: str | Iterable[str],
    target: str,
    *,
    by: str | Sequence[str] = (),
    k_frames: int | None = None,
    l_frames: int | None = None,
    snr_u_db: float | None = None,
    gain_db: Literal["auto"] | None = None,
) -> Model:
    """Fit words correct to any numeric columns by least squares, and validate by leaving out one treatment at a time.

    `table` is a file, the rows that `batch` returns, a mapping of columns or a DataFrame, and `target`
    is its column of listeners' scores. Each row is a treatment, unless `by` names columns: rows that agree
    in those are averaged. The last four say how the measures were scored, where the table does not.
    """
    given = {"k_frames": k_frames, "l_frames": l_frames, "snr_u_db": snr_u_db, "gain_db": gain_db}
    read = as_table(table, [target])
    [result] = fit_each(read, [predictor_names(read, measures)], target, [by] if isinstance(by, str) else by, given)
    return result.model


def fit_each(
    table: Table,
    combinations: Sequence[tuple[str, ...]],
    target: str,
    by: Sequence[str],
    given: dict[str, Any],
    breakdown: str | None = None,
) -> list[Fit]:
    """Fit each combination of measures to the table, then to each group of the column `breakdown` apart."""
    windows, finds_gain = windows_of(table, given), _finds_gain(table, given.get("gain_db"))
    names = dict.fromkeys(name for combination in combinations for name in combination)
    if column_key(target) in map(column_key, names):
        raise ValueError(f"{target} cannot be both the target and a measure that predicts it.")
    # The scale of the listeners' scores is judged once, on the whole column.
    listeners = columns.proportions(table, target)
    values = {name: columns.measure_values(table, name) for name in names}
    treatment = columns.treatment_numbers(table, by)
    parts: dict[str | None, Any] = {None: slice(None)}
    if breakdown:
        parts.update(columns.groups(table, [breakdown]).items())

    fits = []
    for group, rows in parts.items():
        place = table.name if group is None else f"{table.name}, where {breakdown} is {group}"
        _, members = np.unique(treatment[rows], return_inverse=True)
        observed = columns.treatment_means(listeners[rows], members)
        check_target(observed, target, max(map(len, combinations)), place)
        means = {name: columns.treatment_means(column[rows], members) for name, column in values.items()}
        for combination in combinations:
            result = regress(predictors({name: means[name] for name in combination}, place), observed)
            model = Model(
                combination,
                tuple(result.coefficients.tolist()),
                r=result.r,
                sigma_e=result.sigma_e,
                treatments=len(observed),
                finds_gain=finds_gain,
                **windows,
            )
            fits.append(Fit(model, result, group))
    return fits


def predictor_names(table: Table, names: str | Iterable[str]) -> tuple[str, ...]:
    """Spell a measure's column as the catalogue does, and leave any other column's name as it was given."""
    ours = {column_key(name): name for name in catalogue.MEASURES}
    found: list[str] = []
    for name in map(str.strip, names.split(",") if isinstance(names, str) else names):
        found += catalogue.select(name, streaming=False) if name == "all" else [ours.get(column_key(name), name)]
    if not found:
        raise ValueError(f"No predictor was named. {table.name} has: {', '.join(table.header)}.")
    return tuple({column_key(name): name for name in found}.values())


def measures_in(table: Table, other_uses: Iterable[str]) -> list[str]:
    """Return the measures that the table has a column for, less the columns that have `other_uses`.

    A listening test's `snr` is usually the mixing ratio of its conditions. Whole decibels tell it apart.
    """
    taken = set(map(column_key, other_uses))
    found = [name for name in catalogue.MEASURES if table.has(name) and column_key(name) not in taken]
    if "snr" in found:
        try:
            values = columns.numbers(table, "snr", may_be_missing=True)
            is_condition = not np.nansum(values % 1) or bool((np.abs(values) > 1.1).any())
        except ValueError:
            is_condition = True
        if is_condition:
            found.remove("snr")
    if not found:
        raise ValueError(
            f"{table.name} has no column of a measure, such as ndr. Run `streamndr batch` on it, or give -m."
        )
    return found


def check_target(observed: Numbers, target: str, measures: int, place: str) -> None:
    """Refuse treatment means that a model on this many measures cannot be fitted to and validated on."""
    # Each fold then has one treatment more than it has coefficients.
    needed = measures + 3
    if len(observed) < needed:
        raise ValueError(
            f"{place}: too few treatments. Validating {measures + 1} coefficients takes at least {needed}, "
            f"and there {'is' if len(observed) == 1 else 'are'} {len(observed)}."
        )
    if len(observed) > MAX_TREATMENTS:
        raise ValueError(
            f"{place}: {len(observed):,} treatments are more than the {MAX_TREATMENTS:,} allowed. "
            "Name the column of treatments with --by, so that their rows are averaged."
        )
    if is_constant(observed):
        raise ValueError(f"{place}: {target} is constant at {observed[0]:.4g}, so there is nothing to predict.")


def predictors(means: dict[str, Numbers], place: str) -> Numbers:
    """Stack treatment means as columns, refusing those that do not determine a model."""
    for name, column in means.items():
        if is_constant(column):
            raise ValueError(
                f"{place}: {name} is constant at {column[0]:.4g}, so it predicts nothing. Name other measures with -m."
            )
    stacked = np.column_stack(list(means.values()))
    if np.linalg.matrix_rank((stacked - stacked.mean(axis=0)) / stacked.std(axis=0), tol=1e-7) < len(means):
        raise ValueError(f"{place}: {' and '.join(means)} repeat one another. Leave one out with -m.")
    return stacked


def _finds_gain(table: Table, given: str | None) -> bool:
    """Tell whether a volume setting was undone in any row, so that the model must see its measures that way too."""
    if given not in (None, "auto"):
        raise ValueError(f'gain_db says whether volume settings were undone, so it is "auto" or None, not {given!r}.')
    # In a table from before `judged`, a column gain_db can only be a condition of the user's.
    is_recorded = table.has("gain_db") and table.has("judged")
    return given == "auto" or (is_recorded and bool(columns.numbers(table, "gain_db").any()))


def windows_of(table: Table, given: dict[str, Any]) -> dict[str, Any]:
    """Return K, L and SNR_U from the columns that `batch` adds, or else as given, or else the defaults."""
    known: Any = {name: given[name] for name in WINDOW_OPTIONS if given.get(name) is not None}
    for name in filter(table.has, WINDOW_OPTIONS):
        found = sorted({*columns.numbers(table, name).tolist(), *([known[name]] if name in known else [])})
        if len(found) > 1:
            raise ValueError(f"{table.name}: {name} is both {found[0]:g} and {found[1]:g}. A model has one.")
        known[name] = int(found[0]) if found[0] % 1 == 0 else found[0]
    settings = options.resolve(known, streaming=False)
    return {name: getattr(settings, name) for name in WINDOW_OPTIONS}
