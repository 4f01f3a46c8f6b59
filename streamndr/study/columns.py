"""What the columns of a score table mean: measures, listeners' scores and treatments."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from streamndr import catalogue
from streamndr.study.tables import Table

Numbers = NDArray[np.float64]

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*(%?)", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MISSING = {"", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
_LARGEST_RATING = 10


def number(cell: str) -> float | None:
    """Read a number as spreadsheets write it. A comma is a decimal one."""
    match = _NUMBER.fullmatch(normalize("NFKC", cell).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    return float(match[1]) / (100 if match[2] else 1) if match else None


def numbers(table: Table, column: str, *, may_be_missing: bool = False) -> Numbers:
    """Read a column of numbers. Where they may be missing, an empty cell is NaN."""
    values = np.full(len(table.rows), np.nan)
    cells = table.column(column)
    for position, cell in enumerate(cells):
        if cell.casefold() in _MISSING:
            if may_be_missing:
                continue
            missing = sum(other.casefold() in _MISSING for other in cells)
            others = f", as it is in {missing - 1} more" if missing > 1 else ""
            raise ValueError(f"{table.where(position)}: {column} is missing{others}. Fill in or remove such rows.")
        if (value := number(cell)) is None:
            raise ValueError(f"{table.where(position)}: {column} is {cell!r}, which is not a number.")
        values[position] = value
    return values


def measure_values(table: Table, name: str) -> Numbers:
    """Read a measure, refusing another scale than the one that a model will later be given."""
    if not (measure := catalogue.MEASURES.get(name)):
        return _own_values(table, name)
    values = numbers(table, name)
    low, high = sorted((measure.worst, measure.best))
    # A correlation such as ESTOI can fall below its nominal range.
    outside = np.flatnonzero((values < low - (high - low)) | (values > high + 0.1 * (high - low)))
    if outside.size and measure.bounded:
        raise ValueError(
            f"{_quote(table, name, outside[0])}, but that measure runs from {low:g} to {high:g}. "
            "Rescale the column, or rename it if it is something else."
        )
    return values


def _own_values(table: Table, column: str) -> Numbers:
    """A measure of the user's may reach 1,000, as none of ours does, and then 1,234 could be read two ways."""
    cells = table.column(column)
    with_comma = [position for position, cell in enumerate(cells) if "," in cell]
    if with_comma and all(_THOUSANDS.fullmatch(cells[position]) for position in with_comma):
        raise ValueError(
            f"{_quote(table, column, with_comma[0])}, where the comma may mark decimals or thousands. "
            "Write decimal points, and no separator of thousands."
        )
    return numbers(table, column)


def proportions(table: Table, column: str) -> Numbers:
    """Read listeners' scores, written as 0.73, 73 or "73%", as proportions."""
    values = numbers(table, column)
    bare = np.array(
        [not cell.endswith(("%", "\N{FULLWIDTH PERCENT SIGN}")) for cell in table.column(column)], dtype=bool
    )
    if (values[bare] > 1).any():
        if "%" not in table.header[table.index(column)]:
            _refuse_unless_percent(table, column, np.where(bare, values, np.nan))
        values[bare] /= 100
    if (outside := np.flatnonzero((values < 0) | (values > 1))).size:
        raise ValueError(f"{_quote(table, column, outside[0])}, but words correct run from 0 to 100%.")
    return values


def _refuse_unless_percent(table: Table, column: str, values: Numbers) -> None:
    largest = int(np.nanargmax(values))
    fix = "If all are percentages, put % in the heading."
    if (fractions := np.flatnonzero((values > 0) & (values < 1))).size:
        raise ValueError(
            f"{_quote(table, column, largest)}, but {table.column(column)[fractions[0]]} in "
            f"{table.row_word} {table.rows[fractions[0]].number} looks like a proportion. "
            f"Use one scale. {fix}"
        )
    if values[largest] <= _LARGEST_RATING:
        raise ValueError(
            f"{_quote(table, column, largest)}, the most in the column, like a count or a rating. "
            f"Give the proportion of words correct. {fix}"
        )


def groups(table: Table, by: Sequence[str]) -> dict[str, list[int]]:
    """Return the positions of the rows that share their cells in the columns `by`, in order of appearance."""
    found: dict[tuple[str, ...], list[int]] = {}
    for position, cells in enumerate(zip(*map(table.labels, by), strict=True)):
        if not all(cells):
            raise ValueError(f"{table.where(position)}: {by[cells.index('')]} is missing. Fill it in.")
        found.setdefault(cells, []).append(position)
    return {", ".join(cells): positions for cells, positions in found.items()}


def treatment_numbers(table: Table, by: Sequence[str]) -> NDArray[np.intp]:
    """Number each row's treatment from 0. With no columns `by`, each row is a treatment."""
    treatment = np.arange(len(table.rows))
    for rank, positions in enumerate(groups(table, by).values()):
        treatment[positions] = rank
    return treatment


def treatment_means(values: Numbers, treatment: NDArray[np.intp]) -> Numbers:
    """Average a column over the rows of each treatment."""
    return np.bincount(treatment, values) / np.bincount(treatment)


def _quote(table: Table, column: str, position: int) -> str:
    return f"{table.where(position)}: {column} is {table.column(column)[position]}"
