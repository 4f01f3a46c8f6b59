"""Manifests and score tables, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from streamndr.saving import FilePath

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
_SUMMARY_LABEL = re.compile(r"((grand|overall) )?(totals?|sum|means?|average|avg|overall):?", re.IGNORECASE)
_GUARDED_FORMULA = re.compile(r"^'(?=\s*[-=+@])")


@dataclass(frozen=True)
class Row:
    """One row's cells, as many as the header has."""

    number: int
    """Its line in the file, or its position from 1 in a table that was passed from Python."""
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """Text cells under a header. Columns are found whatever their letter case, spaces and punctuation."""

    name: str
    header: tuple[str, ...]
    rows: tuple[Row, ...]
    row_word: str = "line"

    def has(self, column: str) -> bool:
        return column_key(column) in map(column_key, self.header)

    def index(self, column: str) -> int:
        found = [i for i, title in enumerate(self.header) if column_key(title) == column_key(column)]
        if not found:
            raise ValueError(_no_such_column(self.name, column, self.header))
        if len(found) > 1:
            raise ValueError(f"{self.name} has {len(found)} columns named {column}. Rename all but one.")
        return found[0]

    def column(self, column: str) -> list[str]:
        index = self.index(column)
        return [row.cells[index] for row in self.rows]

    def labels(self, column: str) -> list[str]:
        """Read a column that sorts rows into groups, which a slip in one cell's spelling must not split."""
        labels = [" ".join(normalize("NFKC", cell).split()) for cell in self.column(column)]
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


def read_table(path: FilePath, required: Sequence[str]) -> Table:
    """Read delimited text. Its header is the row near the top with the `required` columns."""
    name = str(path)
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read()
    except UnicodeDecodeError:
        raise ValueError(f'{name} is not UTF-8 text. Save the table as "CSV UTF-8".') from None
    try:
        header, records = _split_at_header(text, required, name)
        rows = [_fitted(record, header, name) for record in records if _is_data(record, header)]
    except csv.Error as error:
        raise ValueError(f"{name} is not a well-formed table: {error}. Look for a stray quote.") from None
    if not rows:
        raise ValueError(f"{name} has a header but no rows.")
    if _SUMMARY_LABEL.fullmatch(label := next(filter(None, rows[-1].cells))):
        raise ValueError(f"{name}, line {rows[-1].number}: {label} looks like a summary row. Remove or rename it.")
    return Table(name, header, tuple(rows))


def as_table(source: Any, required: Sequence[str]) -> Table:
    """Take a file, a list of rows as mappings, a mapping of columns, a DataFrame or a structured array."""
    if isinstance(source, str) or hasattr(source, "__fspath__"):
        return read_table(source, required)
    if titles := getattr(getattr(source, "dtype", None), "names", None):
        columns = {title: source[title] for title in titles}
    elif hasattr(source, "keys"):
        columns = dict(source)
    elif isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        titles = dict.fromkeys(title for row in source for title in row)
        columns = {title: [row.get(title) for row in source] for title in titles}
    else:
        raise TypeError(f"A table is a file, a list of rows or a mapping of columns, not {type(source).__name__}.")
    if len({len(column) for column in columns.values()}) > 1:
        raise ValueError("The table's columns differ in length.")
    rows = (
        Row(number, tuple("" if cell is None else str(cell).strip() for cell in cells))
        for number, cells in enumerate(zip(*columns.values(), strict=True), 1)
    )
    return Table("The table", tuple(map(str, columns)), tuple(rows), row_word="row")


def _records(text: str, delimiter: str, *, strict: bool) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    for cells in reader:
        # The apostrophe is the one that `batch` writes to keep a spreadsheet from running a name.
        yield Row(reader.line_num, tuple(_GUARDED_FORMULA.sub("", cell.strip()) for cell in cells))


def _split_at_header(text: str, required: Sequence[str], name: str) -> tuple[tuple[str, ...], Iterator[Row]]:
    """Return the header and the rows below it, cut at whichever delimiter shows the required columns."""
    wanted = set(map(column_key, required))
    tops = {d: list(islice(_records(text, d, strict=False), _HEADER_WITHIN_ROWS)) for d in _DELIMITERS}

    def likeness(place: tuple[str, int]) -> tuple[bool, int, int]:
        titles = [column_key(cell) for cell in tops[place[0]][place[1]].cells if cell]
        # A title above the header may name a column too, but it is narrower.
        return len(titles) > 1, len(wanted.intersection(titles)), len(titles)

    places = [(delimiter, position) for delimiter, top in tops.items() for position in range(len(top))]
    if not text.strip():
        raise ValueError(f"{name} is empty.")
    delimiter, position = max(places, key=likeness)
    header = tops[delimiter][position].cells
    for column in required:
        if column_key(column) not in map(column_key, header):
            raise ValueError(_no_such_column(name, column, header))
    return header, islice(_records(text, delimiter, strict=True), position + 1, None)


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


def _no_such_column(name: str, column: str, header: Sequence[str]) -> str:
    return f"{name} has no column {column}. It has: {', '.join(filter(None, header))[:300]}."
