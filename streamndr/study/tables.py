"""Manifests and score tables, as spreadsheets save them."""

import csv
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from streamndr.saving import FilePath
from streamndr.study import table_files
from streamndr.study.table_files import Row, cells_as_text, delimited_rows

_HEADER_WITHIN_ROWS = 50
_SUMMARY_LABEL = re.compile(r"((grand|overall) )?(totals?|sum|means?|average|avg|overall):?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Text cells under a header. Columns are found whatever their letter case, spaces and punctuation."""

    name: str
    header: tuple[str, ...]
    rows: tuple[Row, ...]
    """Each has as many cells as the header."""
    row_word: str = "line"
    path: Path | None = None

    def has(self, column: str) -> bool:
        return column_key(column) in map(column_key, self.header)

    def index(self, column: str) -> int:
        _require([column], self.header, self.name)
        found = [i for i, title in enumerate(self.header) if column_key(title) == column_key(column)]
        if len(found) > 1:
            raise ValueError(f"{self.name} has {len(found)} columns named {column}. Rename all but one.")
        return found[0]

    def column(self, column: str) -> list[str]:
        index = self.index(column)
        return [row.cells[index] for row in self.rows]

    def labels(self, column: str) -> list[str]:
        """Read a column that sorts rows into groups, which a slip in one cell's spelling must not split."""
        labels = list(map(tidied, self.column(column)))
        spellings: dict[str, str] = {}
        for position, label in enumerate(labels):
            if (earlier := spellings.setdefault(label.casefold().rstrip("."), label)) != label:
                raise ValueError(
                    f"{self.where(position)}: {column} is {label!r}, but {earlier!r} further up. "
                    "Spell the two alike, or give them distinct names."
                )
        return labels

    def where(self, position: int) -> str:
        """Name the place of `rows[position]`, for a message."""
        return f"{self.name}, {self.row_word} {self.rows[position].number}"


def column_key(title: str) -> str:
    """What "Words correct (%)" and "words_correct" have in common."""
    return "".join(filter(str.isalnum, title.casefold())) or title.strip()


def tidied(label: str) -> str:
    return " ".join(normalize("NFKC", label).split())


def read_table(path: FilePath, required: Sequence[str]) -> Table:
    """Read a workbook, JSON or delimited text, as the suffix says. It must have the `required` columns."""
    name, suffix = str(path), Path(path).suffix.lower()
    if suffix in table_files.WORKBOOKS:
        table = _from_sheets(table_files.sheets(Path(path)), required, name)
    elif not (text := table_files.read_text(Path(path))).strip():
        raise ValueError(f"{name} is empty.")
    elif suffix in table_files.JSON:
        row_word = "row" if text.lstrip().startswith("[") else "line"
        table = _from_objects(table_files.json_objects(text, name), name, row_word)
    else:
        table = _from_delimited(text, required, name)
    return _checked(replace(table, path=Path(path)), required)


def as_table(source: Any, required: Sequence[str]) -> Table:
    """Take a file, a list of rows as mappings, a mapping of columns, a DataFrame or a structured array."""
    if isinstance(source, str | os.PathLike):
        return read_table(source, required)
    if isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        return _checked(_from_objects(dict(enumerate(source, 1)), "The table", "row"), required)
    if titles := getattr(getattr(source, "dtype", None), "names", None):
        columns = {title: source[title] for title in titles}
    elif hasattr(source, "keys"):
        columns = dict(source)
    else:
        raise TypeError(f"A table is a file, a list of rows or a mapping of columns, not {type(source).__name__}.")
    if len({len(column) for column in columns.values()}) > 1:
        raise ValueError("The table's columns differ in length.")
    rows = (Row(number, cells_as_text(cells)) for number, cells in enumerate(zip(*columns.values(), strict=True), 1))
    return _checked(Table("The table", tuple(map(str, columns)), tuple(rows), "row"), required)


def _checked(table: Table, required: Sequence[str]) -> Table:
    if not table.rows:
        raise ValueError(f"{table.name} has no rows.")
    _require(required, table.header, table.name)
    return table


def _from_objects(objects: Mapping[int, Mapping[str, Any]], name: str, row_word: str) -> Table:
    titles = dict.fromkeys(title for row in objects.values() for title in row)
    rows = (Row(number, cells_as_text([row.get(title) for title in titles])) for number, row in objects.items())
    return Table(name, tuple(map(str, titles)), tuple(rows), row_word)


def _from_delimited(text: str, required: Sequence[str], name: str) -> Table:
    """Cut the text at whichever delimiter shows the required columns."""
    try:
        tops = {mark: _header(delimited_rows(text, mark, strict=False), required) for mark in table_files.DELIMITERS}
        delimiter = max(tops, key=lambda mark: _likeness(tops[mark], required))
        return _below(tops[delimiter], delimited_rows(text, delimiter, strict=True), required, name, "line")
    except csv.Error as error:
        raise ValueError(f"{name} is not a well-formed table: {error}. Look for a stray quote.") from None


def _from_sheets(sheets: Mapping[str, list[Row]], required: Sequence[str], name: str) -> Table:
    """Take the sheet that has the required columns."""
    tops = {title: _header(rows, required) for title, rows in sheets.items() if rows}
    if not tops:
        raise ValueError(f"{name} is empty.")
    wanted = set(map(column_key, required))
    if len(fitting := [title for title, top in tops.items() if wanted <= set(map(column_key, top.cells))]) > 1:
        raise ValueError(f"{name} has such a table on the sheets {' and '.join(fitting)}. Hide all but one.")
    title = fitting[0] if fitting else max(tops, key=lambda title: _likeness(tops[title], required))
    return _below(tops[title], sheets[title], required, name, "row")


def _header(rows: Iterable[Row], required: Sequence[str]) -> Row:
    return max(islice(rows, _HEADER_WITHIN_ROWS), key=lambda row: _likeness(row, required))


def _likeness(row: Row, required: Sequence[str]) -> tuple[bool, int, int]:
    titles = [column_key(cell) for cell in row.cells if cell]
    # A title above the header may name a column too, but it is narrower.
    return len(titles) > 1, len(set(map(column_key, required)).intersection(titles)), len(titles)


def _below(header: Row, records: Iterable[Row], required: Sequence[str], name: str, row_word: str) -> Table:
    _require(required, header.cells, name)
    data = (record for record in records if record.number > header.number and _is_data(record, header.cells))
    table = Table(name, header.cells, tuple(_fitted(record, header.cells, name) for record in data), row_word)
    if table.rows and _SUMMARY_LABEL.fullmatch(label := next(filter(None, table.rows[-1].cells))):
        raise ValueError(f"{table.where(-1)}: {label} looks like a summary row. Remove or rename it.")
    return table


def _is_data(record: Row, header: tuple[str, ...]) -> bool:
    """An empty row is not, and nor is the header again, as where two tables were joined."""
    return any(record.cells) and record.cells != header


def _fitted(record: Row, header: tuple[str, ...], name: str) -> Row:
    if any(record.cells[len(header) :]):
        raise ValueError(
            f"{name}, line {record.number}: {len(record.cells)} cells stand under {len(header)} headings. "
            "Put quotes around a cell that holds a comma."
        )
    return Row(record.number, (record.cells + ("",) * len(header))[: len(header)])


def _require(columns: Iterable[str], header: Sequence[str], name: str) -> None:
    for column in columns:
        if column_key(column) not in map(column_key, header):
            raise ValueError(f"{name} has no column {column}. It has: {', '.join(filter(None, header))[:300]}.")
